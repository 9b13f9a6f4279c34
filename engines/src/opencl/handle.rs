use std::ffi::c_void;

use super::Result;
use super::status::check_claim;

type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

/// Owns an OpenCL object of any kind, and releases it when dropped.
pub(super) struct Handle {
    raw: *mut c_void,
    release: Release,
}

impl Handle {
    /// Takes the result of a call that creates an object. `action` completes "OpenCL could not".
    ///
    /// # Safety
    ///
    /// The object must have no other owner, and `release` must be the function for its kind.
    pub unsafe fn new(
        action: &str,
        created: Result<*mut c_void, i32>,
        release: Release,
    ) -> Result<Self> {
        check_claim(action, created).map(|raw| Self { raw, release })
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`. A driver that has lost its device may refuse.
        let _ = unsafe { (self.release)(self.raw) };
    }
}
