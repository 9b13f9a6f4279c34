//! The `firewall` and `classify` jobs in the runner.

use wattmatch_testing::data;

use crate::support::{Lab, number};

#[test]
fn the_firewall_experiment_counts_its_packets_and_draws_its_charts() {
    let lab = Lab::new();
    lab.write(
        "acl.txt",
        "deny udp any any any any\nallow any any any any any\n",
    );
    let traffic = "synthetic:flows,count=500,packets=5000,ipv6=0.2";
    lab.ok(&format!(
        "run firewall --patterns acl.txt --traffic {traffic} --repeats 1 --min-time 0 --out run"
    ));
    let rows = lab.rows("run/samples.csv");
    assert_eq!(rows.len(), 4);
    for row in &rows {
        assert_eq!(number(row, "flows"), 500.0);
        // Five of the generator's eight services are TCP.
        assert!((2800.0..3450.0).contains(&number(row, "matches")));
        let packets = number(row, "packets_per_s") * number(row, "total_ms") / 1e3;
        assert!((packets - 5000.0).abs() < 1.0);
        let share = if row["engine"] == "rules-only" {
            ""
        } else {
            "0.9"
        };
        assert_eq!(row["fast_path_share"], share);
    }
    for chart in ["packet-rate", "fast-path", "flow-bytes"] {
        assert!(
            lab.read(&format!("run/plots/{chart}.svg"))
                .contains("flow-tuned")
        );
    }

    lab.write("bad.txt", "\nallow tcp any any\n");
    lab.fails(
        "run firewall --patterns bad.txt",
        1,
        &["bad.txt:2", "6 fields"],
    );
    lab.ok("run --engine flow-tuned --set capacity=100000000 --memory-limit 1GB --out large");
    assert_eq!(lab.rows("large/samples.csv")[0]["status"], "unsupported");
}

#[test]
#[cfg(feature = "onnx")]
fn the_classify_experiment_measures_accuracy_and_draws_its_charts() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    lab.ok("dataset generate lengths,count=20 --out flows.csv");
    lab.ok("run classify --traffic flows.csv --set batch=20 --set threads=1 --repeats 1 --warmup 0 --min-time 0 --retakes 0 --out run");
    let rows = lab.rows("run/samples.csv");
    for row in rows
        .iter()
        .filter(|row| row["engine"] == "tract" && row["patterns"] == "synthetic-shufflenet")
    {
        assert!(number(row, "accuracy") > 0.8 && number(row, "agreement_with_f32") > 0.9);
        let shares = ["convolution", "layout", "conversion", "other"];
        let sum: f64 = shares
            .iter()
            .map(|name| number(row, &format!("{name}_share")))
            .sum();
        assert!((sum - 1.0).abs() < 1e-3);
    }
    assert_eq!(rows.len(), 27);
    for row in lab.rows("run/tables/classifiers.csv") {
        assert!(number(&row, "Macro-F1") > 0.5 && number(&row, "Majority class") < 0.3);
    }
    let points = lab.read("run/plots/accuracy-time.svg");
    assert!(
        [
            "synthetic-tree",
            "synthetic-forest",
            "synthetic-shufflenet",
            "trees"
        ]
        .iter()
        .all(|name| points.contains(name))
    );
    for chart in [
        "inference-time",
        "accuracy",
        "model-size",
        "convolution-time",
    ] {
        assert!(lab.read(&format!("run/plots/{chart}.svg")).contains("int8"));
    }
    lab.write("stored.toml", "engines = ['onnxruntime-cuda', 'tract']\n");
    assert!(
        lab.ok("run stored.toml --dry-run")
            .stderr
            .contains("`onnxruntime-cuda` any more")
    );
    lab.write("model.onnx", "not a model");
    lab.fails(
        "run classify --patterns model.onnx",
        1,
        &["model.onnx", "not an ONNX model"],
    );
}

#[test]
fn both_jobs_take_real_captures() {
    let (lab, Some(data)) = (Lab::new(), data()) else {
        return;
    };
    std::os::unix::fs::symlink(data.join("traffic"), lab.path("traffic")).unwrap();
    lab.ok("run firewall --traffic traffic --repeats 1 --min-time 0 --no-report --out firewall");
    assert!(number(&lab.rows("firewall/samples.csv")[0], "flows") > 100.0);
    if cfg!(feature = "onnx") {
        // One capture, as the tests' build of tract is not optimised.
        lab.ok("run --engine tract --traffic traffic/zeek-bro.org.pcap.gz --repeats 1 --min-time 0 --no-report --out classify");
        let row = &lab.rows("classify/samples.csv")[0];
        assert_eq!(
            (&*row["accuracy"], number(row, "agreement_with_f32")),
            ("", 1.0)
        );
        lab.ok("run --engine trees --patterns synthetic:tree --traffic traffic --view packets --repeats 1 --min-time 0 --out joined");
        let row = &lab.rows("joined/samples.csv")[0];
        assert!(
            number(row, "fast_path_share") > 0.1
                && number(row, "us_per_packet") < number(row, "us_per_inference")
        );
        let exported = lab.ok("dataset export traffic --flows").stdout;
        let flows = number(row, "total_ms") * 1e3 / number(row, "us_per_inference");
        assert_eq!(exported.lines().count() as f64, flows.round() + 1.0);
    }
}
