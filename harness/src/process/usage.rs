//! What else used the processors while this process worked.

use std::collections::HashMap;
use std::fs;

use rustix::process::getpid;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use wattmatch_power::now;

use super::tree::{self, Process};

/// The unit of the CPU times in `/proc`, on every architecture that wattmatch runs on.
const TICK_S: f64 = 0.01;

/// The least that others can be shown to have taken. Coarse counters never add to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// How long the work went on.
    pub seconds: f64,
    /// How long its busiest thread waited for a core that others had.
    pub waited_s: f64,
    /// The CPU time of others on its own cores.
    pub on_cores: Share,
    /// The same on all of the machine's.
    pub on_machine: Share,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub others_s: f64,
    pub cores: usize,
}

/// The kernel's counters at one moment.
#[derive(Clone, Debug, Default)]
struct Counters {
    time: f64,
    /// The CPU time of this process, and of the programs under it.
    own_s: f64,
    /// How many of those are counted in whole ticks.
    programs: usize,
    /// For each of their threads, the seconds that it has run and has waited to.
    threads: HashMap<String, [f64; 2]>,
    /// For each core, the ticks that it has run processes for, or was taken by a hypervisor.
    busy: HashMap<usize, u64>,
}

/// Counts from its making.
pub struct Watch {
    cpus: Vec<usize>,
    has_programs: bool,
    start: Counters,
}

impl Watch {
    /// The work runs on `cpus`: in this process, or with `has_programs` in its descendants too.
    pub fn start(cpus: &[usize], has_programs: bool) -> Self {
        Self {
            cpus: cpus.into(),
            has_programs,
            start: Counters::read(has_programs, true),
        }
    }

    pub fn stop(self) -> Usage {
        Counters::read(self.has_programs, false).since(&self.start, &self.cpus)
    }
}

/// From lines such as `cpu3 user nice system idle iowait irq softirq steal`. Interrupts are left
/// out, as a device or a socket raises them for the work itself.
fn busy_ticks(stat: &str) -> HashMap<usize, u64> {
    let core = |line: &str| {
        let (name, rest) = line.split_once(' ')?;
        let number = name.strip_prefix("cpu")?.parse().ok()?;
        let ticks = Vec::from_iter(
            rest.split_whitespace()
                .map(|ticks| ticks.parse().unwrap_or(0)),
        );
        Some((
            number,
            [0, 1, 2, 7]
                .iter()
                .filter_map(|field| ticks.get(*field))
                .sum(),
        ))
    };
    stat.lines().filter_map(core).collect()
}

impl Counters {
    fn read(has_programs: bool, is_start: bool) -> Self {
        let busy = || busy_ticks(&fs::read_to_string("/proc/stat").unwrap_or_default());
        // The cores are read inside the span of our own time, so that reading is not others' work.
        let at_end = (!is_start).then(busy);
        let programs = if has_programs {
            tree::descendants()
        } else {
            Vec::new()
        };
        let mut threads = HashMap::new();
        for pid in programs.iter().map(|program| program.pid).chain([getpid()]) {
            for task in fs::read_dir(format!("/proc/{pid}/task"))
                .into_iter()
                .flatten()
                .flatten()
            {
                // Nanoseconds on a core, and in the queue for one; see the kernel's sched-stats.
                let line = fs::read_to_string(task.path().join("schedstat")).unwrap_or_default();
                let mut seconds = line.split(' ').map(|ns| ns.parse().unwrap_or(0.0) / 1e9);
                let seconds = [(); 2].map(|()| seconds.next().unwrap_or(0.0));
                threads.insert(task.file_name().to_string_lossy().into(), seconds);
            }
        }
        let clock = clock_gettime(ClockId::ProcessCPUTime);
        let own_s = match Process::read(getpid()).filter(|_| has_programs) {
            Some(this) => {
                programs.iter().chain([&this]).map(|p| p.ticks).sum::<u64>() as f64 * TICK_S
            }
            None => clock.tv_sec as f64 + clock.tv_nsec as f64 / 1e9,
        };
        Self {
            time: now(),
            own_s,
            programs: programs.len() + usize::from(has_programs),
            threads,
            busy: at_end.unwrap_or_else(busy),
        }
    }

    fn since(&self, start: &Self, cpus: &[usize]) -> Usage {
        let threads = Vec::from_iter(self.threads.iter().map(|(id, [ran, waited])| {
            let [ran_before, waited_before] = start.threads.get(id).copied().unwrap_or_default();
            [ran - ran_before, waited - waited_before]
        }));
        let listed_s: f64 = threads.iter().map(|[ran, _]| ran).sum();
        // That sum lacks the threads that have ended, and whole ticks may each fall one short.
        let own_s = (self.own_s - start.own_s + self.programs as f64 * TICK_S).max(listed_s);
        let busiest = threads.into_iter().max_by(|a, b| a[0].total_cmp(&b[0]));
        let [ran, waited] = busiest.unwrap_or_default();
        let share = |counts: &dyn Fn(usize) -> bool| {
            let cores = self.busy.iter().filter(|(core, _)| counts(**core));
            let ticks =
                cores.map(|(core, now)| now.saturating_sub(*start.busy.get(core).unwrap_or(now)));
            let ticks = Vec::from_iter(ticks);
            // A core's count is a sample of whole ticks, in several fields that are each rounded.
            let sure: u64 = ticks.iter().map(|ticks| ticks.saturating_sub(1)).sum();
            Share {
                others_s: ((sure as f64 - 1.0) * TICK_S - own_s).max(0.0),
                cores: ticks.len(),
            }
        };
        Usage {
            seconds: self.time - start.time,
            // It can have waited for the work's other threads only as long as those ran.
            waited_s: (waited - (own_s - ran)).max(0.0),
            on_cores: share(&|core| cpus.contains(&core)),
            on_machine: share(&|_| true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A second of work on the first of two cores.
    fn usage(threads: &[[f64; 2]], stat: &str) -> Usage {
        let start = Counters {
            busy: [(0, 0), (1, 0)].into(),
            ..Counters::default()
        };
        let end = Counters {
            time: 1.0,
            own_s: threads.iter().map(|[ran, _]| ran).sum(),
            programs: 0,
            threads: (0..)
                .map(|id: u8| id.to_string())
                .zip(threads.iter().copied())
                .collect(),
            busy: busy_ticks(stat),
        };
        end.since(&start, &[0])
    }

    #[test]
    fn a_rival_for_the_core_shows_and_the_work_s_own_threads_do_not() {
        let full =
            "cpu  100 0 0 100 0 0 0 0\ncpu0 90 0 10 0 0 0 7 0\ncpu1 0 0 0 100 0 0 0 0\nintr 5";
        let shared = usage(&[[0.5, 0.5]], full);
        assert_eq!(shared.waited_s, 0.5);
        assert!((shared.on_cores.others_s - 0.48).abs() < 1e-9);
        let crowded = usage(&[[0.5, 0.5], [0.5, 0.5]], full);
        assert_eq!((crowded.waited_s, crowded.on_machine.others_s), (0.0, 0.0));
    }

    #[test]
    fn work_on_another_core_counts_for_the_machine_alone() {
        let usage = usage(
            &[[1.0, 0.0]],
            "cpu0 100 0 0 0 0 0 0 0\ncpu1 0 50 0 30 0 0 0 20",
        );
        assert_eq!((usage.on_cores.others_s, usage.on_machine.cores), (0.0, 2));
        assert!((usage.on_machine.others_s - 0.67).abs() < 1e-9);
    }
}
