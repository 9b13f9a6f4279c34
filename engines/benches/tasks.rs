//! The learning schedulers beside rayon on like cores, and each scheduler's time for a task that does nothing.
//!
//! The schedulers take turns in short rounds, and the medians count.

use std::ops::Range;
use std::sync::Arc;

use wattmatch_datasets::flows::Packets;
use wattmatch_datasets::{Matrices, PatternSpec, Points, TrafficSpec};
use wattmatch_engines::AnyEngine;
use wattmatch_engines::tasks::{
    Answer, Cores, Engine, Graph, Problem, Scheduler, Task, Watts, Work,
};

const ROUNDS: usize = 40;
const ENGINES: [Engine; 5] = [
    Engine::Stealing,
    Engine::Serial,
    Engine::Static,
    Engine::Fastest,
    Engine::EnergyAware,
];
/// The empty tasks are a wavefront on a square of this edge: each reads two neighbours.
const EDGE: usize = 256;

struct Empty(Graph);

impl Work for Empty {
    fn graph(&self) -> &Graph {
        &self.0
    }

    fn run(&self, _: usize, _: Range<usize>, _: usize) {}

    fn reset(&self) {}

    fn answer(&self) -> Answer {
        Answer::default()
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each engine's seconds in each round.
fn race(work: &Arc<dyn Work>, cores: &Cores, right: Answer) -> [Vec<f64>; 5] {
    let watts = Watts {
        idle: 1.0,
        places: cores
            .places()
            .map(|cpus| 1.0 + cpus.len() as f64 / cores.count() as f64)
            .collect(),
    };
    let mut times = ENGINES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (engine, times) in ENGINES.into_iter().zip(&mut times) {
            let mut scheduler =
                Scheduler::new(engine, work.clone(), cores.clone(), Some(watts.clone())).unwrap();
            let [_warm_up, timed] = [(); 2].map(|()| {
                work.reset();
                let time = scheduler.pass();
                assert_eq!(work.answer(), right);
                time
            });
            times.push(timed.as_secs_f64());
        }
    }
    times
}

fn main() {
    let set = rustix::thread::sched_getaffinity(None).unwrap();
    let cpus = Vec::from_iter((0..rustix::thread::CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)));
    let config = Engine::Fastest.info().defaults();
    let cores = Cores::new(&cpus, &[], &config);
    let data = std::env::var("WATTMATCH_DATA");
    let source = |file, synthetic: &str| {
        data.as_ref()
            .map_or(synthetic.into(), |data| format!("{data}/{file}"))
    };
    let patterns = PatternSpec::new(source("patterns/et-http.patterns", "synthetic:rules"))
        .load()
        .unwrap()
        .set;
    let packets = Packets::load(
        &TrafficSpec::new(source("traffic", "synthetic:http")),
        &patterns,
        u64::MAX,
    )
    .unwrap()
    .0;
    let problems = [
        (
            "product",
            Problem::Product(
                Matrices::generate(&TrafficSpec::new("synthetic:matrices,order=768"))
                    .unwrap()
                    .unwrap()
                    .into(),
            ),
        ),
        (
            "k-means",
            Problem::KMeans(
                Points::generate(&TrafficSpec::new("synthetic:points"))
                    .unwrap()
                    .unwrap()
                    .into(),
            ),
        ),
        (
            "pipeline",
            Problem::Pipeline(packets.into(), patterns.into()),
        ),
    ];
    println!(
        "On {} cores, with each time over rayon's in the same round:",
        cpus.len()
    );
    for (name, problem) in problems {
        let times = race(
            &problem.work(&config, cpus.len()).unwrap(),
            &cores,
            problem.reference().unwrap(),
        );
        for (engine, own) in ENGINES.iter().zip(&times) {
            let ratio = median(
                own.iter()
                    .zip(&times[0])
                    .map(|(own, rayon)| own / rayon)
                    .collect(),
            );
            println!(
                "{name:9} {:13} {:8.2} ms {ratio:6.3}",
                engine.name(),
                1e3 * median(own.clone())
            );
        }
    }
    let mut graph = Graph::default();
    for cell in (0..EDGE * EDGE).map(|task| (1 + task / EDGE) * (EDGE + 1) + 1 + task % EDGE) {
        graph.add(Task::plain(0), &[cell - 1, cell - EDGE - 1], &[cell]);
    }
    let work: Arc<dyn Work> = Arc::new(Empty(graph));
    for (engine, times) in ENGINES.iter().zip(race(&work, &cores, Answer::default())) {
        println!(
            "empty     {:13} {:8.3} µs a task",
            engine.name(),
            1e6 * median(times) / (EDGE * EDGE) as f64
        );
    }
}
