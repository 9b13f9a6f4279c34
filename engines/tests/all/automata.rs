//! The engines of automata against the plain simulator, and against published reports.

#[path = "../../../automata/tests/all/random.rs"]
mod random;

use wattmatch_datasets::{Language, PatternSet, PatternSpec};
use wattmatch_engines::matching::Match;
use wattmatch_testing::data;

use crate::support::{Input, Subject, check_reference, every};

pub fn example(seed: u64, text_bytes: usize) -> (PatternSet, [Input; 3]) {
    let (automaton, text) = random::example(seed, text_bytes);
    let (set, cut) = (
        PatternSet::of_network(automaton.into()),
        1 + seed as usize * 37 % 300,
    );
    let inputs = [
        Input::whole(&set, &text),
        Input::packets(&set, &text, every(cut, text_bytes), 1000),
        Input::stream(&set, &text, every(text_bytes / 2 - cut % 2, text_bytes))
            .starting_at(1 << 32),
    ];
    (set, inputs)
}

#[test]
fn random_automata_give_the_simulators_reports() {
    let subjects = Subject::of(Language::Automaton);
    for seed in 0..150 {
        let (set, inputs) = example(seed, 9001);
        check_reference(&format!("seed {seed}"), &set, &inputs);
        let settings = [
            "merge=true threads=3 workgroup=3",
            "merge=false workgroup=64 chunk_mb=4999B",
        ];
        for subject in subjects
            .iter()
            .flat_map(|subject| settings.map(|setting| subject.with(setting)))
        {
            subject.check(&format!("seed {seed}"), &set, &inputs);
        }
    }
}

pub fn run_the_kernel() {
    for mut subject in Subject::of(Language::Automaton) {
        if let Some(device) = &mut subject.device {
            device.limits.allocation_bytes = 4000;
            for (set, inputs) in (0..4).map(|seed| example(seed, 330)) {
                subject
                    .with("workgroup=3 chunk_mb=300B")
                    .check("a short list", &set, &inputs);
            }
        }
    }
}

#[test]
fn a_list_that_cannot_grow_takes_smaller_chunks() {
    run_the_kernel();
}

#[test]
fn the_published_automata_give_their_reports_and_merge_as_far() {
    let Some(data) = data() else { return };
    for (name, most) in [
        ("hamming", 11_254),
        ("levenshtein", 2660),
        ("poweren", 12_376),
    ] {
        let path = |extension: &str| data.join(format!("automata/{name}.{extension}"));
        let set = PatternSpec::new(path("anml").display().to_string())
            .load()
            .unwrap()
            .set;
        let automaton = &set.network().unwrap().automaton;
        assert!(automaton.merged().elements().len() <= most, "{name}");

        let (table, ids) = (
            std::fs::read_to_string(path("reports.tsv")).unwrap(),
            automaton.report_ids(),
        );
        let reports = table.lines().skip(1).map(|row| {
            let (offset, name) = row.split_once('\t').unwrap();
            let place = automaton
                .elements()
                .iter()
                .position(|element| element.name == name)
                .unwrap();
            Match {
                end: offset.parse::<u64>().unwrap() + 1,
                id: ids[place].unwrap(),
            }
        });
        let mut expected: Vec<_> = reports.collect();
        expected.sort_unstable();
        let input = [Input::whole(&set, &std::fs::read(path("input")).unwrap())];
        assert_eq!(input[0].expected, expected, "{name}");
        for subject in Subject::of(Language::Automaton)
            .iter()
            .flat_map(Subject::code_paths)
        {
            subject.check(name, &set, &input);
        }
    }
}
