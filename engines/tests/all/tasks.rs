//! The schedulers on random graphs and on the three problems, and checkpoints under damage.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::flows::Packets;
use wattmatch_datasets::{Matrices, PatternSpec, Points, TrafficSpec};
use wattmatch_engines::tasks::faults::{Checkpoints, Level, Resilient, Storage, Tally};
use wattmatch_engines::tasks::{
    Answer, Cores, ENGINES, Engine, Graph, Problem, Scheduler, Task, Watts, Work,
};
use wattmatch_engines::{AnyEngine, Config, Value};

const SCHEDULERS: &[Engine] = ENGINES.split_at(5).0;

fn config(engine: Engine, values: &[(&str, &str)]) -> Config {
    let given = values
        .iter()
        .map(|(name, value)| (*name, Value::Text((*value).into())));
    engine.info().complete(&given.collect()).unwrap()
}

/// So many workers on the cores that there are. Those on the first core are slow.
fn cores(workers: usize) -> Cores {
    let set = rustix::thread::sched_getaffinity(None).unwrap();
    let cpus = (0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu));
    let cpus = Vec::from_iter(cpus.cycle().take(workers));
    Cores::new(&cpus, &cpus[..1], &Config::default())
}

fn scheduler(
    engine: Engine,
    work: Arc<dyn Work>,
    workers: usize,
    rng: &mut ChaCha8Rng,
) -> Scheduler {
    let cores = cores(workers);
    let places = cores.places().map(|_| rng.random_range(1.0..5.0)).collect();
    Scheduler::new(engine, work, cores, Some(Watts { idle: 1.0, places })).unwrap()
}

#[derive(Default)]
struct Seen {
    first_start: AtomicU64,
    last_end: AtomicU64,
    /// The sum of each iteration's number plus 1, squared.
    squares: AtomicU64,
    running: AtomicU64,
    widest: AtomicU64,
}

/// Notes when its tasks ran, on a clock that counts starts and ends.
struct Recorder {
    graph: Graph,
    declared: Vec<(Task, [Vec<usize>; 2])>,
    seen: Vec<Seen>,
    clock: AtomicU64,
}

impl Recorder {
    fn random(rng: &mut ChaCha8Rng) -> Self {
        let regions = rng.random_range(1..30);
        let mut graph = Graph::default();
        let mut declared = Vec::new();
        for _ in 0..rng.random_range(0..60) {
            let task = match rng.random_range(0..4) {
                0 => Task {
                    kind: 3,
                    iterations: rng.random_range(1..50),
                    block: rng.random_range(1..9),
                    width: rng.random_range(1..6),
                },
                kind => Task::plain(kind - 1),
            };
            let [reads, writes] = [4, 3].map(|most| {
                Vec::from_iter((0..rng.random_range(0..most)).map(|_| rng.random_range(0..regions)))
            });
            graph.add(task, &reads, &writes);
            declared.push((task, [reads, writes]));
        }
        Self {
            graph,
            seen: declared.iter().map(|_| Seen::default()).collect(),
            declared,
            clock: AtomicU64::new(0),
        }
    }

    /// Holds every pair of tasks against their declarations, and not against the graph's edges.
    fn check(&self, case: &str) {
        for (number, (task, [reads, writes])) in self.declared.iter().enumerate() {
            let seen = &self.seen[number];
            let squares: u64 = (1..=task.iterations as u64).map(|n| n * n).sum();
            assert_eq!(
                seen.squares.load(SeqCst),
                squares,
                "{case}: task {number} did not run once"
            );
            assert!(
                seen.widest.load(SeqCst) <= task.width as u64,
                "{case}: task {number} was too wide"
            );
            for (earlier, (_, [read, written])) in self.declared[..number].iter().enumerate() {
                let conflicts = written
                    .iter()
                    .any(|region| reads.contains(region) || writes.contains(region))
                    || read.iter().any(|region| writes.contains(region));
                let is_in_order =
                    self.seen[earlier].last_end.load(SeqCst) < seen.first_start.load(SeqCst);
                assert!(
                    is_in_order || !conflicts,
                    "{case}: task {number} did not wait for {earlier}"
                );
            }
        }
    }
}

