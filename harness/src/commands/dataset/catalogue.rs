//! `wattmatch dataset list` and `fetch`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::bail;
use serde_json::json;
use wattmatch_datasets::catalogue::{self, Entry, RemoteFile};

#[derive(clap::Args)]
struct CacheFlag {
    /// Where data sets are kept [default: ~/.cache/wattmatch/datasets]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl CacheFlag {
    fn folder(&self) -> anyhow::Result<PathBuf> {
        Ok(self.dir.clone().map_or_else(catalogue::cache_folder, Ok)?)
    }
}

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    cache: CacheFlag,
    /// Print a JSON array, with each file's address and hash
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct FetchArgs {
    /// Data sets from `wattmatch dataset list`
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    cache: CacheFlag,
    /// Download URL/NAME/FILE in place of each published address
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
}

pub fn list(args: ListArgs) -> anyhow::Result<()> {
    let cache = args.cache.folder()?;
    let folder = |entry: &Entry| Some(cache.join(entry.name)).filter(|folder| folder.is_dir());
    let mut out = stdout().lock();
    if args.json {
        let described = catalogue::entries().map(|entry| {
            let mut object = json!(entry);
            object["folder"] = json!(folder(&entry).map(|folder| folder.display().to_string()));
            object["files"] = json!(entry.files());
            object
        });
        return Ok(writeln!(
            out,
            "{}",
            serde_json::Value::from_iter(described)
        )?);
    }
    let mut row = |[name, kind, here, licence, about]: [&str; 5]| {
        writeln!(out, "{name:<25}{kind:<10}{here:<6}{licence:<23}{about}")
    };
    row(["NAME", "KIND", "HERE", "LICENCE", "ABOUT"])?;
    for entry in catalogue::entries() {
        let here = if folder(&entry).is_some() {
            "yes"
        } else {
            "no"
        };
        row([entry.name, entry.kind, here, entry.licence, entry.about])?;
    }
    eprintln!(
        "`wattmatch dataset fetch NAME` puts a data set in {}.",
        cache.join("NAME").display()
    );
    Ok(())
}

pub fn fetch(args: FetchArgs) -> anyhow::Result<()> {
    let cache = args.cache.folder()?;
    let entries = args.names.iter().map(|name| catalogue::find(name));
    for entry in entries.collect::<Result<Vec<_>, _>>()? {
        let folder = fetch_entry(entry, &cache, args.mirror.as_deref())?;
        writeln!(stdout(), "{}", folder.display())?;
    }
    Ok(())
}

/// Puts a data set in `cache`, and returns its folder.
pub fn fetch_entry(entry: Entry, cache: &Path, mirror: Option<&str>) -> anyhow::Result<PathBuf> {
    let mut files = entry.files();
    let folder = cache.join(entry.name);
    if let Some(mirror) = mirror {
        for file in &mut files {
            file.url = format!(
                "{}/{}/{}",
                mirror.trim_end_matches('/'),
                entry.name,
                file.name
            );
        }
    }
    if !files.is_empty() {
        download(&files, &folder)?;
    } else if !folder.is_dir() {
        let name = entry.name;
        let about = entry.about;
        let folder = folder.display();
        bail!("{name} cannot be downloaded. It is {about}, then put its captures in {folder}");
    }
    Ok(folder)
}

#[cfg(feature = "fetch")]
fn download(files: &[RemoteFile], folder: &Path) -> anyhow::Result<()> {
    use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

    let template = "[{bar:24}] {decimal_bytes}/{decimal_total_bytes} {wide_msg}";
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(template)?.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear);
    let fetched = catalogue::fetch(files, folder, &mut move |progress| {
        bar.update(|state| {
            state.set_len(progress.total.unwrap_or(progress.done));
            state.set_pos(progress.done);
        });
        bar.set_message(progress.file.to_owned());
    })?;
    for (file, hash) in files.iter().zip(&fetched.hashes) {
        eprintln!("{hash}  {}", file.name);
    }
    super::warn(&fetched.warnings);
    if !fetched.was_downloaded {
        eprintln!("It was there already; delete its folder to download it afresh.");
    }
    Ok(())
}

#[cfg(not(feature = "fetch"))]
fn download(_: &[RemoteFile], folder: &Path) -> anyhow::Result<()> {
    bail!(
        "this build lacks the `fetch` feature; save the files that `wattmatch dataset list --json` \
         names in {}",
        folder.display()
    )
}
