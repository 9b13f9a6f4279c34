//! The threads of one matcher.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::Sink;
use crate::EngineError;

/// The caller's thread and its helpers. They stay from the first job that needs them, since starting
/// them takes as long as matching tens of megabytes.
pub(super) struct Pool {
    threads: usize,
    helpers: OnceLock<ThreadPool>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self {
            threads: threads.max(1),
            helpers: OnceLock::new(),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `work` on each of `items`, of which there is at most one for each thread.
    pub fn run<T: Send>(
        &self,
        items: &mut [T],
        sink: &mut Sink,
        work: impl Fn(&mut T, &mut Sink) -> Result<(), EngineError> + Sync,
    ) -> Result<(), EngineError> {
        debug_assert!(items.len() <= self.threads);
        let (first, others) = match items {
            [] => return Ok(()),
            [only] => return work(only, sink),
            [first, others @ ..] => (first, others),
        };
        let mut forks = Vec::from_iter(others.iter().map(|_| Ok(sink.fork())));
        self.helpers()?.in_place_scope(|scope| {
            for (item, fork) in others.iter_mut().zip(&mut forks) {
                scope.spawn(|_| {
                    // Neighbours in `forks` share cache lines.
                    let own = std::mem::replace(fork, Ok(Sink::new()));
                    *fork = own.and_then(|mut own| work(item, &mut own).map(|()| own));
                });
            }
            work(first, sink)
        })?;
        (forks.into_iter()).try_for_each(|fork| fork.map(|fork| sink.merge(fork)))
    }

    /// Gives each of `jobs` to the next thread that is free. A thread takes part if there is one of
    /// `takers` for it.
    pub fn share_out<T: Send, J>(
        &self,
        takers: &mut [T],
        jobs: impl Iterator<Item = J> + Send,
        sink: &mut Sink,
        work: impl Fn(&mut T, J, &mut Sink) -> Result<(), EngineError> + Sync,
    ) -> Result<(), EngineError> {
        let jobs = Mutex::new(jobs);
        // A panic in another thread ends the pass anyway.
        let take = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.drain(takers, take, sink, work)
    }

    /// Likewise with the numbers below `count`. It takes no lock, so each job may be very short.
    pub fn count_out<T: Send>(
        &self,
        takers: &mut [T],
        count: usize,
        sink: &mut Sink,
        work: impl Fn(&mut T, usize, &mut Sink) -> Result<(), EngineError> + Sync,
    ) -> Result<(), EngineError> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&job| job < count);
        self.drain(takers, take, sink, work)
    }

    fn drain<T: Send, J>(
        &self,
        takers: &mut [T],
        take: impl Fn() -> Option<J> + Sync,
        sink: &mut Sink,
        work: impl Fn(&mut T, J, &mut Sink) -> Result<(), EngineError> + Sync,
    ) -> Result<(), EngineError> {
        let threads = self.threads.min(takers.len());
        self.run(&mut takers[..threads], sink, |taker, sink| {
            std::iter::from_fn(&take).try_for_each(|job| work(taker, job, sink))
        })
    }

    fn helpers(&self) -> Result<&ThreadPool, EngineError> {
        if let Some(helpers) = self.helpers.get() {
            return Ok(helpers);
        }
        let helpers = ThreadPoolBuilder::new().num_threads(self.threads - 1);
        let helpers = helpers.build().map_err(|error| {
            EngineError::Unsupported(format!("cannot start that many threads: {error}"))
        })?;
        Ok(self.helpers.get_or_init(|| helpers))
    }
}
