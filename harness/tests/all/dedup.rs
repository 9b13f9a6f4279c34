//! The `dedup` job in the runner, and its nodes on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::support::{Lab, number};

struct Node {
    process: Child,
    address: String,
}

impl Node {
    /// `timeout` ends it even if the test is killed.
    fn start(lab: &Lab, arguments: &str) -> Self {
        let line = format!(
            "120 {} node {arguments} --listen 0",
            env!("CARGO_BIN_EXE_wattmatch")
        );
        let mut process = lab
            .command_of("timeout", &line)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let address = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        assert!(address.starts_with("127.0.0.1:"));
        Self { process, address }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.process),
            rustix::process::Signal::TERM,
        );
        let _ = self.process.wait();
    }
}

static CUTS: AtomicU64 = AtomicU64::new(0);

/// A proxy that cuts its first dozen connections, by turns on the way there and on the way back.
fn unreliable(to: &Node) -> String {
    let (listener, to) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        to.address.clone(),
    );
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (n, near) in (0..40u64).zip(listener.incoming().flatten()) {
            let Ok(far) = TcpStream::connect(&to) else {
                return;
            };
            let limits = match n {
                12.. => [u64::MAX; 2],
                _ if n % 2 == 0 => [100 + 371 * n, u64::MAX],
                _ => [u64::MAX, 3 + 4 * n],
            };
            for ((from, to), limit) in [(&near, &far), (&far, &near)].into_iter().zip(limits) {
                let (from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || {
                    to.set_nodelay(true).unwrap();
                    let copied = std::io::copy(&mut (&from).take(limit), &mut to);
                    CUTS.fetch_add(
                        copied.is_ok_and(|bytes| bytes == limit).into(),
                        Ordering::Relaxed,
                    );
                    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
                });
            }
        }
    });
    address
}

fn readings(lab: &Lab) -> Vec<u8> {
    lab.ok("dataset generate synthetic:readings,size=200003B,aligned=1 --out 'day one'");
    std::fs::read(lab.path("day one")).unwrap()
}

#[test]
fn cut_connections_lose_nothing_through_any_class_of_node() {
    let lab = Lab::new();
    let data = readings(&lab);
    for (source, middle, sink) in [
        ("gd-dual", "raw", "gd-dual"),
        ("raw", "dd", "dd"),
        ("gd-vanilla", "gd-vanilla", "gd-vanilla"),
        ("zstd", "raw", "zstd"),
    ] {
        let before = CUTS.load(Ordering::Relaxed);
        let end = Node::start(&lab, &format!("sink --engine {sink} --out {source}"));
        let between = Node::start(
            &lab,
            &format!("intermediate --engine {middle} --to {}", unreliable(&end)),
        );
        lab.ok(&format!(
            "node source 'day one' --engine {source} --to {}",
            unreliable(&between)
        ));
        assert!(
            std::fs::read(lab.path(source).join("day one")).unwrap() == data,
            "{source}"
        );
        assert!(CUTS.load(Ordering::Relaxed) - before >= 10, "{source}");
    }
}

#[test]
fn a_sink_refuses_what_is_wrong_and_goes_on() {
    let lab = Lab::new();
    let data = readings(&lab);
    let sink = Node::start(&lab, "sink --out in");
    let send = format!("node source 'day one' --to {}", sink.address);
    lab.fails(
        &format!("{send} --set chunk_bytes=32"),
        1,
        &["settings differ", "chunk_bytes=32", "chunk_bytes=64"],
    );
    lab.fails(&format!("{send} --name ../out"), 1, &["plain file"]);

    let hello = br#"{"version":1,"name":"x","engine":"raw","config":{}}"#;
    let greeted = |frame: &[u8]| [&[0, hello.len() as u8], &hello[..], frame].concat();
    for (bytes, reason) in [
        (vec![99], "no known kind"),
        (vec![0, 255, 255, 255, 127], "larger than"),
        (greeted(&[5, 1, 0]), "whole chunks"),
        (greeted(&[7, 0]), "out of turn"),
        (
            greeted(&[&[5, 18][..], &[1; 18], &[7, 64], &[0; 64]].concat()),
            "does not have the fingerprint",
        ),
    ] {
        let (mut socket, mut answer) = (TcpStream::connect(&sink.address).unwrap(), Vec::new());
        socket
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        socket.write_all(&bytes).unwrap();
        socket.read_to_end(&mut answer).unwrap();
        assert!(
            String::from_utf8_lossy(&answer).contains(reason),
            "{reason}"
        );
    }

    let sent = ["a", "b", "b"].map(|name| {
        lab.ok(&format!("{send} --name {name}")).json()["sent_bytes"]
            .as_u64()
            .unwrap()
    });
    assert!(
        sent[1] < sent[0] && sent[2] < 200,
        "the pool is shared, and a whole stream is not sent again: {sent:?}"
    );
    assert!(std::fs::read(lab.path("in/b")).unwrap() == data);
}

