use std::io::{self, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::dedup::frame::Frame;
use crate::dedup::settings::Terms;

pub(super) const VERSION: u32 = 1;
/// A peer that is silent for this long has gone.
pub const SILENCE: Duration = Duration::from_secs(120);

/// The body of the first frame, as JSON.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub version: u32,
    /// The name of the stream, by which it is resumed.
    pub name: String,
    #[serde(flatten)]
    pub terms: Terms,
}

/// Frames over a socket.
pub struct Connection {
    socket: BufReader<TcpStream>,
    encoded: Vec<u8>,
}

impl Connection {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SILENCE))?;
        socket.set_write_timeout(Some(SILENCE))?;
        Ok(Self {
            socket: BufReader::new(socket),
            encoded: Vec::new(),
        })
    }

    pub(super) fn write(&mut self, frame: &Frame) -> io::Result<()> {
        frame.encode(&mut self.encoded);
        self.socket.get_mut().write_all(&self.encoded)
    }

    pub(super) fn read(&mut self, frame: &mut Frame) -> io::Result<()> {
        frame.read(&mut self.socket)
    }
}
