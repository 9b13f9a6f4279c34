//! Puts any number of matches in order, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use wattmatch_engines::matching::{Hit, Match};

/// How much of a run is read at a time.
const BLOCK_BYTES: u64 = 8 << 10;

/// Holds up to `limit` matches. More go to a temporary file as sorted runs, which are merged on
/// the way out.
#[derive(Debug)]
pub struct Sorter {
    limit: usize,
    held: Vec<Match>,
    runs: Vec<Run>,
    /// The next match of each run that has one, with the run's place.
    heads: BinaryHeap<Reverse<(Match, usize)>>,
    /// Takes the runs until the next drain. A file vanishes once all its runs have been read.
    file: Option<Arc<File>>,
    /// An engine's delivery cannot fail, so a failed write waits for the next drain.
    failure: Option<io::Error>,
}

impl Sorter {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            held: Vec::new(),
            runs: Vec::new(),
            heads: BinaryHeap::new(),
            file: None,
            failure: None,
        }
    }

    /// Takes matches whose ends count from `base`.
    pub fn add(&mut self, base: u64, mut hits: &[Hit]) {
        while !hits.is_empty() && self.failure.is_none() {
            let (now, later) = hits.split_at(hits.len().min(self.limit - self.held.len()));
            self.held.extend(now.iter().map(|hit| Match {
                end: base + u64::from(hit.end),
                id: hit.id,
            }));
            hits = later;
            if self.held.len() == self.limit {
                self.failure = self.spill().err();
            }
        }
    }

    /// Removes the matches that end before `end`, and hands them to `each` in order.
    pub fn drain_before(
        &mut self,
        end: u64,
        mut each: impl FnMut(Match) -> io::Result<()>,
    ) -> io::Result<()> {
        if let Some(error) = self.failure.take() {
            return Err(io::Error::other(format!(
                "cannot sort this many matches in {}: {error}; set TMPDIR to a folder with room",
                std::env::temp_dir().display()
            )));
        }
        self.file = None;
        let mut held = std::mem::take(&mut self.held);
        held.sort_unstable();
        let ready = held.partition_point(|found| found.end < end);
        for found in held.drain(..ready) {
            if !self.heads.is_empty() {
                self.drain_runs_before(found, &mut each)?;
            }
            each(found)?;
        }
        self.held = held;
        self.drain_runs_before(Match { end, id: 0 }, &mut each)?;
        self.drop_finished_runs();
        Ok(())
    }

    fn drain_runs_before(
        &mut self,
        bound: Match,
        each: &mut impl FnMut(Match) -> io::Result<()>,
    ) -> io::Result<()> {
        while let Some(mut head) = self.heads.peek_mut() {
            let Reverse((found, place)) = *head;
            if found >= bound {
                break;
            }
            each(found)?;
            match self.runs[place].next()? {
                Some(next) => *head = Reverse((next, place)),
                None => drop(PeekMut::pop(head)),
            }
        }
        Ok(())
    }

    fn drop_finished_runs(&mut self) {
        let mut runs = Vec::from_iter(self.runs.drain(..).map(Some));
        for Reverse((found, place)) in std::mem::take(&mut self.heads) {
            self.heads.push(Reverse((found, self.runs.len())));
            self.runs.extend(runs[place].take());
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile()?)),
        };
        self.held.sort_unstable();
        let mut run = Run::write(Arc::clone(file), &self.held)?;
        self.held.clear();
        if let Some(first) = run.next()? {
            self.heads.push(Reverse((first, self.runs.len())));
            self.runs.push(run);
        }
        Ok(())
    }
}

/// Sorted matches in a file. Each is the step from the last end and then its id, both in groups
/// of seven bits, which takes less room than its line of output.
#[derive(Debug)]
struct Run {
    file: Arc<File>,
    unread: Range<u64>,
    block: std::vec::IntoIter<u8>,
    end: u64,
}

impl Run {
    fn write(file: Arc<File>, sorted: &[Match]) -> io::Result<Self> {
        let mut out = BufWriter::new(&*file);
        let start = out.stream_position()?;
        let mut end = 0;
        for found in sorted {
            for mut number in [found.end - end, found.id.into()] {
                while number >= 0x80 {
                    out.write_all(&[number as u8 | 0x80])?;
                    number >>= 7;
                }
                out.write_all(&[number as u8])?;
            }
            end = found.end;
        }
        out.flush()?;
        let unread = start..out.stream_position()?;
        drop(out);
        Ok(Self {
            file,
            unread,
            block: Vec::new().into_iter(),
            end: 0,
        })
    }

    fn next(&mut self) -> io::Result<Option<Match>> {
        if self.block.len() == 0 && self.unread.is_empty() {
            return Ok(None);
        }
        self.end += self.number()?;
        let id = self.number()? as u32;
        Ok(Some(Match { end: self.end, id }))
    }

    fn number(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Ok(number)
    }

    fn byte(&mut self) -> io::Result<u8> {
        if self.block.len() == 0 {
            let len = BLOCK_BYTES.min(self.unread.end - self.unread.start);
            let mut block = vec![0; len as usize];
            self.file.read_exact_at(&mut block, self.unread.start)?;
            self.unread.start += len;
            self.block = block.into_iter();
        }
        let byte = self.block.next();
        byte.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_come_out_in_order_however_few_are_held() {
        for limit in [50, 3000, 100_000] {
            let mut sorter = Sorter::new(limit);
            let mut expected = Vec::new();
            let mut listed = Vec::new();
            let mut drain = |sorter: &mut Sorter, end| {
                let each = |found: Match| {
                    assert!(found.end < end);
                    listed.push(found);
                    Ok(())
                };
                sorter.drain_before(end, each).unwrap();
                listed.len()
            };
            // Scattered, with repeats, and each batch overlaps the last.
            for base in (0..4).map(|batch| (5 << 32) + 600 * batch) {
                let hits = Vec::from_iter((0..7000).map(|n| Hit {
                    id: n % 5 * 400_000,
                    end: n * 7919 % 1001,
                }));
                sorter.add(base, &hits);
                assert!(sorter.held.len() < limit);
                expected.extend(hits.iter().map(|hit| Match {
                    end: base + u64::from(hit.end),
                    id: hit.id,
                }));
                let due = expected.iter().filter(|found| found.end < base + 600);
                assert_eq!(drain(&mut sorter, base + 600), due.count());
            }
            drain(&mut sorter, u64::MAX);
            expected.sort();
            assert!(listed == expected, "{limit}");
            assert!(sorter.runs.is_empty());
        }
    }
}