#[test]
fn colliding_fingerprints_are_a_wrong_answer_and_never_a_ratio() {
    let lab = Lab::new();
    readings(&lab);
    let run = "run --engine dd --traffic 'day one' --set fingerprint_bytes=1,8 --set transport=local,loopback --repeats 1 --min-time 0";
    lab.fails(&format!("{run} --out run"), 1, &["fingerprints collide"]);
    let rows = lab.rows("run/summary.csv");
    assert!(rows.len() == 2 && rows.iter().all(|row| row["fingerprint_bytes"] == "8"));
    lab.fails(
        &format!("{run} --patterns synthetic:rules,count=5"),
        2,
        &["takes no patterns"],
    );

    let sink = Node::start(&lab, "sink --engine dd --set fingerprint_bytes=1 --out in");
    lab.fails(
        &format!(
            "node source 'day one' --engine dd --set fingerprint_bytes=1 --to {}",
            sink.address
        ),
        1,
        &["collided"],
    );
    assert!(!lab.path("in/day one").exists());
}

#[test]
fn the_job_is_swept_measured_searched_and_drawn() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    lab.ok("run dedup --set chunk_bytes=256,4096 --repeats 1 --min-time 0 --retakes 0 --out run");
    let rows = lab.rows("run/summary.csv");
    let ratio = |engine: &str, traffic: &str| {
        let is_it = |row: &&crate::support::Row| {
            (&*row["engine"], &*row["chunk_bytes"], &*row["transport"]) == (engine, "256", "local")
                && row["traffic"].ends_with(traffic)
        };
        number(rows.iter().find(is_it).unwrap(), "compression_ratio_mean")
    };
    assert!(
        ratio("gd-vanilla", "codewords")
            > 1.9 * ratio("dd", "codewords").max(ratio("deflate", "codewords"))
    );
    assert!(ratio("gd-vanilla", "readings") < ratio("deflate", "readings"));
    assert!(
        lab.read("run/plots/figure-5-1-synthetic-codewords.svg")
            .contains("Compression ratio")
    );

    let _board = wattmatch_power::mock::Xu3::start(&lab.path("sys"), |_| [2.0, 0.2, 0.1, 0.1]);
    let small = "--traffic synthetic:readings,size=100kB --repeats 1 --retakes 0";
    lab.ok(&format!(
        "run --engine gd-dual {small} --no-step-test --sysfs-root sys --out powered"
    ));
    let row = &lab.rows("powered/samples.csv")[0];
    assert!(
        (number(row, "energy_nj_per_bit") * 8e5 / 1e9 / number(row, "energy_j") - 1.0).abs() < 1e-9
    );
    lab.ok(&format!(
        "search --engine dd {small} --order batch --min-time 0 --out search"
    ));
    lab.ok("run search/best.toml --retakes 0 --repeats 1 --min-time 0 --out best");
}

#[test]
fn a_reading_costs_its_measured_computing_and_its_bits_at_the_stated_price() {
    let lab = Lab::new();
    let lines = (0..4000).map(|n| format!("2012-04-01,{n},{}.5\n", n % 7));
    lab.write(
        "meter.csv",
        format!("day,count,rate\n{}", String::from_iter(lines)),
    );
    let _board = wattmatch_power::mock::Xu3::with_period(&lab.path("sys"), 0.02, |_| [1.0; 4]);
    lab.ok("run --engine raw,deflate --traffic meter.csv --columns count,rate --set transport=source-only --set radio_nj_per_bit=50 \
            --repeats 1 --sysfs-root sys --out run");
    let sample = lab
        .rows("run/samples.csv")
        .into_iter()
        .find(|row| row["engine"] == "raw")
        .unwrap();
    let rows = lab.rows("run/tables/readings.csv");
    // Which comes first depends on how long the computing took here.
    assert!(rows.len() == 2 && rows.is_sorted_by_key(|row| number(row, "Both (nJ)")));
    let raw = rows.iter().find(|row| row["Scheme"] == "raw").unwrap();
    // Eight bytes, and three for each of 32 frames.
    let bits = 8.0 * (8.0 + 3.0 * 32.0 / 4000.0);
    let computing = number(&sample, "energy_j") * 1e9 / 4000.0;
    for (column, expected) in [
        ("Radio (nJ)", 50.0 * bits),
        ("Computing (nJ)", computing),
        ("Both (nJ)", computing + 50.0 * bits),
    ] {
        assert!(
            (number(raw, column) / expected - 1.0).abs() < 1e-3,
            "{column}"
        );
    }
    assert!(
        lab.read("run/plots/reading-energy.svg")
            .contains("Radio, stated")
    );
}
