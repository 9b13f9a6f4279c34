//! The timing rules of a sample, the same for every job.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wattmatch_core::Rate;
use wattmatch_engines::Breakdown;
use wattmatch_power::now;
use wattmatch_results::{Measured, Phase};

use super::pacing::{Timetable, Until, offer};
use super::{Failure, Pace, Paced};
use crate::process::{Usage, Watch};

/// How long an engine runs flat out to find the speed that a rate is a share of.
const FLAT_OUT_S: f64 = 0.1;

/// How long a sample's parts must last.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    /// The least number of untimed passes.
    pub warmup: u32,
    /// The least time that they take: the sensors' lag.
    pub lead_s: f64,
    /// The least time that the timed passes take.
    pub window_s: f64,
    /// Their least number.
    pub passes: u32,
    /// Idleness around each phase.
    pub pause_s: f64,
    /// With none, the passes run flat out.
    pub pace: Option<Pace>,
    /// For a program whose energy is read: the idleness that sets one pass apart for the sensors.
    pub quiet_s: Option<f64>,
    /// When a program is given up, on the clock of the marks.
    pub deadline: Option<f64>,
}

impl Schedule {
    /// The seconds that a sample takes however quick its engine is.
    pub fn waiting_s(&self) -> f64 {
        // One before each of six phases and three pieces of the harness's own work, and one at the end.
        self.lead_s + self.window_s + 10.0 * self.pause_s + 2.0 * self.quiet_s.unwrap_or(0.0)
    }
}

/// One checked pass over the input.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    pub total: Duration,
    pub parts: Breakdown,
    /// Whether the clock was stopped on the way, to load more input.
    pub interrupted: bool,
}

/// One checked pass of a whole program, on the clock of the marks.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub start: f64,
    /// When its work began, if its start-up is kept apart.
    pub work: Option<f64>,
    pub end: f64,
    /// The time of the untimed commands around it.
    pub others_s: f64,
}

/// Up to this share of other work between passes, their window's mean power is theirs.
const OTHERS_SHARE: f64 = 0.01;

/// A phase's place on the clock that the worker shares with the sampler.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub phase: Phase,
    pub start: f64,
    pub end: f64,
    pub passes: u64,
}

/// What the stopwatch saw of a sample.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timings {
    pub marks: Vec<Mark>,
    /// The time columns, as means over the timed passes.
    pub measured: Measured,
    pub fastest_ms: f64,
    pub interrupted: bool,
    /// If the one timed pass stood alone: the idleness on both sides of it.
    pub alone_s: Option<f64>,
    /// What else used the processors during the passes.
    pub usage: Usage,
}

pub struct Stopwatch {
    schedule: Schedule,
    cpus: Vec<usize>,
    is_program: bool,
    timings: Timings,
}

impl Stopwatch {
    /// For an engine on `cpus`, which with `is_program` works in a process of its own.
    pub(crate) fn new(schedule: Schedule, cpus: &[usize], is_program: bool) -> Self {
        Self {
            schedule,
            cpus: cpus.into(),
            is_program,
            timings: Timings::default(),
        }
    }

    /// Runs and marks a phase that happens once.
    pub fn phase<T>(&mut self, phase: Phase, work: impl FnOnce() -> T) -> T {
        self.pause();
        let start = now();
        let outcome = work();
        self.timings.marks.push(Mark {
            phase,
            start,
            end: now(),
            passes: 1,
        });
        outcome
    }

