//! `static`: the tasks of each kind are dealt out to the workers in turn, and a loop is cut into equal shares.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crossbeam_deque::Injector;

use super::Progress;
use super::crew::{Crew, Queues, Sleepers};
use crate::EngineError;

pub struct Dealt {
    progress: Arc<Progress>,
    /// For each task, the worker that has its first share.
    homes: Vec<usize>,
    /// For each worker: tasks, each with its blocks.
    inboxes: Vec<Injector<(usize, Range<usize>)>>,
}

pub fn crew(progress: Arc<Progress>) -> Result<Crew<Dealt>, EngineError> {
    let workers = progress.cores.count();
    let mut dealt = HashMap::<usize, usize>::new();
    let home = |task: usize| {
        let next = dealt.entry(progress.task(task).kind).or_default();
        std::mem::replace(next, (*next + progress.tickets(task)) % workers)
    };
    let queues = Dealt {
        homes: (0..progress.graph().tasks.len()).map(home).collect(),
        inboxes: (0..workers).map(|_| Injector::new()).collect(),
        progress,
    };
    Crew::start(queues, vec![(); workers])
}

impl Dealt {
    fn push(&self, task: usize, sleepers: &Sleepers) {
        let shares = self.progress.tickets(task);
        let blocks = self.progress.task(task).blocks();
        let worker = |share| (self.homes[task] + share) % self.inboxes.len();
        for share in 0..shares {
            self.inboxes[worker(share)]
                .push((task, blocks * share / shares..blocks * (share + 1) / shares));
        }
        sleepers.wake((0..shares).map(worker), |_| true);
    }
}

impl Queues for Dealt {
    type Own = ();

    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn push_roots(&self, sleepers: &Sleepers) {
        self.progress
            .roots
            .iter()
            .for_each(|&task| self.push(task, sleepers));
    }

    fn has_work(&self, worker: usize) -> bool {
        !self.inboxes[worker].is_empty()
    }

    fn step(&self, worker: usize, (): &mut (), sleepers: &Sleepers) -> bool {
        let Some((task, blocks)) = self.inboxes[worker].steal().success() else {
            return false;
        };
        for block in blocks {
            self.progress
                .run(task, self.progress.task(task).iterations_of(block), worker);
        }
        self.progress
            .retire(task, |ready| self.push(ready, sleepers));
        true
    }
}
