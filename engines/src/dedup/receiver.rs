//! The sink's half of the protocol, and the pool that its sources share.

use std::io;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};

use super::Settings;
use super::compress::Unpacker;
use super::frame::{Frame, Kind, MAX_PACKET_BYTES, asks_for, malformed};
use super::settings::Scheme;

/// One or two fingerprints, padded with zeros.
type Key = [u8; 32];

fn key(bytes: &[u8]) -> Key {
    let mut key = [0; 32];
    key[..bytes.len()].copy_from_slice(bytes);
    key
}

/// Values of one size, by their fingerprints.
#[derive(Default)]
struct Table {
    starts: HashMap<Key, usize>,
    bytes: Vec<u8>,
}

impl Table {
    fn get(&self, print: &[u8], len: usize) -> Option<&[u8]> {
        Some(&self.bytes[*self.starts.get(&key(print))?..][..len])
    }

    /// The first value of a fingerprint stays, so a collision shows in what is rebuilt.
    fn add(&mut self, print: &[u8], value: &[u8]) {
        self.starts.entry(key(print)).or_insert_with(|| {
            self.bytes.extend_from_slice(value);
            self.bytes.len() - value.len()
        });
    }
}

/// The bases; and for `gd-dual` the deviations, under both fingerprints of their chunks.
#[derive(Clone, Default)]
pub struct Pool(Arc<RwLock<[Table; 2]>>);

impl Pool {
    pub fn entries(&self) -> usize {
        let tables = self.0.read().unwrap_or_else(PoisonError::into_inner);
        tables.iter().map(|table| table.starts.len()).sum()
    }
}

pub(super) struct Receiver {
    settings: Settings,
    pool: Pool,
    unpacker: Option<Unpacker>,
    /// An offer that waits for its supply, and what was asked for.
    offer: Vec<u8>,
    request: Vec<u8>,
    asked: HashSet<(bool, Key)>,
    room: Vec<u8>,
}

impl Receiver {
    pub fn new(settings: &Settings, pool: &Pool) -> io::Result<Self> {
        Ok(Self {
            settings: settings.clone(),
            pool: pool.clone(),
            unpacker: Unpacker::of(settings.scheme)?,
            offer: Vec::new(),
            request: Vec::new(),
            asked: HashSet::default(),
            room: Vec::new(),
        })
    }

    /// Appends to `data` whatever `frame` completes, and writes the answer.
    pub fn take(
        &mut self,
        frame: &Frame,
        answer: &mut Frame,
        data: &mut Vec<u8>,
    ) -> io::Result<()> {
        answer.start(Kind::Ack);
        match (frame.kind, self.offer.is_empty(), &mut self.unpacker) {
            (Kind::Plain, true, _) => data.extend_from_slice(&frame.body),
            (Kind::Packed, _, Some(unpacker)) => {
                data.extend_from_slice(unpacker.unpack(&frame.body, &mut self.room)?)
            }
            (Kind::Offer, true, _) if self.settings.scheme.has_pool() => {
                let chunks = frame.body.len() / self.settings.offer_bytes();
                let rest = frame.body.len() % self.settings.offer_bytes();
                if rest != 0 || chunks > MAX_PACKET_BYTES / self.settings.chunk_bytes {
                    return Err(malformed("an offer is not of whole chunks, or of too many"));
                }
                if !self.rebuild(&frame.body, data) {
                    self.offer.clone_from(&frame.body);
                    answer.start(Kind::Request).extend_from_slice(&self.request);
                }
            }
            (Kind::Supply, false, _) => {
                let offer = std::mem::take(&mut self.offer);
                self.store(&offer, &frame.body)?;
                assert!(
                    self.rebuild(&offer, data),
                    "the pool has all that was asked for"
                );
            }
            (kind, ..) => return Err(malformed(format!("{kind:?} came out of turn"))),
        }
        Ok(())
    }

    /// Appends the chunks of `offer` if the pool has all their parts. Otherwise it appends none,
    /// and makes a request for each missing part once.
    fn rebuild(&mut self, offer: &[u8], data: &mut Vec<u8>) -> bool {
        let settings = &self.settings;
        let start = data.len();
        let [bases, deviations] = &*self.pool.0.read().unwrap_or_else(PoisonError::into_inner);
        let entries = offer.chunks(settings.offer_bytes());
        data.resize(start + entries.len() * settings.chunk_bytes, 0);
        self.request.clear();
        self.asked.clear();
        for (n, (entry, chunk)) in entries
            .zip(data[start..].chunks_mut(settings.chunk_bytes))
            .enumerate()
        {
            let (print, rest) = entry.split_at(settings.basis_print_bytes);
            let basis = bases.get(print, settings.basis_bytes);
            let deviation = if settings.scheme == Scheme::Dual {
                deviations.get(entry, settings.deviation_bytes)
            } else {
                Some(rest)
            };
            if let (Some(basis), Some(deviation)) = (basis, deviation) {
                settings.transform.join(basis, deviation, chunk);
                continue;
            }
            for (bit, lacks, name) in [
                (2 * n, basis.is_none(), print),
                (2 * n + 1, deviation.is_none(), entry),
            ] {
                if lacks && self.asked.insert((bit % 2 == 0, key(name))) {
                    self.request.resize(bit / 8 + 1, 0);
                    self.request[bit / 8] |= 1 << (bit % 8);
                }
            }
        }
        if !self.request.is_empty() {
            data.truncate(start);
        }
        self.request.is_empty()
    }

    /// A basis is checked against its fingerprint, or one faulty source would spoil all others.
    fn store(&mut self, offer: &[u8], mut supply: &[u8]) -> io::Result<()> {
        let settings = &self.settings;
        let check = &mut self.room;
        let [bases, deviations] = &mut *self.pool.0.write().unwrap_or_else(PoisonError::into_inner);
        let mut next = |len: usize| {
            supply
                .split_off(..len)
                .ok_or_else(|| malformed("a supply is short"))
        };
        for (n, entry) in offer.chunks(settings.offer_bytes()).enumerate() {
            if asks_for(&self.request, 2 * n) {
                let print = &entry[..settings.basis_print_bytes];
                let basis = next(settings.basis_bytes)?;
                check.clear();
                settings.fingerprint.append(basis, print.len(), check);
                if check != print {
                    return Err(malformed(
                        "a basis does not have the fingerprint that was offered",
                    ));
                }
                bases.add(print, basis);
            }
            if asks_for(&self.request, 2 * n + 1) {
                deviations.add(entry, next(settings.deviation_bytes)?);
            }
        }
        if supply.is_empty() {
            Ok(())
        } else {
            Err(malformed("a supply is too long"))
        }
    }
}
