//! A flow as the signed lengths of its first packets.

/// One flow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Series {
    /// Payload bytes of up to [`Series::PACKETS`] packets; negative toward the side that sent first.
    pub lengths: Vec<i32>,
    /// Its application, if that is known.
    pub label: Option<String>,
    /// The file that it came from, if that gave it its label.
    pub capture: Option<String>,
}

impl Series {
    /// The most packets that are kept of a flow.
    pub const PACKETS: usize = 100;
    /// After this long a silence, the same 5-tuple is a new flow.
    pub const IDLE_S: u32 = 300;
}
