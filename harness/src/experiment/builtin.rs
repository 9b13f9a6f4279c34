//! The experiments that ship in the binary.

/// An experiment that a job or a study brings.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    /// One line for `wattmatch list`.
    pub summary: &'static str,
    pub text: &'static str,
}

/// What `wattmatch init` writes.
pub const TEMPLATE: &str = include_str!("../../experiments/template.toml");
