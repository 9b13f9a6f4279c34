//! `wattmatch manual`

use std::path::PathBuf;
use std::process::ExitCode;

use clap_complete::Shell;
use wattmatch_results::Outputs;

#[derive(clap::Args)]
#[command(after_help = "Example:
  wattmatch manual ~/.local/share")]
pub struct Args {
    /// The folder that holds `man` and the shells' folders
    #[arg(value_name = "DIR")]
    share: PathBuf,
    /// Replace files that were edited, or that this command did not write
    #[arg(long)]
    force: bool,
}

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::Fish, "fish/vendor_completions.d"),
];

pub fn run(args: Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // Both libraries name the files themselves, so they write into a folder of their own.
    let drafts = tempfile::tempdir()?;
    let mut outputs = Outputs::open(&args.share, "wattmatch-manual", args.force);
    let mut publish = |folder: &str| {
        for entry in std::fs::read_dir(&drafts)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().display();
            outputs.write(&format!("{folder}/{name}"), std::fs::read(&path)?)?;
            std::fs::remove_file(&path)?;
        }
        anyhow::Ok(())
    };
    // First, as making completions adds a `help` twin of each command, which would get a page.
    clap_mangen::generate_to(command.clone(), &drafts)?;
    publish("man/man1")?;
    for (shell, folder) in COMPLETIONS {
        clap_complete::generate_to(shell, &mut command, "wattmatch", drafts.path())?;
        publish(folder)?;
    }
    super::warn(outputs.finish()?);
    Ok(ExitCode::SUCCESS)
}
