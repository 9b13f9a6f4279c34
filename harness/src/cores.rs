//! The `cpus` parameter, which every engine takes and the runner applies.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use rustix::io::Errno;
use rustix::thread::{CpuSet, Pid, sched_setaffinity};
use wattmatch_power::Host;

pub const PARAMETER: &str = "cpus";

/// The cores that an engine may run on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cores {
    All,
    Fast,
    Slow,
    These(BTreeSet<usize>),
}

impl Cores {
    /// The fast cores where cores differ, so that the scheduler's whim is not part of a result.
    pub fn default_for(host: &Host) -> Self {
        if host.fast_cpus.is_empty() {
            Self::All
        } else {
            Self::Fast
        }
    }

    /// The core numbers, or why this machine has no such cores.
    pub fn resolve(&self, host: &Host, allowed: &[usize]) -> Result<Vec<usize>, String> {
        let usable = |group: &[usize]| {
            group
                .iter()
                .copied()
                .filter(|cpu| allowed.contains(cpu))
                .collect()
        };
        let cpus: Vec<usize> = match self {
            Self::Fast if !host.fast_cpus.is_empty() => usable(&host.fast_cpus),
            Self::All | Self::Fast => allowed.to_vec(),
            Self::Slow => usable(&host.slow_cpus),
            Self::These(cpus) if cpus.iter().all(|cpu| allowed.contains(cpu)) => {
                cpus.iter().copied().collect()
            }
            Self::These(_) => Vec::new(),
        };
        if cpus.is_empty() {
            let offered = Self::These(allowed.iter().copied().collect());
            return Err(format!(
                "cpus={self} names cores that are not available here; choose from {offered}"
            ));
        }
        Ok(cpus)
    }
}

impl FromStr for Cores {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (first, last): (usize, usize) =
                (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (first <= last && last < CpuSet::MAX_CPU).then_some(first..=last)
        };
        match text.trim().to_ascii_lowercase().as_str() {
            "all" => Ok(Self::All),
            "fast" => Ok(Self::Fast),
            "slow" => Ok(Self::Slow),
            list => list
                .replace("cpu", "")
                .split(['+', ','])
                .map(range)
                .collect::<Option<Vec<_>>>()
                .map(|ranges| Self::These(ranges.into_iter().flatten().collect()))
                .ok_or_else(|| format!("`{text}` is no value of `cpus`; use all, fast, slow, or core numbers such as 2, 4-7 or 0+2")),
        }
    }
}

impl fmt::Display for Cores {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cpus: Vec<usize> = match self {
            Self::All => return out.write_str("all"),
            Self::Fast => return out.write_str("fast"),
            Self::Slow => return out.write_str("slow"),
            Self::These(cpus) => cpus.iter().copied().collect(),
        };
        let runs: Vec<String> = cpus
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            })
            .collect();
        // A spreadsheet would turn a bare `4-7` into a date.
        write!(out, "cpu{}", runs.join("+"))
    }
}

/// Pins every thread of this process, a driver's too.
pub fn pin_process(cpus: &[usize]) -> anyhow::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    for task in std::fs::read_dir("/proc/self/task").context("cannot list the worker's threads")? {
        let id = task?.file_name().to_string_lossy().parse()?;
        match sched_setaffinity(Pid::from_raw(id), &set) {
            Ok(()) | Err(Errno::SRCH) => {}
            Err(error) => {
                return Err(error)
                    .with_context(|| format!("cannot pin the worker to cores {cpus:?}"));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_set_has_one_spelling() {
        for (typed, spelt) in [
            ("4-7", "cpu4-7"),
            ("2,0,1,5", "cpu0-2+5"),
            ("CPU3", "cpu3"),
            ("Fast", "fast"),
        ] {
            assert_eq!(typed.parse::<Cores>().unwrap().to_string(), spelt);
            assert_eq!(spelt.parse::<Cores>(), typed.parse());
        }
        for bad in ["", "7-4", "big", "0-99999999999"] {
            assert!(bad.parse::<Cores>().is_err(), "{bad}");
        }
    }

    #[test]
    fn engines_default_to_the_fast_cores() {
        let mut host = Host::probe(Some(tempfile::tempdir().unwrap().path()));
        let all: Vec<usize> = (0..8).collect();
        assert_eq!(
            Cores::default_for(&host).resolve(&host, &all),
            Ok(all.clone())
        );
        assert!(Cores::Slow.resolve(&host, &all).is_err());
        (host.slow_cpus, host.fast_cpus) = (all[..4].to_vec(), all[4..].to_vec());
        assert_eq!(
            Cores::default_for(&host).resolve(&host, &all),
            Ok(vec![4, 5, 6, 7])
        );
        assert!(
            "7-8"
                .parse::<Cores>()
                .unwrap()
                .resolve(&host, &all)
                .is_err()
        );
    }
}
