//! The kernel of `sieve-gpu`, and the constants that it shares with the host.

use crate::Source;

/// The input bytes that a work-item filters in each tile.
pub const ITEM_BYTES: usize = 32;
/// The largest work-group whose positions fit the queue's entries.
pub const MAX_WORKGROUP: usize = 1024;
/// The bytes past the end of its input that the kernel may read. Their values do not matter.
pub const PADDING: usize = 64;
/// The local memory that the kernel needs beside its filters, with some to spare for the driver.
pub const WORKING_BYTES: usize =
    (2 * QUEUE_LENGTH + 4 * BLOCK_WORDS) as usize + SINGLES_BYTES + 4 * 2 * MAX_RUNS + 256;

/// Set in a window before it is hashed, which makes capitals small.
pub const FOLD: u32 = 0x2020_2020;
/// The multiplier of the window filter's hash.
pub const FILTER_HASH: u32 = 0x9E37_79B1;
/// The multiplier that leads from a window to its chain.
pub const HEAD_HASH: u32 = 0x85EB_CA6B;
/// How many of the eight bytes that a node checks lie before the anchor.
pub const CONTEXT_BEFORE: usize = 2;
/// The id of a node that branches.
pub const BRANCH: u32 = u32::MAX;
/// The input bytes for each entry in the directory of packets.
pub const PACKET_STEP: usize = 1024;

/// The first word of each block in the list of matches, and no other word of it.
pub const BLOCK_MARK: u32 = u32::MAX;
/// The words of a block before its matches.
pub const HEADER_WORDS: usize = 3;
/// The most words of matches in a block. It is even.
pub const BLOCK_WORDS: u32 = 2560;
/// The second word of a block has its count of words in so many bits, and its singles above those.
pub const WORDS_BITS: u32 = 12;
/// A single takes 16 bits: so many for its pattern's number, and the rest for its place in its run.
pub const SINGLE_BITS: u32 = 7;
/// The work-items whose singles make a run.
pub const RUN_ITEMS: usize = (1 << (16 - SINGLE_BITS)) / ITEM_BYTES;
/// The table of singles. For each byte it has two patterns' numbers plus one, or zeros.
pub const SINGLES_BYTES: usize = 2 * 256;
/// The words in each of the two sets of counters.
pub const COUNTERS: usize = 4;

const QUEUE_LENGTH: u32 = 2048;
const MAX_RUNS: usize = MAX_WORKGROUP / RUN_ITEMS;

/// The kernel. It has one variant: all that depends on the patterns is an argument.
pub fn match_kernel() -> Source {
    let files = [
        include_str!("../cl/sieve_filter.cl"),
        include_str!("../cl/sieve_verify.cl"),
        include_str!("../cl/sieve_singles.cl"),
        include_str!("../cl/sieve_match.cl"),
    ];
    let defines = [
        ("FOLD", FOLD),
        ("FILTER_HASH", FILTER_HASH),
        ("HEAD_HASH", HEAD_HASH),
        ("CONTEXT_BEFORE", CONTEXT_BEFORE as u32),
        ("BRANCH", BRANCH),
        ("PACKET_STEP", PACKET_STEP as u32),
        ("BLOCK_MARK", BLOCK_MARK),
        ("HEADER_WORDS", HEADER_WORDS as u32),
        ("BLOCK_WORDS", BLOCK_WORDS),
        ("WORDS_BITS", WORDS_BITS),
        ("SINGLE_BITS", SINGLE_BITS),
        ("RUN_ITEMS", RUN_ITEMS as u32),
        ("MAX_RUNS", MAX_RUNS as u32),
        ("COUNTERS", COUNTERS as u32),
        ("QUEUE_LENGTH", QUEUE_LENGTH),
    ];
    Source::new("sieve_match", &files, &defines)
}
