use crate::support::{Lab, SMALL, has_opencl, number};

#[test]
fn a_sweep_writes_its_folder_and_a_table() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    std::fs::create_dir(lab.path("bare")).unwrap();
    let flags = "--engine aho-corasick --engine dfc-gpu --set overlap=no,yes --set chunk_mb=100kB --repeats 2 --sysfs-root bare";
    let outcome = lab.ok(&format!("run {SMALL} {flags} --out r"));
    assert!(
        outcome.stdout.contains("dfc-gpu") && outcome.stdout.to_lowercase().contains("synthetic")
    );

    let samples = lab.rows("r/samples.csv");
    assert_eq!((samples.len(), lab.rows("r/summary.csv").len()), (6, 3));
    for row in &samples {
        assert_eq!(
            [
                &row["status"],
                &row["energy_j"],
                &row["energy_coverage"],
                &row["bytes"]
            ],
            ["ok", "", "none", "300000"]
        );
        assert!(!row["energy_reason"].is_empty());
        assert!(
            (number(row, "throughput_mb_s") * number(row, "total_ms") / 300.0 - 1.0).abs() < 1e-4
        );
        match row["overlap"].as_str() {
            "" => assert_eq!(
                [&row["engine"], &row["kernel_ms"], &row["cpu_ms"]],
                ["aho-corasick", "", &row["total_ms"]]
            ),
            "true" => assert_eq!(row["overlapped"], "true"),
            _ => {
                let parts: f64 = ["write_ms", "read_ms", "kernel_ms", "cpu_ms"]
                    .map(|part| number(row, part))
                    .iter()
                    .sum();
                assert!(
                    parts <= number(row, "total_ms") * 1.0001
                        && number(row, "device_kernel_ms") > 0.0
                );
            }
        }
    }
    let phases: Vec<String> = lab
        .rows("r/phases.csv")
        .iter()
        .take(7)
        .map(|row| row["phase"].clone())
        .collect();
    assert_eq!(
        phases,
        [
            "setup",
            "read-patterns",
            "compile",
            "load",
            "warm-up",
            "match",
            "teardown"
        ]
    );
    let manifest = lab.json("r/run.json");
    assert_eq!(
        (
            &manifest["format_version"],
            &manifest["machines"][0]["sysfs_root"]
        ),
        (&2.into(), &"bare".into())
    );
}

#[test]
fn each_round_has_every_trial_in_a_seeded_order() {
    let lab = Lab::new();
    let order = |seed: u32, out: &str| {
        lab.ok(&format!("run {SMALL} --engine dfc-cpu --set threads=1,2,3,4,5 --repeats 3 --seed {seed} --out {out}"));
        lab.rows(&format!("{out}/samples.csv"))
            .iter()
            .map(|row| row["threads"].clone())
            .collect::<Vec<_>>()
    };
    let first = order(1, "a");
    for round in first.chunks(5) {
        assert_eq!(
            round.iter().collect::<std::collections::HashSet<_>>().len(),
            5
        );
    }
    assert_ne!(first[..5], first[5..10]);
    assert_eq!(first, order(1, "b"));
    assert_ne!(first, order(2, "c"));
}

#[test]
fn bad_input_is_named_before_a_folder_is_made() {
    let lab = Lab::new();
    lab.write("empty", "");
    lab.write("bad.txt", "fine\n|0D 0|\n");
    lab.write(
        "e.toml",
        "engines = ['dfc-cpu']\n\n[set]\nthreads = 'many'\n",
    );
    for (arguments, code, words) in [
        ("--engine dfc-cpuu", 2, &["did you mean `dfc-cpu`"][..]),
        (
            "--engine dfc-cpu --set workgroup=64",
            2,
            &["unknown parameter `workgroup`", "threads"],
        ),
        (
            "--engine dfc-gpu --set memory=lokal",
            2,
            &["did you mean `local`"],
        ),
        ("--engine dfc-gpu --set memory", 2, &["NAME=VALUE"]),
        ("--repeats 0", 2, &["repeats"]),
        ("quik", 2, &["did you mean `quick`"]),
        ("e.toml", 2, &["e.toml:4:", "whole number"]),
        ("gone.toml", 1, &["gone.toml"]),
        ("--engine dfc-cpu --patterns gone.rules", 1, &["gone.rules"]),
        ("--engine dfc-cpu --patterns empty", 1, &["empty"]),
        (
            "--engine dfc-cpu --traffic synthetic:random,size=1kB --traffic empty",
            1,
            &["empty"],
        ),
        ("--engine dfc-cpu --patterns bad.txt", 1, &["bad.txt", "2"]),
    ] {
        lab.fails(&format!("run {arguments} --out r"), code, words);
        assert!(!lab.path("r").exists(), "{arguments}");
    }
}

#[test]
fn traffic_larger_than_memory_is_streamed_and_an_engine_too_large_is_a_row() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let lab = Lab::new();
    let flags = "--engine dfc-cpu --engine aho-corasick --patterns synthetic:rules,count=4000 --traffic synthetic:http,size=30MB --repeats 1 --warmup 0";
    lab.ok(&format!("run {flags} --memory-limit 20MB --out r"));
    let rows = lab.rows("r/samples.csv");
    let of = |engine: &str| rows.iter().find(|row| row["engine"] == engine).unwrap();
    assert_eq!(
        [&of("dfc-cpu")["status"], &of("dfc-cpu")["bytes"]],
        ["ok", "30000000"]
    );
    assert!(!lab.read("r/phases.csv").contains(",load,"));
    assert_eq!(of("aho-corasick")["status"], "unsupported");
    assert!(of("aho-corasick")["reason"].contains("MB"));
}

