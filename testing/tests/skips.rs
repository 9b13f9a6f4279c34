//! Runs its one test again in each environment, and reads what that skips.

use std::process::Command;
use std::{env, fs};

use wattmatch_testing::{data, has_program, has_time};

const NO_DATA: &str = "needs the real data that WATTMATCH_DATA names";
/// Holds the request that the inner run makes.
const INSIDE: &str = "WATTMATCH_TEST_REQUEST";
const NAME: &str = "a_request_is_granted_skipped_or_fails_as_the_environment_says";

/// What the inner run skipped, or `None` if it failed.
fn skips(request: &str, variables: &[(&str, &str)]) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", NAME, "--nocapture"])
        .env_clear()
        .envs([(INSIDE, request), ("CARGO_PKG_NAME", "inner")])
        .env("WATTMATCH_SKIPS", file.path())
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let skips = fs::read_to_string(file).unwrap();
    let was_granted = String::from_utf8_lossy(&output.stdout).contains("granted: true");
    output.status.success().then(|| {
        assert_eq!(was_granted, skips.is_empty(), "{request} {variables:?}");
        skips.replace(&format!("\tinner {NAME}\n"), "")
    })
}

#[test]
fn a_request_is_granted_skipped_or_fails_as_the_environment_says() {
    if let Ok(request) = env::var(INSIDE) {
        let granted = match &*request {
            "time" => has_time(),
            "data" => data().is_some(),
            program => has_program(program),
        };
        return println!("granted: {granted}");
    }
    let ci = ("CI", "true");
    let quick = ("WATTMATCH_QUICK", "1");
    let path = ("PATH", "/bin");
    let folder = ("WATTMATCH_DATA", "testing");
    for (request, variables, expected) in [
        ("sh", &[path, ci][..], Some("")),
        ("sh", &[path, ci, quick], Some("needs sh")),
        ("absent", &[path], Some("needs absent")),
        ("absent", &[path, ci], None),
        ("time", &[ci], Some("")),
        ("time", &[ci, quick], Some("is slow")),
        ("data", &[folder, ci], Some("")),
        ("data", &[folder, quick], Some(NO_DATA)),
        ("data", &[ci], Some(NO_DATA)),
        ("data", &[("WATTMATCH_DATA", "absent")], None),
    ] {
        let skipped = skips(request, variables);
        assert_eq!(skipped.as_deref(), expected, "{request} {variables:?}");
    }
}
