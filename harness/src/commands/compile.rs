//! `wattmatch compile`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wattmatch_automata::{Automaton, anml, verilog};
use wattmatch_datasets::PatternSpec;
use wattmatch_results::Outputs;

use crate::fault::usage;
use crate::fpga;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// The automaton
    Anml,
    /// A circuit, and beside it the same with a queue of reports, and a test bench for each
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
    /// Do not ask Yosys and nextpnr for the circuit's size and clock rate, which takes minutes for a large one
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
        let stem = args.out.file_stem().unwrap_or_default();
        let [bench, queue, queue_bench] = ["tb", "queue", "queue_tb"].map(|ending| {
            args.out
                .with_file_name(format!("{}_{ending}.v", stem.display()))
        });
        write(
            &[
                (&args.out, &verilog::module(automaton)),
                (&bench, &verilog::test_bench(automaton)),
                (&queue, &verilog::queue::module(automaton)),
                (&queue_bench, &verilog::queue::test_bench(automaton)),
            ],
            args.force,
        )?;
        lines.push(format!("The test bench is {}", bench.display()));
        lines.push(format!(
            "With a queue of reports it is {}, tested by {}",
            queue.display(),
            queue_bench.display()
        ));
        if !args.no_estimate {
            lines.extend(estimates(automaton)?);
        }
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

fn estimates(automaton: &Automaton) -> anyhow::Result<Vec<String>> {
    let Some(bare) = fpga::size(automaton)? else {
        return Ok(vec![
            "Install Yosys and nextpnr-ice40 for estimates of the circuit's size and clock rate"
                .into(),
        ]);
    };
    let chip = fpga::CHIP;
    let placed = fpga::may_fit(automaton).then(|| fpga::place(automaton));
    let queued = match placed.transpose()?.flatten() {
        None => format!("It is far too large for an {chip}, so it has no clock rate"),
        Some(fpga::Placed { size, mhz }) => format!(
            "Estimated for an {chip}, with the queue: {} four-input LUTs, {} registers, {} RAM blocks; {}",
            size.luts,
            size.registers,
            size.ram_blocks,
            match mhz {
                Ok(mhz) => format!("{mhz:.0} MHz after placing and routing, at a byte a clock"),
                Err(reason) => format!("no clock rate, as {reason}"),
            }
        ),
    };
    let (luts, registers) = (bare.luts, bare.registers);
    Ok(vec![
        queued,
        format!(
            "Estimated by Yosys without the queue, and run on no FPGA: {luts} six-input LUTs, {registers} registers"
        ),
    ])
}
