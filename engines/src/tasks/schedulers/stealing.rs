//! `stealing` and `serial`, on rayon's threads.

use std::sync::Arc;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::{Pool, Progress, no_thread};
use crate::EngineError;

fn pinned_pool(progress: &Progress, threads: usize) -> Result<ThreadPool, EngineError> {
    let cores = progress.cores.clone();
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .start_handler(move |worker| cores.pin(worker));
    builder.build().map_err(no_thread)
}

pub struct Stealing {
    pool: ThreadPool,
    progress: Arc<Progress>,
}

impl Stealing {
    pub fn new(progress: Arc<Progress>) -> Result<Self, EngineError> {
        let pool = pinned_pool(&progress, progress.cores.count())?;
        Ok(Self { pool, progress })
    }
}

fn spawn<'a>(scope: &rayon_core::Scope<'a>, progress: &'a Progress, task: usize) {
    for _ in 0..progress.tickets(task) {
        scope.spawn(move |scope| {
            let worker =
                rayon_core::current_thread_index().expect("this is one of the pool's threads");
            while let Some(iterations) = progress.claim(task) {
                progress.run(task, iterations, worker);
            }
            progress.retire(task, |ready| spawn(scope, progress, ready));
        });
    }
}

impl Pool for Stealing {
    fn start(&self) {
        let progress = &*self.progress;
        self.pool.scope(|scope| {
            progress
                .roots
                .iter()
                .for_each(|&task| spawn(scope, progress, task))
        });
    }
}

pub struct Serial {
    pool: ThreadPool,
    progress: Arc<Progress>,
}

impl Serial {
    pub fn new(progress: Arc<Progress>) -> Result<Self, EngineError> {
        let pool = pinned_pool(&progress, 1)?;
        Ok(Self { pool, progress })
    }
}

impl Pool for Serial {
    fn start(&self) {
        let progress = &*self.progress;
        self.pool.install(|| {
            for (number, task) in progress.graph().tasks.iter().enumerate() {
                (0..task.blocks())
                    .for_each(|block| progress.run(number, task.iterations_of(block), 0));
            }
            progress.end();
        });
    }
}
