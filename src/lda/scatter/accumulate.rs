//! One pass from rows to their class means and within-class scatter, by Welford's update.
//!
//! A row x of count f, in a class that has n counts and the mean m so far, adds n·f / (n + f) times
//! (x − m)(x − m)ᵀ to the scatter. So the scatter is the Gram matrix of those scaled deviations, and no
//! large sums are ever subtracted.

use std::collections::BTreeSet;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::DMatrix;

use super::class_mean::{ClassMean, MeansByClass, pool};
use super::sparse::cross_tabulate;
use super::within::{Within, check_size};
use crate::base::error::Result;
use crate::base::gram::{BLOCK, Block, LANES, PanelRow, add_outer_products};
use crate::base::parallel::{self, GRAIN};
use crate::lda::input::features::Features;

/// The fewest rows that one thread sums at a time.
const SHORTEST_PIECE: usize = 64 * BLOCK;

/// The different `labels` in order, and each row's position among them.
pub(super) fn number_classes<L: Ord + Sync>(labels: &[L]) -> (Vec<&L>, Vec<u32>) {
    // An `Option` would double the size of a vector that has an entry for every row.
    const UNKNOWN: u32 = u32::MAX;
    // A sample nearly always holds every class. Where it does not, a second pass is needed.
    let mut known: BTreeSet<&L> = labels.iter().step_by(labels.len() / 1000 + 1).collect();
    let mut classes = vec![0; labels.len()];
    loop {
        let sorted = Vec::from_iter(known.iter().copied());
        parallel::for_chunks(&mut classes, GRAIN, |start, classes| {
            for (class, label) in classes.iter_mut().zip(&labels[start..]) {
                *class = sorted.binary_search(&label).map_or(UNKNOWN, |at| at as u32);
            }
        });
        if !classes.contains(&UNKNOWN) {
            return (sorted, classes);
        }
        known.extend(labels.iter().zip(&classes).filter(|row| *row.1 == UNKNOWN).map(|row| row.0));
    }
}

/// The class means and the scatter of rows whose `classes` are below `class_count`.
pub(super) fn accumulate(
    features: &Features<'_>,
    classes: &[u32],
    class_count: usize,
) -> Result<(MeansByClass, Within)> {
    check_size(classes.len(), features.column_count())?;
    if classes.len() < features.column_count() {
        return keep_vectors(features, classes, class_count);
    } else if let Some(rows) = features.sparse() {
        return Ok(cross_tabulate(features, rows, classes, class_count));
    }
    let piece = |rows| sum_products(features, classes, class_count, rows);
    let merge = |left: Result<(_, DMatrix<f64>)>, right: Result<(_, DMatrix<f64>)>| {
        let (mut classes, mut sum) = left?;
        let (others, other_sum) = right?;
        sum += other_sum;
        add_outer_products(&mut sum, 0, &pool(&mut classes, others), 1.0);
        Ok((classes, sum))
    };
    // Merging two pieces takes a step for each class, so pieces grow with the number of classes.
    let grain = (class_count.min(1024) * BLOCK).min(classes.len().div_ceil(2)).max(SHORTEST_PIECE);
    let (means, sum) = parallel::reduce(0..classes.len(), grain, &piece, &merge)?;
    Ok((means, Within::from_lower_triangle(sum)))
}

/// The class means of `rows`, and the lower triangle of their scatter.
fn sum_products(
    features: &Features<'_>,
    classes: &[u32],
    class_count: usize,
    rows: Range<usize>,
) -> Result<(MeansByClass, DMatrix<f64>)> {
    let size = features.column_count();
    let mut sum = DMatrix::zeros(size, size);
    let mut block = Block::new(size);
    let mut means = RunningMeans::new(size, class_count);
    for start in rows.clone().step_by(BLOCK) {
        let rows = start..rows.end.min(start + BLOCK);
        means.count_rows(features, classes, rows.clone());
        for (panel, lines) in block.refill(rows.len()).enumerate() {
            features.read_panel(rows.start, panel, lines);
            means.centre_panel(panel, lines);
        }
        block.add_products(&mut sum, 0, 1.0);
        // A bad value shows on the diagonal, so good rows are never scanned.
        if (0..size).any(|at| !sum[(at, at)].is_finite()) {
            features.checked_rows(rows)?;
        }
    }
    Ok((means.into_classes(size), sum))
}

