//! The flow tables side by side, on one core: 4 million IPv4 flows of eight packets each.
//!
//! A pass starts from an empty table. The engines take turns, and each one's fastest pass counts.

use std::time::Duration;

use wattmatch_datasets::flows::{Rules, each_header};
use wattmatch_datasets::{PatternSpec, TrafficSpec};
use wattmatch_engines::Config;
use wattmatch_engines::firewall::{ENGINES, Firewall, REFERENCE, Trace};

const ROUNDS: usize = 5;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rules = Rules::load(&PatternSpec::new("synthetic:acl,count=100"))?.list;
    let traffic = TrafficSpec::new("synthetic:flows,count=4000000");
    let trace = Trace::collect(|visit| each_header(&traffic, &mut |h, _| visit(h)).map(drop))?;
    let build = |engine| Firewall::new(engine, &Config::default(), &rules, &trace);
    let mut expected = vec![false; trace.packets()];
    build(REFERENCE)?.pass(&trace, &mut expected);

    let mut rivals = Vec::new();
    for &engine in ENGINES {
        rivals.push((build(engine)?, engine.name, Duration::MAX));
    }
    for _ in 0..ROUNDS {
        for (firewall, name, fastest) in &mut rivals {
            let mut verdicts = Vec::from_iter(expected.iter().map(|right| !right));
            *fastest = firewall.pass(&trace, &mut verdicts).min(*fastest);
            assert!(verdicts == expected, "{name} is wrong");
        }
    }
    for (firewall, name, fastest) in rivals {
        let rate = trace.packets() as f64 / 1e6 / fastest.as_secs_f64();
        println!(
            "{name:14}{rate:7.1} million packets/s  {:.4?}",
            Vec::from_iter(
                firewall
                    .metrics(&trace)
                    .into_iter()
                    .map(|(metric, value)| (metric.name, value))
            )
        );
    }
    Ok(())
}
