//! The program on a machine whose OpenCL library cannot be loaded.

use crate::support::{Lab, SMALL};

#[test]
fn the_cpu_engines_of_quick_run_and_the_others_are_unsupported() {
    let lab = Lab::new();
    // The loader takes the first file of a name, and these are no libraries. A program that was
    // linked with OpenCL would not even start.
    for name in ["libOpenCL.so", "libOpenCL.so.1"] {
        lab.write(&format!("lib/{name}"), "");
    }
    let output = lab
        .command(&format!(
            "run quick {SMALL} --repeats 1 --no-report --out r"
        ))
        .env("LD_LIBRARY_PATH", lab.path("lib"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let rows = lab.rows("r/samples.csv");
    for (engine, status) in [
        ("sieve-cpu", "ok"),
        ("sieve-gpu", "unsupported"),
        ("dfc-cpu", "ok"),
        ("aho-corasick", "ok"),
        ("dfc-gpu", "unsupported"),
        ("dfc-hetero", "unsupported"),
    ] {
        let row = rows.iter().find(|row| row["engine"] == engine).unwrap();
        assert_eq!(row["status"], status, "{row:?}");
    }
}
