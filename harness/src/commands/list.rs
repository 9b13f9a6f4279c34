//! `wattmatch list`

use std::io::{Write, stdout};
use std::process::ExitCode;

use crate::Registry;
use crate::experiment::BUILTIN;

pub fn run(registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut out = stdout().lock();
    for job in registry.jobs() {
        writeln!(
            out,
            "{}Engines of the {} job",
            if job.name() == "match" { "" } else { "\n" },
            job.name()
        )?;
        for engine in job.engines() {
            writeln!(out, "\n  {}: {}", engine.name, engine.summary)?;
            for parameter in &engine.parameters {
                writeln!(
                    out,
                    "    {:<17} {}\n{:22}{}; default {}",
                    parameter.name, parameter.help, "", parameter.kind, parameter.default
                )?;
            }
        }
    }
    writeln!(
        out,
        "\nEvery engine also takes `cpus`: all, fast, slow, or core numbers such as 4-7."
    )?;
    writeln!(out, "\nBuilt-in experiments\n")?;
    for (name, summary, _) in BUILTIN {
        writeln!(out, "  {name:<15} {summary}")?;
    }
    Ok(ExitCode::SUCCESS)
}
