//! Images, through which kernels read by way of the texture cache.

use std::ptr::null_mut;

use ocl::core::MemObjectType;
use ocl::core::{ImageChannelDataType, ImageChannelOrder, ImageDescriptor, ImageFormat};
use ocl::ffi;

use super::{Buffer, Device, Memory};
use crate::EngineError;

/// A pixel of 1, 2 or 4 bytes is one number, and one of 16 is four.
fn format(pixel_bytes: usize) -> ffi::cl_image_format {
    let (order, number) = match pixel_bytes {
        1 => (ImageChannelOrder::R, ImageChannelDataType::UnsignedInt8),
        2 => (ImageChannelOrder::R, ImageChannelDataType::UnsignedInt16),
        4 => (ImageChannelOrder::R, ImageChannelDataType::UnsignedInt32),
        16 => (ImageChannelOrder::Rgba, ImageChannelDataType::UnsignedInt32),
        _ => unreachable!("no kernel reads other pixels"),
    };
    ImageFormat::new(order, number).to_raw()
}

impl Memory {
    /// An image that kernels only read, holding `data` in `rows` rows of four-word pixels.
    pub fn image(device: &Device, data: &[u8], rows: usize) -> Result<Self, EngineError> {
        Self::image_of(device, data, 16, rows)
    }

    /// The same, with pixels of another size.
    pub fn image_of(
        device: &Device,
        data: &[u8],
        pixel_bytes: usize,
        rows: usize,
    ) -> Result<Self, EngineError> {
        let width = data.len() / rows / pixel_bytes;
        device.require_images(width)?;
        let shape = ImageDescriptor::new(MemObjectType::Image2d, width, rows, 1, 1, 0, 0, None);
        let (format, shape) = (format(pixel_bytes), shape.to_raw());
        let flags = ffi::CL_MEM_READ_ONLY | ffi::CL_MEM_COPY_HOST_PTR;
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the call only reads `width * rows` pixels at `host`, which `data` holds.
        Self::new(device, data.len(), |status| unsafe {
            ffi::clCreateImage(device.context(), flags, &format, &shape, host, status)
        })
    }

    /// This buffer as one row of pixels. Drop the image first.
    pub fn as_image(&self, pixel_bytes: usize) -> Result<Self, EngineError> {
        let (device, width) = (&self.device, self.bytes / pixel_bytes);
        fits(width, device.info().limits.image_buffer_pixels)?;
        let buffer = Some(self.mem.clone());
        let shape =
            ImageDescriptor::new(MemObjectType::Image1dBuffer, width, 1, 1, 1, 0, 0, buffer);
        let (format, raw) = (format(pixel_bytes), shape.to_raw());
        // SAFETY: no host memory is passed, and `shape` keeps the buffer alive during the call.
        Self::new(device, 0, |status| unsafe {
            ffi::clCreateImage(
                device.context(),
                ffi::CL_MEM_READ_ONLY,
                &format,
                &raw,
                null_mut(),
                status,
            )
        })
    }
}

impl Buffer {
    /// See [`Memory::as_image`].
    pub fn as_image(&self, pixel_bytes: usize) -> Result<Memory, EngineError> {
        self.memory.as_image(pixel_bytes)
    }
}

impl Device {
    /// Fails unless the device has images that are `width` pixels wide.
    pub fn require_images(&self, width: usize) -> Result<(), EngineError> {
        fits(width, self.info().limits.image_width)
    }
}

fn fits(width: usize, limit: u64) -> Result<(), EngineError> {
    let reason = match limit {
        0 => "the device has no images".into(),
        limit if limit < width as u64 => {
            format!("needs an image {width} pixels wide, but the device allows {limit}")
        }
        _ => return Ok(()),
    };
    Err(EngineError::Unsupported(reason + "; use global memory"))
}
