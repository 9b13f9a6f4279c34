//! One incoming connection, from its handshake to the end of its stream.

use std::io;

use super::connection::{Connection, Hello, VERSION};
use super::store::Store;
use crate::Config;
use crate::dedup::Settings;
use crate::dedup::frame::{Frame, Kind, malformed};
use crate::dedup::receiver::{Pool, Receiver};

/// Returns the stream's name, and whether it arrived intact. A source is told why it is refused.
pub fn serve<S: Store>(
    mut connection: Connection,
    settings: &Settings,
    pool: &Pool,
    open: impl FnOnce(&str) -> io::Result<S>,
) -> io::Result<(String, bool)> {
    converse(&mut connection, settings, pool, open).inspect_err(|error| {
        if error.kind() == io::ErrorKind::InvalidData {
            let _ = connection.write(&Frame {
                kind: Kind::Refusal,
                body: error.to_string().into(),
            });
        }
    })
}

fn converse<S: Store>(
    connection: &mut Connection,
    settings: &Settings,
    pool: &Pool,
    open: impl FnOnce(&str) -> io::Result<S>,
) -> io::Result<(String, bool)> {
    let (mut frame, mut answer, mut data) = (Frame::default(), Frame::default(), Vec::new());
    connection.read(&mut frame)?;
    let hello = (frame.kind == Kind::Hello && frame.body.len() < 4096)
        .then(|| serde_json::from_slice::<Hello>(&frame.body).ok());
    let hello = hello
        .flatten()
        .filter(|hello| hello.version == VERSION)
        .ok_or_else(|| malformed("the first frame is no greeting of version 1"))?;
    let own = settings.terms();
    let theirs = hello.terms;
    // Any node takes the plain packets of a basic one.
    if theirs != own && (&*theirs.engine, &theirs.config) != ("raw", &Config::default()) {
        return Err(malformed(format!(
            "the settings differ: the source has {} {}, and this node {} {}",
            theirs.engine, theirs.config, own.engine, own.config
        )));
    }
    let mut store = open(&hello.name)?;
    let mut receiver = Receiver::new(settings, pool)?;
    answer
        .start(Kind::Welcome)
        .extend(store.position().to_le_bytes());
    loop {
        connection.write(&answer)?;
        connection.read(&mut frame)?;
        if frame.kind == Kind::End {
            let is_intact = store.end(&frame.body)?;
            answer.start(Kind::End).push(is_intact.into());
            return connection.write(&answer).map(|()| (hello.name, is_intact));
        }
        data.clear();
        receiver.take(&frame, &mut answer, &mut data)?;
        if !data.is_empty() {
            store.append(&data)?;
        }
    }
}
