//! Whether a sample had the machine to itself, and whether to take it again.

use std::fmt;

use crate::process::Usage;

/// A thread may wait for a core for this share of the passes, or this long if that is more.
const WAITING_SHARE: f64 = 0.05;
const WAITING_S: f64 = 0.001;

/// Others may use this share of the engine's cores, which would cost it time.
const SHARE_OF_CORES: f64 = 0.1;
/// Where a sensor sees the processors, others may use this share of them all, which costs joules.
const SHARE_OF_MACHINE: f64 = 0.02;
/// In either case they may use this much of one core, as a system's own services do.
const LEAST_CORES: f64 = 0.2;

/// After this many samples in a row have stayed disturbed, the machine is simply busy.
const BUSY_AFTER: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// Ctrl-Z, a paused container or a suspended machine.
    Stopped,
    WaitedForCore,
    OtherProcesses,
}

impl Disturbance {
    pub fn of(usage: &Usage, measures_processors: bool) -> Option<Self> {
        let exceeds = |others_s: f64, cores: usize, share: f64| {
            others_s > usage.seconds * (share * cores as f64).max(LEAST_CORES)
        };
        let Usage {
            on_cores,
            on_machine,
            ..
        } = usage;
        if usage.waited_s > (WAITING_SHARE * usage.seconds).max(WAITING_S) {
            return Some(Self::WaitedForCore);
        }
        let is_crowded = exceeds(on_cores.others_s, on_cores.cores, SHARE_OF_CORES)
            || measures_processors
                && exceeds(on_machine.others_s, on_machine.cores, SHARE_OF_MACHINE);
        is_crowded.then_some(Self::OtherProcesses)
    }
}

impl fmt::Display for Disturbance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Stopped => "the run was stopped, or the machine suspended",
            Self::WaitedForCore => "the engine had to wait for a core",
            Self::OtherProcesses => "other processes were busy",
        })
    }
}

/// Bounds the retakes of each sample, and spares a machine that is always busy any.
pub struct Retakes {
    most: u32,
    disturbed_in_a_row: u32,
}

impl Retakes {
    pub fn up_to(most: u32) -> Self {
        Self {
            most,
            disturbed_in_a_row: 0,
        }
    }

    /// Whether to drop an attempt that follows `dropped` others. If not, it is the sample.
    pub fn again(&mut self, disturbance: Option<Disturbance>, dropped: u32) -> bool {
        let Some(disturbance) = disturbance else {
            self.disturbed_in_a_row = 0;
            return false;
        };
        let is_hopeful =
            disturbance == Disturbance::Stopped || self.disturbed_in_a_row < BUSY_AFTER;
        let again = is_hopeful && dropped < self.most;
        self.disturbed_in_a_row += u32::from(!again);
        again
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Share;

    #[test]
    fn work_on_other_cores_disturbs_only_where_a_sensor_would_count_it() {
        let judged = |on_cores, on_machine, has_sensor| {
            let usage = Usage {
                seconds: 1.0,
                waited_s: 0.0,
                on_cores: Share {
                    others_s: on_cores,
                    cores: 4,
                },
                on_machine: Share {
                    others_s: on_machine,
                    cores: 8,
                },
            };
            Disturbance::of(&usage, has_sensor).is_some()
        };
        assert!(!judged(0.1, 0.15, true) && !judged(0.1, 4.0, false));
        assert!(judged(0.1, 0.5, true) && judged(0.5, 0.5, false));
    }
}