impl Work for Recorder {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(&self, task: usize, iterations: Range<usize>, _: usize) {
        let seen = &self.seen[task];
        let time = self.clock.fetch_add(1, SeqCst);
        seen.first_start.fetch_min(time, SeqCst);
        seen.widest
            .fetch_max(seen.running.fetch_add(1, SeqCst) + 1, SeqCst);
        // Long enough for the others to overtake it, if they wrongly may.
        (0..time % 7 * 100).for_each(|_| std::hint::spin_loop());
        seen.squares
            .fetch_add(iterations.map(|n| (n as u64 + 1).pow(2)).sum(), SeqCst);
        seen.running.fetch_sub(1, SeqCst);
        seen.last_end
            .fetch_max(self.clock.fetch_add(1, SeqCst), SeqCst);
    }

    fn reset(&self) {
        for seen in &self.seen {
            seen.first_start.store(u64::MAX, SeqCst);
            seen.squares.store(0, SeqCst);
        }
    }

    fn answer(&self) -> Answer {
        Answer::default()
    }
}

#[test]
fn no_scheduler_breaks_a_dependency_of_a_random_graph() {
    for seed in 0..if wattmatch_testing::has_time() {
        300
    } else {
        15
    } {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let work = Arc::new(Recorder::random(&mut rng));
        let workers = rng.random_range(1..7);
        for &engine in SCHEDULERS {
            let mut scheduler = scheduler(engine, work.clone(), workers, &mut rng);
            for _ in 0..3 {
                work.reset();
                scheduler.pass();
                work.check(&format!("seed {seed}, {}", engine.name()));
            }
        }
    }
}

fn points(keys: &str) -> Problem {
    let spec = TrafficSpec::new(format!("synthetic:points,{keys}"));
    Problem::KMeans(Points::generate(&spec).unwrap().unwrap().into())
}

fn pipeline(patterns: &str, traffic: &str) -> Problem {
    let patterns = PatternSpec::new(patterns).load().unwrap().set;
    let (packets, _) = Packets::load(&TrafficSpec::new(traffic), &patterns, u64::MAX).unwrap();
    Problem::Pipeline(packets.into(), patterns.into())
}

fn assert_all_agree(problem: &Problem) -> Answer {
    let right = problem.reference().unwrap();
    for (block_bytes, workers) in [("256", 3), ("5000", 2), ("1000000", 1)] {
        let work = problem
            .work(
                &config(Engine::Fastest, &[("block_bytes", block_bytes)]),
                workers,
            )
            .unwrap();
        for &engine in SCHEDULERS {
            work.reset();
            assert_ne!(work.answer(), right);
            scheduler(
                engine,
                work.clone(),
                workers,
                &mut ChaCha8Rng::seed_from_u64(1),
            )
            .pass();
            assert_eq!(
                work.answer(),
                right,
                "{} with blocks of {block_bytes}",
                engine.name()
            );
        }
    }
    right
}

#[test]
fn every_scheduler_gives_the_plain_computations_result() {
    for order in [2, 33, 100] {
        let spec = TrafficSpec::new(format!("synthetic:matrices,order={order}"));
        assert_all_agree(&Problem::Product(
            Matrices::generate(&spec).unwrap().unwrap().into(),
        ));
    }
    for keys in [
        "count=3,clusters=1",
        "count=999,dimensions=37,clusters=5",
        "count=300,dimensions=1,clusters=256",
    ] {
        assert_all_agree(&points(keys));
    }
    let answer = assert_all_agree(&pipeline(
        "synthetic:rules,count=200",
        "synthetic:http,size=600kB",
    ));
    assert!(answer.matches > Some(100));
}

