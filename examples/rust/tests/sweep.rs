//! The engine is swept, checked and plotted beside a built-in one.

use std::process::Command;

#[test]
fn it_runs_beside_a_built_in_engine() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_own-engine"))
        .args("run --engine memmem,dfc-cpu --set threads=1,2 --repeats 1 --out run".split(' '))
        .args("--patterns synthetic:rules,count=100 --traffic synthetic:http,size=1MB".split(' '))
        .env("XDG_CACHE_HOME", folder.path())
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("run/summary.csv").matches(",memmem,").count(), 2);
    assert!(read("run/plots/throughput.svg").contains("memmem"));
}

#[test]
fn its_own_job_has_a_run_and_a_report_too() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lines.txt"), "b\nc\na\n".repeat(100)).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_own-engine"))
        .args("run --engine sort-stable,sort-unstable --traffic lines.txt --repeats 1 --retakes 0 --out run".split(' '))
        .env("WATTMATCH_LOCK", folder.path().join("lock"))
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let summary = std::fs::read_to_string(folder.path().join("run/summary.csv")).unwrap();
    assert!(summary.matches(",sort,sort-").count() == 2 && summary.contains("lines_per_s_mean"));
}
