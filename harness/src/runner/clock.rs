//! The runner's time, which tests replace.

use crate::fault::Interrupted;

pub trait Clock {
    /// Seconds, on the clock that marks phases and readings.
    fn now(&self) -> f64;

    fn sleep(&self, seconds: f64) -> Result<(), Interrupted>;

    /// Whether the run was stopped, or the machine suspended, since the call before.
    fn was_stopped(&self) -> bool;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> f64 {
        wattmatch_power::now()
    }

    fn sleep(&self, seconds: f64) -> Result<(), Interrupted> {
        crate::interrupt::sleep(seconds)
    }

    fn was_stopped(&self) -> bool {
        crate::interrupt::was_stopped()
    }
}
