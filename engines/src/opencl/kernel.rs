use std::ptr::{null, null_mut};

use ocl::core as cl;
use ocl::ffi;
use wattmatch_kernels::Source;

use super::device::c_string;
use super::status::{check, create};
use super::{Buffer, Device, Memory};
use crate::EngineError;

/// A value for one of a kernel's arguments.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Memory(&'a Memory),
    Buffer(&'a Buffer),
    /// A `uint`.
    Number(usize),
    /// This many bytes of local memory.
    Local(usize),
}

/// A kernel, with a work-group size that the device can run it at.
pub(crate) struct Kernel {
    pub(super) kernel: cl::Kernel,
    pub(super) workgroup: usize,
}

impl Kernel {
    pub fn new(device: &Device, source: &Source, workgroup: usize) -> Result<Self, EngineError> {
        let this = Self::up_to(device, source, workgroup)?;
        fits_workgroup(
            workgroup,
            this.workgroup as u64,
            "this kernel on this device",
        )?;
        Ok(this)
    }

    /// Like [`Kernel::new`], but with smaller work-groups if the kernel's own limit is lower.
    pub fn up_to(device: &Device, source: &Source, workgroup: usize) -> Result<Self, EngineError> {
        let limits = device.info().limits;
        fits_workgroup(workgroup, limits.workgroup, "the device")?;
        let (program, name) = (device.program(source)?, c_string(&source.kernel)?);
        // SAFETY: the program is built, and the name ends in a zero.
        let kernel = create(
            &format!("find the kernel `{}`", source.kernel),
            |status| unsafe { ffi::clCreateKernel(program.as_ptr(), name.as_ptr(), status) },
        )?;
        // SAFETY: the kernel was just created, and this is its only owner.
        let kernel = unsafe { cl::Kernel::from_raw_create_ptr(kernel) };
        let mut this = Self { kernel, workgroup };

        // On a Mali this falls as the kernel's use of registers rises.
        let own_limit: usize = this.property(device, ffi::CL_KERNEL_WORK_GROUP_SIZE)?;
        this.workgroup = workgroup.min(own_limit);
        let local_bytes: u64 = this.property(device, ffi::CL_KERNEL_LOCAL_MEM_SIZE)?;
        if local_bytes > limits.local_bytes {
            return Err(EngineError::Unsupported(format!(
                "needs {local_bytes} bytes of local memory, but the device has {}; \
                 use memory=global",
                limits.local_bytes
            )));
        }
        Ok(this)
    }

    pub fn workgroup(&self) -> usize {
        self.workgroup
    }

    fn property<T: bytemuck::Pod>(&self, device: &Device, key: u32) -> Result<T, EngineError> {
        let mut value = T::zeroed();
        let (kernel, id) = (self.kernel.as_ptr(), device.id().as_raw());
        let place = (&raw mut value).cast();
        // SAFETY: the call writes at most the size of `T` at `place`, and any bits are a `T`.
        let status = unsafe {
            ffi::clGetKernelWorkGroupInfo(kernel, id, key, size_of::<T>(), place, null_mut())
        };
        check("read the kernel's limits", status).map(|()| value)
    }

    pub(super) fn set(&self, index: u32, argument: Argument) -> Result<(), EngineError> {
        match argument {
            Argument::Memory(memory) => self.set_value(index, memory.mem.as_ptr()),
            Argument::Buffer(buffer) => self.set_value(index, buffer.memory.mem.as_ptr()),
            Argument::Number(number) => self.set_value(index, number as u32),
            Argument::Local(bytes) => {
                // SAFETY: local memory takes a size and no value.
                let status =
                    unsafe { ffi::clSetKernelArg(self.kernel.as_ptr(), index, bytes, null()) };
                check("set a kernel's argument", status)
            }
        }
    }

    fn set_value<T>(&self, index: u32, value: T) -> Result<(), EngineError> {
        let (kernel, place) = (self.kernel.as_ptr(), (&raw const value).cast());
        // SAFETY: the call copies the size of `T` from `place`.
        let status = unsafe { ffi::clSetKernelArg(kernel, index, size_of::<T>(), place) };
        check("set a kernel's argument", status)
    }
}

fn fits_workgroup(workgroup: usize, limit: u64, whose: &str) -> Result<(), EngineError> {
    if workgroup as u64 <= limit {
        return Ok(());
    }
    Err(EngineError::Unsupported(format!(
        "workgroup={workgroup} is too large: {whose} allows at most {limit}"
    )))
}
