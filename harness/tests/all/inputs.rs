//! Users' own files, through the program.

use crate::support::Lab;

const ONCE: &str = "--repeats 1 --min-time 0 --retakes 0 --no-energy --no-report";

#[test]
fn an_engine_that_cannot_take_every_expression_says_how_many_or_takes_the_rest() {
    let lab = Lab::new();
    lab.write("p.regex", "7:/[AC].{20}[DE]/\n8:/xxD/\n9:/A.{25}x/\n");
    lab.write("t.txt", format!("A{}D", "x".repeat(20)));
    let run = format!("run --engine dfa-cpu --patterns p.regex --traffic t.txt {ONCE}");
    lab.run(&format!("{run} --out all"));
    let row = &lab.rows("all/samples.csv")[0];
    assert!(
        row["status"] == "unsupported" && row["reason"].contains("2 of 3 expressions"),
        "{row:?}"
    );
    lab.ok(&format!("{run} --common-subset --out common"));
    assert_eq!(lab.rows("common/samples.csv")[0]["matches"], "1");
}

/// A capture of raw IPv4 with two UDP payloads, `ab` and `cd`, and a packet of ESP.
fn capture() -> Vec<u8> {
    let header = [0xa1b2_c3d4_u32, 0x0004_0002, 0, 0, 65_535, 101]
        .map(u32::to_le_bytes)
        .concat();
    let record = |protocol: u8, payload: &[u8]| {
        let ip = [
            0x45, 0, 0, 30, 0, 0, 0, 0, 64, protocol, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2,
        ];
        [
            &[0, 0, 30, 30].map(u32::to_le_bytes).concat(),
            &ip[..],
            &[0, 1, 0, 2, 0, 10, 0, 0],
            payload,
        ]
        .concat()
    };
    [
        header,
        record(17, b"ab"),
        record(17, b"cd"),
        record(50, b"ef"),
    ]
    .concat()
}

#[test]
fn captures_are_matched_by_packets_but_a_stored_run_keeps_its_view() {
    let lab = Lab::new();
    lab.write("day.pcap", capture());
    lab.write("p.patterns", "bc\ncd\n");
    let run = format!("run --engine dfc-cpu --patterns p.patterns --traffic day.pcap {ONCE}");
    let seen = |out: &str| {
        Vec::from_iter(
            lab.rows(&format!("{out}/samples.csv"))
                .iter()
                .map(|row| format!("{} {}", row["view"], row["matches"])),
        )
    };
    lab.ok(&format!("{run} --out new"));
    assert_eq!(seen("new"), ["packets 1"]);
    assert!(
        lab.json("new/run.json")["warnings"]
            .to_string()
            .contains("1 of 3 packet(s) are left out: 1 ESP")
    );
    assert_eq!(
        lab.ok("dataset inspect day.pcap --json").json()["packets_left_out"]["ESP"],
        1
    );
    assert!(
        lab.ok("dataset inspect day.pcap")
            .stdout
            .contains("left out: ESP")
    );

    lab.ok(&format!("{run} --view payload --out old"));
    lab.ok(&format!(
        "{} --out old",
        run.replace("--repeats 1", "--repeats 2")
    ));
    assert_eq!(seen("old"), ["payload 2"; 2]);
}

#[test]
fn a_replay_takes_only_an_engines_parameters_for_parameters() {
    let lab = Lab::new();
    lab.write("k.csv", "engine,workgroup,speedup,total_ms\ndfc-gpu,128,1.0,1100\ndfc-gpu,64,1.4,786\ndfc-gpu,256,2.75,400\n");
    let outcome = lab.ok("search --engine dfc-gpu --replay k.csv --json");
    assert_eq!(
        outcome.json()["best"],
        serde_json::json!({"workgroup": 256})
    );
    assert!(outcome.stderr.contains("are ignored: speedup"));
    lab.write("k.csv", lab.read("k.csv").replace("workgroup", "Workgroup"));
    assert_eq!(
        lab.ok("search --engine dfc-gpu --replay k.csv --json")
            .json()["trials"],
        3
    );
}
