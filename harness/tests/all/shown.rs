//! Runs the commands that the README, the docs and the help show, in a shell, on small files.

use std::path::Path;

use wattmatch_power::mock::Xu3;

use crate::support::{Lab, has_opencl, root, text};

/// Commands with these words need the network, other machines, fixed ports, a meter or minutes. Their
/// features have tests of their own, on loopback and mocks.
const NOT_RUN: [&str; 7] = [
    "dataset fetch",
    "$rules",
    " fleet ",
    " node ",
    "--meter",
    "--self-test",
    "--bundle",
];

/// These built-in experiments take minutes or hours, so they are only planned.
const LONG: [&str; 10] = [
    "automata", "faults", "tasks", "classify", "clocks", "dedup", "firewall", "load", "packets",
    "shootout",
];

const GUIDE: &str = "docs/guide.md";

const GRID: &str = r#"
patterns = "my.rules"
traffic = "day.pcap"
engines = ["dfc-cpu", { name = "dfc-gpu", set = { granularity = [1, 8], workgroup = [64, 128] } }]
repeats = 2
min_time_s = 0
"#;

/// The files that the commands name, and in `stock` a finished run on a mock board.
fn users_files() -> Lab {
    let lab = Lab::new();
    let rule = r#"alert tcp any any -> any $HTTP_PORTS (content:"GET /"; pcre:"/GE+T/"; sid:1;)"#;
    let mut capture = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101, 0, 0, 33, 33]
        .map(u32::to_le_bytes)
        .concat();
    capture.extend(
        b"\x45\0\0\x21\0\0\0\0\x40\x11\0\0\x0a\0\0\x01\x0a\0\0\x02\0\x01\0\x50\0\x0d\0\0GET /",
    );
    // Formats are told by content, so these names need not be true.
    for name in ["my.rules", "emerging.rules.tar.gz"] {
        lab.write(name, rule);
    }
    for name in ["day.pcap", "day.pcapng.zst"] {
        lab.write(name, &capture);
    }
    lab.write("my.regex", "GE+T\n");
    lab.write("acl.txt", "allow udp any any any 80\n");
    lab.write("motifs.ap", text("datasets/programs/exact.ap"));
    lab.write("motifs.toml", "patterns = [\"ACGT\"]\n");
    lab.write("genome.txt", "TTACGTTT");
    lab.write("readings.bin", [7; 1024]);
    lab.write("meter.csv", "litres,rate\n45.5,0\n49.25,3.75\n");
    lab.write("big.log", "a line\n");
    lab.write("words.txt", "line\n");
    lab.write("flows.csv", "len1,len2\n100,-1400\n");
    lab.write("jobs.csv", "arrival_s,size_mb\n0,10\n1,20\n");
    lab.write("grid.toml", GRID);
    for name in ["f32.onnx", "int8.onnx"] {
        let model = std::fs::read(root().join("datasets/models").join(name));
        lab.write(&format!("my-model/{name}"), model.unwrap());
    }
    shell(&lab, &format!("cp -r {:?} .", root().join("examples")));
    shell(&lab, "echo '#!/bin/sh' >my-matcher && chmod +x my-matcher");
    let _board = board(&lab);
    lab.ok("run grid.toml --sysfs-root sys --no-report --out stock");
    lab
}

fn board(lab: &Lab) -> Xu3 {
    Xu3::with_period(&lab.path("sys"), 0.02, |_| [1.0; 4])
}

fn shell(lab: &Lab, line: &str) {
    let program = Path::new(env!("CARGO_BIN_EXE_wattmatch"));
    let path = std::env::var("PATH").unwrap();
    let output = lab
        .command_of("bash", "-o pipefail -c")
        .arg(line)
        .env(
            "PATH",
            format!("{}:{path}", program.parent().unwrap().display()),
        )
        .env("HOME", lab.path(""))
        .env("SLURM_ARRAY_TASK_ID", "1")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{line}\n{stdout}{stderr}");
}

/// Runs the commands of each block in turn, in a copy of the user's files. Returns how many ran.
fn run_blocks<'a>(blocks: impl Iterator<Item = &'a str>) -> usize {
    let files = users_files();
    let mut count = 0;
    for block in blocks {
        let lab = Lab::new();
        shell(
            &lab,
            &format!("cp -a {:?}/. . && rm -r sys", files.path("")),
        );
        let lines = block
            .lines()
            .map(|line| line.trim().trim_start_matches("./"));
        let lines = lines.filter(|line| !NOT_RUN.iter().any(|words| line.contains(words)));
        for line in lines {
            if line.starts_with("cc ") {
                shell(&lab, line);
            } else if let Some(command) = line.strip_prefix("wattmatch ") {
                run_shown(&lab, command.split(" #").next().unwrap());
                count += 1;
            }
        }
    }
    count
}

