//! Feeds a machine that must know of each byte whether it is the last.

use wattmatch_datasets::Segment;

use crate::matching::{Matcher, Sink};
use crate::{Breakdown, EngineError};

/// Makes a matcher of `step`, which takes a byte, its offset, and whether it ends its text.
pub(super) fn matcher<F: FnMut(u8, u64, bool, &mut Sink)>(step: F) -> Lookahead<F> {
    Lookahead { step, held: None }
}

pub(super) struct Lookahead<F> {
    step: F,
    held: Option<(u8, u64)>,
}

impl<F: FnMut(u8, u64, bool, &mut Sink)> Lookahead<F> {
    fn hold(&mut self, next: Option<(u8, u64)>, sink: &mut Sink) {
        if let Some((byte, offset)) = std::mem::replace(&mut self.held, next) {
            (self.step)(byte, offset, next.is_none(), sink);
        }
    }
}

impl<F: FnMut(u8, u64, bool, &mut Sink)> Matcher for Lookahead<F> {
    fn scan(&mut self, segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        let mut ends = segment.packet_ends.unwrap_or_default().iter().peekable();
        for (&byte, offset) in segment.bytes.iter().zip(0..) {
            self.hold(Some((byte, segment.base + u64::from(offset))), sink);
            if ends.next_if_eq(&&(offset + 1)).is_some() {
                self.hold(None, sink);
            }
        }
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.hold(None, sink);
        Ok(Breakdown::default())
    }
}
