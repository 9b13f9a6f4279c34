//! A scripted engine on a clock that moves only when told, against what queueing theory gives.

use std::cell::Cell;

use super::*;

const PACKET_BYTES: u32 = 1000;

struct Clock(Cell<f64>);

impl Timer for Clock {
    fn now(&self) -> f64 {
        self.0.get()
    }

    fn wait_until(&self, time: f64) {
        self.0.set(self.now().max(time));
    }
}

struct Scripted<'a> {
    clock: &'a Clock,
    packets: usize,
    batch_s: f64,
    packet_s: f64,
    batch_bytes: u64,
    /// It stalls for 20 ms at this packet.
    stalls_at: Option<usize>,
    times_ms: Vec<u64>,
    next: usize,
    checked: u64,
}

impl Paced for Scripted<'_> {
    fn sizes(&self) -> Box<dyn Iterator<Item = u32> + '_> {
        Box::new(std::iter::repeat_n(PACKET_BYTES, self.packets))
    }

    fn each_time(&self, visit: &mut dyn FnMut(Duration) -> bool) -> Result<(), Failure> {
        self.times_ms
            .iter()
            .all(|ms| visit(Duration::from_millis(*ms)));
        Ok(())
    }

    fn batch_bytes(&self) -> u64 {
        self.batch_bytes
    }

    fn rehearse(&mut self, _: usize) -> Result<f64, Failure> {
        Ok(f64::from(PACKET_BYTES) / self.packet_s)
    }

    fn serve(&mut self, packets: Range<usize>) -> Result<Breakdown, Failure> {
        assert!(
            packets.start == self.next && !packets.is_empty(),
            "each packet comes once, in order"
        );
        self.next = packets.end;
        let stall = if self.stalls_at.is_some_and(|at| packets.contains(&at)) {
            0.02
        } else {
            0.0
        };
        self.clock.wait_until(
            self.clock.now() + self.batch_s + self.packet_s * packets.len() as f64 + stall,
        );
        Ok(Breakdown::default())
    }

    fn end_pass(&mut self, is_whole: bool) -> Result<(), Failure> {
        self.next = 0;
        self.checked += u64::from(is_whole);
        // The check's time must count for nothing.
        self.clock.wait_until(self.clock.now() + 0.05);
        Ok(())
    }
}

struct Seen {
    mbit_s: f64,
    p50_us: f64,
    p99_us: f64,
    max_us: f64,
    kept_up: bool,
    prefix: usize,
}

fn run(
    rate: &str,
    batch_ms: f64,
    poisson: bool,
    window_s: f64,
    script: impl FnOnce(&mut Scripted),
) -> Seen {
    let clock = Clock(Cell::new(1234.5));
    let mut engine = Scripted {
        clock: &clock,
        packets: 1_000_000,
        batch_s: 0.0,
        packet_s: 1e-5,
        batch_bytes: 1 << 30,
        stalls_at: None,
        times_ms: Vec::new(),
        next: 0,
        checked: 0,
    };
    script(&mut engine);
    let pace = Pace {
        rate: rate.parse().unwrap(),
        batch_s: batch_ms / 1e3,
        poisson_seed: poisson.then_some(7),
        spins: false,
    };
    let flat_out = engine.rehearse(0).unwrap();
    let table = Timetable::new(&engine, &pace, window_s, flat_out).unwrap();
    offer(&mut engine, &table, pace.batch_s, Until::Time(0.1), &clock).unwrap();
    engine.checked = 0;
    let Offered {
        passes,
        seconds,
        latencies,
        ..
    } = offer(
        &mut engine,
        &table,
        pace.batch_s,
        Until::PassAfter(window_s),
        &clock,
    )
    .unwrap();
    assert!(passes > 0 && engine.checked == passes && engine.next == 0);
    Seen {
        mbit_s: (passes * table.packets() as u64 * u64::from(PACKET_BYTES)) as f64 * 8e-6 / seconds,
        p50_us: latencies.quantile_us(0.5),
        p99_us: latencies.quantile_us(0.99),
        max_us: latencies.longest_us(),
        kept_up: latencies.kept_up(),
        prefix: table.packets(),
    }
}

#[track_caller]
fn assert_near(got: f64, expected: f64, share: f64) {
    assert!(
        (got / expected - 1.0).abs() <= share,
        "{got} is not {expected}"
    );
}

