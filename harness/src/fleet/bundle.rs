//! What a host is sent. Users' names are only ever inside files, never in a command.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::hosts::is_plain;
use crate::experiment::Experiment;

/// Fills `folder` with links to the data, and an experiment file that names them.
pub fn write(folder: &Path, experiment: &Experiment) -> anyhow::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    let mut linked: HashMap<PathBuf, String> = HashMap::new();
    let mut link = |source: &mut String| -> anyhow::Result<()> {
        let path = std::path::absolute(&source)?;
        let real = path
            .canonicalize()
            .with_context(|| format!("cannot find {source}"))?;
        let name = path
            .file_name()
            .or(real.file_name())
            .unwrap_or_default()
            .to_string_lossy();
        let place = format!("{}/{name}", linked.len());
        if !linked.contains_key(&path) {
            link_at(&real, &folder.join(&place))?;
        }
        source.clone_from(linked.entry(path).or_insert(place));
        Ok(())
    };
    let mut sent = experiment.clone();
    for spec in &mut sent.patterns {
        if !spec.is_synthetic() && !spec.source.is_empty() {
            let beside = spec.arguments_file()?;
            spec.arguments = beside.map(|path| path.to_string_lossy().into());
        }
    }
    sent.paths().into_iter().try_for_each(&mut link)?;
    for (place, own) in sent.own.iter_mut().enumerate() {
        let from = own.folder.take().unwrap_or_default();
        let to = PathBuf::from(format!("own-{place}"));
        fs::create_dir_all(folder.join(&to))?;
        let words = own.words();
        for file in indexmap::IndexSet::<&Path>::from_iter(words.iter().map(Path::new)) {
            if file.is_relative() && from.join(file).is_file() {
                ensure!(
                    !file.iter().any(|part| part == ".."),
                    "{} lies outside the experiment's folder, so it cannot be sent; move it in",
                    file.display()
                );
                let real = from.join(file).canonicalize()?;
                link_at(&real, &folder.join(&to).join(file))?;
            }
        }
        own.folder = Some(to);
    }
    let text = toml::to_string(&sent)?;
    Ok(fs::write(folder.join("experiment.toml"), text)?)
}

fn link_at(real: &Path, place: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    let _ = fs::remove_file(place);
    Ok(symlink(real, place)?)
}

pub fn program_for(arch: &str) -> String {
    format!("bin/{arch}/wattmatch")
}

/// Links the program for `arch` into `folder`, and returns its path there.
pub fn link_program(
    folder: &Path,
    arch: &str,
    given: &HashMap<String, PathBuf>,
) -> anyhow::Result<String> {
    ensure!(
        !arch.is_empty() && is_plain(arch),
        "`uname -m` said {arch:?}"
    );
    let own = std::env::current_exe()?;
    // Where `scripts/cross.sh` leaves its builds.
    let built = |target| {
        own.ancestors()
            .nth(2)
            .unwrap_or(&own)
            .join(target)
            .join("release/wattmatch")
    };
    let path = match (given.get(arch), arch) {
        (Some(path), _) => path.clone(),
        _ if arch.starts_with(std::env::consts::ARCH) => own.clone(),
        (_, "armv7l" | "armv8l") => built("armv7-unknown-linux-gnueabihf"),
        _ => built(&format!("{arch}-unknown-linux-gnu")),
    };
    let real = path.canonicalize().with_context(|| {
        format!(
            "there is no program at {}; give one with --binary {arch}=FILE",
            path.display()
        )
    })?;
    link_at(&real, &folder.join(program_for(arch)))?;
    Ok(program_for(arch))
}

/// Writes the two ends of a job: `link.sh` runs here, and `job.sh` on a host.
pub fn write_scripts(folder: &Path) -> std::io::Result<()> {
    fs::write(folder.join("link.sh"), include_str!("link.sh"))?;
    fs::write(folder.join("job.sh"), include_str!("job.sh"))
}
