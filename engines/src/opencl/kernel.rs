use std::ptr::null;

use cl3::kernel::{create_kernel, get_kernel_work_group_info, release_kernel, set_kernel_arg};
use wattmatch_kernels::Source;

use super::device::c_string;
use super::status::check;
use super::{Buffer, Device, Handle, Result, ffi};
use crate::EngineError;

/// A value for one of a kernel's arguments.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Buffer(&'a Buffer),
    /// A `uint`.
    Number(usize),
    /// This many bytes of local memory.
    Local(usize),
}

/// A kernel, with a work-group size that the device can run it at.
pub(crate) struct Kernel {
    pub(super) handle: Handle,
    workgroup: usize,
}

impl Kernel {
    /// Builds it for work-groups of `workgroup`, or of as many as the driver allows this kernel.
    pub fn new(device: &Device, source: &Source, workgroup: usize) -> Result<Self> {
        let limits = device.info().limits;
        if workgroup as u64 > limits.workgroup {
            return Err(EngineError::Unsupported(format!(
                "workgroup={workgroup} is too large: the device allows at most {}",
                limits.workgroup
            )));
        }
        let program = device.program(&source.for_workgroup(workgroup))?;
        let created = create_kernel(program, &c_string(&source.kernel)?);
        let action = format!("find the kernel `{}`", source.kernel);
        // SAFETY: the kernel is new.
        let handle = unsafe { Handle::new(&action, created, release_kernel)? };
        let property = |key| {
            let value = get_kernel_work_group_info(handle.raw(), device.id(), key);
            check("read the kernel's limits", value)
        };
        // On a Mali this falls as the kernel's use of registers rises.
        let allowed = property(ffi::CL_KERNEL_WORK_GROUP_SIZE)?.to_size() as u64;
        let allowed = allowed
            .min(limits.kernel_workgroup.unwrap_or(u64::MAX))
            .max(1);
        if allowed < workgroup as u64 {
            // A kernel runs only at the size that it was built for.
            return Self::new(device, source, allowed as usize);
        }
        let local_bytes = property(ffi::CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong();
        if local_bytes > limits.local_bytes {
            return Err(EngineError::Unsupported(format!(
                "needs {local_bytes} bytes of local memory, but the device has {}; \
                 use memory=global",
                limits.local_bytes
            )));
        }
        Ok(Self { handle, workgroup })
    }

    pub fn workgroup(&self) -> usize {
        self.workgroup
    }

    pub(super) fn set(&self, index: u32, argument: Argument) -> Result<()> {
        let set = match argument {
            Argument::Buffer(buffer) => self.set_value(index, buffer.handle.raw()),
            Argument::Number(number) => self.set_value(index, number as u32),
            // SAFETY: local memory takes a size and no value.
            Argument::Local(bytes) => unsafe {
                set_kernel_arg(self.handle.raw(), index, bytes, null())
            },
        };
        check("set a kernel's argument", set)
    }

    fn set_value<T>(&self, index: u32, value: T) -> Result<(), i32> {
        let place = (&raw const value).cast();
        // SAFETY: the call copies the size of `T` from `place`.
        unsafe { set_kernel_arg(self.handle.raw(), index, size_of::<T>(), place) }
    }
}
