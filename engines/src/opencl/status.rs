//! Turns OpenCL's status codes into errors.

use num_traits::FromPrimitive;
use ocl::core::Status;
use ocl::ffi;

use crate::EngineError;

/// Fails unless `status` is success. `action` completes "OpenCL could not".
pub(super) fn check(action: &str, status: i32) -> Result<(), EngineError> {
    let beyond_the_device = [
        ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE,
        ffi::CL_OUT_OF_HOST_MEMORY,
        ffi::CL_INVALID_BUFFER_SIZE,
        ffi::CL_INVALID_IMAGE_SIZE,
        ffi::CL_IMAGE_FORMAT_NOT_SUPPORTED,
        ffi::CL_INVALID_WORK_GROUP_SIZE,
        ffi::CL_INVALID_WORK_ITEM_SIZE,
        ffi::CL_DEVICE_NOT_AVAILABLE,
        ffi::CL_COMPILER_NOT_AVAILABLE,
    ];
    match status {
        ffi::CL_SUCCESS => Ok(()),
        _ if beyond_the_device.contains(&status) => Err(unsupported(action, status)),
        _ => Err(EngineError::Failed(describe(action, status))),
    }
}

/// Like [`check`], for a call that claims resources. Running out of them is then a limit of the
/// device, whereas in other calls it is how drivers report a kernel's fault.
pub(super) fn check_claim(action: &str, status: i32) -> Result<(), EngineError> {
    match status {
        ffi::CL_OUT_OF_RESOURCES => Err(unsupported(action, status)),
        _ => check(action, status),
    }
}

/// Makes a call that creates an object and reports its status through a pointer.
pub(super) fn create<T>(action: &str, call: impl FnOnce(&mut i32) -> T) -> Result<T, EngineError> {
    let mut status = ffi::CL_SUCCESS;
    let object = call(&mut status);
    check_claim(action, status).map(|()| object)
}

fn unsupported(action: &str, status: i32) -> EngineError {
    EngineError::Unsupported(describe(action, status))
}

fn describe(action: &str, status: i32) -> String {
    match Status::from_i32(status) {
        Some(name) => format!("OpenCL could not {action}: {name:?}"),
        None => format!("OpenCL could not {action}: status {status}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_unsupported_and_a_fault_is_a_failure() {
        let failed = |text: &str| Err(EngineError::Failed(text.into()));
        assert_eq!(check("wait", 0), Ok(()));
        assert_eq!(
            check("wait", -7777),
            failed("OpenCL could not wait: status -7777")
        );
        assert_eq!(
            check("wait", -5),
            failed("OpenCL could not wait: CL_OUT_OF_RESOURCES")
        );
        assert!(matches!(
            check_claim("launch", -5),
            Err(EngineError::Unsupported(_))
        ));
        assert!(matches!(
            check("write", -4),
            Err(EngineError::Unsupported(_))
        ));
    }
}
