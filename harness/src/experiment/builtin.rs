//! The experiments that ship in the binary.

/// Name, summary and text.
pub const BUILTIN: &[(&str, &str, &str)] = &[(
    "quick",
    "every basic engine on synthetic data, in under a minute",
    include_str!("../../experiments/quick.toml"),
)];

/// What `wattmatch init` writes.
pub const TEMPLATE: &str = include_str!("../../experiments/template.toml");
