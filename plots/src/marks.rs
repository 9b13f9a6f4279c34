//! The signs beside a value that its samples were not all they should be.

use wattmatch_core::Metric;
use wattmatch_results::{Caveat, Note, Summary};

/// What a value is marked for. A note explains each sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// `†`: heat or a power limit held a clock down.
    pub throttled: bool,
    /// `‡`: something else had the machine.
    pub disturbed: bool,
    /// `*`: it did not keep up, or a failure took some of its samples, so it cannot be the best.
    pub incomplete: bool,
}

impl Marks {
    /// Those of a trial's value of a metric.
    pub fn of(trial: &Summary, metric: &Metric) -> Self {
        Self {
            throttled: trial.throttled > 0,
            disturbed: trial.disturbed > 0,
            incomplete: trial.is_incomplete(metric),
        }
    }

    /// Those of a value that is made from two.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            throttled: self.throttled || other.throttled,
            disturbed: self.disturbed || other.disturbed,
            incomplete: self.incomplete || other.incomplete,
        }
    }

    pub(crate) fn flags(self) -> [bool; 3] {
        [self.throttled, self.disturbed, self.incomplete]
    }

    pub(crate) fn signs(self) -> &'static str {
        let place = self
            .flags()
            .iter()
            .rev()
            .fold(0, |place, is_set| 2 * place + usize::from(*is_set));
        ["", "†", "‡", "†‡", "*", "†*", "‡*", "†‡*"][place]
    }

    /// A note behind the sign that it explains, if any.
    pub(crate) fn signed(note: Note) -> String {
        let marks = Self {
            throttled: note.caveat == Caveat::Throttled,
            disturbed: note.caveat == Caveat::Disturbed,
            incomplete: matches!(
                note.caveat,
                Caveat::CutShort | Caveat::LostEnergy | Caveat::FellBehind
            ),
        };
        format!("{}{}", marks.signs(), note.text)
    }
}
