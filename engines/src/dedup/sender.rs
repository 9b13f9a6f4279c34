//! The source's half of the protocol, over any way to exchange frames.

use std::io;

use super::Settings;
use super::compress::Packer;
use super::frame::{Frame, Kind, asks_for, malformed};
use super::settings::Scheme;

/// Sends the first frame, and puts the answer in the second.
pub(super) trait Exchange: FnMut(&Frame, &mut Frame) -> io::Result<()> {}

impl<T: FnMut(&Frame, &mut Frame) -> io::Result<()>> Exchange for T {}

pub(super) struct Sender {
    pub settings: Settings,
    packer: Option<Packer>,
    out: Frame,
    answer: Frame,
    /// Each chunk's basis and deviation, kept until the packet is acknowledged.
    parts: Vec<u8>,
}

impl Sender {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        Ok(Self {
            settings: settings.clone(),
            packer: Packer::of(settings.scheme)?,
            out: Frame::default(),
            answer: Frame::default(),
            parts: Vec::new(),
        })
    }

    /// Returns once all of `packet` is acknowledged. A last chunk that is short goes as it is.
    pub fn send(&mut self, packet: &[u8], exchange: &mut impl Exchange) -> io::Result<()> {
        let whole = if self.settings.scheme.has_pool() {
            packet.len() - packet.len() % self.settings.chunk_bytes
        } else {
            0
        };
        let (chunks, rest) = packet.split_at(whole);
        if !chunks.is_empty() {
            self.offer(chunks);
            exchange(&self.out, &mut self.answer)?;
            if self.answer.kind == Kind::Request {
                self.supply();
                exchange(&self.out, &mut self.answer)?;
            }
            self.acknowledged()?;
        }
        if !rest.is_empty() {
            match &mut self.packer {
                Some(packer) => packer.pack(rest, self.out.start(Kind::Packed))?,
                None => self.out.start(Kind::Plain).extend_from_slice(rest),
            }
            exchange(&self.out, &mut self.answer)?;
            self.acknowledged()?;
        }
        Ok(())
    }

    fn acknowledged(&self) -> io::Result<()> {
        match self.answer.kind {
            Kind::Ack => Ok(()),
            other => Err(malformed(format!(
                "{other:?} came where an acknowledgement was due"
            ))),
        }
    }

    fn offer(&mut self, chunks: &[u8]) {
        let settings = &self.settings;
        let body = self.out.start(Kind::Offer);
        let part_bytes = settings.basis_bytes + settings.deviation_bytes;
        self.parts
            .resize(chunks.len() / settings.chunk_bytes * part_bytes, 0);
        for (chunk, parts) in chunks
            .chunks(settings.chunk_bytes)
            .zip(self.parts.chunks_mut(part_bytes))
        {
            let (basis, deviation) = parts.split_at_mut(settings.basis_bytes);
            settings.transform.split(chunk, basis, deviation);
            settings
                .fingerprint
                .append(basis, settings.basis_print_bytes, body);
            match settings.scheme {
                Scheme::Dual => {
                    settings
                        .fingerprint
                        .append(chunk, settings.chunk_print_bytes, body)
                }
                _ => body.extend_from_slice(deviation),
            }
        }
    }

    fn supply(&mut self) {
        let basis_bytes = self.settings.basis_bytes;
        let body = self.out.start(Kind::Supply);
        let chunks = self
            .parts
            .chunks(basis_bytes + self.settings.deviation_bytes);
        let parts = chunks.flat_map(|parts| [&parts[..basis_bytes], &parts[basis_bytes..]]);
        for (_, part) in parts
            .enumerate()
            .filter(|(n, _)| asks_for(&self.answer.body, *n))
        {
            body.extend_from_slice(part);
        }
    }
}
