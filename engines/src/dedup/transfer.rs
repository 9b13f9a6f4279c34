//! One pass of the job: all the input, from its sources to a sink with an empty pool.

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::AddAssign;
use std::time::{Duration, Instant};

use sha2::Digest;

use super::Settings;
use super::frame::Frame;
use super::net::{Connection, Memory, Uplink, serve};
use super::receiver::{Pool, Receiver};
use super::sender::Sender;
use super::settings::METRICS;
use crate::{EngineError, Metric};

/// The bytes of frames, without those of TCP and below.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wire {
    /// Towards the sink.
    pub sent: u64,
    /// From it: acknowledgements and requests.
    pub returned: u64,
}

impl AddAssign for Wire {
    fn add_assign(&mut self, other: Self) {
        self.sent += other.sent;
        self.returned += other.returned;
    }
}

/// What went between the sources and a real sink, so that they can run again without one.
#[derive(Default)]
struct Recording {
    /// Each frame's kind and body, back to back.
    sent: Vec<u8>,
    answers: Vec<Frame>,
    wire: Wire,
    pool_entries: usize,
    /// Where a pass puts its own frames, as into a radio's buffer.
    outbox: Vec<u8>,
}

fn append(frame: &Frame, out: &mut Vec<u8>) {
    out.push(frame.kind as u8);
    out.extend_from_slice(&frame.body);
}

/// The sources send a packet each in turn, through `send`, which is told whose it is.
fn take_turns(
    settings: &Settings,
    shares: &[&[u8]],
    mut send: impl FnMut(usize, &Frame, &mut Frame) -> io::Result<()>,
) -> io::Result<Duration> {
    let mut sender = Sender::new(settings)?;
    let mut packets: Vec<_> = shares
        .iter()
        .map(|share| share.chunks(settings.packet_bytes))
        .collect();
    let since = Instant::now();
    while packets.first().is_some_and(|longest| longest.len() > 0) {
        for (source, packet) in packets.iter_mut().map_while(Iterator::next).enumerate() {
            sender.send(packet, &mut |frame: &Frame, answer: &mut Frame| {
                send(source, frame, answer)
            })?;
        }
    }
    Ok(since.elapsed())
}

impl Recording {
    /// Times the sources alone. They must send what the sink was sent.
    fn replay(&mut self, settings: &Settings, shares: &[&[u8]]) -> io::Result<Duration> {
        let strayed = || io::Error::other("the source sent other frames than it had to the sink");
        let mut answers = self.answers.iter();
        self.outbox.clear();
        let time = take_turns(settings, shares, |_, frame, answer| {
            append(frame, &mut self.outbox);
            let recorded = answers.next().ok_or_else(strayed)?;
            answer
                .start(recorded.kind)
                .extend_from_slice(&recorded.body);
            Ok(())
        })?;
        (self.outbox == self.sent)
            .then_some(time)
            .ok_or_else(strayed)
    }
}

/// An engine, ready for passes.
pub struct Transfer {
    settings: Settings,
    over_tcp: bool,
    recording: Option<Recording>,
    /// What the sink has rebuilt of each source's share.
    outputs: Vec<Vec<u8>>,
    /// Totals over the passes, which differ where sources race.
    wire: Wire,
    pool_entries: usize,
    input_bytes: u64,
    passes: u64,
}

fn failed(error: io::Error) -> EngineError {
    EngineError::Failed(error.to_string())
}

impl Transfer {
    /// The engine that `settings` describe.
    pub fn new(settings: Settings) -> Result<Self, EngineError> {
        Ok(Self {
            over_tcp: settings.config.text("transport")? == "loopback",
            recording: None,
            outputs: vec![Vec::new(); settings.config.integer("sources")? as usize],
            settings,
            wire: Wire::default(),
            pool_entries: 0,
            input_bytes: 0,
            passes: 0,
        })
    }

