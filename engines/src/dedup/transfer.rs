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

/// An engine, ready for passes.
pub struct Transfer {
    settings: Settings,
    over_tcp: bool,
    /// What the sink has rebuilt of each source's share.
    outputs: Vec<Vec<u8>>,
    /// Totals over the passes, which differ where sources race.
    wire: Wire,
    pool_entries: usize,
    input_bytes: u64,
    passes: u64,
}

impl Transfer {
    /// The engine that `settings` describe.
    pub fn new(settings: Settings) -> Result<Self, EngineError> {
        Ok(Self {
            over_tcp: settings.config.text("transport")? == "loopback",
            outputs: vec![Vec::new(); settings.config.integer("sources")? as usize],
            settings,
            wire: Wire::default(),
            pool_entries: 0,
            input_bytes: 0,
            passes: 0,
        })
    }

    /// Deals `input` out to the sources in runs of whole chunks, and returns the time that it takes
    /// until the sink has it all.
    pub fn pass(&mut self, input: &[u8]) -> Result<Duration, EngineError> {
        let share = input.len().div_ceil(self.outputs.len()).max(1);
        let shares: Vec<&[u8]> = input
            .chunks(share.next_multiple_of(self.settings.chunk_bytes))
            .collect();
        self.outputs.iter_mut().for_each(Vec::clear);
        let pool = Pool::default();
        let outcome = if self.over_tcp {
            self.over_loopback(&shares, &pool)
        } else {
            self.in_turn(&shares, &pool)
        };
        let (wire, time) = outcome.map_err(|error| EngineError::Failed(error.to_string()))?;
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

    /// The sources send a packet each in turn, by calling the sink.
    fn in_turn(&mut self, shares: &[&[u8]], pool: &Pool) -> io::Result<(Wire, Duration)> {
        let mut sender = Sender::new(&self.settings)?;
        let mut receiver = Receiver::new(&self.settings, pool)?;
        let size = self.settings.packet_bytes;
        let mut packets: Vec<_> = shares.iter().map(|share| share.chunks(size)).collect();
        let (mut wire, since) = (Wire::default(), Instant::now());
        while packets.first().is_some_and(|longest| longest.len() > 0) {
            for (packet, output) in packets
                .iter_mut()
                .map_while(Iterator::next)
                .zip(&mut self.outputs)
            {
                sender.send(packet, &mut |frame: &Frame, answer: &mut Frame| {
                    receiver.take(frame, answer, output)?;
                    wire += Wire {
                        sent: frame.wire_bytes(),
                        returned: answer.wire_bytes(),
                    };
                    Ok(())
                })?;
            }
        }
        Ok((wire, since.elapsed()))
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
