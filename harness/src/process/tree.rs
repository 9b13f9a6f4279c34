//! The family of this process, from `/proc`.

use std::collections::HashMap;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait, waitpid};

/// A line of `/proc/PID/stat`, as proc(5) describes it.
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    /// The CPU time of itself and of the children that it has waited for.
    pub ticks: u64,
    pub resident_pages: u64,
}

impl Process {
    pub fn read(pid: Pid) -> Option<Self> {
        let line = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        // The name before these may itself hold spaces and brackets.
        let fields = Vec::from_iter(line.rsplit_once(')')?.1.split_whitespace());
        let times = fields
            .get(11..15)?
            .iter()
            .map(|ticks| ticks.parse::<u64>().ok());
        Some(Self {
            pid,
            parent: Pid::from_raw(fields[1].parse().ok()?),
            ticks: times.sum::<Option<u64>>()?,
            resident_pages: fields.get(21)?.parse().ok()?,
        })
    }
}

pub fn descendants() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for process in pids.filter_map(Process::read) {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = Vec::new();
    let mut parents = vec![getpid()];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&Some(parent)).unwrap_or_default() {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

/// The memory of all descendants together. A page that several share counts for each.
pub fn resident_bytes() -> u64 {
    descendants()
        .iter()
        .map(|process| process.resident_pages)
        .sum::<u64>()
        * rustix::param::page_size() as u64
}

/// Kills every descendant of this process, which must be a subreaper so that orphans come to it.
///
/// Only its own children are signalled, a generation at a time: their ids cannot be another's.
/// Returns how many it killed.
pub fn end_descendants() -> usize {
    let mut count = 0;
    while let Ok(ended) = wait(WaitOptions::NOHANG) {
        if ended.is_some() {
            continue;
        }
        let children = descendants()
            .into_iter()
            .filter(|process| process.parent == Some(getpid()));
        let killed = children.filter(|child| kill_process(child.pid, Signal::KILL).is_ok());
        // What runs as another user, under sudo, is not ours to end.
        let killed = Vec::from_iter(killed);
        if killed.is_empty() {
            break;
        }
        count += killed.len();
        for child in killed {
            let _ = waitpid(Some(child.pid), WaitOptions::empty());
        }
    }
    count
}
