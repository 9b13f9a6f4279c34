use std::io::Write;

use aho_corasick::AhoCorasick;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::{MIN_BUFFER_BYTES, PatternSet, TrafficSpec, View};

pub fn read_all(spec: &TrafficSpec, patterns: &PatternSet) -> Vec<u8> {
    let mut reader = spec.open(patterns).unwrap();
    let mut buffer = vec![0; MIN_BUFFER_BYTES];
    let mut all = Vec::new();
    while let Some(filled) = reader.read(&mut buffer).unwrap() {
        assert_eq!(filled.base, all.len() as u64);
        all.extend_from_slice(filled.segment(&buffer).bytes);
    }
    all
}

/// The number of matches, and the sum of their ends.
pub fn matches(set: &PatternSet, bytes: &[u8]) -> (u64, u64) {
    let (mut count, mut end_sum) = (0, 0);
    for nocase in [false, true] {
        let patterns = set.patterns().iter().filter(|p| p.nocase() == nocase);
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(nocase)
            .build(patterns.map(|pattern| pattern.bytes()))
            .unwrap();
        for found in automaton.find_overlapping_iter(bytes) {
            count += 1;
            end_sum += found.end() as u64;
        }
    }
    (count, end_sum)
}

/// The packets of the packets view, and the warnings.
pub fn read_packets(spec: &TrafficSpec) -> (Vec<Vec<u8>>, Vec<String>) {
    read_parts(spec, View::Packets)
}

/// The same of any view whose parts are matched by themselves.
pub fn read_parts(spec: &TrafficSpec, view: View) -> (Vec<Vec<u8>>, Vec<String>) {
    let spec = TrafficSpec {
        view: Some(view),
        ..spec.clone()
    };
    let mut reader = spec.open(&PatternSet::default()).unwrap();
    let mut buffer = vec![0; MIN_BUFFER_BYTES];
    let mut packets = Vec::new();
    while let Some(filled) = reader.read(&mut buffer).unwrap() {
        let mut start = 0;
        for end in filled.packet_ends.unwrap() {
            packets.push(buffer[start..end as usize].to_vec());
            start = end as usize;
        }
        assert_eq!(start, filled.len);
    }
    (packets, reader.warnings())
}

/// The patterns as the lines of a list.
pub fn lines(set: &PatternSet) -> Vec<String> {
    set.patterns().iter().map(ToString::to_string).collect()
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, part: &str) {
    let message = message.to_string();
    assert!(message.contains(part), "{part:?} is not in {message:?}");
    assert!(!message.contains('\n'), "{message:?}");
}

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A temporary folder.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> String {
        self.0.path().display().to_string()
    }

    /// Writes a file and returns its path.
    pub fn save(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path.display().to_string()
    }
}

/// A text as various editors would save it.
pub fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.trim_end_matches('\n').into(),
        text.replace('\n', "\r").into(),
        format!("\n \n{text}\n\t\n").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}
