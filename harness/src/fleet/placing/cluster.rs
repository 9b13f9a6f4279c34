//! The hosts of `fleet --trace` as seen from here. A thread attends each call of GNU parallel, and reports as an [`Event`].

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use anyhow::{Context, bail};
use wattmatch_power::now;

use super::agent::{Progress, Report};
use crate::fleet::bundle::program_for;
use crate::fleet::hosts::Host;
use crate::fleet::parallel::Parallel;
use crate::interrupt;
use crate::studies::placement::measured::{Profile, Usage};

pub enum Event {
    /// A line of a monitor's, and when it came.
    Report(Report, f64),
    /// A job's process has ended. Any checkpoint of its is here by now, in this folder.
    Stopped(Progress, String),
    Lost(String),
}

/// A host, with what its monitor has said.
pub struct Member<'a> {
    pub host: &'a Host,
    pub profile: Profile,
    /// What starting a job there takes.
    pub launch_s: f64,
    pub is_lost: bool,
    /// On the host's clock.
    pub usage: Vec<Usage>,
    /// This machine's clock less the host's, by the line that took the least time to come.
    pub offset_s: f64,
    /// The folder of its latest job.
    folder: String,
}

pub struct Cluster<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    parallel: &'env Parallel,
    sender: Sender<(usize, Event)>,
    events: Receiver<(usize, Event)>,
    /// Starts the name of each file on a host, so that none left by an earlier command is taken for ours.
    prefix: String,
    launches: usize,
    pub members: Vec<Member<'env>>,
    pub shares_machine: bool,
}

impl<'scope, 'env> Cluster<'scope, 'env> {
    /// Starts each host's monitor, which first probes the host. One goes at a time, as some may share a machine or a meter.
    pub fn start(
        scope: &'scope Scope<'scope, 'env>,
        parallel: &'env Parallel,
        hosts: &'env [Host],
    ) -> anyhow::Result<Self> {
        let (sender, events) = channel();
        let prefix = format!(
            "jobs/{}",
            &crate::digest::of(&std::time::SystemTime::now())[..12]
        );
        let mut this = Self {
            scope,
            parallel,
            sender,
            events,
            prefix,
            launches: 0,
            members: Vec::new(),
            shares_machine: false,
        };
        let mut machines = HashSet::new();
        for host in hosts {
            let machine = parallel.run_on(
                host,
                &[],
                "mkdir -p jobs; cat /proc/sys/kernel/random/boot_id",
            )?;
            let shares = !machines.insert(machine.lines().last().map(String::from));
            this.shares_machine |= shares;
            this.add(host, shares)
                .with_context(|| format!("cannot probe {}", host.name))?;
        }
        Ok(this)
    }

    fn add(&mut self, host: &'env Host, shares_machine: bool) -> anyhow::Result<()> {
        eprintln!(
            "Probing {}, once no other measurement runs there.",
            host.name
        );
        let (place, parallel, sender) = (self.members.len(), self.parallel, self.sender.clone());
        let flag = if shares_machine {
            " --shares-machine"
        } else {
            ""
        };
        let line = format!(
            "{} worker monitor {} {}{flag}",
            program_for(&host.arch),
            host.name,
            self.requests(place)
        );
        self.scope.spawn(move || {
            let ended = parallel.attend(host, &[], &line, |line| {
                if let Ok(report) = serde_json::from_str(line) {
                    let _ = sender.send((place, Event::Report(report, now())));
                }
            });
            let reason = ended.map_or_else(
                |error| format!("{error:#}"),
                |()| "its monitor ended".into(),
            );
            let _ = sender.send((place, Event::Lost(reason)));
        });
        let profile = loop {
            match self.next(f64::INFINITY)? {
                Some((from, Event::Report(Report::Ready(profile), _))) if from == place => {
                    break profile;
                }
                Some((from, Event::Lost(reason))) if from == place => bail!(reason),
                _ => {}
            }
        };
        self.members.push(Member {
            host,
            profile,
            launch_s: 0.0,
            is_lost: false,
            usage: Vec::new(),
            offset_s: f64::INFINITY,
            folder: String::new(),
        });
        let start = now();
        self.launch(place, 1, None);
        while !matches!(self.next(f64::INFINITY)?, Some((from, Event::Stopped(..) | Event::Lost(_))) if from == place)
        {
        }
        self.members[place].launch_s = now() - start;
        Ok(())
    }

