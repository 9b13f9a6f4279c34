//! Public data sets, and where they are published.

#[cfg(feature = "fetch")]
mod download;
#[cfg(feature = "fetch")]
mod fetch;

use std::path::PathBuf;

#[cfg(feature = "fetch")]
pub use fetch::{Fetched, Progress, fetch};
use serde::Serialize;

use crate::Error;

/// A data set of the catalogue.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// What `dataset fetch` calls it, and its folder in the cache.
    pub name: &'static str,
    /// `traffic`, `rules`, `automata` or `readings`.
    pub kind: &'static str,
    /// Its terms of use.
    pub licence: &'static str,
    /// What it is and, if it has no files to download, where to get it.
    pub about: &'static str,
}

/// A file to download.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RemoteFile {
    /// Its name in the data set's folder.
    pub name: String,
    /// Where it is published.
    pub url: String,
    /// Its size, if it is pinned. A pinned file must have this size and its hash.
    pub bytes: Option<u64>,
    /// Its hash in hex. Without `bytes` it is unverified, and a difference only warns.
    pub sha256: Option<String>,
}

const ET_LICENCE: &str = "BSD-3-Clause, GPL-2.0";

/// Name, kind, licence and description.
#[rustfmt::skip]
const ENTRIES: [[&str; 4]; 15] = [
    ["open-traffic", "traffic", "BSD, Unlicense", "16 captures from Zeek, PcapPlusPlus and pcap2har, behind our figures"],
    ["capture-formats", "traffic", "BSD, MIT, Unlicense", "20 small captures of many formats and link types"],
    ["darpa-2000-inside", "traffic", "none stated", "DARPA 2000, scenario LLDOS 1.0, inside network"],
    ["darpa-2000-dmz", "traffic", "none stated", "DARPA 2000, scenario LLDOS 1.0, DMZ"],
    ["iscx-2012", "traffic", "on request", "ISCX IDS 2012; ask for it with the form at https://www.unb.ca/cic/datasets/ids.html"],
    ["et-2015", "rules", ET_LICENCE, "Emerging Threats of May 2015, behind our figures"],
    ["et-2024-web-server", "rules", ET_LICENCE, "Emerging Threats' web server rules of 2024"],
    ["et-open-snort", "rules", ET_LICENCE, "today's ET Open, for Snort 2.9"],
    ["et-open-suricata", "rules", ET_LICENCE, "today's ET Open, for Suricata 5"],
    ["snort2-community", "rules", "GPL-2.0", "today's Snort 2.9 community rules"],
    ["snort2-community-pinned", "rules", "GPL-2.0", "a fixed copy of the Snort 2.9 community rules"],
    ["snort3-community", "rules", "GPL-2.0", "today's Snort 3 community rules"],
    ["snort3-community-pinned", "rules", "GPL-2.0", "a fixed copy of the Snort 3 community rules"],
    ["anmlzoo", "automata", "see ANMLZoo", "ANMLZoo's Hamming, Levenshtein and Snort benchmarks"],
    ["water", "readings", "CC BY 4.0", "a house's water meter, from AMPds2 (Makonin and others, Scientific Data 3:160037, 2016)"],
];

/// Every data set.
pub fn entries() -> impl Iterator<Item = Entry> {
    ENTRIES
        .into_iter()
        .map(|[name, kind, licence, about]| Entry {
            name,
            kind,
            licence,
            about,
        })
}

/// The data set of this name, in any case.
pub fn find(name: &str) -> Result<Entry, Error> {
    entries()
        .find(|entry| entry.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| Error::unknown("data set", name, &ENTRIES.map(|[name, ..]| name)))
}

impl Entry {
    /// Its files: none if it must be fetched by hand.
    pub fn files(&self) -> Vec<RemoteFile> {
        let file = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
            [set, name, bytes, sha256, url] if set == self.name => Some(RemoteFile {
                name: name.into(),
                url: url.into(),
                bytes: bytes.parse().ok(),
                sha256: (!sha256.is_empty()).then(|| sha256.into()),
            }),
            _ => None,
        };
        include_str!("files.tsv").lines().filter_map(file).collect()
    }
}

/// Where fetched data sets are kept, each in a folder of its name.
pub fn cache_folder() -> Result<PathBuf, Error> {
    let from_environment = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = from_environment
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .ok_or_else(|| Error::Setting("there is no home folder; set XDG_CACHE_HOME".into()))?;
    Ok(cache.join("wattmatch/datasets"))
}
