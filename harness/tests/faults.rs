//! Engines that lie, hang and crash. Started with a verb, this program is wattmatch with those
//! engines; otherwise it tests that program.

#[expect(dead_code, reason = "shared with the other tests, which use the rest")]
#[path = "all/support.rs"]
mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::{Lab, SMALL};
use wattmatch::datasets::{PatternSet, Segment};
use wattmatch::engines::matching::{Compiler, Engine, Hit, Matcher, Sink, reference};
use wattmatch::engines::{
    Breakdown, Config, DeviceInfo, EngineError, EngineInfo, Kind, Parameter, Value,
};

const FAULTS: [&str; 9] = [
    "none", "prints", "extra", "shifted", "late", "hangs", "aborts", "panics", "refuses",
];

struct Faulty;

struct FaultyMatcher {
    fault: String,
    honest: Box<dyn Matcher>,
    passes: u32,
}

impl Engine for Faulty {
    fn info(&self) -> EngineInfo {
        let (kind, default) = (
            Kind::Choice(FAULTS.map(String::from).into()),
            Value::Text("none".into()),
        );
        let fault = Parameter {
            name: "fault".into(),
            help: String::new(),
            kind,
            default,
            candidates: Vec::new(),
        };
        EngineInfo {
            name: "faulty".into(),
            summary: String::new(),
            parameters: vec![fault],
            uses_device: false,
            metrics: Vec::new(),
        }
    }

    fn setup(
        &self,
        config: &Config,
        _: Option<&DeviceInfo>,
    ) -> Result<Box<dyn Compiler>, EngineError> {
        let fault = config.text("fault")?.to_string();
        Ok(Box::new(move |patterns: &PatternSet| {
            Ok(Box::new(FaultyMatcher {
                fault,
                honest: reference(patterns),
                passes: 0,
            }) as Box<dyn Matcher>)
        }))
    }
}

impl Matcher for FaultyMatcher {
    fn scan(&mut self, mut segment: Segment, sink: &mut Sink) -> Result<(), EngineError> {
        self.passes += 1;
        match (self.fault.as_str(), self.passes) {
            ("prints", _) => println!("{{\"Ok\": a driver's chatter"),
            ("extra", _) | ("late", 2) => sink.deliver(0, &[Hit { id: 0, end: 1 }]),
            ("shifted", _) => segment.base += 1,
            ("hangs", _) => std::thread::sleep(std::time::Duration::from_secs(120)),
            ("aborts", _) => std::process::abort(),
            ("panics", _) => panic!("the engine gave up"),
            ("refuses", _) => return Err(EngineError::Unsupported("no room".into())),
            _ => {}
        }
        self.honest.scan(segment, sink)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<Breakdown, EngineError> {
        self.honest.finish(sink)
    }
}

fn each_fault_is_a_row_and_the_sweep_goes_on() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::of(std::env::current_exe().unwrap());
    let run = format!(
        "run {SMALL} --engine faulty --set fault={} --repeats 2 --timeout 3 --no-energy --out r",
        FAULTS.join(",")
    );
    assert_eq!(lab.run(&run).code, Some(1));
    let rows = lab.rows("r/samples.csv");
    for (fault, status, count, reason) in [
        ("none", "ok", 2, ""),
        ("prints", "ok", 2, ""),
        ("extra", "wrong", 1, "where the reference has"),
        ("shifted", "wrong", 1, "other ids or offsets"),
        ("late", "wrong", 1, "where the reference has"),
        ("hangs", "timeout", 1, "--timeout"),
        ("aborts", "crashed", 1, "SIGABRT"),
        ("panics", "crashed", 1, "the engine gave up"),
        ("refuses", "unsupported", 1, "no room"),
    ] {
        let of_fault: Vec<_> = rows.iter().filter(|row| row["fault"] == fault).collect();
        assert_eq!(of_fault.len(), count, "{fault}");
        for row in of_fault {
            assert!(
                row["status"] == status && row["reason"].contains(reason),
                "{row:?}"
            );
            assert_eq!(row["total_ms"].is_empty(), status != "ok");
        }
    }
    assert_eq!(lab.rows("r/summary.csv").len(), 2);
    assert_eq!(lab.run(&run).code, Some(1));
    // The three that crashed or hung are tried again.
    assert_eq!(lab.rows("r/samples.csv")[..rows.len()], rows);
    assert_eq!(lab.samples_on_disk("r"), rows.len() + 3);
    assert!(
        rows[0]["build"].starts_with('b'),
        "the build is this program's hash"
    );
    lab.ok(&format!(
        "run {SMALL} --engine faulty --set fault=refuses --out unsupported"
    ));
}

fn main() -> ExitCode {
    if std::env::args()
        .nth(1)
        .is_some_and(|verb| ["run", "worker"].contains(&verb.as_str()))
    {
        return wattmatch::main(wattmatch::Registry::builtin().with(Faulty));
    }
    let test = Trial::test("each_fault_is_a_row_and_the_sweep_goes_on", || {
        each_fault_is_a_row_and_the_sweep_goes_on();
        Ok(())
    });
    libtest_mimic::run(&Arguments::from_args(), vec![test]).exit_code()
}
