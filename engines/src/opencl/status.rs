//! Turns OpenCL's status codes into errors.

use cl3::error_codes::{DLOPEN_FUNCTION_NOT_AVAILABLE, error_text};

use super::{Result, ffi};
use crate::EngineError;

/// The statuses that mean a limit of the device or its driver, and not a fault.
const LIMITS: [i32; 10] = [
    ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE,
    ffi::CL_OUT_OF_HOST_MEMORY,
    ffi::CL_INVALID_BUFFER_SIZE,
    ffi::CL_INVALID_IMAGE_SIZE,
    ffi::CL_IMAGE_FORMAT_NOT_SUPPORTED,
    ffi::CL_INVALID_WORK_GROUP_SIZE,
    ffi::CL_INVALID_WORK_ITEM_SIZE,
    ffi::CL_DEVICE_NOT_AVAILABLE,
    ffi::CL_COMPILER_NOT_AVAILABLE,
    DLOPEN_FUNCTION_NOT_AVAILABLE,
];

/// Describes the failure of a call. `action` completes "OpenCL could not".
pub(super) fn check<T>(action: &str, result: Result<T, i32>) -> Result<T> {
    result.map_err(|status| match LIMITS.contains(&status) {
        true => EngineError::Unsupported(describe(action, status)),
        false => EngineError::Failed(describe(action, status)),
    })
}

/// Like [`check`], for a call that claims resources. Running out of them is then a limit of the
/// device, whereas in other calls it is how drivers report a kernel's fault.
pub(super) fn check_claim<T>(action: &str, result: Result<T, i32>) -> Result<T> {
    match result {
        Err(status @ ffi::CL_OUT_OF_RESOURCES) => {
            Err(EngineError::Unsupported(describe(action, status)))
        }
        _ => check(action, result),
    }
}

fn describe(action: &str, status: i32) -> String {
    let cause = match error_text(status) {
        _ if status == DLOPEN_FUNCTION_NOT_AVAILABLE => {
            "the library lacks that function; install one for OpenCL 1.2 or later"
        }
        "UNKNOWN_ERROR" => &format!("status {status}"),
        name => name,
    };
    format!("OpenCL could not {action}: {cause}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_unsupported_and_a_fault_is_a_failure() {
        let failed = |text: &str| Err::<(), _>(EngineError::Failed(text.into()));
        assert_eq!(
            check("wait", Err(-7777)),
            failed("OpenCL could not wait: status -7777")
        );
        assert_eq!(
            check("wait", Err(-5)),
            failed("OpenCL could not wait: CL_OUT_OF_RESOURCES")
        );
        for limit in [
            check_claim::<()>("launch", Err(-5)),
            check("write", Err(-4)),
            check("allocate", Err(DLOPEN_FUNCTION_NOT_AVAILABLE)),
        ] {
            assert!(matches!(limit, Err(EngineError::Unsupported(_))));
        }
    }
}
