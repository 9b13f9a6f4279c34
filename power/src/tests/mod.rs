//! Accuracy in virtual time, and every sensor on a mock tree or stream.

mod accuracy;
mod controls;
mod graphics;
mod host;
mod live;
mod meters;
mod servers;
mod simulation;
mod step;
mod trees;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub(crate) use controls::stand_in_nvml;

use crate::{Energy, Gpu, Options, Sampler, clock, now};

/// A folder that stands for `/sys`.
pub(crate) struct Tree(TempDir);

impl Tree {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    fn path(&self, file: &str) -> PathBuf {
        self.root().join(file)
    }

    /// Writes the files of one folder, each at once as sysfs would show it.
    fn write(&self, folder: &str, files: &[(&str, &str)]) {
        let folder = self.path(folder);
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in files {
            fs::write(folder.join(".new"), format!("{text}\n")).unwrap();
            fs::rename(folder.join(".new"), folder.join(name)).unwrap();
        }
    }

    pub(crate) fn options(&self) -> Options {
        options(self.root())
    }

    fn link(&self, from: &str, to: &str) {
        self.write(to, &[]);
        std::os::unix::fs::symlink(self.path(to), self.path(from)).unwrap();
    }

    fn read(&self, file: &str) -> String {
        crate::sysfs::read(&self.path(file)).unwrap()
    }

    fn sampler(&self) -> Sampler {
        self.sampler_with(Gpu::All, &[])
    }

    fn sampler_with(&self, gpu: Gpu, rails: &[&str]) -> Sampler {
        let rails = rails.iter().map(ToString::to_string).collect();
        Sampler::start(&Options {
            gpu,
            rails,
            ..self.options()
        })
        .unwrap()
    }
}

fn options(root: &Path) -> Options {
    Options {
        sysfs_root: Some(root.into()),
        state_dir: Some(root.join("state")),
        ..Options::default()
    }
}

/// The energy of one window in real time, and its duration.
pub(crate) fn window(sampler: &Sampler) -> (Energy, f64) {
    let resolution = sampler.resolution().unwrap();
    clock::sleep(resolution.lag_s);
    let start = now();
    clock::sleep(resolution.window_s);
    let end = now();
    (sampler.steady(start, end), end - start)
}

/// The total's mean power. A busy machine may starve the sampler, which then rightly gives no
/// figure; so a refusal is tried again, but a figure never is.
pub(crate) fn mean_watts(sampler: &Sampler) -> f64 {
    let mut reasons = Vec::new();
    while reasons.len() < 10 {
        let (energy, seconds) = window(sampler);
        match energy.total() {
            Ok(joules) => return joules.0 / seconds,
            Err(reason) => reasons.push(reason),
        }
    }
    panic!("no energy: {reasons:?}");
}

#[track_caller]
pub(crate) fn assert_near(value: f64, truth: f64, share: f64) {
    assert!(
        (value - truth).abs() <= share * truth,
        "{value} is not within {share} of {truth}"
    );
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// The rails' names, those outside the total in brackets.
pub(crate) fn rails(sampler: &Sampler) -> String {
    let rails = sampler
        .sensors()
        .into_iter()
        .flat_map(|sensor| sensor.rails);
    let names = rails.map(|rail| {
        if rail.in_total {
            rail.name
        } else {
            format!("[{}]", rail.name)
        }
    });
    names.collect::<Vec<_>>().join(" ")
}

/// Waits for something that must happen soon.
#[track_caller]
fn eventually(mut done: impl FnMut() -> bool) {
    let deadline = now() + 20.0;
    while !done() {
        assert!(now() < deadline, "it did not happen");
        clock::sleep(0.01);
    }
}
