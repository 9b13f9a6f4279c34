//! Lloyd's k-means in integers, so that the result does not depend on who adds what up.
//!
//! A point goes to the nearest centre, the first of equals. A centre moves to the mean of its points,
//! rounded down. The answer covers the centres, the labels, and the distances of all iterations.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use bytemuck::{cast_slice, cast_slice_mut};
use crossbeam_utils::CachePadded;
use wattmatch_datasets::Points;

use super::{Answer, own};
use crate::tasks::faults::Blocks;
use crate::tasks::{Graph, Task, Work};
use crate::wide::with_wide_vectors;

const ASSIGN: usize = 0;
const UPDATE: usize = 1;

/// k-means as tasks: for each iteration, a parallel loop that assigns the points, and a task that moves the centres.
pub struct KMeans {
    points: Arc<Points>,
    block_points: usize,
    graph: Graph,
    /// The sum of all distances so far, and then the centres' bytes.
    centres: RwLock<Vec<u64>>,
    labels: Vec<AtomicU8>,
    /// Each worker's: the sum of distances, and then for each cluster its count and the sums of its coordinates.
    sums: Vec<CachePadded<Mutex<Vec<u64>>>>,
}

/// Differences of 16 bits and wrapping sums let the compiler use its widest multiply-add.
#[inline(always)]
fn distance(a: &[u8], b: &[u8]) -> u32 {
    let (a, b) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut sum = 0_i32;
    for (a, b) in a.0.iter().zip(b.0) {
        for at in 0..32 {
            let apart = i32::from(i16::from(a[at]).wrapping_sub(b[at].into()));
            sum = sum.wrapping_add(apart.wrapping_mul(apart));
        }
    }
    for (a, b) in a.1.iter().zip(b.1) {
        sum += i32::from(a.abs_diff(*b)).pow(2);
    }
    sum as u32
}

impl KMeans {
    /// With blocks of about `block_bytes`, which `width` of `workers` may share.
    pub fn new(points: Arc<Points>, block_bytes: usize, width: usize, workers: usize) -> Self {
        let block_points = (block_bytes / points.dimensions).clamp(1, points.count());
        let mut graph = Graph::default();
        let [centres, sums] = [0, 1];
        for _ in 0..points.iterations {
            let assign = Task {
                kind: ASSIGN,
                iterations: points.count(),
                block: block_points,
                width,
            };
            graph.add(assign, &[centres], &[sums]);
            graph.add(Task::plain(UPDATE), &[], &[centres, sums]);
        }
        let words = 1 + points.clusters * (1 + points.dimensions);
        Self {
            block_points,
            graph,
            centres: RwLock::new(Self::first_centres(&points)),
            labels: (0..points.count()).map(|_| AtomicU8::new(0)).collect(),
            sums: (0..workers)
                .map(|_| Mutex::new(vec![0; words]).into())
                .collect(),
            points,
        }
    }

    fn first_centres(points: &Points) -> Vec<u64> {
        let bytes = points.clusters * points.dimensions;
        let mut words = vec![0; 1 + bytes.div_ceil(8)];
        cast_slice_mut(&mut words[1..])[..bytes].copy_from_slice(&points.coordinates[..bytes]);
        words
    }

    /// All that the next iteration takes from those before.
    pub fn state(&self) -> Vec<u64> {
        self.centres.read().expect("no task panicked").clone()
    }

    /// Goes on from an earlier [`Self::state`].
    pub fn restore(&self, state: &[u64]) {
        self.centres
            .write()
            .expect("no task panicked")
            .copy_from_slice(state);
    }