/// For fewer rows than features: the class means, and the scatter as its vectors.
fn keep_vectors(
    features: &Features<'_>,
    classes: &[u32],
    class_count: usize,
) -> Result<(MeansByClass, Within)> {
    let rows = 0..classes.len();
    let size = features.column_count();
    let mut means = RunningMeans::new(size, class_count);
    means.count_rows(features, classes, rows.clone());
    let kept: Vec<usize> = rows.clone().filter(|&row| means.updates[row].scale > 0.0).collect();
    let mut entries = Vec::with_capacity(kept.len() * size);
    let mut lines = vec![PanelRow::default(); rows.len()];
    let mut is_finite = true;
    for panel in 0..size.div_ceil(LANES) {
        features.read_panel(0, panel, &mut lines);
        is_finite &= lines.iter().flat_map(|line| line.0).fold(true, |all, x| all & x.is_finite());
        means.centre_panel(panel, &mut lines);
        for lane in 0..LANES.min(size - panel * LANES) {
            entries.extend(kept.iter().map(|&row| lines[row].0[lane]));
        }
    }
    if !is_finite {
        features.checked_rows(rows)?;
    }
    Ok((means.into_classes(size), Within::Vectors(DMatrix::from_vec(kept.len(), size, entries))))
}

/// The coefficients of Welford's update for one row.
#[derive(Clone, Copy)]
struct Update {
    class: usize,
    /// The row's part of its class's count so far: 1 for the first row.
    fraction: f64,
    /// What the row's deviation is multiplied by before its outer product is taken.
    scale: f64,
}

/// One panel of a [`ClassMean`].
#[derive(Clone, Copy, Default)]
struct PanelMean {
    anchor: PanelRow,
    offset: PanelRow,
}

/// The class means so far. A block of rows is first counted, and then centred panel by panel.
struct RunningMeans {
    counts: Vec<f64>,
    /// For each panel, each class's mean.
    panels: Vec<Vec<PanelMean>>,
    /// One for each row of the current run.
    updates: Vec<Update>,
}

impl RunningMeans {
    fn new(size: usize, class_count: usize) -> Self {
        let panels = vec![vec![PanelMean::default(); class_count]; size.div_ceil(LANES)];
        Self { counts: vec![0.0; class_count], panels, updates: Vec::new() }
    }

    fn count_rows(&mut self, features: &Features<'_>, classes: &[u32], rows: Range<usize>) {
        let Self { counts, updates, .. } = self;
        updates.clear();
        updates.extend(rows.map(|row| {
            let class = classes[row] as usize;
            let before = counts[class];
            let count = features.frequency(row);
            counts[class] += count;
            let fraction = count / f64::max(counts[class], 1.0);
            Update { class, fraction, scale: (before * fraction).sqrt() }
        }));
    }

    fn centre_panel(&mut self, panel: usize, lines: &mut [PanelRow]) {
        let means = &mut self.panels[panel];
        dispatch!(Level::new(), simd => welford(simd, lines, &self.updates, means));
    }

    fn into_classes(self, size: usize) -> MeansByClass {
        let Self { counts, panels, .. } = self;
        let class_mean = |class: usize| {
            let part = |line: fn(&PanelMean) -> PanelRow| {
                (0..size).map(|at| line(&panels[at / LANES][class]).0[at % LANES]).collect()
            };
            let anchor = part(|mean| mean.anchor);
            let offset = part(|mean| mean.offset);
            ClassMean { count: counts[class], anchor, offset }
        };
        let present = (0..counts.len()).filter(|&class| counts[class] > 0.0);
        present.map(|class| (class as u32, class_mean(class))).collect()
    }
}

/// Welford's update: each row moves its class's mean, and is replaced by the vector whose
/// outer product it adds to the scatter.
#[inline(always)]
fn welford<S: Simd>(simd: S, lines: &mut [PanelRow], updates: &[Update], means: &mut [PanelMean]) {
    for (line, update) in lines.iter_mut().zip(updates) {
        let mean = &mut means[update.class];
        if update.fraction == 1.0 {
            *mean = PanelMean { anchor: *line, offset: PanelRow::default() };
        }
        let offset = f64x8::from_slice(simd, &mean.offset.0);
        let deviation =
            f64x8::from_slice(simd, &line.0) - f64x8::from_slice(simd, &mean.anchor.0) - offset;
        deviation.mul_add(update.fraction, offset).store_slice(&mut mean.offset.0);
        (deviation * update.scale).store_slice(&mut line.0);
    }
}
