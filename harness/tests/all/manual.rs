//! The docs' links and figures, and the files for a release.

use crate::support::{Lab, pages, root, text};

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    for page in pages() {
        for link in text(&page).split("](").skip(1) {
            let link = link.split(')').next().unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                _ if file.starts_with("https:") => continue,
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            let slug = |heading: &str| {
                let words = heading
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-");
                words.replace(|c: char| c != '-' && !c.is_alphanumeric(), "")
            };
            let is_there = || {
                text(&target)
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(
                target.exists() && (anchor.is_empty() || is_there()),
                "{link} in {page:?}"
            );
        }
    }
}

#[test]
fn the_figures_in_the_docs_are_those_of_the_records() {
    if !wattmatch_testing::has_program("python3") {
        return;
    }
    let output = Lab::new()
        .command_of("python3", "-B")
        .arg(root().join("scripts/results"))
        .arg("--check")
        .env("WATTMATCH", env!("CARGO_BIN_EXE_wattmatch"))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
}

#[test]
fn man_pages_and_completions_know_the_flags() {
    let lab = Lab::new();
    lab.ok("manual share");
    assert!(lab.read("share/man/man1/wattmatch-run.1").contains("shard"));
    assert!(!lab.path("share/man/man1/wattmatch-help-run.1").exists());
    for file in [
        "bash-completion/completions/wattmatch.bash",
        "zsh/site-functions/_wattmatch",
        "fish/vendor_completions.d/wattmatch.fish",
    ] {
        assert!(lab.read(&format!("share/{file}")).contains("shard"));
    }
}
