//! A flow as the signed lengths of its first packets.

/// One flow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Series {
    /// Payload bytes of up to [`Series::PACKETS`] packets; negative toward the side that sent first.
    pub lengths: Vec<i32>,
    /// Its application, if that is known.
    pub label: Option<String>,
}

impl Series {
    /// The most packets that are kept of a flow.
    pub const PACKETS: usize = 100;
    /// The length that scales to 1.
    pub const FULL_BYTES: f32 = 1480.0;

    /// The lengths scaled to -1..1, and then zeros without end.
    pub fn scaled(&self) -> impl Iterator<Item = f32> {
        let scale = |&length: &i32| (length as f32 / Self::FULL_BYTES).clamp(-1.0, 1.0);
        self.lengths.iter().map(scale).chain(std::iter::repeat(0.0))
    }
}
