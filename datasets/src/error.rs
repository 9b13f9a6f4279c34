use std::fmt::Display;
use std::io;

/// Why a data set could not be read. The message is one complete line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is wrong, whatever the files hold.
    #[error("{0}")]
    Setting(String),
    /// A file is missing, damaged or past a limit.
    #[error("{place}: {problem}")]
    Input {
        /// The file, followed by `:LINE` where there is one.
        place: String,
        /// What is wrong, and how to fix it.
        problem: String,
    },
}

impl Error {
    pub(crate) fn input(place: impl Display, problem: impl Display) -> Self {
        Self::Input {
            place: printable(place),
            problem: printable(problem),
        }
    }

    pub(crate) fn io(place: impl Display, error: &io::Error) -> Self {
        let problem = match error.kind() {
            io::ErrorKind::NotFound => "no such file or folder; check the path".into(),
            io::ErrorKind::PermissionDenied => "permission denied; check its mode and owner".into(),
            io::ErrorKind::IsADirectory => "this is a folder; name a file".into(),
            io::ErrorKind::FileTooLarge => error.to_string(),
            _ if error.raw_os_error().is_some() => error.to_string(),
            _ => format!("the file is damaged or cut off ({error}); get a fresh copy"),
        };
        Self::input(place, problem)
    }

    /// An unknown word, with the nearest known one and all of them.
    pub(crate) fn unknown(what: &str, word: &str, known: &[&str]) -> Self {
        Self::Setting(wattmatch_core::unknown(what, word, known.iter().copied()))
    }
}

/// Keeps names and excerpts from breaking a message's line or driving the terminal.
pub(crate) fn printable(text: impl Display) -> String {
    text.to_string().replace(char::is_control, "\u{fffd}")
}

/// Warnings, of which only the first few are kept: a damaged file can have millions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Warnings {
    kept: Vec<String>,
    dropped: u64,
}

impl Warnings {
    const KEPT: usize = 100;

    pub fn push(&mut self, place: impl Display, text: impl Display) {
        if self.kept.len() < Self::KEPT {
            self.kept.push(printable(format_args!("{place}: {text}")));
        } else {
            self.dropped += 1;
        }
    }

    pub fn to_vec(&self) -> Vec<String> {
        let rest = (self.dropped > 0).then(|| format!("and {} more warnings", self.dropped));
        self.kept.iter().cloned().chain(rest).collect()
    }
}
