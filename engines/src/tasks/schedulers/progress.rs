//! Which tasks of a pass are ready, and which of their blocks are taken.
//!
//! A ready task has a *ticket* for each core that may share it. A ticket's holder runs blocks until
//! none is left, and then retires it. The task ends with its last ticket, so none outlives its pass.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use crossbeam_utils::CachePadded;

use crate::tasks::{Cores, Graph, Task, Work};

#[derive(Default)]
struct Counters {
    predecessors: AtomicUsize,
    tickets: AtomicUsize,
    next_block: AtomicUsize,
}

#[derive(Clone, Copy)]
enum State {
    Running,
    Ended(Instant),
    Panicked,
}

pub struct Progress {
    work: Arc<dyn Work>,
    pub cores: Cores,
    pub roots: Vec<usize>,
    counters: Vec<Counters>,
    /// A pass ends with the last of the tasks that have no successor.
    leaves: usize,
    leaves_left: CachePadded<AtomicUsize>,
    /// For each worker.
    blocks_run: Vec<CachePadded<AtomicU64>>,
    state: Mutex<State>,
    changed: Condvar,
}

/// Ends the wait for a pass if a task panics.
struct Alarm<'a>(&'a Progress);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.set(State::Panicked);
    }
}

impl Progress {
    pub fn new(work: Arc<dyn Work>, cores: Cores) -> Self {
        let graph = work.graph();
        let tasks = 0..graph.tasks.len();
        Self {
            roots: tasks
                .clone()
                .filter(|&task| graph.predecessors[task] == 0)
                .collect(),
            counters: tasks.map(|_| Counters::default()).collect(),
            leaves: graph
                .successors
                .iter()
                .filter(|later| later.is_empty())
                .count(),
            leaves_left: CachePadded::default(),
            blocks_run: cores.cpus.iter().map(|_| CachePadded::default()).collect(),
            state: Mutex::new(State::Running),
            changed: Condvar::new(),
            work,
            cores,
        }
    }

    pub fn graph(&self) -> &Graph {
        self.work.graph()
    }

    pub fn task(&self, task: usize) -> &Task {
        &self.graph().tasks[task]
    }

    pub fn tickets(&self, task: usize) -> usize {
        let task = self.task(task);
        task.width.min(task.blocks()).min(self.cores.count())
    }

    /// Handing the roots to other threads publishes these stores.
    pub fn reset(&self) {
        for (task, counters) in self.counters.iter().enumerate() {
            counters
                .predecessors
                .store(self.graph().predecessors[task], Ordering::Relaxed);
            counters
                .tickets
                .store(self.tickets(task), Ordering::Relaxed);
            counters.next_block.store(0, Ordering::Relaxed);
        }
        self.leaves_left.store(self.leaves, Ordering::Relaxed);
        self.set(if self.leaves == 0 {
            State::Ended(Instant::now())
        } else {
            State::Running
        });
    }

    /// The iterations of a block that nobody has taken.
    pub fn claim(&self, task: usize) -> Option<Range<usize>> {
        let block = self.counters[task]
            .next_block
            .fetch_add(1, Ordering::Relaxed);
        let task = self.task(task);
        (block < task.blocks()).then(|| task.iterations_of(block))
    }

    pub fn is_all_claimed(&self, task: usize) -> bool {
        self.counters[task].next_block.load(Ordering::Relaxed) >= self.task(task).blocks()
    }

    pub fn run(&self, task: usize, iterations: Range<usize>, worker: usize) {
        let slowdown = self.cores.cluster_of(worker).slowdown;
        let start = (slowdown > 1.0).then(Instant::now);
        let alarm = Alarm(self);
        self.work.run(task, iterations, worker);
        std::mem::forget(alarm);
        if let Some(start) = start {
            // A slow core is busy for all of its time.
            let whole = start.elapsed().mul_f64(slowdown);
            while start.elapsed() < whole {
                std::hint::spin_loop();
            }
        }
        let count = &self.blocks_run[worker];
        count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    /// Gives up a ticket. If that ends the task, `ready` gets each task that waited only for it.
    pub fn retire(&self, task: usize, mut ready: impl FnMut(usize)) {
        let is_last = |counter: &AtomicUsize| counter.fetch_sub(1, Ordering::AcqRel) == 1;
        if !is_last(&self.counters[task].tickets) {
            return;
        }
        let successors = &self.graph().successors[task];
        for &later in successors {
            if is_last(&self.counters[later].predecessors) {
                ready(later);
            }
        }
        if successors.is_empty() && is_last(&self.leaves_left) {
            self.end();
        }
    }

    pub fn end(&self) {
        self.set(State::Ended(Instant::now()));
    }

    fn set(&self, state: State) {
        *self.state.lock().unwrap_or_else(PoisonError::into_inner) = state;
        self.changed.notify_one();
    }

    /// Waits for the pass, and returns when it ended.
    pub fn wait(&self) -> Instant {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let state = self
            .changed
            .wait_while(state, |state| matches!(state, State::Running));
        let state = *state.unwrap_or_else(PoisonError::into_inner);
        match state {
            State::Ended(time) => time,
            _ => panic!("a task panicked"),
        }
    }

    pub fn busiest_worker(&self) -> usize {
        let workers = 0..self.blocks_run.len();
        workers
            .max_by_key(|&worker| self.blocks_run[worker].load(Ordering::Relaxed))
            .unwrap_or(0)
    }

    pub fn blocks_run(&self) -> [u64; 2] {
        let mut sums = [0; 2];
        for (worker, count) in self.blocks_run.iter().enumerate() {
            let count = count.load(Ordering::Relaxed);
            sums[0] += count * u64::from(self.cores.cluster_of(worker).is_slow);
            sums[1] += count;
        }
        sums
    }
}