    /// Runs work of the harness's own, such as a reference pass, outside every phase and pause.
    pub fn aside<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.pause();
        work()
    }

    /// As [`Self::phase`], but leaves no mark if `work` says that it had nothing to do.
    pub fn phase_if(
        &mut self,
        phase: Phase,
        work: impl FnOnce() -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        if !self.phase(phase, work)? {
            self.timings.marks.pop();
        }
        Ok(())
    }

    /// Runs passes back to back: untimed until the sensors have caught up, then timed.
    pub fn passes(
        &mut self,
        mut pass: impl FnMut() -> Result<Pass, Failure>,
    ) -> Result<(), Failure> {
        self.pause();
        let watch = Watch::start(&self.cpus, self.is_program);
        let start = now();
        let mut warmed = 0;
        while warmed < u64::from(self.schedule.warmup) || now() - start < self.schedule.lead_s {
            pass()?;
            warmed += 1;
        }
        let opened = now();
        let mut sum = pass()?;
        let mut passes = 1;
        let mut fastest = sum.total;
        while passes < u64::from(self.schedule.passes) || now() - opened < self.schedule.window_s {
            let next = pass()?;
            fastest = fastest.min(next.total);
            sum.add(&next);
            passes += 1;
        }
        let end = now();
        self.timings.usage = watch.stop();
        self.mark_passes([start, opened, end], warmed, passes);
        self.timings.measured = sum.mean_of(passes);
        self.timings.fastest_ms = fastest.as_secs_f64() * 1e3;
        self.timings.interrupted = sum.interrupted;
        Ok(())
    }

    /// The mean time of the timed passes, once they are done.
    pub fn pass_ms(&self) -> f64 {
        self.timings.measured.total_ms.unwrap_or(f64::NAN)
    }

    /// Takes the processes that the engine starts for its own work, and not for a disturbance.
    pub(crate) fn count_children(&mut self) {
        self.is_program = true;
    }

    pub(crate) fn deadline(&self) -> Option<f64> {
        self.schedule.deadline
    }

    /// As [`Self::passes`], for a program. `launch` is told whether the pass is timed, and how long to idle on both sides of it.
    ///
    /// Where start-ups or other commands would fill the sensors' window too, one pass is timed alone. With `has_start_up` that is so.
    pub(crate) fn launches(
        &mut self,
        has_start_up: bool,
        mut launch: impl FnMut(bool, f64) -> Result<Launch, Failure>,
    ) -> Result<(), Failure> {
        let Schedule {
            warmup,
            lead_s,
            window_s,
            quiet_s,
            ..
        } = self.schedule;
        self.pause();
        let watch = Watch::start(&self.cpus, true);
        let start = now();
        let mut is_alone = has_start_up;
        let (mut warmed, mut own_s, mut others_s) = (0, 0.0, 0.0);
        while warmed < u64::from(warmup) || !is_alone && now() - start < lead_s {
            let pass = launch(false, 0.0)?;
            warmed += 1;
            own_s += pass.end - pass.start;
            others_s += pass.others_s;
            is_alone |= quiet_s.is_some() && others_s > OTHERS_SHARE * own_s;
        }
        let opened = now();
        let quiet_s = quiet_s.filter(|_| is_alone).unwrap_or(0.0);
        let mut last = launch(true, quiet_s)?;
        let seconds = |pass: Launch| pass.end - pass.work.unwrap_or(pass.start);
        let (mut passes, mut total_s) = (1, seconds(last));
        while !is_alone && now() - opened < window_s {
            last = launch(true, 0.0)?;
            passes += 1;
            total_s += seconds(last);
        }
        let end = now();
        self.timings.usage = watch.stop();
        self.mark_passes([start, opened, end], warmed, passes);
        if is_alone {
            let once = |phase, start, end| Mark {
                phase,
                start,
                end,
                passes: 1,
            };
            self.timings.marks.pop();
            self.timings
                .marks
                .extend(last.work.map(|work| once(Phase::StartUp, last.start, work)));
            self.timings.marks.push(once(
                Phase::Match,
                last.work.unwrap_or(last.start),
                last.end,
            ));
            self.timings.alone_s = Some(if has_start_up { 0.0 } else { quiet_s });
        }
        self.timings.measured = Measured {
            passes: Some(passes),
            total_ms: Some(total_s * 1e3 / passes as f64),
            ..Measured::default()
        };
        Ok(())
    }

    pub(crate) fn is_paced(&self) -> bool {
        self.schedule.pace.is_some()
    }

    /// In place of [`Self::passes`] if the sample [is paced](Self::is_paced). Returns the packets of a pass.
    pub(crate) fn paced(&mut self, engine: &mut dyn Paced) -> Result<usize, Failure> {
        let Schedule {
            pace,
            lead_s,
            window_s,
            ..
        } = self.schedule;
        let pace = pace.expect("the sample is paced");
        self.pause();
        let watch = Watch::start(&self.cpus, self.is_program);
        let start = now();
        let mut flat_out = 0.0;
        if let Rate::Percent(_) = pace.rate {
            engine.rehearse(0)?;
            let opened = now();
            let mut seconds_a_byte = Vec::new();
            while now() - opened < FLAT_OUT_S || seconds_a_byte.is_empty() {
                seconds_a_byte.push(engine.rehearse(0)?.recip());
            }
            flat_out = seconds_a_byte.len() as f64 / seconds_a_byte.iter().sum::<f64>();
        }
        let table = Timetable::new(engine, &pace, window_s, flat_out)?;
        let warmed = self.schedule.warmup.max(1);
        for _ in 0..warmed {
            engine.rehearse(table.packets())?;
        }
        offer(engine, &table, pace.batch_s, Until::Time(lead_s), &pace)?;
        let opened = now();
        let mut offered = offer(
            engine,
            &table,
            pace.batch_s,
            Until::PassAfter(window_s),
            &pace,
        )?;
        let end = now();
        self.timings.usage = watch.stop();
        self.mark_passes([start, opened, end], warmed.into(), offered.passes);
        let batch_us = offered.busy.total.as_secs_f64() * 1e6 / offered.batches as f64;
        offered.busy.parts.cpu.get_or_insert(offered.busy.total);
        self.timings.measured = Measured {
            total_ms: Some(offered.seconds * 1e3 / offered.passes as f64),
            offered_mbit_s: Some(table.mbit_s()),
            latency_p50_us: Some(offered.latencies.quantile_us(0.5)),
            latency_p99_us: Some(offered.latencies.quantile_us(0.99)),
            latency_max_us: Some(offered.latencies.longest_us()),
            batch_us: Some(batch_us),
            kept_up: Some(offered.latencies.kept_up()),
            ..offered.busy.mean_of(offered.passes)
        };
        Ok(table.packets())
    }

    fn mark_passes(&mut self, [start, opened, end]: [f64; 3], warmed: u64, passes: u64) {
        let warm_up = Mark {
            phase: Phase::WarmUp,
            start,
            end: opened,
            passes: warmed,
        };
        self.timings.marks.extend((warmed > 0).then_some(warm_up));
        self.timings.marks.push(Mark {
            phase: Phase::Match,
            start: opened,
            end,
            passes,
        });
    }

    pub(crate) fn finish(self) -> Timings {
        self.pause();
        self.timings
    }

    fn pause(&self) {
        std::thread::sleep(Duration::from_secs_f64(self.schedule.pause_s));
    }
}

