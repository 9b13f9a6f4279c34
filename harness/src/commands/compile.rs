//! `wattmatch compile`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use wattmatch_automata::{anml, verilog};
use wattmatch_datasets::PatternSpec;
use wattmatch_results::Outputs;

use crate::fault::usage;
use crate::process::keeper;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// The automaton
    Anml,
    /// A circuit, and beside it a test bench
    Verilog,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wattmatch compile motifs.ap --arguments motifs.toml --to anml --out motifs.anml
  wattmatch compile synthetic:brill --to verilog --out brill.v")]
pub struct Args {
    /// A RAPID program (.ap), an automaton (.anml), or a built-in one such as synthetic:arm
    file: String,
    /// What to write
    #[arg(long, ignore_case = true)]
    to: Target,
    /// Where to write it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The TOML or JSON file of a RAPID network's arguments [default: one beside it, of its name]
    #[arg(long, value_name = "FILE")]
    arguments: Option<String>,
    /// Leave the automaton as it is, with its prefixes not merged
    #[arg(long)]
    no_merge: bool,
    /// Do not ask Yosys for the circuit's size, which takes minutes for a large one
    #[arg(long)]
    no_estimate: bool,
    /// Replace files that were edited, or that this command did not write
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let loaded = PatternSpec {
        arguments: args.arguments,
        ..PatternSpec::new(&args.file)
    }
    .load()?;
    loaded.warnings.iter().for_each(|line| eprintln!("{line}"));
    let not_one = || {
        usage(format!(
            "{} is no automaton; name a .ap or .anml file",
            args.file
        ))
    };
    let whole = &loaded.set.network().ok_or_else(not_one)?.automaton;
    let source = Path::new(&args.file).canonicalize().ok();
    if source.is_some() && source == args.out.canonicalize().ok() {
        return Err(usage("--out names the source itself; choose another file"));
    }
    let merged = whole.merged();
    let automaton = if args.no_merge { whole } else { &merged };
    let mut lines = vec![format!(
        "{} elements, {} after prefix merging; {} report",
        whole.elements().len(),
        merged.elements().len(),
        loaded.set.len()
    )];
    if args.to == Target::Anml {
        write(&[(&args.out, &anml::write(automaton))], args.force)?;
    } else {
        let module = verilog::module(automaton);
        let stem = args.out.file_stem().unwrap_or_default();
        let bench = args.out.with_file_name(format!("{}_tb.v", stem.display()));
        write(
            &[
                (&args.out, &module),
                (&bench, &verilog::test_bench(automaton)),
            ],
            args.force,
        )?;
        lines.push(format!("The test bench is {}", bench.display()));
        lines.extend((!args.no_estimate).then(|| estimate(&module)).transpose()?);
    }
    writeln!(stdout(), "{}", lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// Writes files of one folder: all of them, or none if one would replace a file of the user's.
fn write(files: &[(&Path, &str)], force: bool) -> anyhow::Result<()> {
    let mut outputs = Outputs::open(
        files[0].0.parent().unwrap_or(Path::new("")),
        "compile",
        force,
    );
    let mut named = Vec::new();
    for (path, text) in files {
        let name = path.file_name().and_then(|name| name.to_str());
        let name = name.ok_or_else(|| usage("--out must name a file, in UTF-8"))?;
        if !outputs.may_replace(name)
            && std::fs::read(path).ok().as_deref() != Some(text.as_bytes())
        {
            let path = path.display();
            return Err(usage(format!(
                "{path} was edited, or written by something else; choose another --out, or add --force"
            )));
        }
        named.push((name, text));
    }
    for (name, text) in named {
        outputs.write(name, text)?;
    }
    super::warn(outputs.finish()?);
    Ok(())
}

/// Yosys works on a copy with a plain name, since its commands have quoting rules of their own.
fn estimate(module: &str) -> anyhow::Result<String> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("circuit.v"), module)?;
    let script = format!(
        "read_verilog circuit.v; synth -lut 6 -top {}; tee -q -o size.json stat -json",
        verilog::MODULE
    );
    let mut yosys = keeper::command(&[])?;
    yosys
        .args(["yosys", "-q", "-p", &script])
        .current_dir(&folder);
    let output = yosys.output().context("cannot run yosys")?;
    if output.status.code() == Some(keeper::NOT_FOUND.into()) {
        return Ok("Install Yosys for an estimate of the circuit's size".into());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "yosys failed, so there is no estimate: {}",
        said.trim()
    );
    let size: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("size.json"))?)?;
    let cells = size["design"]["num_cells_by_type"]
        .as_object()
        .context("yosys listed no cells")?;
    let count = |sort: &str| -> u64 {
        let alike = cells.iter().filter(|(name, _)| name.contains(sort));
        alike.filter_map(|(_, count)| count.as_u64()).sum()
    };
    Ok(format!(
        "Estimated by Yosys, and run on no FPGA: {} six-input LUTs, {} registers",
        count("$lut"),
        count("DFF")
    ))
}
