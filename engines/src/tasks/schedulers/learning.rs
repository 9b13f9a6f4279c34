//! `fastest` and `energy-aware`: work stealing among those workers that a [`Model`] picks.
//!
//! Each worker has a deque for each kind of task, so it never takes a task that it may not run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crossbeam_deque::{Injector, Stealer, Worker};
use crossbeam_utils::CachePadded;

use super::Progress;
use super::crew::{Crew, Queues, Sleepers};
use super::model::{Model, Times};
use crate::EngineError;
use crate::tasks::Watts;

/// A worker hands in its times after this many blocks or seconds, and sooner at first.
const BATCH_BLOCKS: f64 = 256.0;
const BATCH_S: f64 = 0.002;

/// A [`Part`](super::model::Part) that other threads read.
#[derive(Default)]
struct SharedPart {
    place: AtomicUsize,
    runs_at: AtomicUsize,
    wakes_at: AtomicUsize,
}

struct Kind {
    roots: Injector<usize>,
    stealers: Vec<Stealer<usize>>,
    parts: Vec<SharedPart>,
    model: Mutex<Model>,
}

impl Kind {
    /// Makes the model's choice known. True if that lets any worker do more than before.
    fn publish(&self, model: &Model) -> bool {
        let mut has_grown = false;
        for (shared, part) in self.parts.iter().zip(model.parts()) {
            for (cell, value) in [
                (&shared.place, part.place),
                (&shared.runs_at, part.runs_at),
                (&shared.wakes_at, part.wakes_at),
            ] {
                // A store would take the line out of every other core's cache.
                let before = cell.load(Ordering::Relaxed);
                if before != value {
                    cell.store(value, Ordering::Relaxed);
                    has_grown |= value < before;
                }
            }
        }
        has_grown
    }

    fn is_empty(&self) -> bool {
        self.roots.is_empty() && self.stealers.iter().all(Stealer::is_empty)
    }
}

/// A worker's side of a kind.
pub struct Own {
    deque: Worker<usize>,
    /// The times that it has not handed in, all of one place.
    times: Times,
    place: usize,
    seconds: f64,
    blocks_run: f64,
}

pub struct Learning {
    progress: Arc<Progress>,
    kinds: Vec<Kind>,
    /// The blocks that are ready or running.
    backlog: CachePadded<AtomicUsize>,
}

pub fn crew(progress: Arc<Progress>, watts: Option<Watts>) -> Result<Crew<Learning>, EngineError> {
    let cores = &progress.cores;
    let count = progress
        .graph()
        .tasks
        .iter()
        .map(|task| task.kind + 1)
        .max()
        .unwrap_or(0);
    let own = |_| Own {
        deque: Worker::new_lifo(),
        times: Times::default(),
        place: 0,
        seconds: 0.0,
        blocks_run: 0.0,
    };
    let owns = Vec::from_iter((0..cores.count()).map(|_| Vec::from_iter((0..count).map(own))));
    let kind = |kind: usize| {
        let kind = Kind {
            roots: Injector::new(),
            stealers: owns.iter().map(|own| own[kind].deque.stealer()).collect(),
            parts: owns.iter().map(|_| SharedPart::default()).collect(),
            model: Mutex::new(Model::new(cores, watts.as_ref())),
        };
        kind.publish(&kind.model.lock().expect("nobody has used it"));
        kind
    };
    let queues = Learning {
        kinds: (0..count).map(kind).collect(),
        backlog: CachePadded::default(),
        progress,
    };
    Crew::start(queues, owns)
}

impl Learning {
    fn may_run(&self, kind: &Kind, worker: usize) -> bool {
        match kind.parts[worker].runs_at.load(Ordering::Relaxed) {
            0 => true,
            least => least <= self.backlog.load(Ordering::Relaxed),
        }
    }

    fn wake(&self, kind: &Kind, sleepers: &Sleepers) {
        let is_wanted = |worker: usize| {
            kind.parts[worker].wakes_at.load(Ordering::Relaxed)
                <= self.backlog.load(Ordering::Relaxed)
        };
        sleepers.wake(0..kind.parts.len(), is_wanted);
    }