impl Pass {
    /// Adds another's times. An empty sum takes the other's parts as they are.
    pub(super) fn add(&mut self, other: &Self) {
        if self.total.is_zero() && self.parts == Breakdown::default() {
            self.parts = other.parts;
            self.total = other.total;
            self.interrupted |= other.interrupted;
            return;
        }
        let sum = &mut self.parts;
        let more = &other.parts;
        for (sum, more) in [
            (&mut sum.write, more.write),
            (&mut sum.read, more.read),
            (&mut sum.kernel, more.kernel),
            (&mut sum.cpu, more.cpu),
            (&mut sum.device_write, more.device_write),
            (&mut sum.device_read, more.device_read),
            (&mut sum.device_kernel, more.device_kernel),
        ] {
            *sum = sum.zip(more).map(|(sum, more)| sum + more);
        }
        sum.overlapped |= more.overlapped;
        self.total += other.total;
        self.interrupted |= other.interrupted;
    }

    fn mean_of(&self, passes: u64) -> Measured {
        let ms = |sum: Option<Duration>| sum.map(|sum| sum.as_secs_f64() * 1e3 / passes as f64);
        let parts = &self.parts;
        let all_on_cpu = [parts.write, parts.read, parts.kernel, parts.cpu]
            .iter()
            .all(Option::is_none);
        Measured {
            passes: Some(passes),
            write_ms: ms(parts.write),
            read_ms: ms(parts.read),
            kernel_ms: ms(parts.kernel),
            cpu_ms: ms(if all_on_cpu {
                Some(self.total)
            } else {
                parts.cpu
            }),
            total_ms: ms(Some(self.total)),
            overlapped: Some(parts.overlapped),
            device_write_ms: ms(parts.device_write),
            device_read_ms: ms(parts.device_read),
            device_kernel_ms: ms(parts.device_kernel),
            ..Measured::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warm_up_passes_stay_out_of_the_mean() {
        let mut watch = Stopwatch::new(
            Schedule {
                warmup: 2,
                window_s: 0.002,
                ..Schedule::default()
            },
            &[],
            false,
        );
        let mut calls = 0;
        let pass = || {
            calls += 1;
            let total = Duration::from_millis(if calls <= 2 { 900 } else { 4 });
            Ok(Pass {
                total,
                ..Pass::default()
            })
        };
        watch.passes(pass).unwrap();
        let Timings {
            marks, measured, ..
        } = watch.finish();
        assert!((measured.total_ms.unwrap() - 4.0).abs() < 1e-9);
        assert_eq!(measured.cpu_ms, measured.total_ms);
        assert_eq!(measured.kernel_ms, None);
        assert_eq!(
            marks.iter().map(|mark| mark.passes).collect::<Vec<_>>(),
            [2, calls - 2]
        );
        assert!(marks[1].end - marks[1].start >= 0.002);
    }
}
