//! The experiments that ship in the binary.

/// Name, summary and text.
pub const BUILTIN: &[(&str, &str, &str)] = &[
    (
        "quick",
        "the five basic engines on synthetic data, in under a minute",
        include_str!("../../experiments/quick.toml"),
    ),
    (
        "thesis",
        "chapter 5 of the thesis: its tables, figures and claims",
        include_str!("../../experiments/thesis.toml"),
    ),
    (
        "shootout",
        "the sieve engines beside Hyperscan, and beside the limits of the GPU",
        include_str!("../../experiments/shootout.toml"),
    ),
    (
        "packets",
        "DFAs on a GPU by fetch width, memory, packet size, layout and batch size",
        include_str!("../../experiments/packets.toml"),
    ),
    (
        "automata",
        "five RAPID programs: their sizes, speed and energy",
        include_str!("../../experiments/automata.toml"),
    ),
    (
        "dedup",
        "HERMES beside three compressors, by chunk size: in one process, and over loopback",
        include_str!("../../experiments/dedup.toml"),
    ),
    (
        "firewall",
        "three flow tables beside the bare rules, from 1,000 to 10 million flows",
        include_str!("../../experiments/firewall.toml"),
    ),
    #[cfg(feature = "onnx")]
    (
        "classify",
        "a small traffic classifier by precision, batch size and threads",
        include_str!("../../experiments/classify.toml"),
    ),
];

/// What `wattmatch init` writes.
pub const TEMPLATE: &str = include_str!("../../experiments/template.toml");
