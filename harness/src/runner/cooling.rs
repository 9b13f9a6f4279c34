//! The wait for a machine to cool before a sample.

use wattmatch_power::Host;

use super::clock::Clock;
use crate::fault::Interrupted;

/// The longest wait. In a warm room a board may never get there.
pub const LONGEST_S: f64 = 120.0;

pub struct Cooling {
    /// The temperature to wait for, if any.
    pub wanted_c: Option<f64>,
    /// Just above where the machine stood when a wait ran out. It then serves as the target.
    pub reachable_c: Option<f64>,
}

impl Cooling {
    pub fn to(wanted_c: Option<f64>) -> Self {
        Self {
            wanted_c,
            reachable_c: None,
        }
    }

    /// Waits for the temperature, and returns a warning if it had to give up.
    pub fn wait(&mut self, host: &Host, clock: &dyn Clock) -> Result<Option<String>, Interrupted> {
        let Some(wanted) = self.wanted_c else {
            return Ok(None);
        };
        let start = clock.now();
        while let Some(now) = host.temperature_c() {
            if now <= self.reachable_c.unwrap_or(wanted) {
                return Ok(None);
            }
            if clock.now() - start >= LONGEST_S {
                let reachable = *self.reachable_c.insert(now + 1.0);
                return Ok(Some(format!(
                    "the machine did not cool to {wanted} °C in {LONGEST_S} s, so samples start at up to {reachable:.0} °C; check the fan, or raise --cool-to"
                )));
            }
            clock.sleep(0.5)?;
        }
        Ok(Some(
            "no temperature can be read, so there is no cooling between samples".into(),
        ))
    }
}
