/// A fault in a source text. It displays as `LINE:COLUMN: MESSAGE`, to follow a file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Error {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// What is wrong, and how to fix it.
    pub message: String,
}

/// A message about a byte offset in the source. It becomes an [`Error`] once the line is looked up.
pub(crate) struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { offset, message }
    }
}

impl Error {
    pub(crate) fn at(text: &str, Fault { offset, message }: Fault) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let last_line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        Self {
            line: 1 + before.replace("\r\n", "\n").matches(['\n', '\r']).count(),
            column: 1 + last_line.chars().count(),
            message,
        }
    }
}