#[test]
fn a_cpu_engine_is_not_charged_for_the_device_that_another_opened() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let peaks = |engines: &str| {
        lab.ok(&format!(
            "run {SMALL} --engine {engines} --repeats 2 --no-report --out {engines}"
        ));
        let rows = lab.rows(&format!("{engines}/samples.csv"));
        // On a busy machine loading is slow, and then not every sample gets a new worker.
        let own = rows
            .iter()
            .filter(|row| row["engine"] == "dfc-cpu" && !row["peak_memory_mb"].is_empty());
        own.map(|row| number(row, "peak_memory_mb"))
            .reduce(f64::max)
            .unwrap()
    };
    // In two rounds, dfc-cpu follows the other engine at least once.
    let (alone, beside) = (peaks("dfc-cpu"), peaks("dfc-cpu,dfc-gpu"));
    assert!(beside < alone + 10.0, "{beside} MB against {alone}");
}

#[test]
fn with_no_opencl_platform_the_cpu_engines_still_run() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("vendors")).unwrap();
    let mut command = lab.command(&format!(
        "run {SMALL} --engine dfc-cpu,dfc-gpu --set cpus=0,1000 --repeats 2 --out r"
    ));
    assert!(
        command
            .env("OCL_ICD_VENDORS", lab.path("vendors"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let mut rows: Vec<String> = lab
        .rows("r/samples.csv")
        .iter()
        .map(|row| format!("{} {} {}", row["engine"], row["cpus"], row["status"]))
        .collect();
    rows.sort();
    assert_eq!(
        rows,
        [
            "dfc-cpu cpu0 ok",
            "dfc-cpu cpu0 ok",
            "dfc-cpu cpu1000 unsupported",
            "dfc-gpu cpu0 unsupported",
            "dfc-gpu cpu1000 unsupported"
        ]
    );
}

#[test]
fn init_writes_an_experiment_that_a_dry_run_sizes() {
    let lab = Lab::new();
    lab.ok("init");
    lab.fails("init", 1, &["experiment.toml"]);
    let plan = lab.ok("run experiment.toml --dry-run --repeats 3").stdout;
    assert!(
        plan.starts_with("5 trials, 15 samples\n")
            && plan.contains("hours")
            && plan.contains("memory"),
        "{plan}"
    );
    assert!(!lab.path("runs").exists());
}

#[test]
fn an_experiment_as_windows_saves_it_is_the_same_experiment() {
    let lab = Lab::new();
    let text = "# größe\nengine = 'dfc-cpu'\npatterns = 'p.txt'\ntraffic = 'synthetic:random,size=10kB'\nrepeats = 1\nmin_time_s = 0";
    lab.write("sub/p.txt", "a\n");
    lab.write("sub/e.toml", text);
    lab.ok("run sub/e.toml --out r");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        lab.write("sub/e.toml", bytes);
        assert!(
            lab.ok("run sub/e.toml --out r")
                .stderr
                .contains("Resuming after 1 sample")
        );
    }
}

#[test]
fn the_published_schema_is_the_program_s() {
    let published = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/experiment.schema.json"
    ))
    .unwrap();
    assert!(
        Lab::new().ok("init --schema").stdout == published,
        "run `wattmatch init --schema > docs/experiment.schema.json`"
    );
}

#[test]
fn the_shootout_takes_a_plain_file_whole_and_in_packets() {
    let lab = Lab::new();
    lab.write("book.txt", "a word ".repeat(1000));
    lab.write("w.patterns", "word\n");
    lab.ok("run shootout --engine sieve-cpu --patterns w.patterns --traffic book.txt --repeats 1 --min-time 0 --retakes 0 --no-report --out r");
    let rows = lab.rows("r/samples.csv");
    let matches = |traffic: &str| {
        &*rows
            .iter()
            .find(|row| row["traffic"] == traffic && row["status"] == "ok")
            .unwrap()["matches"]
    };
    // Of the four ends of packets, two fall inside a word.
    assert_eq!(
        [matches("book"), matches("1460 B packets of book")],
        ["1000", "998"]
    );
}

#[test]
fn the_gpus_table_has_its_host_on_one_thread_and_on_the_most() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    lab.write("w.regex", "Ho+st\n");
    lab.ok("run --engine sieve-gpu,sieve-cpu --set threads=1,2,3 --patterns w.regex --traffic synthetic:http,size=200kB --repeats 1 --min-time 0 --retakes 0 --out r");
    let [row] = &lab.rows("r/tables/sieve-gpu.csv")[..] else {
        panic!("there is one pair of data sets");
    };
    let samples = lab.rows("r/samples.csv");
    let ms = |threads: &str| {
        let mut own = samples.iter().filter(|row| row["engine"] == "sieve-cpu");
        number(
            own.find(|row| row["threads"] == threads).unwrap(),
            "total_ms",
        )
    };
    assert_eq!(number(row, "Host threads"), 3.0);
    let scaling = number(row, "sieve-cpu, times one thread");
    assert!((scaling - ms("1") / ms("3")).abs() < 0.006, "{row:?}");
}
