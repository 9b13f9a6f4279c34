//! The login file, and what `doctor` says of each host.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::fault::usage;

pub struct Host {
    /// The value of the `machine` column, and a plain word.
    pub name: String,
    /// As GNU parallel takes it, with no count of jobs and no groups.
    pub login: String,
    /// What `uname -m` says, once it has been asked.
    pub arch: String,
}

/// Whether `word` means itself to a shell.
pub fn is_plain(word: &str) -> bool {
    word.chars()
        .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub fn read_hosts(path: &Path) -> anyhow::Result<Vec<Host>> {
    let text = wattmatch_datasets::read_text(path)?;
    let mut logins = indexmap::IndexSet::new();
    for mut line in text
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        while let Some((before, rest)) = line.split_once('/')
            && (before.starts_with('@') && !before.contains(' ') || before.parse::<u32>().is_ok())
        {
            line = rest;
        }
        if line == ":" || line.contains(',') && !line.contains(' ') {
            return Err(usage(format!(
                "{}: `{line}` is not one ssh login; put each on its own line, and this machine as localhost",
                path.display()
            )));
        }
        logins.insert(line);
    }
    if logins.is_empty() {
        return Err(usage(format!(
            "{} names no host; put one on each line",
            path.display()
        )));
    }
    let short = |login: &str| {
        let host = login
            .rsplit([' ', '@'])
            .next()
            .unwrap_or(login)
            .trim_start_matches(['-', '.']);
        host.replace(|c: char| !is_plain(c.encode_utf8(&mut [0; 4])), "-")
    };
    let host = |&login: &&str| {
        let mut name = short(login);
        if name.is_empty() || logins.iter().filter(|other| short(other) == name).count() > 1 {
            name = format!("{name}_{}", &crate::digest::of(&login)[..6]);
        }
        Host {
            name,
            login: login.into(),
            arch: String::new(),
        }
    };
    Ok(logins.iter().map(host).collect())
}

/// What must be the same on boards that share a grid.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Hardware {
    pub board: Option<String>,
    pub arch: String,
    pub cpu: String,
    pub usable_cores: usize,
    pub fast_cpus: Vec<usize>,
    pub slow_cpus: Vec<usize>,
    /// The names of the OpenCL devices, and of the sensors' rails.
    pub devices: Vec<String>,
    pub rails: Vec<String>,
}

impl fmt::Display for Hardware {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut cores = format!("{}, {} usable cores", self.arch, self.usable_cores);
        if !self.fast_cpus.is_empty() {
            cores += &format!(", fast {:?}, slow {:?}", self.fast_cpus, self.slow_cpus);
        }
        let parts = self
            .board
            .iter()
            .chain([&cores, &self.cpu])
            .chain(&self.devices)
            .chain(&self.rails);
        write!(out, "[{}]", Vec::from_iter(parts.cloned()).join("; "))
    }
}

/// The part of `doctor --json` that a fleet reads.
#[derive(Deserialize)]
pub struct Findings {
    pub hardware: Hardware,
    opencl: Section,
    libraries: Section,
    sensors: Section,
    noise: Section,
}

#[derive(Deserialize)]
struct Section {
    problems: Vec<String>,
}

impl Findings {
    pub fn report(&self, host: &Host) {
        eprintln!("{} is ready: {}", host.name, self.hardware);
        for section in [&self.opencl, &self.libraries, &self.sensors, &self.noise] {
            section
                .problems
                .iter()
                .for_each(|problem| eprintln!("  ! {problem}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn boards_are_alike_by_their_facts_and_not_by_the_wording() {
        let hardware = |sentence: &str, cores: usize| {
            let section = json!({"found": [sentence], "problems": []});
            let findings = json!({
                "machine": section, "opencl": section, "libraries": section, "sensors": section, "noise": section,
                "hardware": {
                    "board": "XU3", "arch": "arm", "cpu": "A15", "usable_cores": cores,
                    "fast_cpus": [], "slow_cpus": [], "devices": [], "rails": ["a15"],
                },
            });
            Findings::deserialize(findings).unwrap().hardware
        };
        assert_eq!(hardware("8 usable cores", 8), hardware("eight cores", 8));
        assert_ne!(hardware("some cores", 8), hardware("some cores", 4));
    }
}
