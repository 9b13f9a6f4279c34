//! The time stamps of several captures on one clock.

use std::time::Duration;

/// A clock that starts at 0 and never falls, whatever the time stamps do.
#[derive(Default)]
pub(crate) struct Timeline {
    elapsed: Duration,
    /// The latest stamp of this file.
    stamp: Option<Duration>,
}

impl Timeline {
    /// The time of the next packet, if it has a stamp.
    pub fn advance(&mut self, stamp: Option<Duration>) -> Option<Duration> {
        let stamp = stamp?;
        let gap = stamp.saturating_sub(self.stamp.unwrap_or(stamp));
        self.elapsed = self.elapsed.saturating_add(gap);
        self.stamp = self.stamp.max(Some(stamp));
        Some(self.elapsed)
    }

    /// Each file takes up where the one before ended.
    pub fn next_file(&mut self) {
        self.stamp = None;
    }
}
