//! Engines on devices smaller than, or unlike, the one at hand.

use wattmatch_datasets::Segment;
use wattmatch_engines::matching::{Sink, engines};
use wattmatch_engines::{DeviceLimits, EngineError, Value};

use crate::random::example;
use crate::support::{Subject, pattern_set};

const MALI_T628: DeviceLimits = DeviceLimits {
    workgroup: 256,
    local_bytes: 32 << 10,
    allocation_bytes: 498 << 20,
    global_bytes: 1992 << 20,
    image_width: 65_536,
    image_buffer_pixels: 65_536,
    constant_bytes: 64 << 10,
};

fn limited(subject: &Subject, limits: DeviceLimits) -> Subject {
    let mut subject = subject.clone();
    subject.device.as_mut().unwrap().limits = limits;
    subject
}

#[test]
fn every_code_path_runs_within_the_malis_limits() {
    let (patterns, inputs) = example(11, 1000);
    for subject in Subject::on_device().flat_map(|s| s.code_paths()) {
        let subject = limited(&subject.with("granularity=40 chunk_mb=25"), MALI_T628);
        subject.check("as a Mali", &patterns, &inputs);
    }
}

#[test]
fn what_a_device_cannot_run_is_unsupported_with_the_reason() {
    let (patterns, inputs) = example(11, 100_000);
    let smaller = |change: fn(&mut DeviceLimits)| {
        let mut limits = MALI_T628;
        change(&mut limits);
        limits
    };
    let table = [
        ("workgroup=512", MALI_T628, "at most 256"),
        ("chunk_mb=600", MALI_T628, "largest buffer is 522.190848 MB"),
        (
            "memory=local",
            smaller(|l| l.local_bytes = 512),
            "local memory",
        ),
        (
            "memory=texture",
            smaller(|l| l.image_width = 0),
            "no images",
        ),
        (
            "memory=texture",
            smaller(|l| (l.image_width, l.image_buffer_pixels) = (256, 4)),
            "pixels wide",
        ),
        (
            "chunk_mb=1kB",
            smaller(|l| l.allocation_bytes = 1000),
            "one buffer",
        ),
        (
            "chunk_mb=1",
            smaller(|l| l.global_bytes = 100_000),
            "all buffers",
        ),
    ];
    for subject in Subject::on_device() {
        for (setting, limits, expected) in table {
            if subject.with(setting).config == subject.config {
                continue;
            }
            let subject = limited(&subject.with(setting), limits);
            let matcher = subject.try_compile(&patterns);
            match matcher.and_then(|mut matcher| inputs[0].feed(matcher.as_mut())) {
                Err(EngineError::Unsupported(reason)) if reason.contains(expected) => {}
                other => panic!("{subject}: {:?}", other.map(|found| found.len())),
            }
        }
    }
}

#[test]
fn an_engine_with_no_device_is_unsupported() {
    for engine in engines().iter().filter(|engine| engine.info().uses_device) {
        let error = engine.setup(&engine.info().defaults(), None).err();
        assert!(matches!(error, Some(EngineError::Unsupported(r)) if r.contains("OpenCL")));
    }
}

#[test]
fn a_discrete_device_copies_from_pinned_memory() {
    let (patterns, inputs) = example(12, 5000);
    for subject in Subject::on_device() {
        let mut subject = subject.with("map_memory=false overlap=true chunk_mb=1kB");
        for unified in [true, false] {
            subject.device.as_mut().unwrap().unified_memory = unified;
            let mut matcher = subject.try_compile(&patterns).unwrap();
            let pinned = matcher.allocate(1000).unwrap().map(|memory| memory.len());
            assert_eq!(pinned, (!unified).then_some(1000), "{subject}");
            subject.check("pinned", &patterns, &inputs);
        }
    }
}

#[test]
fn a_pass_reports_its_own_times() {
    let patterns = pattern_set([("ab", false)]);
    let bytes = &b"ab".repeat(10_000);
    for subject in Subject::on_device() {
        for (overlap, mapped) in [(false, false), (true, true)] {
            let subject = subject.with(&format!("overlap={overlap} map_memory={mapped}"));
            let (mut matcher, mut sink) = (subject.try_compile(&patterns).unwrap(), Sink::new());
            let segment = Segment {
                bytes,
                base: 0,
                packet_ends: None,
            };
            matcher.scan(segment, &mut sink).unwrap();
            let pass = matcher.finish(&mut sink).unwrap();
            assert_eq!(pass.overlapped, overlap);
            for part in [
                pass.write,
                pass.read,
                pass.kernel,
                pass.cpu,
                pass.device_kernel,
            ] {
                assert!(!part.unwrap().is_zero(), "{subject}: {pass:?}");
            }
            let empty = matcher.finish(&mut sink).unwrap();
            assert!(empty.kernel.unwrap().is_zero() && empty.write.unwrap().is_zero());
        }
    }
}

#[test]
fn the_thesiss_largest_run_fits_on_its_board() {
    let patterns = pattern_set((0..20_000).map(|n| (format!("{n:064}"), false)));
    for engine in engines()
        .iter()
        .filter(|e| ["dfc-cpu", "dfc-gpu", "dfc-hetero"].contains(&&*e.info().name))
    {
        let mut config = engine.info().defaults();
        if engine.info().uses_device {
            config.set("chunk_mb", Value::Number(25.0));
            config.set("overlap", Value::Bool(true));
        }
        // Of 1.5 GB, the data take 1 GB and the reference 10 MB.
        assert!(engine.memory_needed(&config, &patterns) < 490_000_000);
    }
}

#[test]
fn a_packet_whose_matches_fit_no_list_is_unsupported() {
    let patterns = pattern_set([("a", false)]);
    let segment = Segment {
        bytes: &[b'a'; 20_000],
        base: 0,
        packet_ends: Some(&[10, 20_000]),
    };
    // The other engines can split a packet among launches.
    for mut subject in Subject::on_device().filter(|s| s.engine.info().name == "dfa-gpu") {
        subject.device.as_mut().unwrap().limits.allocation_bytes = 100_000;
        let mut matcher = subject
            .with("chunk_mb=50kB")
            .try_compile(&patterns)
            .unwrap();
        let error = matcher.scan(segment, &mut Sink::new());
        let expected = "take 159920 bytes, but the device can list 100000";
        assert!(
            matches!(&error, Err(EngineError::Unsupported(reason)) if reason.contains(expected)),
            "{error:?}"
        );
    }
}
