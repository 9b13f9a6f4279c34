//! What files and generators have in common.

use super::capture::CaptureCounts;
use crate::Error;

/// Traffic as a series of pieces: packets' payloads, or stretches of a raw file.
pub(crate) trait TrafficSource: Send {
    /// Moves to the next piece, which is never empty. False at the end.
    fn advance(&mut self) -> Result<bool, Error>;

    /// The current piece. Valid only after `advance` has returned true.
    fn piece(&self) -> &[u8];

    /// Goes back to before the first piece.
    fn rewind(&mut self);

    /// The warnings met during the first pass.
    fn warnings(&self) -> Vec<String>;

    /// The packets decoded during the first pass, if any capture was.
    fn counts(&self) -> Option<CaptureCounts> {
        None
    }

    /// The size of each record, if that is what it is made of.
    fn record_bytes(&self) -> Option<usize> {
        None
    }
}
