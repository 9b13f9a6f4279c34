//! Errors that decide the exit status.

/// The command line or the experiment asks for something that cannot be meant: exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A signal asked the run to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}
