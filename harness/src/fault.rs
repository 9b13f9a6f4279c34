//! Errors that decide the exit status, or point to a place in an experiment.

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

/// What is wrong with an experiment, and the keys and list places that lead to it.
#[derive(Debug)]
pub struct Complaint {
    pub path: Vec<String>,
    pub message: String,
}

impl Complaint {
    pub fn new(path: &[&str], message: impl Into<String>) -> Self {
        Self {
            path: path.iter().map(ToString::to_string).collect(),
            message: message.into(),
        }
    }

    pub fn under(mut self, path: &[&str]) -> Self {
        self.path.splice(0..0, path.iter().map(ToString::to_string));
        self
    }
}
