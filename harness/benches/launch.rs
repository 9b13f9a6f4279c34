//! The time of a 10 ms command by `wattmatch measure`, beside hyperfine's, which must be installed.
//!
//! The two take turns in short rounds, and each round gives a ratio. Both read the output from a pipe.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use wattmatch_results::{Estimate, Number, Run};

const ROUNDS: usize = 40;

fn run(folder: &Path, program: &str, arguments: &str) -> anyhow::Result<()> {
    let mut command = Command::new(program);
    command
        .args(shlex::split(arguments).context("a quote is open")?)
        .current_dir(folder);
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    ensure!(
        status
            .with_context(|| format!("cannot run {program}"))?
            .success(),
        "{program} failed"
    );
    Ok(())
}

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    std::fs::write(folder.join("data"), vec![7; 5_000_000])?;
    for command in ["sleep 0.01", "md5sum data"] {
        let (mut ours, mut ratios) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            run(
                folder,
                "hyperfine",
                &format!("-N --warmup 1 --runs 25 --output pipe --export-json h.json '{command}'"),
            )?;
            let theirs: serde_json::Value =
                serde_json::from_slice(&std::fs::read(folder.join("h.json"))?)?;
            let out = format!("{}-{round}", &command[..3]);
            let flags = "--repeats 1 --retakes 0 --min-time 0.27 --no-energy --no-report";
            run(
                folder,
                env!("CARGO_BIN_EXE_wattmatch"),
                &format!("measure {flags} --out {out} -- {command}"),
            )?;
            let ms = Run::open(folder.join(out), &|_| {})?.samples[0]
                .measured
                .total_ms
                .context("no time")?;
            ours.push(ms);
            ratios.push(ms / 1e3 / theirs["results"][0]["mean"].as_f64().context("no mean")?);
        }
        let [ours, ratio] = [ours, ratios].map(|values| {
            Estimate::of(&values)
                .map(Number::from)
                .expect("there were rounds")
        });
        println!("{command}: {ours} ms, which is {ratio} times hyperfine's");
    }
    Ok(())
}
