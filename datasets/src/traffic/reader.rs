use std::fmt;

use super::source::TrafficSource;
use crate::{Error, MIN_BUFFER_BYTES, PatternSet, Segment, TrafficSpec, View};

/// Data up to this size is repeated from memory, as opening a small file again costs more than
/// reading it.
const REPLAY_BYTES: usize = 1 << 20;

/// What [`TrafficReader::read`] put in a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filled {
    /// How many bytes, from the start of the buffer.
    pub len: usize,
    /// The offset of the first of them in the whole data set.
    pub base: u64,
    /// In the packets and streams views, where each packet ends in the buffer.
    pub packet_ends: Option<Vec<u32>>,
}

impl Filled {
    /// What is kept for each packet beside its bytes.
    pub const BYTES_PER_PACKET: u64 = size_of::<u32>() as u64;

    /// The filled part of `buffer`, as an engine takes it.
    pub fn segment<'a>(&'a self, buffer: &'a [u8]) -> Segment<'a> {
        Segment {
            bytes: &buffer[..self.len],
            base: self.base,
            packet_ends: self.packet_ends.as_deref(),
        }
    }
}

/// One pass over traffic, in bounded memory.
pub struct TrafficReader {
    source: Box<dyn TrafficSource>,
    place: String,
    view: View,
    record_bytes: Option<usize>,
    packet_bytes: Option<usize>,
    /// The most packets of one read.
    max_packets: usize,
    /// The length of the source's current piece, and how much of it has been handed out.
    piece_len: usize,
    taken: usize,
    position: u64,
    min_bytes: u64,
    max_bytes: u64,
    /// The pieces so far, while they may be needed again and are small enough to keep.
    recording: Option<Replay>,
}

impl TrafficReader {
    pub(crate) fn open(spec: &TrafficSpec, patterns: &PatternSet) -> Result<Self, Error> {
        if spec.max_bytes == Some(0) {
            let problem = "traffic cut to 0 bytes is empty; raise the maximum size";
            return Err(Error::Setting(problem.into()));
        }
        let sizes = 1..=MIN_BUFFER_BYTES;
        if spec.packet_bytes.is_some_and(|size| !sizes.contains(&size)) {
            let problem = format!("`packet_bytes` must be from 1 to {MIN_BUFFER_BYTES}");
            return Err(Error::Setting(problem));
        }
        let (source, view) = super::open(spec, patterns)?;
        let mut reader = Self {
            record_bytes: source.record_bytes(),
            source,
            place: spec.source.clone(),
            view,
            packet_bytes: spec.packet_bytes,
            max_packets: usize::MAX,
            piece_len: 0,
            taken: 0,
            position: 0,
            min_bytes: spec.min_bytes.unwrap_or(0),
            max_bytes: spec.max_bytes.unwrap_or(u64::MAX),
            recording: spec.min_bytes.map(|_| Replay::default()),
        };
        if !reader.advance()? {
            return Err(Error::input(&spec.source, reader.why_empty()));
        }
        Ok(reader)
    }

    /// Ends each read after `packets` packets, whose ends can take four times as much memory as
    /// their bytes.
    #[must_use]
    pub fn with_max_packets(mut self, packets: usize) -> Self {
        self.max_packets = packets.max(1);
        self
    }

    /// The view being read.
    pub fn view(&self) -> View {
        self.packet_bytes.map_or(self.view, |_| View::Packets)
    }

    /// The size of each record, in the `records` view and of `synthetic:readings`.
    pub fn record_bytes(&self) -> Option<usize> {
        self.record_bytes
    }

    /// The warnings met so far, such as a cut-off capture. Complete once `read` has returned `None`.
    pub fn warnings(&self) -> Vec<String> {
        self.source.warnings()
    }