#[test]
fn even_arrivals_wait_for_their_batch_and_then_for_its_work() {
    // A packet every 2 µs: a batch has 1,001, which take 100 + 1,001 µs, and waits are even over 2 ms.
    for packets in [1_000_000, 70_070] {
        let got = run("4Gbit", 2.0, false, 0.5, |engine| {
            (engine.packets, engine.batch_s, engine.packet_s) = (packets, 1e-4, 1e-6)
        });
        assert_near(got.mbit_s, 4000.0, 0.01);
        assert_near(got.p50_us, 1101.0 + 1000.0, 0.01);
        assert_near(got.p99_us, 1101.0 + 1980.0, 0.01);
        assert_near(got.max_us, 1101.0 + 2000.0, 0.001);
        assert!(got.kept_up && got.prefix.abs_diff(packets.min(250_000)) <= 1);
    }
}

#[test]
fn a_full_batch_does_not_wait() {
    // Ten packets, 100 µs apart, and then 100 µs of work.
    let got = run("10kpps", 50.0, false, 1.0, |engine| {
        engine.batch_bytes = 10_000
    });
    assert_near(got.mbit_s, 80.0, 0.01);
    assert_near(got.max_us, 900.0 + 100.0, 0.001);
    assert_near(got.p50_us, 400.0 + 100.0, 0.01);
}

/// Erlang's share of an M/D/1 queue's packets that wait at most `t` service times.
fn waits_at_most(load: f64, t: f64) -> f64 {
    let term = |k: i32| {
        let x = load * (f64::from(k) - t);
        x.powi(k) * (-x).exp() / (1..=k).map(f64::from).product::<f64>()
    };
    (1.0 - load) * (0..=t as i32).map(term).sum::<f64>()
}

#[test]
fn poisson_arrivals_queue_as_erlang_says() {
    for (rate, load) in [("30%", 0.3), ("70%", 0.7)] {
        let got = run(rate, 1.0, true, 4.0, |engine| engine.batch_bytes = 1);
        let expected_us = |share| {
            (0..)
                .map(|step| f64::from(step) / 100.0)
                .find(|t| waits_at_most(load, *t) >= share)
                .unwrap()
                * 10.0
                + 10.0
        };
        assert_near(got.mbit_s, 800.0 * load, 0.01);
        assert_near(got.p50_us, expected_us(0.5), 0.05);
        assert_near(got.p99_us, expected_us(0.99), 0.05);
        assert!(got.kept_up);
    }
}

#[test]
fn a_batch_of_tiny_traffic_does_not_outlast_the_window() {
    // One packet, at 0.1 s for each call: a batch comes round 100 times.
    let got = run("100kpps", 1.0, false, 0.5, |engine| {
        (engine.packets, engine.batch_s) = (1, 0.1)
    });
    assert!(!got.kept_up && got.max_us < 700_000.0, "{}", got.max_us);
}

#[test]
fn a_backlog_counts_and_only_one_that_grows_is_falling_behind() {
    for (packets, batch_bytes) in [(1_000_000, 50_000), (1_000_000, 1 << 30), (300, 50_000)] {
        for (rate, keeps_up) in [
            ("98%", true),
            ("103%", false),
            ("200%", false),
            ("1000%", false),
        ] {
            let got = run(rate, 1.0, false, 0.5, |engine| {
                (engine.packets, engine.batch_bytes) = (packets, batch_bytes)
            });
            assert_eq!(got.kept_up, keeps_up, "{rate} of {packets}, {batch_bytes}");
            assert!(
                keeps_up || (got.mbit_s / 800.0 - 1.0).abs() < 0.01,
                "{}",
                got.mbit_s
            );
        }
    }
    // At twice its speed, the last packet of half a second's is done after a whole one.
    let twice = run("200%", 1.0, false, 0.5, |engine| {
        engine.batch_bytes = 50_000
    });
    assert_near(twice.p99_us, 495_000.0, 0.01);
    for at in [100, 12_000, 24_000] {
        let stalled = run("50%", 1.0, false, 0.5, |engine| engine.stalls_at = Some(at));
        assert!(
            stalled.kept_up && stalled.p99_us > 20_000.0 && stalled.p50_us < 1500.0,
            "{at}"
        );
    }
}

#[test]
fn a_capture_keeps_its_bursts_and_its_silences() {
    let burst =
        |engine: &mut Scripted| engine.times_ms = [vec![0; 100], vec![400, 3_600_000]].concat();
    let got = run("capture", 1.0, false, 0.5, burst);
    assert_eq!(got.prefix, 101);
    assert_near(got.mbit_s, 101.0 * 8e-3 / 0.5, 0.001);
    assert_near(got.max_us, 1000.0 + 100.0 * 10.0, 0.001);
    let repeated = run("capture", 1.0, false, 0.5, |engine| {
        engine.times_ms = vec![0, 10, 40]
    });
    assert_near(repeated.mbit_s, 3.0 * 8e-3 / 0.06, 0.001);
}
