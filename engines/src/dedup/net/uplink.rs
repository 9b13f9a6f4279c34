//! An outgoing stream, which outlasts its connections.

use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::connection::{Connection, Hello, SILENCE, VERSION};
use super::store::Store;
use crate::dedup::frame::{Frame, Kind, malformed};
use crate::dedup::sender::Sender;
use crate::dedup::{Settings, Wire};

const RETRY_AFTER: Duration = Duration::from_millis(50);

/// Where a node sends to.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The next node.
    pub address: SocketAddr,
    /// How long to go on reconnecting while nothing gets through.
    pub patience: Duration,
}

/// The sending end of a stream.
pub struct Uplink {
    link: Option<Link>,
    name: String,
    sender: Sender,
    connection: Option<Connection>,
    /// The offset of the next byte to come in, and how much the far end is known to have.
    position: u64,
    acknowledged: u64,
    pub(in crate::dedup) wire: Wire,
}

/// A refusal is an error of the kind `InvalidData`, after which trying again is of no use.
fn exchange(
    connection: &mut Option<Connection>,
    wire: &mut Wire,
    frame: &Frame,
    answer: &mut Frame,
) -> io::Result<()> {
    let connection = connection.as_mut().ok_or(ErrorKind::NotConnected)?;
    connection.write(frame)?;
    wire.sent += frame.wire_bytes();
    connection.read(answer)?;
    wire.returned += answer.wire_bytes();
    match answer.kind {
        Kind::Refusal => Err(malformed(format!(
            "refused: {}",
            String::from_utf8_lossy(&answer.body).replace(char::is_control, " ")
        ))),
        _ => Ok(()),
    }
}

impl Uplink {
    fn new(link: Option<Link>, name: &str, settings: &Settings) -> io::Result<Self> {
        Ok(Self {
            link,
            name: name.into(),
            sender: Sender::new(settings)?,
            connection: None,
            position: 0,
            acknowledged: 0,
            wire: Wire::default(),
        })
    }

    /// A stream on one connection, which is not made again.
    pub fn over(connection: Connection, settings: &Settings) -> io::Result<Self> {
        let mut this = Self::new(None, "", settings)?;
        this.greet(connection).map(|()| this)
    }

    /// A stream that goes on from wherever the far end has got to.
    pub fn resume(link: Link, name: &str, settings: &Settings) -> io::Result<Self> {
        let mut this = Self::new(Some(link), name, settings)?;
        this.persist(|_| Ok(()))?;
        this.position = this.acknowledged;
        Ok(this)
    }

    fn ask(&mut self, kind: Kind, body: Vec<u8>) -> io::Result<Frame> {
        let mut answer = Frame::default();
        let frame = Frame { kind, body };
        exchange(&mut self.connection, &mut self.wire, &frame, &mut answer)?;
        Ok(answer)
    }

    fn greet(&mut self, connection: Connection) -> io::Result<()> {
        self.connection = Some(connection);
        let hello = Hello {
            version: VERSION,
            name: self.name.clone(),
            terms: self.sender.settings.terms(),
        };
        let welcome = self.ask(Kind::Hello, serde_json::to_vec(&hello)?)?;
        let (Kind::Welcome, Ok(offset)) = (welcome.kind, welcome.body.try_into()) else {
            return Err(malformed("the answer is not that of a wattmatch node"));
        };
        let offset = u64::from_le_bytes(offset);
        if offset < self.acknowledged {
            return Err(malformed(
                "the next node has lost what it had acknowledged; start the source again",
            ));
        }
        self.acknowledged = offset;
        Ok(())
    }

    /// Does `work` until it succeeds, with a new connection each time.
    fn persist<T>(&mut self, mut work: impl FnMut(&mut Self) -> io::Result<T>) -> io::Result<T> {
        let mut first_failure = None;
        loop {
            let connected = match (self.link, &self.connection) {
                (Some(link), None) => TcpStream::connect_timeout(&link.address, SILENCE)
                    .and_then(Connection::new)
                    .and_then(|new| self.greet(new)),
                _ => Ok(()),
            };
            let error = match connected.and_then(|()| work(self)) {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
            if error.kind() == ErrorKind::InvalidData
                || self.link.is_none_or(|link| waited >= link.patience)
            {
                return Err(error);
            }
            self.connection = None;
            std::thread::sleep(RETRY_AFTER);
        }
    }

    /// Sends what the far end lacks of the stream's next packet, and keeps it until it has it.
    pub fn send(&mut self, packet: &[u8]) -> io::Result<()> {
        self.persist(|this| {
            let Self {
                sender,
                connection,
                wire,
                ..
            } = this;
            let known = (this.acknowledged - this.position).min(packet.len() as u64);
            sender.send(
                &packet[known as usize..],
                &mut |frame: &Frame, answer: &mut Frame| exchange(connection, wire, frame, answer),
            )
        })?;
        self.position += packet.len() as u64;
        self.acknowledged = self.acknowledged.max(self.position);
        Ok(())
    }

    /// Whether what arrived has this SHA-256.
    pub fn end(&mut self, digest: &[u8]) -> io::Result<bool> {
        let answer = self.persist(|this| this.ask(Kind::End, digest.into()))?;
        Ok(answer.kind == Kind::End && answer.body == [1])
    }
}

/// What an intermediate node takes in, it acknowledges only once the next node has.
impl Store for Uplink {
    fn position(&self) -> u64 {
        self.position
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        bytes
            .chunks(self.sender.settings.packet_bytes)
            .try_for_each(|packet| self.send(packet))
    }

    fn end(&mut self, digest: &[u8]) -> io::Result<bool> {
        Uplink::end(self, digest)
    }
}

/// Acts as a source: sends `data` as the stream `name`, less what has arrived before. Returns the
/// bytes of `data` and those on the wire, once the sink has confirmed its hash.
pub fn send_file(
    mut data: impl Read,
    name: &str,
    link: Link,
    settings: &Settings,
) -> io::Result<(u64, Wire)> {
    let mut uplink = Uplink::new(Some(link), name, settings)?;
    let (mut hash, mut packet) = (Sha256::new(), Vec::new());
    let packet_bytes = settings.packet_bytes as u64;
    while data.by_ref().take(packet_bytes).read_to_end(&mut packet)? > 0 {
        hash.update(&packet);
        uplink.send(&packet)?;
        packet.clear();
    }
    match uplink.end(&hash.finalize())? {
        true => Ok((uplink.position, uplink.wire)),
        false => Err(malformed(
            "the sink rebuilt other bytes: fingerprints collided, or it holds another stream of this name",
        )),
    }
}
