//! Downloads one file, resuming where an earlier attempt stopped.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ureq::http::Response;
use ureq::tls::TlsConfig;
use ureq::{Agent, Body};

use super::RemoteFile;
use crate::Error;

/// The limit on a file that is not pinned to a size.
const MAX_BYTES: u64 = 1_000_000_000;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// ureq has no limit on silence, only on a whole body. A slow download resumes after each expiry.
const BODY_TIMEOUT: Duration = Duration::from_secs(600);
const ATTEMPTS: usize = 20;

pub(super) fn download(
    file: &RemoteFile,
    path: &Path,
    progress: &mut dyn FnMut(u64, Option<u64>),
) -> Result<(), Error> {
    let download = Download {
        file,
        part: path.with_added_extension("part"),
        version: path.with_added_extension("version"),
        agent: agent(&file.url),
    };
    for attempt in 1.. {
        let before = download.bytes_on_disk();
        match download.attempt(progress) {
            Ok(()) => break,
            Err(_) if download.bytes_on_disk() > before && attempt < ATTEMPTS => {}
            Err(error) => return Err(error),
        }
    }
    fs::remove_file(&download.version)
        .and_then(|()| fs::rename(&download.part, path))
        .map_err(|error| Error::io(path.display(), &error))
}

fn agent(url: &str) -> Agent {
    // Deprecated for lacking post-quantum key exchange, which public files can do without. The
    // alternative, aws-lc, is a far larger C build for a small board.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    let mut config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("wattmatch/", env!("CARGO_PKG_VERSION")))
        .https_only(url.starts_with("https:"))
        .http_status_as_error(false)
        // A kept connection that the server has closed would fail the retry.
        .max_idle_connections(0)
        .timeout_connect(Some(ANSWER_TIMEOUT))
        .timeout_recv_response(Some(ANSWER_TIMEOUT))
        .timeout_recv_body(Some(BODY_TIMEOUT));
    let uri = url.parse::<ureq::http::Uri>().unwrap_or_default();
    if matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        config = config.proxy(None);
    }
    config.build().into()
}

struct Download<'a> {
    file: &'a RemoteFile,
    part: PathBuf,
    /// Holds the ETag or date of the file that `part` is the start of.
    version: PathBuf,
    agent: Agent,
}

impl Download<'_> {
    fn bytes_on_disk(&self) -> u64 {
        fs::metadata(&self.part).map_or(0, |metadata| metadata.len())
    }

    fn refuse(&self, problem: impl std::fmt::Display) -> Error {
        Error::input(&self.file.url, problem)
    }

    /// The server's answer, and the offset at which its body starts.
    fn request(&self, offset: u64) -> Result<(Response<Body>, u64), Error> {
        let version = fs::read_to_string(&self.version).unwrap_or_default();
        // Without a version or a pinned hash, halves of two releases could be joined unnoticed.
        let resumes = offset > 0 && (!version.is_empty() || self.file.bytes.is_some());
        let mut request = self.agent.get(&self.file.url);
        if resumes {
            request = request.header("Range", format!("bytes={offset}-"));
            if !version.is_empty() {
                request = request.header("If-Range", version);
            }
        }
        let no_answer = |error| format!("no answer ({error}); check the network and try again");
        let response = request.call().map_err(|e| self.refuse(no_answer(e)))?;
        let range = header(&response, "Content-Range");
        match response.status().as_u16() {
            200 => Ok((response, 0)),
            206 if resumes && range.starts_with(&format!("bytes {offset}-")) => {
                Ok((response, offset))
            }
            206 | 416 if resumes => self.request(0),
            _ => Err(self.refuse(format_args!(
                "the server answers {}; try later, or use a mirror",
                response.status()
            ))),
        }
    }

    fn attempt(&self, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<(), Error> {
        let fail = |error| Error::io(self.part.display(), &error);
        let (response, mut done) = self.request(self.bytes_on_disk())?;
        if header(&response, "Content-Type").starts_with("text/html") && self.file.bytes.is_none() {
            let problem = "the server sent a web page, not the file; open it in a browser";
            return Err(self.refuse(problem));
        }
        let mut part = File::options()
            .append(true)
            .create(true)
            .open(&self.part)
            .map_err(fail)?;
        part.set_len(done).map_err(fail)?;
        let version = match header(&response, "ETag") {
            // If-Range does not take a weak tag.
            tag if tag.starts_with('"') => tag,
            _ => header(&response, "Last-Modified"),
        };
        fs::write(&self.version, version).map_err(fail)?;

        let stated_total = header(&response, "Content-Range").rsplit('/').next();
        let total = stated_total.and_then(|total| total.parse().ok());
        let rest = response.body().content_length();
        let total = total.or(rest.map(|rest| done.saturating_add(rest)));
        let limit = self.file.bytes.unwrap_or(MAX_BYTES);
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 64 << 10];
        loop {
            if done.max(total.unwrap_or(0)) > limit {
                part.set_len(0).map_err(fail)?;
                return Err(self.refuse(format_args!(
                    "the server sends more than {limit} bytes, so this is not the file; use a mirror"
                )));
            }
            progress(done, total.or(self.file.bytes));
            let count = match body.read(&mut buffer) {
                Ok(0) if total.is_none_or(|total| done >= total) => {
                    return part.sync_all().map_err(fail);
                }
                Ok(0) | Err(_) => {
                    return Err(self.refuse("the download broke off; fetch again to resume"));
                }
                Ok(count) => count,
            };
            part.write_all(&buffer[..count]).map_err(fail)?;
            done += count as u64;
        }
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> &'a str {
    let value = response.headers().get(name);
    value.and_then(|value| value.to_str().ok()).unwrap_or("")
}