    /// Fills as much of `buffer` as possible, up to [`Segment::MAX_BYTES`]. `None` at the end.
    ///
    /// The packets view gives only whole packets, so it needs a buffer of [`MIN_BUFFER_BYTES`], or
    /// one that holds all the remaining data.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<Option<Filled>, Error> {
        let capacity = buffer.len().min(Segment::MAX_BYTES);
        let Some(size) = self.packet_bytes else {
            return self.fill(&mut buffer[..capacity], self.view.is_parted());
        };
        let packets = (capacity / size).min(self.max_packets);
        let mut filled = self.fill(&mut buffer[..packets * size], false)?;
        if let Some(filled) = &mut filled {
            let ends = (size..filled.len).step_by(size).chain([filled.len]);
            filled.packet_ends = Some(ends.map(|end| end as u32).collect());
        }
        Ok(filled)
    }

    fn fill(&mut self, buffer: &mut [u8], packets: bool) -> Result<Option<Filled>, Error> {
        let capacity = buffer.len();
        let mut filled = Filled {
            len: 0,
            base: self.position,
            packet_ends: packets.then(Vec::new),
        };
        while self.has_more()? {
            let allowed = usize::try_from(self.max_bytes - self.position).unwrap_or(usize::MAX);
            let piece = &self.source.piece()[self.taken..];
            let wanted = piece.len().min(allowed);
            let count = wanted.min(capacity - filled.len);
            if count == 0 || count < wanted && packets {
                if filled.len > 0 {
                    break;
                }
                return Err(Error::Setting(format!(
                    "a buffer of {capacity} bytes is too small; give it {MIN_BUFFER_BYTES}"
                )));
            }
            buffer[filled.len..][..count].copy_from_slice(&piece[..count]);
            filled.len += count;
            self.taken += count;
            self.position += count as u64;
            if let Some(ends) = &mut filled.packet_ends {
                ends.push(filled.len as u32);
                if ends.len() == self.max_packets {
                    break;
                }
            }
        }
        Ok((filled.len > 0).then_some(filled))
    }

    fn has_more(&mut self) -> Result<bool, Error> {
        if self.position >= self.max_bytes {
            return Ok(false);
        }
        if self.taken < self.piece_len || self.advance()? {
            return Ok(true);
        }
        if self.position >= self.min_bytes {
            self.max_bytes = self.position;
            return Ok(false);
        }
        self.max_bytes = self.max_bytes.min(self.min_bytes);
        if let Some(mut replay) = self.recording.take() {
            replay.warnings = self.source.warnings();
            self.source = Box::new(replay);
        }
        self.source.rewind();
        if !self.advance()? {
            let problem = "the data vanished while it was being read; run again";
            return Err(Error::input(&self.place, problem));
        }
        Ok(true)
    }

    fn advance(&mut self) -> Result<bool, Error> {
        (self.taken, self.piece_len) = (0, 0);
        if !self.source.advance()? {
            return Ok(false);
        }
        let piece = self.source.piece();
        self.piece_len = piece.len();
        self.recording
            .take_if(|replay| replay.bytes.len() + piece.len() > REPLAY_BYTES);
        if let Some(replay) = &mut self.recording {
            replay.bytes.extend_from_slice(piece);
            replay.ends.push(replay.bytes.len());
        }
        Ok(true)
    }

    fn why_empty(&self) -> String {
        match self.source.counts() {
            Some(counts) if counts.packets > 0 => match counts.left_out_warning() {
                Some(cause) => format!("no payload: {cause}"),
                None => format!(
                    "no payload in its {} packet(s); choose another capture, or the raw view",
                    counts.packets
                ),
            },
            Some(_) => "the capture holds no whole packet; choose another".into(),
            None => "the traffic is empty; choose a file that holds data".into(),
        }
    }
}

impl fmt::Debug for TrafficReader {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("TrafficReader")
            .field("source", &self.place)
            .field("view", &self.view)
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Replay {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    next: usize,
    piece: std::ops::Range<usize>,
    warnings: Vec<String>,
}

impl TrafficSource for Replay {
    fn advance(&mut self) -> Result<bool, Error> {
        let Some(&end) = self.ends.get(self.next) else {
            return Ok(false);
        };
        self.next += 1;
        self.piece = self.piece.end..end;
        Ok(true)
    }

    fn piece(&self) -> &[u8] {
        &self.bytes[self.piece.clone()]
    }

    fn rewind(&mut self) {
        (self.next, self.piece) = (0, 0..0);
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
