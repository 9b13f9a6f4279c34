//! `wattmatch dataset export` and `generate`

use std::fs::{File, Permissions};
use std::io::{BufWriter, IsTerminal, Write, stdout};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use wattmatch_core::parse_size;
use wattmatch_datasets::{MIN_BUFFER_BYTES, TrafficSpec};

use super::source::{DataSet, SourceFlags};
use crate::fault::usage;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceFlags,
    /// Cut the traffic off at this size, such as 25MB
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Traffic")]
    max_bytes: Option<u64>,
    /// Repeat shorter traffic up to this size
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Traffic")]
    min_bytes: Option<u64>,
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "out")]
    force: bool,
}

impl Args {
    /// Lets `http,size=1MB` stand for `synthetic:http,size=1MB`.
    pub fn of_generator(mut self) -> Self {
        if !TrafficSpec::new(&self.source.source).is_synthetic() {
            self.source.source.insert_str(0, "synthetic:");
        }
        self
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut data_set = args.source.data_set()?;
    match &mut data_set {
        DataSet::Traffic(..) if args.out.is_none() && stdout().is_terminal() => {
            return Err(usage(
                "traffic is binary; give --out FILE, or redirect the output",
            ));
        }
        DataSet::Traffic(spec, _) => {
            (spec.max_bytes, spec.min_bytes) = (args.max_bytes, args.min_bytes)
        }
        _ if args.max_bytes.or(args.min_bytes).is_some() => {
            return Err(usage(
                "--max-bytes and --min-bytes are for traffic; add --view raw, or leave them out",
            ));
        }
        _ => {}
    }
    let Some(path) = &args.out else {
        return write(&data_set, stdout().lock()).map(drop);
    };
    if path.is_file() && !args.force {
        let path = path.display();
        return Err(usage(format!("{path} exists; add --force to replace it")));
    }
    let written = save(&data_set, path).map_err(|error| match error.is::<std::io::Error>() {
        true => error.context(format!("cannot write {}", path.display())),
        false => error,
    })?;
    eprintln!("Wrote {written} to {}.", path.display());
    Ok(())
}

/// A file appears whole or not at all. A device or a pipe is written directly.
fn save(data_set: &DataSet, path: &Path) -> anyhow::Result<String> {
    if path.exists() && !path.is_file() {
        return write(data_set, File::create(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().context("--out names no file")?)?;
    let written = write(data_set, file.as_file_mut())?;
    file.persist(path).map_err(|error| error.error)?;
    Ok(written)
}

/// Returns what was written, in words.
fn write(data_set: &DataSet, out: impl Write) -> anyhow::Result<String> {
    let mut out = BufWriter::new(out);
    let written = match data_set {
        DataSet::Patterns(spec) => {
            let loaded = spec.load()?;
            super::warn(&loaded.warnings);
            if let Some(network) = loaded.set.network() {
                out.write_all(wattmatch_automata::anml::write(&network.automaton).as_bytes())?;
            }
            let patterns = loaded.set.patterns();
            patterns
                .iter()
                .try_for_each(|pattern| writeln!(out, "{pattern}"))?;
            let mut expressions = loaded.set.expressions().iter();
            expressions.try_for_each(|expression| writeln!(out, "{expression}"))?;
            format!("{} patterns of {}", loaded.set.len(), spec.name())
        }
        DataSet::FilterRules(rules) => {
            rules
                .list
                .iter()
                .try_for_each(|rule| writeln!(out, "{rule}"))?;
            format!("{} synthetic rules", rules.list.len())
        }
        DataSet::Flows(flows) => {
            flows.write(&mut out)?;
            format!("{} flows", flows.0.len())
        }
        DataSet::Traffic(spec, planted) => {
            let mut reader = spec.open(planted)?;
            let mut buffer = vec![0; MIN_BUFFER_BYTES];
            let mut bytes = 0;
            while let Some(filled) = reader.read(&mut buffer)? {
                out.write_all(&buffer[..filled.len])?;
                bytes += filled.len as u64;
            }
            super::warn(reader.warnings());
            format!("{bytes} bytes of {}", spec.name())
        }
    };
    out.flush()?;
    Ok(written)
}
