//! `wattmatch list`

use std::io::{Write, stdout};
use std::process::ExitCode;

use crate::Registry;
use crate::jobs::Builtin;

pub fn run(registry: &Registry) -> anyhow::Result<ExitCode> {
    let mut out = stdout().lock();
    for job in &registry.jobs {
        writeln!(out, "Engines of the {} job", job.name)?;
        if let Err(reason) = job.workload {
            writeln!(out, "  ({reason})")?;
        }
        if job.engines.is_empty() {
            writeln!(out, "  (any program: see `wattmatch help measure`)")?;
        }
        for engine in job.infos() {
            writeln!(out, "\n  {}: {}", engine.name, engine.summary)?;
            for parameter in &engine.parameters {
                writeln!(
                    out,
                    "    {:<17} {}\n{:22}{}; default {}",
                    parameter.name, parameter.help, "", parameter.kind, parameter.default
                )?;
            }
        }
        writeln!(out)?;
    }
    writeln!(
        out,
        "Every engine also takes `cpus`: all, fast, slow, or core numbers such as 4-7.\n\
         To set the machine: `cpu_clock_mhz`, `gpu_clock_mhz`, `governor` and `power_limit_w`, each with values or `all`.\n\
         Those of the match and firewall jobs take a `rate` such as 100Mbit, with `batch_ms`, `arrivals` and `wait`."
    )?;
    writeln!(out, "\nBuilt-in experiments\n")?;
    for Builtin { name, summary, .. } in &registry.experiments {
        writeln!(out, "  {name:<15} {summary}")?;
    }
    Ok(ExitCode::SUCCESS)
}