fn run_shown(lab: &Lab, command: &str) {
    prepare(lab, command);
    let mut line = format!("wattmatch {}", shortened(command));
    let _board =
        (command.contains("--objective") || command.starts_with("run clocks")).then(|| {
            line += " --sysfs-root sys --no-step-test";
            board(lab)
        });
    shell(lab, &line);
}

/// Clears away a file that the command makes, and supplies each run that it reads and nothing made.
fn prepare(lab: &Lab, command: &str) {
    let words = Vec::from_iter(command.split_whitespace());
    for pair in words.windows(2) {
        let is_output = ["--out", "init"].contains(&pair[0]);
        if is_output && lab.path(pair[1]).is_file() {
            std::fs::remove_file(lab.path(pair[1])).unwrap();
        } else if !is_output && let Some(rest) = pair[1].strip_prefix("runs/") {
            let run = format!("runs/{}", rest.split('/').next().unwrap()).replace('*', "1");
            shell(
                lab,
                &format!("mkdir -p runs; [ -e {run} ] || cp -r stock {run}"),
            );
        }
    }
}

fn shortened(command: &str) -> String {
    let words = Vec::from_iter(command.split_whitespace());
    let mut flags = match words[..] {
        ["run", "thesis", ..] => vec!["--dry-run", "--scale 0.002"],
        ["run", name, ..] if LONG.contains(&name) => vec!["--dry-run"],
        ["run", ..] => vec!["--repeats 2", "--min-time 0", "--time-budget 0.001"],
        ["search", ..] if !command.contains("--replay") => {
            vec!["--repeats 1", "--min-time 0", "--budget 2"]
        }
        _ => Vec::new(),
    };
    if flags.contains(&"--min-time 0") {
        // The other tests disturb every sample.
        flags.push("--retakes 0");
        let is_matching = words
            .get(1)
            .is_none_or(|word| *word == "quick" || word.starts_with("--"));
        if is_matching && !command.contains("--patterns") {
            flags.push("--traffic synthetic:http,size=100kB");
        }
    }
    let is_new = |flag: &&str| !command.contains(flag.split(' ').next().unwrap());
    let flags = Vec::from_iter(flags.into_iter().filter(is_new)).join(" ");
    // No engine reaches 100 MB/s on one packet.
    format!("{command} {flags}")
        .replace("--min-throughput 100", "--min-throughput 0.001")
        .replace("power --set rate=100Mbit", "power --set rate=0.1Mbit")
        // Nor does a busy test machine answer in time.
        .replace("--max-latency-ms 5", "--max-latency-ms 500")
        .replace("size=1GB", "size=1MB")
        // The whole of it takes Yosys many seconds.
        .replace("brill --to verilog", "brill,count=2 --to verilog")
}

#[test]
fn the_commands_of_the_readme_and_the_docs_run() {
    if !has_opencl() {
        return;
    }
    let pages = crate::support::pages().filter(|page| !page.ends_with(GUIDE));
    let pages = Vec::from_iter(pages.map(text));
    let blocks = pages
        .iter()
        .flat_map(|page| page.split("```").skip(1).step_by(2));
    assert!(run_blocks(blocks) > 40);
}

#[test]
fn the_guide_leads_from_rules_and_a_capture_to_a_paper() {
    if !has_opencl() || !wattmatch_testing::has_program("pdflatex") {
        return;
    }
    let lab = users_files();
    std::fs::remove_dir_all(lab.path("sys")).unwrap();
    // So that a run which the guide reads and never made is an error.
    std::fs::remove_dir_all(lab.path("stock")).unwrap();
    for block in text(GUIDE).split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        match language {
            "toml" => lab.write(body.lines().next().unwrap().trim_start_matches("# "), body),
            "latex" => {
                let body = body.replace("...", r"\begin{document}");
                let paper = format!(r"\documentclass{{IEEEtran}}{body}\end{{document}}");
                lab.write("paper.tex", paper);
            }
            _ => (body.lines()).for_each(|line| {
                let command = line.strip_prefix("wattmatch ").unwrap();
                run_shown(&lab, command.split(" #").next().unwrap());
            }),
        }
    }
    shell(&lab, "pdflatex -halt-on-error paper && pdftotext paper.pdf");
    let printed = lab.read("paper.txt");
    for words in [
        "DFC on the GPU, tuned",
        "DFC on the CPU",
        "Gbit/s",
        "one day of traffic",
    ] {
        assert!(printed.contains(words), "{words} in {printed}");
    }
}

#[test]
fn the_examples_in_the_help_run() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let overview = lab.ok("--help").stdout;
    let list = overview.split_once("Commands:\n").unwrap().1;
    let list = list.split("Options:").next().unwrap();
    let verbs = list.lines().filter(|line| line.starts_with("  "));
    let verbs = verbs.filter_map(|line| line.split_whitespace().next());
    let mut helps = Vec::from_iter(verbs.map(|verb| lab.ok(&format!("help {verb}")).stdout));
    helps.push(overview);
    let examples = helps
        .iter()
        .filter_map(|help| Some(help.split_once("\nExample")?.1));
    assert!(run_blocks(examples) > 20);
}
