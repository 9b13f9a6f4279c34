//! `fleet --trace` on ssh servers on loopback, each with a mock meter.

use std::process::Stdio;

use serde_json::Value;

use crate::servers::{Server, has_fleet_tools, wait_until};
use crate::support::Lab;

/// Prints the watts of the server that it runs under: 2, and more while a job or the probe computes there.
/// The first host to be probed is the frugal one.
const METER: &str = r#"
import os, sys, time
def read(path):
    try: return open(path).read()
    except OSError: return ""
def under(pid):
    children = read(f"/proc/{pid}/task/{pid}/children").split()
    return children + [later for child in children for later in under(child)]
def is_computing(pid):
    try: threads = os.listdir(f"/proc/{pid}/task")
    except OSError: return False
    return any("(task-worker) R " in read(f"/proc/{pid}/task/{id}/stat") for id in threads)
server = str(os.getpid())
while not read(f"/proc/{server}/cmdline").startswith("timeout"):
    server = read(f"/proc/{server}/stat").rsplit(") ", 1)[1].split()[1]
folder = os.path.dirname(sys.argv[0])
if not os.path.exists(folder + "/frugal"): open(folder + "/frugal", "w").write(sys.argv[1])
busy_w = 3 if read(folder + "/frugal") == sys.argv[1] else 30
while True:
    print(2 + busy_w * any(map(is_computing, under(server))), flush=True)
    time.sleep(0.05)
"#;

fn stays(replay: &Value, job: u64) -> Vec<&Value> {
    let all = replay["stays"].as_array().unwrap();
    all.iter().filter(|stay| stay["job"] == job).collect()
}

#[test]
fn jobs_end_with_exact_answers_after_a_move_and_after_the_loss_of_a_host() {
    if !has_fleet_tools() || !wattmatch_testing::has_program("python3") {
        return;
    }
    let lab = Lab::alone();
    let mut servers = Server::three(&lab);
    lab.write("meter.py", METER);
    // The short job takes the frugal host, and leaves it to the long one.
    lab.write("jobs.csv", "arrival_s,size_mb\n0,5\n0,1000\n");
    let fleet = format!(
        "fleet --trace jobs.csv --hosts hosts --traffic synthetic:points,count=2048,dimensions=16,clusters=8 --no-step-test \
         --meter 'command,period_s=0.05:python3 {} {{host}}' --remote-dir {} --out r",
        lab.path("meter.py").display(),
        lab.path("remote").display()
    );
    lab.ok(&format!("{fleet} --policy 1,blind"));
    let record = lab.json("r/placement.json");
    let under = |policy| {
        record["replays"]
            .as_array()
            .unwrap()
            .iter()
            .find(|replay| replay["policy"] == policy)
            .unwrap()
    };
    let (frugal, blind) = (under("H = 1"), under("energy-blind"));
    let [left, resumed] = stays(frugal, 1)[..] else {
        panic!("{}", frugal["stays"])
    };
    assert_eq!(resumed["host"], lab.read("frugal"));
    assert!(left["host"] != resumed["host"] && left["iterations"][1].as_u64() > Some(0));
    assert_eq!(left["iterations"][1], resumed["iterations"][0]);
    assert_eq!(
        [
            &frugal["measured"]["migrations"],
            &frugal["forecast"]["migrations"],
            &blind["measured"]["migrations"]
        ],
        [1, 1, 0]
    );
    for replay in [frugal, blind] {
        assert_eq!(replay["wrong"], serde_json::json!([]));
        let runtime_s = replay["measured"]["runtime_s"].as_f64().unwrap();
        let mut watts = Vec::from_iter(
            replay["hosts"]
                .as_object()
                .unwrap()
                .values()
                .map(|host| host["energy_j"].as_f64().unwrap() / runtime_s),
        );
        watts.sort_by(f64::total_cmp);
        // One host has no job.
        assert!(
            (1.95..2.05).contains(&watts[0]) && watts[2] > 3.0,
            "{watts:?}"
        );
    }
    assert!(
        lab.read("r/plots/figure-5.7.svg").contains("forecast")
            && lab.read("r/plots/figure-5.6.svg").contains("median")
    );

    // A job's arguments hold its iterations.
    let mut running = lab
        .command(&format!("{fleet} --policy 1,blind,0"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let has_long_job = |server: &Server| server.runs("30518");
    wait_until("the long job start", || servers.iter().any(has_long_job));
    servers.retain(|server| !has_long_job(server));
    assert_eq!(running.wait().unwrap().code(), Some(1));
    let record = lab.json("r/placement.json");
    let [_, _, survived] = &record["replays"].as_array().unwrap()[..] else {
        panic!("{record}")
    };
    let stays = stays(survived, 1);
    assert!(
        stays.iter().any(|stay| stay["iterations"].is_null())
            && stays.last().unwrap()["iterations"][1] == 30518
    );
    assert!(
        survived["wrong"] == serde_json::json!([]) && survived["measured"]["energy_j"].is_null()
    );
    assert_eq!(lab.rows("r/tables/placement.csv").len(), 2);
    wait_until("the monitors end", || {
        !servers.iter().any(|server| server.runs("monitor"))
    });
}

#[test]
fn a_trace_takes_no_experiment_and_no_other_data() {
    let lab = Lab::new();
    lab.write("hosts", "ssh -p 1 127.0.0.1\n");
    let fleet = "fleet --hosts hosts --trace synthetic:bursts";
    lab.fails(&format!("{fleet} quick"), 2, &["--trace"]);
    lab.fails(&format!("{fleet} --engine serial"), 2, &["k-means"]);
    lab.fails(&format!("{fleet} --policy 1.5"), 2, &["from 0 to 1"]);
}
