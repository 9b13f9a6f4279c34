//! The offer to fetch the data sets that a study lacks.

use std::io::{IsTerminal, stderr, stdin};

use anyhow::Context;
use wattmatch_datasets::catalogue;

use super::dataset::catalogue::fetch_entry;

#[derive(clap::Args)]
#[command(next_help_heading = "The thesis")]
pub struct FetchFlags {
    /// Download the public data sets that are missing, without asking
    #[arg(long)]
    fetch: bool,
    /// Download URL/NAME/FILE in place of each published address
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
}

impl FetchFlags {
    pub fn are_given(&self) -> bool {
        self.fetch || self.mirror.is_some()
    }

    /// Fetches the data sets `missing` if the user says so, by the flag or else when asked.
    pub fn offer(&self, missing: &[&str], may_ask: bool) -> anyhow::Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        let entries = missing.iter().map(|name| catalogue::find(name));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        eprintln!("These public data sets have not been fetched:");
        for entry in &entries {
            eprintln!(
                "  {}: {} (licence: {})",
                entry.name, entry.about, entry.licence
            );
        }
        let can_ask = may_ask && cfg!(feature = "fetch") && is_in_the_foreground();
        if !(self.fetch || can_ask && agrees()?) {
            eprintln!(
                "Synthetic data stands in for them. To use them, add --fetch, or run: wattmatch dataset fetch {}",
                missing.join(" ")
            );
            return Ok(());
        }
        let cache = catalogue::cache_folder()?;
        for entry in entries {
            fetch_entry(entry, &cache, self.mirror.as_deref()).with_context(|| {
                format!(
                    "cannot fetch {}; try again, or go on without it",
                    entry.name
                )
            })?;
        }
        Ok(())
    }
}

fn agrees() -> anyhow::Result<bool> {
    eprint!("Download them now? [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// Whether someone can see a question and answer it. A job in the background would be stopped for
/// reading from its terminal.
fn is_in_the_foreground() -> bool {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let after_name = stat.rsplit_once(") ").map_or("", |(_, rest)| rest);
    let owns_terminal = match Vec::from_iter(after_name.split(' '))[..] {
        [_state, _parent, group, _session, _terminal, foreground, ..] => group == foreground,
        _ => false,
    };
    owns_terminal && stdin().is_terminal() && stderr().is_terminal()
}
