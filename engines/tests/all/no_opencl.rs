//! A machine whose OpenCL library cannot be used. The library is opened once in a process, so each
//! test runs itself again in a new one.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, fs};

use wattmatch_datasets::Segment;
use wattmatch_engines::matching::{Sink, engines};
use wattmatch_engines::{EngineError, devices};

use crate::support::pattern_set;

const INSIDE: &str = "WATTMATCH_TEST_WITHOUT_OPENCL";

fn needs_a_new_process() -> bool {
    cfg!(feature = "opencl") && env::var_os(INSIDE).is_none()
}

fn run_again(test: &str, variable: &str, value: impl AsRef<OsStr>) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", test])
        .env(INSIDE, "1")
        .env_remove("OPENCL_DYLIB_PATH")
        .env(variable, value)
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains(" 1 passed"), "{output:?}");
}

/// What the reason must say: `remedy`, unless the build never opens the library.
fn expected(remedy: &str) -> &str {
    match cfg!(feature = "opencl") {
        true => remedy,
        false => "--features opencl",
    }
}

#[test]
fn without_the_library_only_the_gpu_engines_are_unsupported() {
    if needs_a_new_process() {
        // The dynamic linker stops at this file, so a program that linked OpenCL would not start.
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
        let test = "no_opencl::without_the_library_only_the_gpu_engines_are_unsupported";
        return run_again(test, "LD_LIBRARY_PATH", folder.path());
    }
    let reason = devices().unwrap_err();
    assert!(reason.contains(expected("install ocl-icd")), "{reason}");
    for engine in engines().iter().filter(|engine| engine.info().uses_device) {
        let error = engine.setup(&engine.info().defaults(), None).err();
        assert_eq!(error, Some(EngineError::Unsupported(reason.clone())));
    }

    let on_cpu = engines()
        .into_iter()
        .find(|e| !e.info().uses_device)
        .unwrap();
    let compiler = on_cpu.setup(&on_cpu.info().defaults(), None).unwrap();
    let mut matcher = compiler.compile(&pattern_set([("ab", false)])).unwrap();
    let segment = Segment {
        bytes: b"abab",
        base: 0,
        packet_ends: None,
    };
    let mut sink = Sink::new();
    matcher.scan(segment, &mut sink).unwrap();
    assert_eq!(sink.answer().matches, 2);
}

#[test]
fn a_library_without_opencls_functions_is_reported() {
    if needs_a_new_process() {
        let test = "no_opencl::a_library_without_opencls_functions_is_reported";
        return run_again(test, "OPENCL_DYLIB_PATH", "libc.so.6");
    }
    let reason = devices().unwrap_err();
    assert!(reason.contains(expected("OPENCL_DYLIB_PATH")), "{reason}");
}
