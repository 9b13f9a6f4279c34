//! Downloads from a scripted server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use wattmatch_datasets::Error;
use wattmatch_datasets::catalogue::{Fetched, RemoteFile, fetch};

use crate::support::{Folder, assert_mentions};

const WHOLE: &str = "200 OK\r\nContent-Length: 10\r\n\r\n0123456789";
const BROKEN: &str = "200 OK\r\nETag: \"v1\"\r\nContent-Length: 10\r\n\r\n0123";
const REST: &str = "206 Partial\r\nContent-Range: bytes 4-9/10\r\nContent-Length: 6\r\n\r\n456789";
const BUSY: &str = "503 Service Unavailable\r\nContent-Length: 0\r\n\r\n";

struct Setup {
    cache: Folder,
    file: RemoteFile,
    requests: Receiver<String>,
}

impl Setup {
    /// The server gives these answers, one for each connection, and stops.
    fn new(answers: &'static [&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        listener.set_nonblocking(true).unwrap();
        std::thread::spawn(move || {
            let deadline = Instant::now() + Duration::from_secs(30);
            let mut answers = answers.iter();
            while answers.len() > 0 && Instant::now() < deadline {
                let Ok((mut stream, _)) = listener.accept() else {
                    std::thread::sleep(Duration::from_millis(2));
                    continue;
                };
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                sender.send(request.join(" ").to_lowercase()).unwrap();
                write!(stream, "HTTP/1.1 {}", answers.next().unwrap()).unwrap();
            }
        });
        let file = RemoteFile {
            name: "file".into(),
            url,
            bytes: Some(10),
            sha256: Some(format!("{:x}", Sha256::digest("0123456789"))),
        };
        Self {
            cache: Folder::new(),
            file,
            requests,
        }
    }

    fn folder(&self) -> PathBuf {
        PathBuf::from(self.cache.path()).join("set")
    }

    fn fetch(&self) -> Result<Fetched, Error> {
        fetch(
            std::slice::from_ref(&self.file),
            &self.folder(),
            &mut |_| {},
        )
    }

    #[track_caller]
    fn assert_holds(&self, text: &str) {
        assert_eq!(
            std::fs::read_to_string(self.folder().join("file")).unwrap(),
            text
        );
        assert_eq!(self.folder().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_fetched_set_is_checked_and_not_fetched_again() {
    let setup = Setup::new(&[WHOLE]);
    let mut last = None;
    let files = [setup.file.clone()];
    let fetched = fetch(&files, &setup.folder(), &mut |now| {
        last = Some((now.done, now.total))
    });
    assert_eq!(
        fetched.unwrap().hashes,
        Vec::from_iter(setup.file.sha256.clone())
    );
    assert_eq!(last, Some((10, Some(10))));
    setup.assert_holds("0123456789");
    assert!(!setup.fetch().unwrap().was_downloaded);
    setup.cache.save("set/file", "edited");
    assert_mentions(setup.fetch().unwrap_err(), "missing or altered");
}

#[test]
fn a_broken_download_leaves_no_folder_and_resumes() {
    let setup = Setup::new(&[BROKEN, BUSY, REST]);
    assert_mentions(setup.fetch().unwrap_err(), "503");
    assert!(!setup.folder().exists());
    setup.fetch().unwrap();
    setup.assert_holds("0123456789");
    let last = setup.requests.try_iter().last().unwrap();
    assert_mentions(&last, " range: bytes=4-");
    assert_mentions(&last, "if-range: \"v1\"");
}

#[test]
fn a_server_that_cannot_resume_starts_afresh() {
    for answers in [
        &[BROKEN, WHOLE][..],
        &[BROKEN, "416 No\r\nContent-Length: 0\r\n\r\n", WHOLE],
    ] {
        let setup = Setup::new(answers);
        setup.fetch().unwrap();
        setup.assert_holds("0123456789");
    }
}

#[test]
fn a_changing_file_of_unknown_version_is_not_resumed() {
    let mut setup = Setup::new(&["200 OK\r\nContent-Length: 10\r\n\r\nold", WHOLE]);
    (setup.file.bytes, setup.file.sha256) = (None, None);
    setup.fetch().unwrap();
    setup.assert_holds("0123456789");
    assert!(
        setup
            .requests
            .try_iter()
            .all(|request| !request.contains("range"))
    );
}

#[test]
fn the_wrong_file_is_never_kept() {
    let setup = Setup::new(&[
        "200 OK\r\nContent-Length: 5\r\n\r\nother",
        "200 OK\r\nConnection: close\r\n\r\nfar too many bytes",
        WHOLE,
    ]);
    for part in ["SHA-256", "more than 10 bytes"] {
        assert_mentions(setup.fetch().unwrap_err(), part);
        assert!(!setup.folder().exists());
    }
    setup.fetch().unwrap();
    setup.assert_holds("0123456789");
}

#[test]
fn a_file_that_is_not_pinned_may_differ_but_not_be_a_web_page() {
    let mut setup = Setup::new(&[
        "200 OK\r\nContent-Type: text/html\r\nContent-Length: 6\r\n\r\n<html>",
        "200 OK\r\nContent-Length: 5\r\n\r\nother",
    ]);
    setup.file.bytes = None;
    assert_mentions(setup.fetch().unwrap_err(), "a web page");
    assert_mentions(&setup.fetch().unwrap().warnings[0], "differs");
    setup.assert_holds("other");
}
