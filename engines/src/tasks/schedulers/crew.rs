//! Pinned threads that look for work, and sleep when there is none, since a spinning core draws power.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::{Parker, Unparker};

use super::{Pool, Progress, no_thread};
use crate::EngineError;

/// How long a worker looks for work before it sleeps: about what waking it would take.
const SPIN: Duration = Duration::from_micros(60);

/// Where ready tasks wait.
pub trait Queues: Send + Sync + 'static {
    /// What each worker keeps to itself.
    type Own: Send + 'static;

    fn progress(&self) -> &Progress;

    fn push_roots(&self, sleepers: &Sleepers);

    /// Whether [`Self::step`] would find something.
    fn has_work(&self, worker: usize) -> bool;

    /// Does some work, if there is any for this worker.
    fn step(&self, worker: usize, own: &mut Self::Own, sleepers: &Sleepers) -> bool;
}

/// The means to wake workers.
pub struct Sleepers {
    workers: Vec<(CachePadded<AtomicBool>, Unparker)>,
    must_end: AtomicBool,
}

impl Sleepers {
    /// Wakes those of `workers` that are asleep and `wanted`. Call it after the work is in a queue.
    pub fn wake(&self, workers: impl IntoIterator<Item = usize>, wanted: impl Fn(usize) -> bool) {
        // With the fence in `serve`: either this sees the flag, or the sleeper sees the work.
        fence(Ordering::SeqCst);
        for worker in workers {
            let (is_asleep, unparker) = &self.workers[worker];
            if is_asleep.load(Ordering::Relaxed)
                && wanted(worker)
                && is_asleep.swap(false, Ordering::Relaxed)
            {
                unparker.unpark();
            }
        }
    }
}

pub struct Crew<Q> {
    shared: Arc<(Q, Sleepers)>,
    threads: Vec<JoinHandle<()>>,
}

impl<Q: Queues> Crew<Q> {
    pub fn start(queues: Q, owns: Vec<Q::Own>) -> Result<Self, EngineError> {
        let parkers = Vec::from_iter(owns.iter().map(|_| Parker::new()));
        let sleepers = Sleepers {
            workers: parkers
                .iter()
                .map(|parker| (CachePadded::default(), parker.unparker().clone()))
                .collect(),
            must_end: AtomicBool::new(false),
        };
        let mut crew = Self {
            shared: Arc::new((queues, sleepers)),
            threads: Vec::new(),
        };
        for (worker, (own, parker)) in owns.into_iter().zip(parkers).enumerate() {
            let shared = Arc::clone(&crew.shared);
            let thread = std::thread::Builder::new()
                .name("task-worker".into())
                .spawn(move || serve(&shared.0, &shared.1, worker, own, &parker));
            crew.threads.push(thread.map_err(no_thread)?);
        }
        Ok(crew)
    }
}

fn serve<Q: Queues>(
    queues: &Q,
    sleepers: &Sleepers,
    worker: usize,
    mut own: Q::Own,
    parker: &Parker,
) {
    queues.progress().cores.pin(worker);
    let is_asleep = &sleepers.workers[worker].0;
    let mut idle_since = None;
    while !sleepers.must_end.load(Ordering::Relaxed) {
        if queues.step(worker, &mut own, sleepers) {
            idle_since = None;
        } else if idle_since.get_or_insert_with(Instant::now).elapsed() < SPIN {
            std::hint::spin_loop();
        } else {
            is_asleep.store(true, Ordering::Relaxed);
            fence(Ordering::SeqCst);
            if !queues.has_work(worker) {
                parker.park();
            }
            is_asleep.store(false, Ordering::Relaxed);
            idle_since = None;
        }
    }
}

impl<Q: Queues> Pool for Crew<Q> {
    fn start(&self) {
        self.shared.0.push_roots(&self.shared.1);
    }
}

impl<Q> Drop for Crew<Q> {
    fn drop(&mut self) {
        let sleepers = &self.shared.1;
        sleepers.must_end.store(true, Ordering::Relaxed);
        sleepers
            .workers
            .iter()
            .for_each(|(_, unparker)| unparker.unpark());
        self.threads
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}