    fn centre_bytes<'a>(&self, centres: &'a [u64]) -> &'a [u8] {
        &cast_slice(&centres[1..])[..self.points.clusters * self.points.dimensions]
    }

    fn coordinates(&self, points: Range<usize>) -> &[u8] {
        &self.points.coordinates
            [points.start * self.points.dimensions..points.end * self.points.dimensions]
    }

    fn assign(
        &self,
        centres: &[u64],
        points: &[u8],
        sums: &mut [u64],
        mut label: impl FnMut(usize, u8),
    ) {
        let dimensions = self.points.dimensions;
        let centres = self.centre_bytes(centres);
        with_wide_vectors(
            #[inline(always)]
            || {
                for (number, point) in points.chunks_exact(dimensions).enumerate() {
                    let mut best = u64::MAX;
                    for (cluster, centre) in (0..).zip(centres.chunks_exact(dimensions)) {
                        best = best.min(u64::from(distance(point, centre)) << 8 | cluster);
                    }
                    label(number, best as u8);
                    sums[0] += best >> 8;
                    let own = &mut sums[1 + usize::from(best as u8) * (1 + dimensions)..];
                    own[0] += 1;
                    own[1..]
                        .iter_mut()
                        .zip(point)
                        .for_each(|(sum, &at)| *sum += u64::from(at));
                }
            },
        );
    }

    /// Moves the centres, and empties `sums`.
    fn update(&self, centres: &mut [u64], sums: &mut [u64]) {
        let dimensions = self.points.dimensions;
        centres[0] = centres[0].wrapping_add(sums[0]);
        let bytes: &mut [u8] = cast_slice_mut(&mut centres[1..]);
        for (centre, sums) in bytes
            .chunks_exact_mut(dimensions)
            .zip(sums[1..].chunks_exact(1 + dimensions))
        {
            for (at, sum) in centre.iter_mut().zip(&sums[1..]) {
                *at = sum.checked_div(sums[0]).map_or(*at, |mean| mean as u8);
            }
        }
        sums.fill(0);
    }

    /// The right answers after one iteration, after two, and so on up to `iterations`.
    pub fn references(points: &Points, iterations: usize) -> Vec<Answer> {
        let all = Vec::from_iter(points.coordinates.chunks(points.dimensions));
        let mut centres = Vec::from_iter(all[..points.clusters].iter().map(|point| point.to_vec()));
        let (mut total, mut distances, mut clustering) = (0_u64, 0, 0);
        let mut has_moved = true;
        let next = |_| {
            // Once no centre moves, every iteration is like the one before.
            if has_moved {
                let before = centres.clone();
                let labels;
                (distances, labels) = plain_iteration(&all, &mut centres);
                clustering = checksum(&centres.concat(), labels);
                has_moved = centres != before;
            }
            total = total.wrapping_add(distances);
            Answer::of([clustering, total])
        };
        (0..iterations).map(next).collect()
    }
}

/// Moves the centres, and returns the sum of the distances and each point's label.
fn plain_iteration(points: &[&[u8]], centres: &mut [Vec<u8>]) -> (u64, Vec<u8>) {
    let mut members = vec![Vec::new(); centres.len()];
    let (mut distances, mut labels) = (0, Vec::new());
    for point in points {
        let far = |centre: &Vec<u8>| {
            centre
                .iter()
                .zip(*point)
                .map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2))
                .sum::<u32>()
        };
        let (least, label) = centres
            .iter()
            .map(far)
            .zip(0..)
            .min()
            .expect("there is a centre");
        distances += u64::from(least);
        members[label].push(*point);
        labels.push(label as u8);
    }
    for (centre, members) in centres
        .iter_mut()
        .zip(members)
        .filter(|(_, members)| !members.is_empty())
    {
        for (dimension, at) in centre.iter_mut().enumerate() {
            let sum: u64 = members
                .iter()
                .map(|point| u64::from(point[dimension]))
                .sum();
            *at = (sum / members.len() as u64) as u8;
        }
    }
    (distances, labels)
}

fn checksum(centres: &[u8], labels: impl IntoIterator<Item = u8>) -> u64 {
    Answer::of(centres.iter().copied().chain(labels).map(u64::from)).checksum
}

