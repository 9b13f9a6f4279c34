//! Tasks that declare what they read and write, and the order that follows from that.

use std::collections::HashMap;
use std::ops::Range;

/// A piece of work: a parallel loop, which for a plain task has one iteration.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// Tasks of one kind take about the same time for an iteration. A lower kind is run first.
    pub kind: usize,
    /// At least 1.
    pub iterations: usize,
    /// The iterations that a core takes at a time; at least 1.
    pub block: usize,
    /// The most cores that may share it; at least 1.
    pub width: usize,
}

impl Task {
    /// A task that is no loop.
    pub fn plain(kind: usize) -> Self {
        Self {
            kind,
            iterations: 1,
            block: 1,
            width: 1,
        }
    }

    /// How many blocks it has.
    pub fn blocks(&self) -> usize {
        self.iterations.div_ceil(self.block)
    }

    pub(super) fn iterations_of(&self, block: usize) -> Range<usize> {
        block * self.block..self.iterations.min((block + 1) * self.block)
    }
}

/// Who has used a region of data since it was last written.
#[derive(Default)]
struct Users {
    writer: Option<usize>,
    readers: Vec<usize>,
}

/// Tasks, numbered as they were added. Any run of them gives what running them in that order does.
#[derive(Default)]
pub struct Graph {
    pub(super) tasks: Vec<Task>,
    pub(super) successors: Vec<Vec<usize>>,
    pub(super) predecessors: Vec<usize>,
    regions: HashMap<usize, Users>,
}

impl Graph {
    /// Adds a task that reads and writes the regions of these numbers.
    ///
    /// It waits for the latest writer of each, and for the readers since then of those that it writes.
    pub fn add(&mut self, task: Task, reads: &[usize], writes: &[usize]) {
        assert!(task.iterations > 0 && task.block > 0 && task.width > 0);
        let number = self.tasks.len();
        let mut earlier = Vec::new();
        for &region in reads {
            let users = self.regions.entry(region).or_default();
            earlier.extend(users.writer);
            users.readers.push(number);
        }
        for &region in writes {
            let users = self.regions.entry(region).or_default();
            earlier.extend(users.writer.replace(number));
            earlier.append(&mut users.readers);
        }
        earlier.retain(|&other| other != number);
        earlier.sort_unstable();
        earlier.dedup();
        for &other in &earlier {
            self.successors[other].push(number);
        }
        self.tasks.push(task);
        self.successors.push(Vec::new());
        self.predecessors.push(earlier.len());
    }

    /// The blocks of all its tasks.
    pub fn blocks(&self) -> usize {
        self.tasks.iter().map(Task::blocks).sum()
    }
}

/// A graph with its data.
pub trait Work: Send + Sync {
    /// Its tasks.
    fn graph(&self) -> &Graph;

    /// Runs one block of a task. No two calls at a time have the same `worker`.
    fn run(&self, task: usize, iterations: Range<usize>, worker: usize);

    /// Puts the data back as it was before the first task.
    fn reset(&self);

    /// What the tasks have computed.
    fn answer(&self) -> super::Answer;
}
