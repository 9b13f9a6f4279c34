//! A tiled matrix product. A task adds the product of two tiles to a third.

use std::ops::Range;
use std::sync::Mutex;

use wattmatch_datasets::Matrices;

use super::{Answer, own};
use crate::tasks::{Graph, Task, Work};
use crate::wide::with_wide_vectors;

/// The sums of this many columns stay in registers.
const STRIP: usize = 32;

pub struct Product {
    order: usize,
    /// The rows of a tile, and the tiles of a row.
    edge: usize,
    tiles: usize,
    /// Tile by tile, filled up with zeros. Sums stay below 2^24, so floats hold them exactly.
    factors: [Vec<Vec<f32>>; 2],
    product: Vec<Mutex<Vec<f32>>>,
    graph: Graph,
}

pub fn edge(matrices: &Matrices, block_bytes: usize) -> usize {
    (block_bytes / 4)
        .isqrt()
        .min(matrices.order)
        .next_multiple_of(STRIP)
}

impl Product {
    pub fn new(matrices: &Matrices, block_bytes: usize) -> Self {
        let order = matrices.order;
        let edge = edge(matrices, block_bytes);
        let tiles = order.div_ceil(edge);
        let blank = || vec![vec![0.0; edge * edge]; tiles * tiles];
        let mut this = Self {
            order,
            edge,
            tiles,
            factors: [blank(), blank()],
            product: blank().into_iter().map(Mutex::new).collect(),
            graph: Graph::default(),
        };
        for (factor, entries) in matrices.factors.iter().enumerate() {
            for (place, &entry) in entries.iter().enumerate() {
                let (tile, within) = this.locate(place);
                this.factors[factor][tile][within] = entry.into();
            }
        }
        let area = tiles * tiles;
        for task in 0..area * tiles {
            let [left, right, sum] = this.tiles_of(task);
            this.graph
                .add(Task::plain(0), &[area + left, 2 * area + right], &[sum]);
        }
        this
    }

    /// The tile of an entry, and its place in that.
    fn locate(&self, place: usize) -> (usize, usize) {
        let (row, column) = (place / self.order, place % self.order);
        let edge = self.edge;
        (
            row / edge * self.tiles + column / edge,
            row % edge * edge + column % edge,
        )
    }

    fn tiles_of(&self, task: usize) -> [usize; 3] {
        let tiles = self.tiles;
        let (inner, sum) = (task / (tiles * tiles), task % (tiles * tiles));
        [
            sum / tiles * tiles + inner,
            inner * tiles + sum % tiles,
            sum,
        ]
    }
}

#[inline(always)]
fn multiply_add(left: &[f32], right: &[f32], sum: &mut [f32], edge: usize) {
    for (left, sum) in left.chunks_exact(edge).zip(sum.chunks_exact_mut(edge)) {
        for (strip, sum) in sum.as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
            let mut held = *sum;
            for (factor, row) in left.iter().zip(right.chunks_exact(edge)) {
                let row = &row.as_chunks::<STRIP>().0[strip];
                for column in 0..STRIP {
                    held[column] += factor * row[column];
                }
            }
            *sum = held;
        }
    }
}

impl Work for Product {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(&self, task: usize, _: Range<usize>, _: usize) {
        let [left, right, sum] = self.tiles_of(task);
        let mut sum = own(&self.product[sum]);
        with_wide_vectors(
            #[inline(always)]
            || {
                multiply_add(
                    &self.factors[0][left],
                    &self.factors[1][right],
                    &mut sum,
                    self.edge,
                )
            },
        );
    }

    fn reset(&self) {
        self.product.iter().for_each(|tile| own(tile).fill(0.0));
    }

    fn answer(&self) -> Answer {
        let product = Vec::from_iter(self.product.iter().map(own));
        let row = |row: usize| {
            let tiles = product[row / self.edge * self.tiles..][..self.tiles].iter();
            tiles
                .flat_map(move |tile| &tile[row % self.edge * self.edge..][..self.edge])
                .take(self.order)
        };
        Answer::of(
            (0..self.order)
                .flat_map(row)
                .map(|&entry| entry as i32 as u64),
        )
    }
}

pub fn reference(Matrices { order, factors }: &Matrices) -> Answer {
    let row = |left: &[i8]| {
        let mut sums = vec![0; *order];
        for (&factor, right) in left.iter().zip(factors[1].chunks(*order)) {
            for (sum, &entry) in sums.iter_mut().zip(right) {
                *sum += i32::from(factor) * i32::from(entry);
            }
        }
        sums
    };
    Answer::of(
        factors[0]
            .chunks(*order)
            .flat_map(row)
            .map(|entry| entry as u64),
    )
}