    /// Deals `input` out to the sources in runs of whole chunks.
    fn shares<'a>(&self, input: &'a [u8]) -> Vec<&'a [u8]> {
        let share = input.len().div_ceil(self.outputs.len()).max(1);
        input
            .chunks(share.next_multiple_of(self.settings.chunk_bytes))
            .collect()
    }

    /// Has the sink do its work on `input` once. Later passes, over the same input, time the sources alone.
    pub fn record(&mut self, input: &[u8]) -> Result<(), EngineError> {
        let (mut recording, pool) = (Recording::default(), Pool::default());
        self.outputs.iter_mut().for_each(Vec::clear);
        let outcome = self.in_turn(&self.shares(input), &pool, |frame, answer| {
            append(frame, &mut recording.sent);
            recording.answers.push(answer.clone());
        });
        (recording.wire, _) = outcome.map_err(failed)?;
        recording.pool_entries = pool.entries();
        recording.outbox = recording.sent.clone();
        self.recording = Some(recording);
        Ok(())
    }

    /// Returns the time that it takes until the sink has all of `input`.
    pub fn pass(&mut self, input: &[u8]) -> Result<Duration, EngineError> {
        let (shares, pool) = (self.shares(input), Pool::default());
        let outcome = if let Some(recording) = &mut self.recording {
            self.pool_entries += recording.pool_entries;
            recording
                .replay(&self.settings, &shares)
                .map(|time| (recording.wire, time))
        } else {
            self.outputs.iter_mut().for_each(Vec::clear);
            match self.over_tcp {
                true => self.over_loopback(&shares, &pool),
                false => self.in_turn(&shares, &pool, |_, _| {}),
            }
        };
        let (wire, time) = outcome.map_err(failed)?;
        self.wire += wire;
        self.pool_entries += pool.entries();
        self.input_bytes += input.len() as u64;
        self.passes += 1;
        Ok(time)
    }

    /// What the sink rebuilt in the last pass, in order.
    pub fn output(&self) -> impl Iterator<Item = &[u8]> {
        self.outputs.iter().map(Vec::as_slice)
    }

    /// The metrics that the engines declare, as means over the passes.
    pub fn metrics(&self) -> Vec<(Metric, f64)> {
        let Wire { sent, returned } = self.wire;
        let means =
            [sent, returned, self.pool_entries as u64].map(|sum| sum as f64 / self.passes as f64);
        let values = [self.input_bytes as f64 / (sent + returned) as f64]
            .into_iter()
            .chain(means);
        METRICS.into_iter().zip(values).collect()
    }

    /// The sources call the sink. `note` sees each frame and its answer.
    fn in_turn(
        &mut self,
        shares: &[&[u8]],
        pool: &Pool,
        mut note: impl FnMut(&Frame, &Frame),
    ) -> io::Result<(Wire, Duration)> {
        let mut receiver = Receiver::new(&self.settings, pool)?;
        let mut wire = Wire::default();
        let time = take_turns(&self.settings, shares, |source, frame, answer| {
            receiver.take(frame, answer, &mut self.outputs[source])?;
            note(frame, answer);
            wire += Wire {
                sent: frame.wire_bytes(),
                returned: answer.wire_bytes(),
            };
            Ok(())
        })?;
        Ok((wire, time))
    }

    /// A thread at each end of each connection. The handshakes and the closing check are timed too.
    fn over_loopback(&mut self, shares: &[&[u8]], pool: &Pool) -> io::Result<(Wire, Duration)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let settings = &self.settings;
        let mut pairs = Vec::new();
        for _ in shares {
            let near = TcpStream::connect(listener.local_addr()?)?;
            let far = loop {
                match listener.accept()? {
                    (far, peer) if peer == near.local_addr()? => break far,
                    _ => {}
                }
            };
            pairs.push((Connection::new(near)?, Connection::new(far)?));
        }
        let since = Instant::now();
        std::thread::scope(|scope| {
            let mut sources = Vec::new();
            for (((near, far), share), output) in
                pairs.into_iter().zip(shares).zip(&mut self.outputs)
            {
                // The sink's result can be dropped, since the source learns of any fault there.
                scope.spawn(move || serve(far, settings, pool, |_| Ok(Memory(output))));
                sources.push(scope.spawn(move || {
                    let mut uplink = Uplink::over(near, settings)?;
                    share
                        .chunks(settings.packet_bytes)
                        .try_for_each(|packet| uplink.send(packet))?;
                    // A collision shows when the caller compares the output, which also counts it.
                    uplink
                        .end(&sha2::Sha256::digest(share))
                        .map(|_| uplink.wire)
                }));
            }
            let mut wire = Wire::default();
            for source in sources {
                wire += source
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok((wire, since.elapsed()))
        })
    }
}
