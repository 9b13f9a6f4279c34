//! Limits on input. `docs/data.md` states them to users.

/// A buffer of this size holds any packet.
pub const MIN_BUFFER_BYTES: usize = 1 << 20;

/// The longest captured frame. Linux's largest offloaded segments are half of this.
pub(crate) const FRAME_BYTES: usize = MIN_BUFFER_BYTES;
/// Interfaces in one section of a pcapng file.
pub(crate) const INTERFACES: usize = 1 << 16;
/// The bytes of all distinct patterns together.
pub(crate) const PATTERN_SET_BYTES: usize = 128_000_000;
/// The unpacked text of one pattern source, all files together.
pub const PATTERN_TEXT_BYTES: u64 = 1_000_000_000;
/// A line or a rule: room for the longest pattern, written in spaced hex, five times over.
pub(crate) const LINE_BYTES: usize = 1_000_000;
/// A zip archive is held in memory, as its index comes last.
pub(crate) const ZIP_BYTES: u64 = 100_000_000;
/// A file read whole by `read_text`.
pub(crate) const TEXT_BYTES: u64 = 64_000_000;
/// Unpacked bytes for each packed byte, enforced beyond `EXPANSION_FREE_BYTES`.
pub(crate) const EXPANSION_RATIO: u64 = 500;
/// Small files of repeated bytes pack very well and do no harm.
pub(crate) const EXPANSION_FREE_BYTES: u64 = 256_000_000;
/// What a zstd or xz stream may ask its decoder to keep of the bytes before.
pub(crate) const WINDOW_BYTES: u32 = 128 << 20;
/// Tunnels inside one another.
pub(crate) const TUNNELS: u8 = 8;
