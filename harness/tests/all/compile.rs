//! RAPID programs and automata on the command line.

use wattmatch_testing::has_program;

use crate::support::{Lab, has_opencl, number};

const PROGRAM: &str = "network (String[] words) {
    some (String word : words) { foreach (char c : word) c == input(); report; }
}";

#[test]
fn a_program_its_anml_and_its_arguments_in_either_format_match_alike() {
    let lab = Lab::new();
    lab.write(
        "words.ap",
        format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n")),
    );
    lab.write("words.toml", "words = ['abc', 'abd']");
    lab.write("other.json", r#"{"words": ["abc", "abd"]}"#);
    lab.write("text", b"\xFFabd\xFFabc");
    let sizes = lab.ok("compile words.ap --to anml --out words.anml").stdout;
    assert_eq!(sizes, "8 elements, 5 after prefix merging; 2 report\n");
    for patterns in ["words.ap", "words.ap --arguments other.json", "words.anml"] {
        let found = lab.ok(&format!(
            "scan --engine nfa-cpu --traffic text --patterns {patterns}"
        ));
        assert_eq!(found.stdout, "1\t4\n0\t8\n");
    }
    lab.fails(
        "scan --engine dfc-cpu --traffic text --patterns words.ap",
        1,
        &["automata", "nfa-cpu"],
    );
    lab.fails(
        "compile words.anml --to anml --out words.anml",
        2,
        &["the source itself"],
    );
    lab.write("words.toml", "\nwords = [1]");
    lab.fails(
        "compile words.ap --to anml --out x",
        1,
        &["words.ap:1:19: ", "String[]"],
    );
    lab.write("words.toml", "\nwords = [");
    lab.fails("compile words.ap --to anml --out x", 1, &["words.toml:2: "]);
}

#[test]
fn the_benchmarks_simulate_to_the_same_reports_and_synthesize() {
    let lab = Lab::new();
    if !["iverilog", "yosys", "nextpnr-ice40"]
        .into_iter()
        .all(has_program)
    {
        return;
    }
    for name in ["arm", "brill", "exact", "gappy", "motomata"] {
        let patterns = format!("synthetic:{name},count=3");
        let said = lab
            .ok(&format!("compile {patterns} --to verilog --out {name}.v"))
            .stdout;
        let sizes = said
            .lines()
            .last()
            .unwrap()
            .split(' ')
            .filter_map(|word| word.parse::<u32>().ok());
        assert_eq!(sizes.filter(|&size| size > 10).count(), 2, "{said}");
        assert!(said.contains(" MHz after placing and routing"), "{said}");

        lab.ok(&format!(
            "dataset generate synthetic:records,size=12kB --patterns {patterns} --out {name}.bin"
        ));
        let expected = lab
            .ok(&format!(
                "scan --engine nfa-cpu --patterns {patterns} --traffic {name}.bin"
            ))
            .stdout;
        for stem in [name.into(), format!("{name}_queue")] {
            let built = lab
                .command_of("iverilog", &format!("-o simulation {stem}.v {stem}_tb.v"))
                .status();
            assert!(built.unwrap().success());
            let simulated = lab
                .command_of("vvp", &format!("-n simulation +input={name}.bin"))
                .output();
            assert_eq!(
                String::from_utf8_lossy(&simulated.unwrap().stdout),
                expected,
                "{stem}"
            );
        }
        assert!(!expected.is_empty(), "{name}");
    }
}

#[test]
fn the_experiment_gives_a_table_like_the_papers() {
    if !wattmatch_testing::has_time() {
        return;
    }
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    lab.ok("run automata --traffic synthetic:records,size=20kB --repeats 1 --min-time 0 --no-estimate --out run");
    let rows = lab.rows("run/summary.csv");
    assert_eq!(rows.len(), 15);
    for row in rows {
        let [lines, anml, before, after] =
            ["rapid_lines", "anml_lines", "elements", "merged_elements"]
                .map(|name| number(&row, &format!("{name}_mean")));
        assert!(
            lines < 30.0 && after < before && before < anml && number(&row, "matches") > 0.0,
            "{row:?}"
        );
    }
    assert!(lab.read("run/tables/automata.md").contains("After merging"));
    assert!(!lab.read("run/tables/automata.md").contains("FPGA"));
}

#[test]
fn the_table_has_estimates_for_an_fpga_which_stay_with_the_run() {
    if !has_program("yosys") || !has_program("nextpnr-ice40") {
        return;
    }
    let lab = Lab::new();
    let command = "run automata --engine nfa-cpu --patterns synthetic:exact,count=3 --traffic synthetic:records,size=20kB --min-time 0 --out run";
    assert!(
        lab.ok(&format!("{command} --repeats 1"))
            .stderr
            .contains("Placing")
    );
    assert!(
        !lab.ok(&format!("{command} --repeats 2"))
            .stderr
            .contains("Placing")
    );
    lab.ok("merge run --out merged");
    for run in ["run", "merged"] {
        let row = &lab.rows(&format!("{run}/tables/automata.csv"))[0];
        assert!(number(row, "Estimated FPGA registers") > number(row, "After merging"));
        assert!((20.0..400.0).contains(&number(row, "Estimated FPGA speed (MB/s)")));
    }
}