#[test]
fn the_pipeline_finds_the_known_matches_of_real_traffic() {
    let Some(data) = wattmatch_testing::data() else {
        return;
    };
    let path = |name| data.join(name).display().to_string();
    let patterns = PatternSpec::new(path("patterns/snort-http.patterns"))
        .load()
        .unwrap()
        .set;
    let mut reader = TrafficSpec::new(path("traffic")).open(&patterns).unwrap();
    let mut buffer = vec![0; 1 << 25];
    let filled = reader.read(&mut buffer).unwrap().unwrap();
    let mut sink = wattmatch_engines::matching::Sink::new();
    wattmatch_engines::matching::reference(&patterns)
        .scan(filled.segment(&buffer), &mut sink)
        .unwrap();
    // No rule of the firewall denies a packet of these captures.
    let answer = assert_all_agree(&pipeline(
        &path("patterns/snort-http.patterns"),
        &path("traffic"),
    ));
    assert_eq!(answer.matches, Some(sink.answer().matches));
}

#[test]
fn a_restore_gives_the_newest_state_that_the_damage_has_left() {
    for seed in 0..18 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (level, may_lose) =
            [(Level::Local, 0), (Level::Partner, 1), (Level::Erasure, 2)][seed as usize % 3];
        let folder = tempfile::tempdir().unwrap();
        let storage = Storage::new(folder.path(), level);
        let is_incremental = seed % 2 == 0;
        let mut checkpoints = Checkpoints::new(&storage, is_incremental);
        let mut states = vec![vec![0; rng.random_range(1..400)]];
        for number in 1..rng.random_range(3..21) {
            let mut state = states[number - 1].clone();
            let at = rng.random_range(0..state.len());
            state[at] = rng.random();
            checkpoints.save(number as u64, &state).unwrap();
            states.push(state);
        }
        let restored = || {
            let mut state = states[0].clone();
            let number = Checkpoints::new(&storage, is_incremental).restore(&mut state) as usize;
            assert_eq!(state, states[number], "seed {seed}");
            number
        };
        let mut lose = |count| {
            let first = rng.random_range(0..6);
            (first..first + count).for_each(|turn| storage.lose(turn).unwrap());
            first + count
        };
        lose(may_lose);
        assert_eq!(restored(), states.len() - 1, "seed {seed}");
        // That restore has made good what the newest checkpoint had lost.
        lose(may_lose);
        assert_eq!(restored(), states.len() - 1, "seed {seed}");
        storage.tear(lose(may_lose)).unwrap();
        let left = restored();
        assert!(
            left < states.len() - 1 && (left == states.len() - 2 || may_lose > 0),
            "seed {seed}"
        );
        lose(may_lose + 1);
        assert_eq!(restored(), 0, "seed {seed}");
    }
}

#[test]
fn bit_flips_spoil_the_answer_unless_each_block_runs_twice() {
    for problem in [
        points("count=2000,iterations=3"),
        pipeline("synthetic:rules,count=200", "synthetic:http,size=1MB"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let live = |redundancy, flip_rate| {
            let config = config(
                Engine::Resilient,
                &[
                    ("block_bytes", "256"),
                    ("redundancy", redundancy),
                    ("flip_rate", flip_rate),
                ],
            );
            let resilient =
                Resilient::new(problem.blocks(&config).unwrap(), &config, folder.path()).unwrap();
            let mut last = Tally::default();
            let keep = |tally: &Tally| {
                last = *tally;
                Ok(())
            };
            let answer = resilient.live(1, Tally::default(), keep).unwrap();
            (answer, last.metrics(1))
        };
        let right = Some(problem.reference().unwrap());
        assert_eq!(live("false", "0").0, right);
        assert_ne!(live("false", "0.04").0, right);
        assert_eq!(live("true", "1").0, None);
        let (answer, metrics) = live("true", "0.04");
        let value = |name| {
            metrics
                .iter()
                .find(|(metric, _)| metric.name == name)
                .unwrap()
                .1
        };
        assert_eq!(answer, right);
        assert!(value("caught_share") > 0.2 && value("retries") > 0.0);
        assert!((value("caught_share") + value("harmless_share") - 1.0).abs() < 1e-9);
    }
}
