//! Engines on devices smaller than, or unlike, the one at hand.

use std::sync::Arc;

use wattmatch_datasets::{Language, Segment};
use wattmatch_engines::matching::{Engine, OwnKernel, Sink, engines};
use wattmatch_engines::metrics::WORKGROUP_USED;
use wattmatch_engines::{DeviceLimits, EngineError, Value};

use crate::random::example;
use crate::support::{Input, Subject, check, device, pattern_set};

/// With the work-groups that it gives a kernel of more than eight registers.
const MALI_T628: DeviceLimits = DeviceLimits {
    workgroup: 256,
    kernel_workgroup: Some(64),
    watchdog_ms: Some(5000),
    local_bytes: 32 << 10,
    allocation_bytes: 498 << 20,
    global_bytes: 1992 << 20,
    image_width: 65_536,
    image_buffer_pixels: 65_536,
    constant_bytes: 64 << 10,
};

/// Fewer work-items than any driver gives a kernel.
const FEW_REGISTERS: DeviceLimits = DeviceLimits {
    kernel_workgroup: Some(4),
    ..MALI_T628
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
    let (automaton, inputs) = crate::automata::example(1, 1000);
    for subject in Subject::of(Language::Automaton) {
        if subject.device.is_some() {
            limited(&subject, MALI_T628).check("as a Mali", &automaton, &inputs);
        }
    }
}

#[test]
fn every_engine_reports_the_work_groups_that_ran() {
    let segment = Segment {
        bytes: b"ab",
        base: 0,
        packet_ends: None,
    };
    for (language, patterns) in [
        (Language::Literals, example(11, 10).0),
        (Language::Automaton, crate::automata::example(1, 100).0),
    ] {
        for subject in Subject::of(language).iter().filter(|s| s.device.is_some()) {
            assert!(subject.engine.info().metrics.contains(&WORKGROUP_USED));
            for (asked, used) in [(128, 4.0), (3, 3.0)] {
                let subject = limited(&subject.with(&format!("workgroup={asked}")), FEW_REGISTERS);
                let metrics = subject.try_compile(&patterns).unwrap().metrics(segment);
                assert!(metrics.contains(&(WORKGROUP_USED, used)), "{subject}");
            }
        }
    }
}

/// Lists a match at the end of each launch, whose id is the size of its work-groups.
const LAUNCH_PROBE: &str = "FOR_WORKGROUP kernel void match(LISTING_ARGUMENTS, PATTERN_ARGUMENTS) {
    Listing listing = {.held_count = 0};
    if (get_global_id(0) == 0)
        REPORT(listing, (uint)get_local_size(0), last);
    FLUSH(listing);
}";

#[test]
fn under_a_watchdog_launches_start_small_and_keep_to_the_kernels_limit() {
    let Some(device) = device() else { return };
    let engine = OwnKernel {
        name: "probe".into(),
        file: "probe.cl".into(),
        source: LAUNCH_PROBE.into(),
        macros: Vec::new(),
    };
    let probe = Subject {
        config: engine.info().defaults(),
        engine: Arc::new(engine),
        device: Some(device.clone()),
    };
    let patterns = pattern_set([("a", false)]);
    let launches = |watchdog_ms| {
        let subject = limited(
            &probe,
            DeviceLimits {
                watchdog_ms,
                ..FEW_REGISTERS
            },
        );
        let mut matcher = subject.try_compile(&patterns).unwrap();
        let ends = Input::whole(&patterns, &[0; 102_400]).feed(matcher.as_mut());
        Vec::from_iter(ends.unwrap().iter().map(|found| (found.id, found.end)))
    };
    assert_eq!(launches(None), [(4, 102_400)]);
    // So long a time that no launch of this test can make the next one smaller.
    let ends = [100, 500, 2100, 8500, 34_100, 102_400];
    assert_eq!(launches(Some(1 << 40)), ends.map(|end| (4, end)));
}

#[test]
fn a_device_with_no_clock_has_no_device_times() {
    let (patterns, inputs) = example(11, 1000);
    for mut subject in Subject::on_device() {
        subject.device.as_mut().unwrap().timer_ns = 0;
        let mut matcher = subject.try_compile(&patterns).unwrap();
        let segment = Segment {
            bytes: &patterns.patterns()[0].bytes().repeat(10),
            base: 0,
            packet_ends: None,
        };
        matcher.scan(segment, &mut Sink::new()).unwrap();
        let pass = matcher.finish(&mut Sink::new()).unwrap();
        assert_eq!(
            [pass.device_kernel, pass.device_read],
            [None; 2],
            "{subject}"
        );
        check(&subject.to_string(), matcher, &inputs);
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
            let has_clock = subject.device.as_ref().unwrap().timer_ns > 0;
            let on_host = [pass.write, pass.read, pass.kernel, pass.cpu];
            for part in on_host
                .into_iter()
                .chain(has_clock.then_some(pass.device_kernel))
            {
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
        if engine.info().uses_device {
            config.set("map_memory", Value::Bool(true));
            config.set("granularity", Value::Integer(40));
            config.set("pipeline", Value::Text("thesis".into()));
            assert!(engine.memory_needed(&config, &patterns) < 490_000_000);
        }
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