fn answer(distances: u64, centres: &[u8], labels: impl IntoIterator<Item = u8>) -> Answer {
    Answer::of([checksum(centres, labels), distances])
}

fn add(sums: &mut [u64], more: &[u64]) {
    sums.iter_mut()
        .zip(more)
        .for_each(|(sum, more)| *sum = sum.wrapping_add(*more));
}

impl Work for KMeans {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(&self, task: usize, points: Range<usize>, worker: usize) {
        const BROKEN: &str = "a scheduler broke a dependency";
        if task % 2 == ASSIGN {
            let labels = &self.labels[points.clone()];
            let label = |number: usize, label| labels[number].store(label, Ordering::Relaxed);
            self.assign(
                &self.centres.try_read().expect(BROKEN),
                self.coordinates(points),
                &mut own(&self.sums[worker]),
                label,
            );
            return;
        }
        let mut sums = own(&self.sums[0]);
        for other in &self.sums[1..] {
            let mut other = own(other);
            add(&mut sums, &other);
            other.fill(0);
        }
        self.update(&mut self.centres.try_write().expect(BROKEN), &mut sums);
    }

    fn reset(&self) {
        self.restore(&Self::first_centres(&self.points));
        self.labels
            .iter()
            .for_each(|label| label.store(0, Ordering::Relaxed));
    }

    fn answer(&self) -> Answer {
        let centres = self.state();
        answer(
            centres[0],
            self.centre_bytes(&centres),
            self.labels
                .iter()
                .map(|label| label.load(Ordering::Relaxed)),
        )
    }
}

impl KMeans {
    fn blocks_per_iteration(&self) -> usize {
        self.points.count().div_ceil(self.block_points)
    }

    fn points_of(&self, block: usize) -> Range<usize> {
        self.graph.tasks[ASSIGN].iterations_of(block % self.blocks_per_iteration())
    }

    /// The words of the centres and of the sums. In a state the labels follow those.
    fn words(&self) -> [usize; 2] {
        let Points {
            clusters,
            dimensions,
            ..
        } = *self.points;
        [
            1 + (clusters * dimensions).div_ceil(8),
            1 + clusters * (1 + dimensions),
        ]
    }
}

impl Blocks for KMeans {
    fn count(&self) -> usize {
        self.points.iterations * self.blocks_per_iteration()
    }

    fn start(&self) -> Vec<u64> {
        let mut state = Self::first_centres(&self.points);
        state.resize(
            state.len() + self.words()[1] + self.points.count().div_ceil(8),
            0,
        );
        state
    }

    fn input(&self, block: usize) -> &[u8] {
        self.coordinates(self.points_of(block))
    }

    fn compute(&self, state: &[u64], block: usize, input: &[u8], output: &mut Vec<u64>) {
        let [centres, sums] = self.words();
        output.resize(sums + self.points_of(block).len().div_ceil(8), 0);
        let (sums, labels) = output.split_at_mut(sums);
        let labels: &mut [u8] = cast_slice_mut(labels);
        self.assign(&state[..centres], input, sums, |number, label| {
            labels[number] = label
        });
    }

    fn apply(&self, state: &mut [u64], block: usize, output: &[u64]) {
        let (centres, rest) = state.split_at_mut(self.words()[0]);
        let (sums, labels) = rest.split_at_mut(self.words()[1]);
        let points = self.points_of(block);
        add(sums, output);
        cast_slice_mut::<_, u8>(labels)[points.clone()]
            .copy_from_slice(&cast_slice(&output[sums.len()..])[..points.len()]);
        if points.end == self.points.count() {
            self.update(centres, sums);
        }
    }

    fn answer_of(&self, state: &[u64]) -> Answer {
        let labels: &[u8] = cast_slice(&state[self.words().iter().sum()..]);
        answer(
            state[0],
            self.centre_bytes(state),
            labels[..self.points.count()].iter().copied(),
        )
    }
}
