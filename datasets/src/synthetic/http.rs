//! HTTP-like packets, with patterns planted in them.

use std::io::Write;
use std::sync::Arc;

use super::words::{EXTENSIONS, MARKUP, REQUEST_HEADERS, words};
use super::{Generator, Rng};
use crate::FULL_PACKET;
use crate::Pattern;

/// Requests, each followed by a response whose body is markup or, like an image, random bytes.
#[derive(Clone)]
pub(super) struct Http {
    rng: Rng,
    words: Vec<&'static [u8]>,
    /// Every word with every piece of markup after it, padded so that copying takes no branch.
    phrases: Arc<[([u8; 24], u8)]>,
    next: Next,
    planter: Option<Planter>,
}

#[derive(Clone, Copy)]
enum Next {
    Request,
    Response,
    Body { left: usize, is_text: bool },
}

impl Http {
    pub fn new(seed: u64) -> Self {
        let words = words();
        let phrase = |word: &[u8], markup: &str| {
            let mut padded = [0; 24];
            let text = [word, markup.as_bytes()].concat();
            padded[..text.len()].copy_from_slice(&text);
            (padded, text.len() as u8)
        };
        let phrases = words
            .iter()
            .flat_map(|word| MARKUP.map(|markup| phrase(word, markup)));
        Self {
            rng: Rng::new(seed, 3),
            phrases: phrases.collect(),
            words,
            next: Next::Request,
            planter: None,
        }
    }

    /// Plants `rate` of the patterns for each byte, on the same background.
    pub fn planting(mut self, patterns: Arc<[Pattern]>, rate: f64, seed: u64) -> Self {
        self.planter = Some(Planter {
            rng: Rng::new(seed, 4),
            patterns,
            rate,
            owed: 0.0,
            chosen: Vec::new(),
        });
        self
    }

    fn word(&mut self, before: &str, packet: &mut Vec<u8>) {
        packet.extend_from_slice(before.as_bytes());
        packet.extend_from_slice(self.rng.pick(&self.words));
    }

    fn request(&mut self, packet: &mut Vec<u8>) {
        let is_post = self.rng.below(8) == 0;
        self.word(if is_post { "POST /" } else { "GET /" }, packet);
        for _ in 0..self.rng.below(4) {
            self.word("/", packet);
        }
        packet.extend_from_slice(self.rng.pick(&EXTENSIONS).as_bytes());
        for index in 0..self.rng.below(4) {
            self.word(if index == 0 { "?" } else { "&" }, packet);
            self.word("=", packet);
        }
        self.word(" HTTP/1.1\r\nHost: ", packet);
        packet.extend_from_slice(b".example.com\r\n");
        for header in REQUEST_HEADERS {
            if self.rng.below(4) > 0 {
                packet.extend_from_slice(header.as_bytes());
            }
        }
        self.word("Cookie: ", packet);
        // Writing to a vector cannot fail.
        let _ = write!(packet, "={:016x}\r\n\r\n", self.rng.next());
        self.next = Next::Response;
    }

    fn response(&mut self, packet: &mut Vec<u8>) {
        let is_text = self.rng.below(10) < 6;
        let scale = 256 << self.rng.below(7);
        let left = scale + self.rng.below(scale);
        let kind = if is_text { "text/html" } else { "image/jpeg" };
        let _ = write!(
            packet,
            "HTTP/1.1 200 OK\r\nServer: Apache\r\nContent-Type: {kind}\r\n\
             Content-Length: {left}\r\n\r\n"
        );
        self.body(left, is_text, packet);
    }

    fn body(&mut self, left: usize, is_text: bool, packet: &mut Vec<u8>) {
        let count = left.min(FULL_PACKET - packet.len());
        let end = packet.len() + count;
        if is_text {
            let mut at = packet.len();
            packet.resize(end + 24, 0);
            while at < end {
                let (padded, len) = &self.phrases[self.rng.below(self.phrases.len())];
                packet[at..at + 24].copy_from_slice(padded);
                at += usize::from(*len);
            }
            packet.truncate(end);
        } else {
            self.rng.fill_to(packet, end);
        }
        self.next = match left - count {
            0 => Next::Request,
            left => Next::Body { left, is_text },
        };
    }
}

impl Generator for Http {
    fn next_packet(&mut self, packet: &mut Vec<u8>) {
        packet.clear();
        match self.next {
            Next::Request => self.request(packet),
            Next::Response => self.response(packet),
            Next::Body { left, is_text } => self.body(left, is_text, packet),
        }
        if let Some(planter) = &mut self.planter {
            planter.plant(packet);
        }
    }
}

/// Overwrites parts of packets with patterns: never across a packet's end or over one another.
#[derive(Clone)]
struct Planter {
    rng: Rng,
    patterns: Arc<[Pattern]>,
    rate: f64,
    /// Patterns due so far and not yet planted.
    owed: f64,
    chosen: Vec<usize>,
}

impl Planter {
    fn plant(&mut self, packet: &mut Vec<u8>) {
        self.owed += self.rate * packet.len() as f64;
        self.chosen.clear();
        let mut planted_bytes = 0;
        while self.owed >= 1.0 && planted_bytes < packet.len() {
            let index = self.rng.below(self.patterns.len());
            planted_bytes += self.patterns[index].bytes().len();
            self.chosen.push(index);
            self.owed -= 1.0;
        }
        if planted_bytes > packet.len() {
            self.owed += self.rate * (planted_bytes - packet.len()) as f64;
            packet.resize(planted_bytes, 0);
        }
        let mut spare = packet.len() - planted_bytes;
        let mut at = 0;
        for (done, &index) in self.chosen.iter().enumerate() {
            let gaps_left = self.chosen.len() - done + 1;
            let gap = self.rng.below(2 * spare / gaps_left + 1);
            let pattern = &self.patterns[index];
            let place = &mut packet[at + gap..][..pattern.bytes().len()];
            place.copy_from_slice(pattern.bytes());
            if pattern.nocase() && self.rng.below(4) == 0 {
                place.make_ascii_uppercase();
            }
            spare -= gap;
            at += gap + place.len();
        }
    }
}
