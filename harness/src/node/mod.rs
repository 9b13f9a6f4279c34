//! The nodes of `wattmatch node` that listen.

mod store;

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;

use wattmatch_engines::dedup::{Connection, Link, Pool, SILENCE, Settings, Uplink, serve};

use store::Stored;

/// More are closed at once, and their sources try again.
const MOST_CONNECTIONS: usize = 256;

/// What a listening node does with the streams that come in.
#[derive(Clone, Debug)]
pub enum Node {
    /// Keeps each as a file in this folder.
    Sink(PathBuf),
    /// Sends each on. With the engine `raw` it passes bytes through and looks at none.
    Intermediate(Link),
}

impl Node {
    /// Serves each connection on a thread of its own, for ever. `log` is told how each ended.
    pub fn run(self, listener: &TcpListener, settings: Settings, log: fn(String)) -> ! {
        let shared = Arc::new((self, settings, Pool::default()));
        loop {
            let started = listener.accept().and_then(|(socket, peer)| {
                if Arc::strong_count(&shared) > MOST_CONNECTIONS {
                    return Err(io::Error::other(format!(
                        "{peer} is one connection too many"
                    )));
                }
                let shared = Arc::clone(&shared);
                std::thread::Builder::new().spawn(move || {
                    let (node, settings, pool) = &*shared;
                    let ending = node
                        .serve(socket, settings, pool)
                        .unwrap_or_else(|error| format!("closed: {error}"));
                    log(format!("{peer}: {}", ending.replace(char::is_control, " ")));
                })
            });
            if let Err(error) = started {
                log(error.to_string());
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        }
    }

    fn serve(&self, socket: TcpStream, settings: &Settings, pool: &Pool) -> io::Result<String> {
        let (name, is_intact) = match self {
            Self::Intermediate(link) if settings.is_raw() => {
                return pass_through(&socket, *link);
            }
            Self::Intermediate(link) => serve(Connection::new(socket)?, settings, pool, |name| {
                Uplink::resume(*link, name, settings)
            })?,
            Self::Sink(folder) => serve(Connection::new(socket)?, settings, pool, |name| {
                Stored::open(folder, name)
            })?,
        };
        Ok(format!(
            "{name} {}",
            if is_intact {
                "arrived intact"
            } else {
                "does not have its source's hash"
            }
        ))
    }
}

fn pass_through(near: &TcpStream, link: Link) -> io::Result<String> {
    let far = &TcpStream::connect_timeout(&link.address, SILENCE)?;
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let copied = to
            .set_nodelay(true)
            .and(from.set_read_timeout(Some(SILENCE)))
            .and_then(|()| io::copy(&mut from, &mut to));
        // The end of either direction ends the other.
        let _ = to.shutdown(Shutdown::Both);
        copied
    };
    std::thread::scope(|scope| {
        scope.spawn(|| copy(far, near));
        copy(near, far).map(|bytes| format!("passed on {bytes} bytes"))
    })
}
