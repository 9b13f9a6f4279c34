//! Turns Ctrl-C into an error, so that sensors are put back on the way out, and notices Ctrl-Z.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use signal_hook::consts::{SIGCONT, SIGINT, SIGTERM};

use crate::fault::Interrupted;

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static STOPPED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::default();
    signal_hook::flag::register(SIGCONT, Arc::clone(&flag)).expect("SIGCONT can be handled");
    flag
});

/// Whether this process was stopped, or the machine suspended, since the call before.
pub fn was_stopped() -> bool {
    static ASLEEP_S: Mutex<Option<f64>> = Mutex::new(None);
    // Of the two clocks, only this one runs on while the machine is suspended.
    let boot = clock_gettime(ClockId::Boottime);
    let asleep_s = boot.tv_sec as f64 + boot.tv_nsec as f64 / 1e9 - wattmatch_power::now();
    let before = ASLEEP_S
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .replace(asleep_s);
    STOPPED.swap(false, Ordering::Relaxed) || before.is_some_and(|before| asleep_s - before > 0.2)
}

/// Records a stop that came with no signal, as when a container is paused.
pub fn note_stop() {
    STOPPED.store(true, Ordering::Relaxed);
}

/// From now on a first signal makes [`check`] fail, and a second one ends the process.
///
/// SIGHUP is left alone: a handler would undo `nohup`.
pub fn catch() -> std::io::Result<()> {
    // A second set of handlers would take the first signal for the second.
    static CAUGHT: AtomicBool = AtomicBool::new(false);
    if CAUGHT.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&RAISED))?;
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    }
    Ok(())
}

pub fn check() -> Result<(), Interrupted> {
    if RAISED.load(Ordering::Relaxed) {
        Err(Interrupted)
    } else {
        Ok(())
    }
}

pub fn sleep(seconds: f64) -> Result<(), Interrupted> {
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check()?;
        std::thread::sleep(left.min(Duration::from_millis(200)));
    }
    check()
}