    fn push(&self, task: usize, worker: usize, owns: &[Own], sleepers: &Sleepers) {
        let (number, blocks) = (
            self.progress.task(task).kind,
            self.progress.task(task).blocks(),
        );
        let kind = &self.kinds[number];
        let backlog = self.backlog.fetch_add(blocks, Ordering::Relaxed) + blocks;
        (0..self.progress.tickets(task)).for_each(|_| owns[number].deque.push(task));
        // Along a chain there is no work for a second core.
        if backlog > 1 || !self.may_run(kind, worker) {
            self.wake(kind, sleepers);
        }
    }

    fn take(&self, kind: &Kind, worker: usize, own: &Own) -> Option<usize> {
        let (before, after) = kind.stealers.split_at(worker);
        let mut others = after[1..]
            .iter()
            .chain(before)
            .filter(|other| !other.is_empty());
        own.deque
            .pop()
            .or_else(|| kind.roots.steal_batch_and_pop(&own.deque).success())
            .or_else(|| others.find_map(|other| other.steal().success()))
    }

    /// Runs blocks of a task for as long as this worker may. True if none is left.
    fn run(
        &self,
        kind: &Kind,
        task: usize,
        worker: usize,
        own: &mut Own,
        sleepers: &Sleepers,
    ) -> bool {
        while let Some(iterations) = self.progress.claim(task) {
            let place = kind.parts[worker].place.load(Ordering::Relaxed);
            if place != own.place {
                self.hand_in(kind, own, sleepers);
                own.place = place;
            }
            let count = iterations.len() as f64;
            let start = Instant::now();
            self.progress.run(task, iterations, worker);
            let seconds = start.elapsed().as_secs_f64().max(1e-9);
            self.backlog.fetch_sub(1, Ordering::Relaxed);
            own.times.count += 1.0;
            own.times.log_sum += (seconds / count).ln();
            own.seconds += seconds;
            own.blocks_run += 1.0;
            if own.seconds > BATCH_S || own.times.count >= BATCH_BLOCKS.min(own.blocks_run / 8.0) {
                self.hand_in(kind, own, sleepers);
            }
            if self.progress.is_all_claimed(task) {
                break;
            }
            if !self.may_run(kind, worker) {
                return false;
            }
        }
        true
    }

    fn hand_in(&self, kind: &Kind, own: &mut Own, sleepers: &Sleepers) {
        let times = std::mem::take(&mut own.times);
        own.seconds = 0.0;
        // Times are plentiful, so none is worth waiting for another worker.
        if times.count > 0.0
            && let Ok(mut model) = kind.model.try_lock()
        {
            model.learn(own.place, times);
            if kind.publish(&model) {
                self.wake(kind, sleepers);
            }
        }
    }
}

impl Queues for Learning {
    type Own = Vec<Own>;

    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn push_roots(&self, sleepers: &Sleepers) {
        for &root in &self.progress.roots {
            let task = self.progress.task(root);
            self.backlog.fetch_add(task.blocks(), Ordering::Relaxed);
            (0..self.progress.tickets(root)).for_each(|_| self.kinds[task.kind].roots.push(root));
        }
        self.kinds
            .iter()
            .filter(|kind| !kind.is_empty())
            .for_each(|kind| self.wake(kind, sleepers));
    }

    fn has_work(&self, worker: usize) -> bool {
        self.kinds
            .iter()
            .any(|kind| self.may_run(kind, worker) && !kind.is_empty())
    }

    fn step(&self, worker: usize, owns: &mut Vec<Own>, sleepers: &Sleepers) -> bool {
        for (number, kind) in self.kinds.iter().enumerate() {
            if !self.may_run(kind, worker) {
                // It may have counted on running these itself, and so have woken nobody.
                if !owns[number].deque.is_empty() {
                    self.wake(kind, sleepers);
                }
                continue;
            }
            let Some(task) = self.take(kind, worker, &owns[number]) else {
                continue;
            };
            if self.run(kind, task, worker, &mut owns[number], sleepers) {
                self.progress
                    .retire(task, |ready| self.push(ready, worker, owns, sleepers));
            } else {
                owns[number].deque.push(task);
            }
            return true;
        }
        false
    }
}
