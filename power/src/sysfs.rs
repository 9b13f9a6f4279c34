//! Reading the small text files of sysfs.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// The file's text, trimmed. It is opened anew each time, so a sensor that comes back is found.
pub(crate) fn read(path: &Path) -> io::Result<String> {
    // Sysfs hands over a whole attribute in one read; `read_to_string` would add three calls.
    let mut buffer = [0; 512];
    let length = File::open(path)?.read(&mut buffer)?;
    let text = String::from_utf8_lossy(&buffer[..length]);
    Ok(text.trim_end_matches('\0').trim().to_owned())
}

/// As [`read`], with the fault and its remedy as the error.
pub(crate) fn text(path: &Path) -> Result<String, String> {
    read(path).map_err(|error| unreadable(path, &error))
}

/// The number that the file starts with (a unit may follow), or the fault and its remedy.
pub(crate) fn number(path: &Path) -> Result<f64, String> {
    let text = text(path)?;
    text.split_whitespace()
        .next()
        .and_then(|word| word.parse().ok())
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(|| format!("{} holds {text:?}, not a number", path.display()))
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> String {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied => format!("run `sudo chmod a+r {}`", quoted(path)),
        _ => "check the sensor's driver with `dmesg`".into(),
    };
    format!("cannot read {}: {error}; {remedy}", path.display())
}

/// The path as one word of a shell command.
pub(crate) fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The folder's entries that start with `prefix`, `hwmon2` before `hwmon10`. None if it is missing.
pub(crate) fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| file_name(path).starts_with(prefix))
        .collect();
    paths.sort_by_cached_key(|path| (file_name(path).len(), path.clone()));
    paths
}

/// The path with its links followed, or as it is if that fails.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// The cores of a list such as `0-3,8`. None if the file is missing.
pub(crate) fn cpu_list(path: &Path) -> Vec<usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(usize::from(first.parse::<u16>().ok()?)..=usize::from(last.parse::<u16>().ok()?))
    };
    let text = read(path).unwrap_or_default();
    text.split(',').filter_map(range).flatten().collect()
}
