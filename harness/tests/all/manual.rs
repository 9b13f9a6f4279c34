//! The README's commands, the docs' links, and the files for a release.

use std::path::{Path, PathBuf};

use crate::support::{Lab, has_opencl};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The commands that measure get flags that make them short.
#[test]
fn the_readmes_commands_run_from_an_empty_folder() {
    if !has_opencl() {
        return;
    }
    let lab = Lab::new();
    let rule = "alert tcp any any -> any any (msg:\"m\"; content:\"GET /\"; sid:1;)\n";
    lab.write("my.rules", rule);
    let mut capture = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101, 0, 0, 33, 33]
        .map(u32::to_le_bytes)
        .concat();
    capture.extend(
        b"\x45\0\0\x21\0\0\0\0\x40\x11\0\0\x0a\0\0\x01\x0a\0\0\x02\0\x01\0\x50\0\x0d\0\0GET /",
    );
    lab.write("day.pcap", capture);
    let readme = text("README.md");
    let blocks = readme.split("```").skip(1).step_by(2);
    let commands = Vec::from_iter(
        blocks
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("wattmatch ")),
    );
    assert!(commands.len() >= 4);
    for command in commands {
        let command = command.split('#').next().unwrap();
        let short = match command.split_whitespace().take(2).collect::<Vec<_>>()[..] {
            ["run", "thesis"] => "--dry-run",
            ["run", _] => "--repeats 2 --min-time 0",
            ["search", _] => "--repeats 1 --min-time 0 --order overlap",
            _ => "",
        };
        lab.ok(&format!("{command} {short}"));
    }
    assert!(lab.path("runs/mine/plots/throughput.pdf").exists());
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let pages = std::fs::read_dir(root().join("docs")).unwrap();
    let pages = pages
        .map(|page| page.unwrap().path())
        .chain([root().join("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|end| end == "md")) {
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
