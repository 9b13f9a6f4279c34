//! Who else has the machine, and what is left of a run once it has ended.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use wattmatch_testing::{has_program, has_time};

use crate::support::{Lab, SMALL, descendants, eventually, state};

fn start(lab: &Lab, arguments: &str) -> Child {
    lab.command(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[test]
fn a_second_measurement_waits_and_says_for_whom() {
    let lab = Lab::new();
    let run = format!("run {SMALL} --engine dfc-cpu --no-report");
    let mut first = start(&lab, &format!("{run} --repeats 100000 --out first"));
    lab.wait_for_samples("first", 1);
    let mut second = start(&lab, &format!("{run} --repeats 1 --out second"));
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
    let line = said.next().unwrap().unwrap();
    lab.wait_for_samples("first", lab.samples_on_disk("first") + 5);
    let had_started = lab.path("second").exists();
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(second.wait().unwrap().success() && !had_started);
    assert!(
        line.contains(&format!("process {}", first.id())) && line.contains("--out first"),
        "{line}"
    );
    // A run that is itself being measured does not wait for its own parent.
    lab.ok(&format!(
        "measure -- '{}' {run} --repeats 1",
        env!("CARGO_BIN_EXE_wattmatch")
    ));
}

/// Starts a child that leaves its session, and writes that child's id to `pid`.
const DAEMON: &str = "child = subprocess.Popen(['sleep', '60'], start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
open('pid.new', 'w').write(str(child.pid)); os.rename('pid.new', 'pid')";

fn daemon(lab: &Lab) -> u32 {
    eventually("the daemon starts", || lab.path("pid").exists());
    lab.read("pid").parse().unwrap()
}

#[test]
fn all_that_a_run_started_ends_with_it_on_any_signal() {
    if !has_program("python3") {
        return;
    }
    let meter = "--no-step-test --meter 'command,period_s=0.1:python3 m.py'";
    for arguments in [
        "run e.toml",
        "measure -- python3 m.py",
        &format!("measure {meter} -- true"),
    ] {
        for how in [Signal::KILL, Signal::HUP] {
            let lab = Lab::new();
            lab.write_matcher(&format!("{DAEMON}\ntime.sleep(60)"), "");
            // The tests may be running under nohup.
            let program = format!(
                "--default-signal=HUP '{}' {arguments}",
                env!("CARGO_BIN_EXE_wattmatch")
            );
            let mut run = lab
                .command_of("env", &program)
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let all = [vec![daemon(&lab)], descendants(run.id())].concat();
            signal(&run, how);
            run.wait().unwrap();
            eventually(arguments, || {
                all.iter()
                    .all(|pid| state(*pid).is_none_or(|state| state == 'Z'))
            });
        }
    }
}

#[test]
fn a_program_s_children_end_with_its_sample() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    let check =
        "if os.path.exists('pid') and os.path.exists('/proc/' + open('pid').read()): sys.exit(1)";
    lab.write_matcher(&format!("{check}\n{DAEMON}"), "");
    lab.ok("run e.toml --no-report");
    assert_eq!(state(daemon(&lab)), None);
}

#[test]
fn a_sample_during_which_the_run_was_stopped_is_taken_again() {
    if !has_program("python3") {
        return;
    }
    let lab = Lab::new();
    lab.write_matcher(
        "open('begun', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)",
        "",
    );
    let run = start(
        &lab,
        "run e.toml --repeats 1 --retakes 1 --no-report --out r",
    );
    eventually("the sample begins", || lab.path("begun").exists());
    signal(&run, Signal::STOP);
    eventually("the run stops", || state(run.id()) == Some('T'));
    signal(&run, Signal::CONT);
    lab.write("go", "");
    assert!(run.wait_with_output().unwrap().status.success());
    assert_eq!(lab.rows("r/samples.csv")[0]["retaken"], "1");
}

#[test]
fn a_rival_on_the_engine_s_core_marks_the_sample() {
    if !has_time() || !has_program("taskset") {
        return;
    }
    let lab = Lab::new();
    let core = wattmatch_power::allowed_cpus()[0];
    let busy = format!(
        "-c {core} sh -c 'while [ -d /proc/{} ]; do :; done'",
        std::process::id()
    );
    let mut rival = lab.command_of("taskset", &busy).spawn().unwrap();
    let outcome = lab.run(&format!(
        "run --engine dfc-cpu --traffic synthetic:http,size=300kB --set cpus={core} --repeats 1 --min-time 0.3 --out r"
    ));
    rival.kill().unwrap();
    rival.wait().unwrap();
    let row = &lab.rows("r/samples.csv")[0];
    assert_eq!([&row["disturbed"], &row["retaken"]], ["true", "2"]);
    assert!(outcome.stdout.contains("1 disturbed"), "{}", outcome.stdout);
}
