//! External meters, on a pseudo-terminal and as scripts.

use std::fs::{self, File};
use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::pty::{self, OpenptFlags};

use super::{Tree, assert_mentions, assert_near, eventually, mean_watts, rails, window};
use crate::{Coverage, Meter, Sampler};

fn start(tree: &Tree, meters: &[&str]) -> Result<Sampler, String> {
    let mut options = tree.options();
    options.meters = meters.iter().map(|meter| meter.parse().unwrap()).collect();
    Sampler::start(&options).map_err(|error| error.to_string())
}

fn refusal(meter: &str) -> String {
    start(&Tree::new(), &[meter]).err().unwrap()
}

#[test]
fn a_meter_reads_alike_from_a_flag_and_from_a_file() {
    for (flag, json) in [
        (
            "smartpower3:/dev/a:b",
            r#"{"kind":"smartpower3","device":"/dev/a:b"}"#,
        ),
        (
            "smartpower3,channel=1,baud=9600:/dev/x",
            r#"{"kind":"smartpower3","device":"/dev/x","channel":1,"baud":9600}"#,
        ),
        (
            "command, period_s=2,lag_s=0:pdu 'a b' $HOME;x",
            r#"{"kind":"command","argv":["pdu","a b","$HOME;x"],"period_s":2,"lag_s":0}"#,
        ),
    ] {
        assert_eq!(
            flag.parse::<Meter>(),
            Ok(serde_json::from_str(json).unwrap())
        );
    }
    for (flag, reason) in [
        ("/dev/ttyUSB0", "write smartpower3"),
        ("wattsup:/dev/x", "unknown meter `wattsup`"),
        ("smartpower3:", "name the serial port"),
        ("smartpower3,channel=2:/dev/x", "0 or 1"),
        (
            "smartpower3,period_s=1:/dev/x",
            "unknown setting `period_s`",
        ),
        ("command: ", "name the program"),
        ("command:echo 'x", "quote"),
        ("command,period_s=NaN:x", "period_s must be"),
        ("command,lag_s=soon:x", "`soon` is not"),
    ] {
        assert_mentions(&flag.parse::<Meter>().unwrap_err(), reason);
    }
}

#[test]
fn the_first_meter_is_the_total_and_bad_lines_are_skipped() {
    let tree = Tree::new();
    let zone = [
        ("name", "package-0"),
        ("energy_uj", "1"),
        ("max_energy_range_uj", "9"),
    ];
    tree.write("class/powercap/intel-rapl:0", &zone);
    let noisy = r#"command,period_s=0.1:sh -c 'while printf "watts\n0\n-3\ninf\n1 2\n\n 12.5 W\r\n"; do sleep 0.05; done'"#;
    let sampler = start(&tree, &[noisy, "command:yes 7"]).unwrap();
    assert_eq!(rails(&sampler), "meter [meter#2] [package-0]");
    assert_eq!(sampler.coverage(true), Coverage::Full);
    assert_near(mean_watts(&sampler), 12.5, 1e-6);
}

#[test]
fn a_program_that_gives_no_readings_is_refused_with_the_reason() {
    assert_mentions(&refusal("command:/no/such/meter"), "cannot start it");
    assert_mentions(&refusal("command:echo 12,5"), r#""12,5" is not a number"#);
    assert_mentions(&refusal("command:echo 5"), "must keep running");
    assert_mentions(&refusal("command:sleep 30"), "no reading came");
    assert_mentions(&refusal("smartpower3:/no/such/port"), "check the cable");
}

#[test]
fn a_meter_that_stops_empties_the_energy() {
    for (then, reason) in [("exit", "output ended"), ("sleep 30", "fell silent")] {
        let tree = Tree::new();
        let stop = tree.path("stop");
        let script = format!(
            "command,period_s=0.05:sh -c 'until [ -e \"$0\" ]; do echo 5; sleep 0.02; done; {then}' {stop:?}"
        );
        let sampler = start(&tree, &[&script]).unwrap();
        fs::write(stop, "").unwrap();
        eventually(|| {
            window(&sampler)
                .0
                .total()
                .is_err_and(|found| found.contains(reason))
        });
    }
}

#[test]
fn dropping_the_sampler_ends_the_program_and_its_children() {
    let tree = Tree::new();
    let file = tree.path("pid");
    let script = format!(
        "command,period_s=0.05:sh -c 'trap \"\" TERM; sleep 30 & echo $! > \"$0\"; while echo 5; do sleep 0.05; done' {file:?}"
    );
    let sampler = start(&tree, &[&script]).unwrap();
    let stat = format!("/proc/{}/stat", fs::read_to_string(file).unwrap().trim());
    let runs = || fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z"));
    assert!(runs());
    drop(sampler);
    eventually(|| !runs());
}

/// Output 0 is off, and output 1 gives `milliwatts`.
fn log_line(milliwatts: u32) -> String {
    let body = format!(
        "0000042000,15000,0900,13500,0,00000,0000,00000,0,00,05100,1600,{milliwatts:05},1,00,"
    );
    let sum: u32 = body.bytes().map(u32::from).sum();
    let xor = body.bytes().fold(0, |xor, byte| xor ^ byte);
    format!("{body}{:02x},{xor:02x}\r\n", (256 - sum % 256) % 256)
}

#[test]
fn smartpower_lines_survive_splitting_and_corruption() {
    let master =
        pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&master).unwrap();
    let port = pty::ptsname(&master, Vec::new())
        .unwrap()
        .into_string()
        .unwrap();
    rustix::fs::fcntl_setfl(&master, rustix::fs::OFlags::NONBLOCK).unwrap();
    let (unplug, unplugged) = mpsc::channel::<()>();
    let meter = std::thread::spawn(move || {
        let good = log_line(8160);
        assert_eq!(good.len(), 81);
        let stream = good.clone() + &good.replace("08160", "98160") + &good[30..] + &good;
        let mut master = File::from(master);
        for piece in stream.as_bytes().chunks(64).cycle() {
            let _ = master.write_all(piece);
            if unplugged.recv_timeout(Duration::from_millis(3)) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
    });
    assert_mentions(
        &refusal(&format!("smartpower3:{port}")),
        "check `baud` and `channel`",
    );
    let sampler = start(&Tree::new(), &[&format!("smartpower3,channel=1:{port}")]).unwrap();
    assert_near(mean_watts(&sampler), 8.16, 1e-6);
    drop(unplug);
    meter.join().unwrap();
    assert_mentions(&window(&sampler).0.total().unwrap_err(), "sensor lost");
}