    fn requests(&self, place: usize) -> String {
        format!("{}-monitor-{place}", self.prefix)
    }

    /// Waits for an event until this time. It keeps the hosts' usage to itself, and says of a loss only once.
    pub fn next(&mut self, until: f64) -> anyhow::Result<Option<(usize, Event)>> {
        loop {
            interrupt::check()?;
            let wait = Duration::from_secs_f64((until - now()).clamp(0.0, 0.2));
            let (place, event) = match self.events.recv_timeout(wait) {
                Ok(event) => event,
                Err(RecvTimeoutError::Timeout) if now() >= until => return Ok(None),
                Err(_) => continue,
            };
            let Some(member) = self.members.get_mut(place) else {
                return Ok(Some((place, event)));
            };
            match &event {
                _ if member.is_lost => continue,
                Event::Report(Report::Usage(usage), came_at) => {
                    member.offset_s = member.offset_s.min(came_at - usage.time_s);
                    member.usage.push(*usage);
                    continue;
                }
                Event::Lost(reason) => {
                    eprintln!("warning: {} is lost: {reason}", member.host.name);
                    member.is_lost = true;
                }
                _ => {}
            }
            return Ok(Some((place, event)));
        }
    }

    /// Starts a job on a host, from the start or from a checkpoint that is here.
    pub fn launch(&mut self, place: usize, iterations: usize, from: Option<String>) {
        self.launches += 1;
        let folder = format!("{}-{}", self.prefix, self.launches);
        self.members[place].folder.clone_from(&folder);
        let (host, parallel, sender) =
            (self.members[place].host, self.parallel, self.sender.clone());
        let line = format!(
            "{} worker job {iterations} {folder} {}",
            program_for(&host.arch),
            from.as_deref().unwrap_or_default()
        );
        self.scope.spawn(move || {
            let mut said = None;
            let ended = parallel.attend(host, from.as_deref().as_slice(), &line, |line| {
                said = serde_json::from_str::<Progress>(line).ok()
            });
            let stopped = ended.and_then(|()| {
                let progress = said.context("a job gave no result")?;
                if progress.answer.is_none() {
                    parallel.fetch(host, &folder)?;
                }
                Ok(Event::Stopped(progress, folder))
            });
            let _ = sender.send((
                place,
                stopped.unwrap_or_else(|error| Event::Lost(format!("{error:#}"))),
            ));
        });
    }

    /// Has a host's job write a checkpoint and end.
    pub fn stop(&self, place: usize) {
        self.run(place, format!("touch {}.stop", self.members[place].folder));
    }

    /// Asks a monitor for the energy between two times of this machine's.
    pub fn ask_energy(&self, place: usize, span: [f64; 2]) {
        let [start, end] = span.map(|time| time - self.members[place].offset_s);
        self.run(
            place,
            format!("echo {start:.6},{end:.6} >{}", self.requests(place)),
        );
    }

    fn run(&self, place: usize, line: String) {
        let (host, parallel, sender) =
            (self.members[place].host, self.parallel, self.sender.clone());
        self.scope.spawn(move || {
            if let Err(error) = parallel.run_on(host, &[], &line) {
                let _ = sender.send((place, Event::Lost(format!("{error:#}"))));
            }
        });
    }
}

/// Ends the monitors and any job, so that the threads end too.
impl Drop for Cluster<'_, '_> {
    fn drop(&mut self) {
        for (place, member) in self.members.iter().enumerate() {
            self.run(
                place,
                format!(
                    "touch {}.stop; echo end >{}",
                    member.folder,
                    self.requests(place)
                ),
            );
        }
    }
}
