//! How a test asks for what lies outside the repository, and skips without it.
//!
//! A test that asks for nothing is in the quick tier. In that tier every request is refused.
//!
//! | Variable | Effect |
//! |---|---|
//! | `WATTMATCH_QUICK` | runs the quick tier |
//! | `WATTMATCH_DATA` | names the folder of real rules and captures |
//! | `WATTMATCH_SKIPS` | names a file that collects the skips, in place of standard error |
//! | `CI` | makes a test fail where it would skip, unless it only lacks `WATTMATCH_DATA` |

use std::fs::File;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::{env, thread};

/// Whether a test that takes more than a second or so may run: `if !has_time() { return; }`.
#[must_use]
pub fn has_time() -> bool {
    if is_quick() {
        record("is slow");
    }
    !is_quick()
}

/// Whether a test may use `what`, such as "an OpenCL device". The quick tier does not call `is_there`.
#[must_use]
pub fn has(what: &str, is_there: impl FnOnce() -> bool) -> bool {
    let found = !is_quick() && is_there();
    if !found {
        skip(&format!("needs {what}"));
    }
    found
}

/// Whether a test may run `program`, which is a name to find on the `PATH` or an absolute path.
#[must_use]
pub fn has_program(program: &str) -> bool {
    has(program, || {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).any(|folder| folder.join(program).is_file())
    })
}

/// The folder of real rules and captures.
///
/// # Panics
/// If `WATTMATCH_DATA` names a folder that is not there.
#[must_use]
pub fn data() -> Option<PathBuf> {
    let Some(folder) = env::var_os("WATTMATCH_DATA").filter(|_| !is_quick()) else {
        record("needs the real data that WATTMATCH_DATA names");
        return None;
    };
    // Cargo runs tests in each crate's folder, and users name the data from the workspace's.
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let found = workspace.join(&folder).canonicalize();
    Some(found.unwrap_or_else(|error| panic!("WATTMATCH_DATA={}: {error}", folder.display())))
}

/// The file `name` in the folder that holds the data folder.
#[must_use]
pub fn beside_data(name: &str) -> Option<PathBuf> {
    let file = data()?.join("..").join(name);
    has(&format!("{name} beside the data"), || file.exists()).then_some(file)
}

/// Says that the running test leaves out all or part of its work, because something is missing.
///
/// # Panics
/// In the full tier with `CI` set, where nothing may be missing.
pub fn skip(reason: &str) {
    assert!(
        is_quick() || env::var_os("CI").is_none(),
        "with CI set no test may skip, but this one {reason}"
    );
    record(reason);
}

fn is_quick() -> bool {
    env::var_os("WATTMATCH_QUICK").is_some()
}

fn record(reason: &str) {
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    // The test harness names each test's thread after it.
    let thread = thread::current();
    let test = thread.name().unwrap_or("a test's own thread");
    let reason = reason.replace(['\n', '\t'], " ");
    // One write for each line, so that those of two tests do not mix.
    let written = match env::var_os("WATTMATCH_SKIPS") {
        Some(path) => {
            (File::options().append(true).create(true).open(path)).and_then(|mut file| {
                file.write_all(format!("{reason}\t{package} {test}\n").as_bytes())
            })
        }
        // The harness would hide what `eprintln!` prints in a test that passes.
        None => stderr().write_all(format!("skipped: {test} {reason}\n").as_bytes()),
    };
    written.expect("cannot record a skip");
}
