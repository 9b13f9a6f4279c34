//! `wattmatch manual`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "Example:
  wattmatch manual ~/.local/share")]
pub struct Args {
    /// The folder that holds `man` and the shells' folders
    #[arg(value_name = "DIR")]
    share: PathBuf,
}

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::Fish, "fish/vendor_completions.d"),
];

pub fn run(args: Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    let folder = |name| {
        let path = args.share.join(name);
        std::fs::create_dir_all(&path).map(|()| path)
    };
    let mut write = || {
        // First, as making completions adds a `help` twin of each command, which would get a page.
        clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
        for (shell, name) in COMPLETIONS {
            clap_complete::generate_to(shell, &mut command, "wattmatch", folder(name)?)?;
        }
        std::io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write under {}", args.share.display()))?;
    Ok(ExitCode::SUCCESS)
}
