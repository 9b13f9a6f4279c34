//! The login file, and what `doctor` says of each host.

use std::path::Path;

use serde_json::Value;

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

fn texts<'a>(list: &'a Value, key: Option<&'a str>) -> impl Iterator<Item = &'a str> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(move |item| key.map_or(item, |key| &item[key]).as_str())
}

/// What must be the same on boards that share a grid.
pub fn kind(findings: &Value) -> String {
    let parts = texts(&findings["machine"]["found"], None)
        .chain(texts(&findings["devices"], Some("name")))
        .chain(texts(&findings["rails"], Some("name")));
    format!("[{}]", Vec::from_iter(parts).join("; "))
}

pub fn report(host: &Host, findings: &Value) {
    eprintln!("{} is ready: {}", host.name, kind(findings));
    for section in ["opencl", "libraries", "sensors", "noise"] {
        texts(&findings[section]["problems"], None).for_each(|problem| eprintln!("  ! {problem}"));
    }
}
