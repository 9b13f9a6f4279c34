use std::time::Duration;

use cl3::event::{get_event_info, get_event_profiling_info, release_event, wait_for_events};

use super::status::check;
use super::{Handle, Result, ffi};

/// A command that has been enqueued.
pub(super) struct Event {
    handle: Handle,
    /// What the command does, to complete "OpenCL could not".
    action: &'static str,
}

impl Event {
    /// # Safety
    ///
    /// `enqueued` must be the result of a call that enqueues a command.
    pub unsafe fn new(action: &'static str, enqueued: Result<ffi::cl_event, i32>) -> Result<Self> {
        let event = check(action, enqueued)?;
        // SAFETY: such a call returns a new event.
        let handle = unsafe { Handle::new(action, Ok(event), release_event)? };
        Ok(Self { handle, action })
    }

    /// Whether the command has ended. A fault counts as an end, and [`Event::wait`] reports it.
    pub fn has_ended(&self) -> bool {
        let status = get_event_info(self.handle.raw(), ffi::CL_EVENT_COMMAND_EXECUTION_STATUS);
        status.map_or(true, |status| status.to_int() <= ffi::CL_COMPLETE)
    }

    /// Waits for the command, and returns its time on the device's clock if the driver tells.
    pub fn wait(self) -> Result<Option<Duration>> {
        check(self.action, wait_for_events(&[self.handle.raw()]))?;
        let nanoseconds = |key| get_event_profiling_info(self.handle.raw(), key).map(u64::from);
        let start = nanoseconds(ffi::CL_PROFILING_COMMAND_START).ok();
        let end = nanoseconds(ffi::CL_PROFILING_COMMAND_END).ok();
        let elapsed = end.and_then(|end| end.checked_sub(start?));
        Ok(elapsed.map(Duration::from_nanos))
    }
}
