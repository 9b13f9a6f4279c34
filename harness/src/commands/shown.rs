//! Holds the commands that the docs and the help show against the command line.

use std::path::Path;

use clap::{CommandFactory, Parser};

use super::Cli;

fn help_of_all(command: &mut clap::Command) -> Vec<(String, String)> {
    let own = (
        command.get_name().into(),
        command.render_long_help().to_string(),
    );
    let visible = command
        .get_subcommands_mut()
        .filter(|sub| !sub.is_hide_set());
    visible.flat_map(help_of_all).chain([own]).collect()
}

#[test]
fn every_command_that_is_shown_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = std::fs::read_dir(root.join("docs")).unwrap();
    let pages = pages
        .map(|page| page.unwrap().path())
        .chain([root.join("README.md")]);
    let mut texts = Vec::new();
    for page in pages {
        let text = std::fs::read_to_string(page).unwrap();
        texts.extend(text.split("```").skip(1).step_by(2).map(String::from));
    }
    for (name, help) in help_of_all(&mut Cli::command()) {
        let examples = help
            .split_once("\nExample")
            .map(|(_, examples)| examples.into());
        let is_verb = Cli::command().find_subcommand(&name).is_some() && name != "list";
        assert!(examples.is_some() || !is_verb, "`{name}` has no example");
        texts.extend(examples);
    }
    let lines = texts.iter().flat_map(|text| text.lines());
    let lines = lines.map(|line| line.trim().trim_start_matches("./"));
    let commands = Vec::from_iter(lines.filter(|line| line.starts_with("wattmatch ")));
    assert!(commands.len() > 50);
    for line in commands {
        let line = line.replace("$SLURM_ARRAY_TASK_ID", "1");
        let words = shlex::split(&line).unwrap().into_iter();
        if let Err(error) = Cli::try_parse_from(words.take_while(|word| word != "|")) {
            panic!("{line}\n{error}");
        }
    }
}
