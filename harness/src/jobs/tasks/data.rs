//! Which problem a pair of data sets stands for.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use wattmatch_datasets::flows::Packets;
use wattmatch_datasets::{Language, Matrices, Points};
use wattmatch_engines::tasks::Problem;
use wattmatch_results::DataSet;

use crate::jobs::matching::describe_patterns;
use crate::jobs::{Description, Failure, Inputs};

/// Reads or makes the data. Matrices and points take no patterns.
pub fn load(inputs: &Inputs, memory: u64) -> Result<(Problem, Description), Failure> {
    let mut hash = Sha256::new();
    let mut patterns = DataSet::default();
    let mut warnings = Vec::new();
    let (problem, bytes, count) = if let Some(matrices) = Matrices::generate(&inputs.traffic)? {
        matrices
            .factors
            .iter()
            .for_each(|factor| hash.update(bytemuck::cast_slice(factor)));
        let entries = 2 * matrices.order.pow(2);
        (Problem::Product(Arc::new(matrices)), 4 * entries, entries)
    } else if let Some(points) = Points::generate(&inputs.traffic)? {
        hash.update(format!(
            "{} {} {} ",
            points.dimensions, points.clusters, points.iterations
        ));
        hash.update(&points.coordinates);
        let (bytes, count) = (points.coordinates.len(), points.count());
        (Problem::KMeans(Arc::new(points)), bytes, count)
    } else {
        let loaded = inputs.patterns.load()?;
        if loaded.set.language() != Language::Literals {
            return Err(Failure::Input(format!(
                "{}: the tasks job matches literals; name a pattern list or rules",
                inputs.patterns.source
            )));
        }
        patterns = describe_patterns(inputs, &loaded);
        let (packets, of_traffic) = Packets::load(&inputs.traffic, &loaded.set, memory / 2)?;
        warnings = [loaded.warnings, of_traffic].concat();
        for (packet, &header) in packets.headers.iter().enumerate() {
            header.add_to(&mut hash);
            hash.update((packets.span(packet..packet + 1).len() as u64).to_be_bytes());
        }
        hash.update(&packets.payloads);
        let (bytes, count) = (packets.payloads.len(), packets.headers.len());
        (
            Problem::Pipeline(Arc::new(packets), Arc::new(loaded.set)),
            bytes,
            count,
        )
    };
    let rounds = match &problem {
        Problem::KMeans(points) => points.iterations as u64,
        _ => 1,
    };
    let traffic = DataSet {
        sha256: format!("{:x}", hash.finalize()),
        bytes: bytes as u64 * rounds,
        count: Some(count as u64),
        for_patterns: inputs
            .traffic
            .needs_patterns()
            .then(|| inputs.patterns.name()),
        ..inputs.traffic_record()
    };
    Ok((
        problem,
        Description {
            patterns,
            traffic,
            streamed: false,
            compile_s: 0.0,
            warnings,
        },
    ))
}
