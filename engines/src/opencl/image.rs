//! Images, through which kernels read by way of the texture cache.

use std::ptr::null_mut;

use cl3::memory::create_image;

use super::{Buffer, Device, Result, ffi};
use crate::EngineError;

/// A pixel of 1, 2 or 4 bytes is one number, and one of 16 is four.
fn format(pixel_bytes: usize) -> ffi::cl_image_format {
    let (image_channel_order, image_channel_data_type) = match pixel_bytes {
        1 => (ffi::CL_R, ffi::CL_UNSIGNED_INT8),
        2 => (ffi::CL_R, ffi::CL_UNSIGNED_INT16),
        4 => (ffi::CL_R, ffi::CL_UNSIGNED_INT32),
        16 => (ffi::CL_RGBA, ffi::CL_UNSIGNED_INT32),
        _ => unreachable!("no kernel reads other pixels"),
    };
    ffi::cl_image_format {
        image_channel_order,
        image_channel_data_type,
    }
}

fn shape(image_type: ffi::cl_mem_object_type, width: usize, rows: usize) -> ffi::cl_image_desc {
    ffi::cl_image_desc {
        image_type,
        image_width: width,
        image_height: rows,
        image_depth: 1,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

impl Buffer {
    /// An image that kernels only read, holding `data` in `rows` rows.
    pub fn image(device: &Device, data: &[u8], pixel_bytes: usize, rows: usize) -> Result<Self> {
        let width = data.len() / rows / pixel_bytes;
        device.require_images(width)?;
        let shape = shape(ffi::CL_MEM_OBJECT_IMAGE2D, width, rows);
        let flags = ffi::CL_MEM_READ_ONLY;
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the call only reads `width * rows` pixels at `host`, which `data` holds.
        Self::create(device, flags, data.len(), |context| unsafe {
            let flags = flags | ffi::CL_MEM_COPY_HOST_PTR;
            create_image(context, flags, &format(pixel_bytes), &shape, host)
        })
    }

    /// This buffer as one row of pixels. Drop the image first.
    pub fn as_image(&self, pixel_bytes: usize) -> Result<Self> {
        let device = &self.device;
        let width = self.bytes() / pixel_bytes;
        fits(width, device.info().limits.image_buffer_pixels)?;
        let mut shape = shape(ffi::CL_MEM_OBJECT_IMAGE1D_BUFFER, width, 1);
        shape.buffer = self.handle.raw();
        let flags = ffi::CL_MEM_READ_ONLY;
        // SAFETY: no host memory is passed, and the buffer is alive.
        Self::create(device, flags, 0, |context| unsafe {
            create_image(context, flags, &format(pixel_bytes), &shape, null_mut())
        })
    }
}

impl Device {
    /// Fails unless the device has images that are `width` pixels wide.
    pub fn require_images(&self, width: usize) -> Result<()> {
        fits(width, self.info().limits.image_width)
    }
}

fn fits(width: usize, limit: u64) -> Result<()> {
    let reason = match limit {
        0 => "the device has no images".into(),
        limit if limit < width as u64 => {
            format!("needs an image {width} pixels wide, but the device allows {limit}")
        }
        _ => return Ok(()),
    };
    Err(EngineError::Unsupported(reason + "; use global memory"))
}
