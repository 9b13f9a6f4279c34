use std::thread;

use super::Sink;
use crate::EngineError;

/// Runs `work` on each of `items`: the first on this thread, the others on threads of their own.
pub(super) fn in_parallel<T: Send>(
    items: &mut [T],
    sink: &mut Sink,
    work: impl Fn(&mut T, &mut Sink) -> Result<(), EngineError> + Sync,
) -> Result<(), EngineError> {
    let Some((first, others)) = items.split_first_mut() else {
        return Ok(());
    };
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in others {
            let mut fork = sink.fork();
            let work = &work;
            let thread = thread::Builder::new()
                .spawn_scoped(scope, move || work(item, &mut fork).map(|()| fork));
            threads.push(thread.map_err(|error| {
                EngineError::Unsupported(format!("cannot start that many threads: {error}"))
            })?);
        }
        work(first, sink)?;
        for thread in threads {
            sink.merge(
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            );
        }
        Ok(())
    })
}
