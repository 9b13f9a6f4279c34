//! Memory that OpenCL allocates.

use std::ptr::null_mut;

use cl3::memory::{create_buffer, release_mem_object};

use super::{Device, Handle, Result, ffi};

/// What kernels do with a [`Buffer`].
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    Write,
    ReadWrite,
}

/// A buffer or an image, counted against the device's limits.
pub(crate) struct Buffer {
    pub(super) handle: Handle,
    pub(super) device: Device,
    flags: ffi::cl_mem_flags,
    bytes: usize,
}

impl Buffer {
    const MIN_BYTES: usize = 64;

    /// A small buffer, to be grown with [`Buffer::reserve`]. A queue fills and empties it by
    /// mapping it if `mapped`, and otherwise by copying.
    pub fn new(device: &Device, access: Access, mapped: bool) -> Result<Self> {
        Self::with_size(device, access, mapped, Self::MIN_BYTES)
    }

    pub fn with_size(device: &Device, access: Access, mapped: bool, bytes: usize) -> Result<Self> {
        let mut flags = match access {
            Access::Read => ffi::CL_MEM_READ_ONLY,
            Access::Write => ffi::CL_MEM_WRITE_ONLY,
            Access::ReadWrite => ffi::CL_MEM_READ_WRITE,
        };
        if mapped {
            // On a Mali, only memory that the driver allocates can be mapped without a copy.
            flags |= ffi::CL_MEM_ALLOC_HOST_PTR;
        }
        Self::blank(device, flags, bytes)
    }

    /// A buffer that kernels only read, holding a copy of `data`.
    pub fn constant(device: &Device, data: &[u8]) -> Result<Self> {
        // OpenCL has no empty buffers.
        let data = if data.is_empty() { &[0; 32] } else { data };
        let flags = ffi::CL_MEM_READ_ONLY;
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the call only reads `data.len()` bytes at `host`, and keeps no pointer to them.
        Self::create(device, flags, data.len(), |context| unsafe {
            create_buffer(context, flags | ffi::CL_MEM_COPY_HOST_PTR, data.len(), host)
        })
    }

    /// A buffer of zeros that kernels read and write.
    pub fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        let flags = ffi::CL_MEM_READ_WRITE;
        let bytes = bytes.max(4);
        // SAFETY: the call only reads `bytes` bytes of the zeros, and keeps no pointer to them.
        Self::create(device, flags, bytes, |context| unsafe {
            let mut zeros = vec![0u8; bytes];
            let host = zeros.as_mut_ptr().cast();
            create_buffer(context, flags | ffi::CL_MEM_COPY_HOST_PTR, bytes, host)
        })
    }

    fn blank(device: &Device, flags: ffi::cl_mem_flags, bytes: usize) -> Result<Self> {
        // SAFETY: no host memory is passed.
        Self::create(device, flags, bytes, |context| unsafe {
            create_buffer(context, flags, bytes, null_mut())
        })
    }

    /// `call` returns a new buffer or image. It is made only if the device has room.
    pub(super) fn create(
        device: &Device,
        flags: ffi::cl_mem_flags,
        bytes: usize,
        call: impl FnOnce(ffi::cl_context) -> Result<ffi::cl_mem, i32>,
    ) -> Result<Self> {
        device.claim(bytes)?;
        let action = format!("allocate {bytes} bytes");
        // SAFETY: the memory object is new.
        let handle = unsafe { Handle::new(&action, call(device.context()), release_mem_object) };
        Ok(Self {
            handle: handle.inspect_err(|_| device.release(bytes))?,
            device: device.clone(),
            flags,
            bytes,
        })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_mapped(&self) -> bool {
        self.flags & ffi::CL_MEM_ALLOC_HOST_PTR != 0
    }

    /// Makes it hold at least `bytes`. Growing loses the contents.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            // The old memory goes first, so that the two need not fit together.
            *self = Self::blank(&self.device, self.flags, Self::MIN_BYTES)?;
            *self = Self::blank(&self.device, self.flags, bytes)?;
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.device.release(self.bytes);
    }
}
