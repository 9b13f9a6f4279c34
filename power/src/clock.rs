//! The clock that every time in this crate is on.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Seconds on `CLOCK_MONOTONIC`, which all processes of a machine share.
pub fn now() -> f64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// How long it is until `time`; zero if that has passed.
pub(crate) fn until(time: f64) -> Duration {
    Duration::try_from_secs_f64(time - now()).unwrap_or_default()
}

pub(crate) fn sleep(seconds: f64) {
    std::thread::sleep(Duration::from_secs_f64(seconds));
}

/// The first multiple of `interval` after `time`. Polls on such a grid do not drift, and sensors
/// with the same interval share one wake-up.
pub(crate) fn next_tick(time: f64, interval: f64) -> f64 {
    ((time / interval).floor() + 1.0) * interval
}
