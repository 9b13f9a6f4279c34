//! The engines on a second driver: Mesa's, on its software renderer.
//!
//! Its rusticl gives every kernel small work-groups, and version 22.3 has no clock. Its Clover has
//! only OpenCL 1.1. A process keeps its drivers, so each test runs tests in a new one.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use wattmatch_engines::matching::engines;
use wattmatch_engines::{EngineError, bandwidth};
use wattmatch_testing::has;

use crate::support::device;

const INSIDE: &str = "WATTMATCH_TEST_INSIDE_MESA";

/// Runs `tests` with `library` as the only driver. `WATTMATCH_MESA` names its folder.
fn run_on(library: &str, tests: &[&str]) {
    let folder = PathBuf::from(env::var_os("WATTMATCH_MESA").unwrap_or_default());
    let library = folder.join(library);
    if !cfg!(feature = "opencl") || !has("Mesa's OpenCL drivers", || library.exists()) {
        return;
    }
    let vendors = tempfile::tempdir().unwrap();
    fs::write(vendors.path().join("mesa.icd"), library.to_str().unwrap()).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .arg("--exact")
        .args(tests)
        .env(INSIDE, "1")
        .env("OCL_ICD_VENDORS", vendors.path())
        .env("GALLIUM_PIPE_SEARCH_DIR", folder.join("gallium-pipe"))
        .env("MESA_SHADER_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"))
        .env("RUSTICL_ENABLE", "llvmpipe")
        .env("LP_CL", "1")
        // So that a test that finds no device fails, and does not skip.
        .env("CI", "true")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    let passed = format!("ok. {} passed", tests.len());
    assert!(stdout.contains(&passed), "{stdout}{stderr}");
}

/// The renderer ends a work-item's loops after 65,535 turns in all, so tests in which a work-item
/// has more to do are left out.
#[test]
fn the_engines_are_exact_on_rusticl() {
    run_on(
        "libRusticlOpenCL.so.1",
        &[
            "automata::a_list_that_cannot_grow_takes_smaller_chunks",
            "expressions::every_kernel_is_exact",
            "extremes::empty_segments_change_nothing",
            "extremes::offsets_past_4_gb_are_right",
            "limits::a_pass_reports_its_own_times",
            "limits::every_code_path_runs_within_the_malis_limits",
            "limits::every_engine_reports_the_work_groups_that_ran",
            "limits::under_a_watchdog_launches_start_small_and_keep_to_the_kernels_limit",
            "random::every_code_path_is_exact_with_random_numbers",
            "random::long_runs_of_one_byte_are_exact",
            "sieve_gpu::packets_of_every_size_keep_their_matches_apart",
            "sieve_gpu::shared_memory_is_read_in_place_from_any_offset",
            "thesis_pipeline::slots_that_overflow_keep_to_packets_and_segments",
            "thesis_pipeline::two_matches_at_each_position_fit_and_three_are_matched_again",
        ],
    );
}

#[test]
fn rusticl_gives_no_absurd_bandwidth() {
    if env::var_os(INSIDE).is_none() {
        return run_on(
            "libRusticlOpenCL.so.1",
            &["mesa::rusticl_gives_no_absurd_bandwidth"],
        );
    }
    // Its events say that a copy of any size takes nanoseconds, which would be millions of GB/s.
    let found = bandwidth(device().unwrap()).unwrap();
    assert!(
        found.host_to_device_gb_s.max(found.on_device_gb_s) < 1e4,
        "{found:?}"
    );
}

#[test]
fn opencl_1_1_is_named_as_the_reason() {
    if env::var_os(INSIDE).is_none() {
        return run_on(
            "libMesaOpenCL.so.1",
            &["mesa::opencl_1_1_is_named_as_the_reason"],
        );
    }
    for engine in engines().iter().filter(|engine| engine.info().uses_device) {
        let error = engine.setup(&engine.info().defaults(), device()).err();
        let is_named = |reason: &str| reason.contains("has OpenCL C 1.1, and the kernels need 1.2");
        assert!(
            matches!(&error, Some(EngineError::Unsupported(reason)) if is_named(reason)),
            "{error:?}"
        );
    }
}
