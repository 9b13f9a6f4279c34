//! The keeper: a small process between wattmatch and each program that it starts. Once that
//! program has ended, or wattmatch has, by whatever signal, it ends all that the program left.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGTERM};
use wattmatch_power::now;

/// Unlike the program's path, this link still names the same build after a rebuild.
const THIS_PROGRAM: &str = "/proc/self/exe";

/// Has the keeper end everything at once. SIGTERM is only passed on to the program.
const END: Signal = Signal::USR1;

/// The keeper's exit status if there is no such program.
pub const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Args {
    /// The process whose end is to be the program's
    parent: i32,
    /// Run the program in that process's group, where the terminal reaches it
    #[arg(long)]
    foreground: bool,
    /// Wait this many seconds first
    #[arg(long, default_value_t)]
    delay: f64,
    /// Write the times of its start and end to this file
    #[arg(long)]
    times: Option<PathBuf>,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// This program, behind the emulator that `WATTMATCH_EMULATOR` names, if any.
pub fn this_program() -> anyhow::Result<Vec<OsString>> {
    let emulator = shlex::split(&std::env::var("WATTMATCH_EMULATOR").unwrap_or_default());
    let emulator = emulator.context("WATTMATCH_EMULATOR has an unclosed quote")?;
    let program = match emulator.is_empty() {
        true => THIS_PROGRAM.into(),
        false => std::env::current_exe()?.into(),
    };
    Ok(emulator
        .into_iter()
        .map(OsString::from)
        .chain([program])
        .collect())
}

/// The words to put before a program's, with `flags` from [`Args`].
pub fn launcher(flags: &[&OsStr]) -> anyhow::Result<Vec<OsString>> {
    let mut words = this_program()?;
    words.extend(["worker", "keep", &std::process::id().to_string()].map(OsString::from));
    words.extend(flags.iter().map(OsString::from));
    words.push("--".into());
    Ok(words)
}

/// A keeper, to whose arguments the program's words are to be added. The thread that starts it must outlive it,
/// as the kernel takes the end of that thread for the parent's.
pub fn command(flags: &[&OsStr]) -> anyhow::Result<Command> {
    let mut command = command_of(&launcher(flags)?);
    // The terminal's signals then do not reach it.
    command.process_group(0);
    Ok(command)
}

fn command_of(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    if words[0] == THIS_PROGRAM {
        command.arg0("wattmatch");
    }
    command.args(&words[1..]);
    command
}

/// Has a keeper end its program and itself. It is still to be waited for.
pub fn end(keeper: &mut Child) {
    // Once it has been waited for, its id may be another's.
    if matches!(keeper.try_wait(), Ok(None)) {
        let _ = process::kill_process(Pid::from_child(keeper), END);
    }
}

/// Makes this process the parent of its descendants' orphans, so that it can end them.
pub fn adopt_orphans() -> io::Result<()> {
    match process::set_child_subreaper(Some(process::getpid())) {
        // qemu-user 7.2 refuses the call. Orphans then go to init.
        Err(rustix::io::Errno::INVAL) => Ok(()),
        set => Ok(set?),
    }
}

/// Runs the program, and ends as it did.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    process::set_parent_process_death_signal(Some(END))?;
    let parent = process::getppid().filter(|parent| parent.as_raw_pid() == args.parent);
    let Some(parent) = parent else {
        return Ok(ExitCode::FAILURE);
    };
    adopt_orphans()?;
    std::thread::sleep(Duration::try_from_secs_f64(args.delay)?);

    let (mut wake_up, alarm) = UnixStream::pair()?;
    let [must_end, must_pass_on] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    signal_hook::flag::register(END.as_raw(), Arc::clone(&must_end))?;
    signal_hook::flag::register(SIGTERM, Arc::clone(&must_pass_on))?;
    for signal in [END.as_raw(), SIGTERM, SIGCHLD] {
        signal_hook::low_level::pipe::register(signal, alarm.try_clone()?)?;
    }
    let mut command = command_of(&args.command);
    if args.foreground {
        command.process_group(process::getpgid(Some(parent))?.as_raw_pid());
    }
    let start = now();
    let child = match command.spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => return Ok(unstarted(&args.command[0], &error)),
    };
    // Whoever is at the other end of a pipe must see the program close it.
    let nothing = std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;

    let status = loop {
        if must_end.load(Ordering::Relaxed) && process::kill_process(child, Signal::KILL).is_err() {
            return Ok(ExitCode::FAILURE);
        }
        if must_pass_on.swap(false, Ordering::Relaxed) {
            let _ = process::kill_process(child, Signal::TERM);
        }
        match process::wait(WaitOptions::NOHANG)? {
            Some((pid, status)) if pid == child => break status,
            Some(_orphan) => {}
            None => wake_up.read_exact(&mut [0])?,
        }
    };
    let end = now();
    super::end_descendants();
    if let Some(path) = &args.times {
        std::fs::write(path, serde_json::to_string(&[start, end])?)?;
    }
    if let Some(signal) = status.terminating_signal() {
        // The program's core dump is the one that is wanted.
        let _ = process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        let _ = signal_hook::low_level::raise(signal);
    }
    Ok(ExitCode::from(
        status.exit_status().map_or(1, |code| code as u8),
    ))
}

/// Says why a program did not start, and gives the status that a shell would.
fn unstarted(program: &OsStr, error: &io::Error) -> ExitCode {
    eprintln!(
        "error: cannot run {}: {error}; check its name and PATH, and use `sh -c` for a line of shell",
        program.display()
    );
    ExitCode::from(if error.kind() == ErrorKind::NotFound {
        NOT_FOUND
    } else {
        126
    })
}
