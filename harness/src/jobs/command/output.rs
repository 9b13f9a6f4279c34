//! What a program prints, in bounded memory.

/// The end of an output or a file that metrics and `expect` see.
pub const KEPT_BYTES: usize = 16 << 20;
/// The end of standard error that a reason quotes.
const QUOTED_BYTES: usize = 400;

#[derive(Default)]
pub struct Output {
    tail: Vec<u8>,
    keeps: usize,
    bytes: u64,
    /// A CRC is quick enough not to hold the program up.
    crc: Option<flate2::Crc>,
}

impl Output {
    /// One that is `read` keeps much of its end, and one that is `compared` has a checksum.
    pub fn new(is_read: bool, is_compared: bool, marker: &str) -> Self {
        Self {
            keeps: if is_read { KEPT_BYTES } else { QUOTED_BYTES }.max(marker.len()),
            crc: is_compared.then(flate2::Crc::new),
            ..Self::default()
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.crc.iter_mut().for_each(|crc| crc.update(bytes));
        if self.tail.len() > 2 * self.keeps {
            self.tail.drain(..self.tail.len() - self.keeps);
        }
        self.tail.extend(bytes);
    }

    /// Whether `text` ends within the last `added` bytes.
    pub fn has_just_had(&self, text: &str, added: usize) -> bool {
        let latest = &self.tail[self.tail.len().saturating_sub(added + text.len())..];
        latest
            .windows(text.len())
            .any(|window| window == text.as_bytes())
    }

    /// Its end, from the start of a line.
    pub fn text(&self) -> &[u8] {
        whole_lines(&self.tail, self.bytes > self.tail.len() as u64)
    }

    /// Whether it has these lines, one after another, whatever the spaces at their ends.
    pub fn has_lines(&self, expected: &str) -> bool {
        let trimmed = |text: &str| {
            text.lines()
                .fold("\n".to_owned(), |all, line| all + line.trim() + "\n")
        };
        trimmed(&String::from_utf8_lossy(self.text())).contains(&trimmed(expected.trim()))
    }

    pub fn length_and_checksum(&self) -> (u64, Option<u32>) {
        (self.bytes, self.crc.as_ref().map(flate2::Crc::sum))
    }

    /// A colon and its last words, if it has any.
    pub fn quoted(&self) -> String {
        let end =
            String::from_utf8_lossy(&self.tail[self.tail.len().saturating_sub(QUOTED_BYTES)..]);
        match Vec::from_iter(wattmatch_core::plain_name(&end).split_whitespace()).join(" ") {
            words if words.is_empty() => words,
            words => format!(": {words}"),
        }
    }
}

/// The first line of an end that `is_cut` off may begin in the middle of a number.
pub fn whole_lines(text: &[u8], is_cut: bool) -> &[u8] {
    match is_cut {
        true => text
            .iter()
            .position(|byte| *byte == b'\n')
            .map_or(&[], |end| &text[end + 1..]),
        false => text,
    }
}
