//! One pass from rows to their class means and within-class scatter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::DMatrix;

use super::block::{Block, add_outer_products};
use super::class_mean::{ClassMean, pool};
use super::within::{Within, check_size};
use crate::base::error::Result;
use crate::base::parallel;
use crate::lda::input::features::Features;
use crate::lda::input::lines::{BLOCK, LANES, Line};

type MeansByLabel<'l, L> = BTreeMap<&'l L, ClassMean>;

/// The class means and the scatter of the rows, each taken `count(row)` times.
pub(super) fn accumulate<'l, L: Ord + Sync>(
    features: &Features<'_>,
    labels: &'l [L],
    count: impl Fn(usize) -> f64 + Sync,
) -> Result<(MeansByLabel<'l, L>, Within)> {
    check_size(labels.len(), features.column_count())?;
    if labels.len() < features.column_count() {
        return keep_vectors(features, labels, count);
    }
    let piece = |rows| sum_products(features, labels, rows, &count);
    let merge = |left: Result<(_, DMatrix<f64>)>, right: Result<(_, DMatrix<f64>)>| {
        let ((mut classes, mut sum), (others, other_sum)) = (left?, right?);
        sum += other_sum;
        add_outer_products(&mut sum, 0, &pool(&mut classes, others), 1.0);
        Ok((classes, sum))
    };
    let (classes, sum) = parallel::reduce(0..labels.len(), piece_length(labels), &piece, &merge)?;
    Ok((classes, Within::from_lower_triangle(sum)))
}

/// The rows that one thread sums at a time. Merging two pieces takes a step for each class, so
/// pieces grow with the number of classes, which a sample of the labels estimates.
fn piece_length<L: Ord>(labels: &[L]) -> usize {
    const SHORTEST: usize = 64 * BLOCK;
    if labels.len() <= SHORTEST {
        return SHORTEST;
    }
    let sampled: BTreeSet<&L> = labels.iter().step_by(997).take(1024).collect();
    (sampled.len() * BLOCK).min(labels.len().div_ceil(2)).max(SHORTEST)
}

/// The class means of `rows`, and the lower triangle of their scatter.
fn sum_products<'l, L: Ord>(
    features: &Features<'_>,
    labels: &'l [L],
    rows: Range<usize>,
    count: impl Fn(usize) -> f64,
) -> Result<(MeansByLabel<'l, L>, DMatrix<f64>)> {
    let size = features.column_count();
    let (mut sum, mut block) = (DMatrix::zeros(size, size), Block::new(size));
    let mut means = RunningMeans::new(size);
    for start in rows.clone().step_by(BLOCK) {
        let rows = start..rows.end.min(start + BLOCK);
        means.count_rows(labels, rows.clone(), &count);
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
fn keep_vectors<'l, L: Ord>(
    features: &Features<'_>,
    labels: &'l [L],
    count: impl Fn(usize) -> f64,
) -> Result<(MeansByLabel<'l, L>, Within)> {
    let (rows, size) = (0..labels.len(), features.column_count());
    let mut means = RunningMeans::new(size);
    means.count_rows(labels, rows.clone(), count);
    let kept: Vec<usize> = rows.clone().filter(|&row| means.updates[row].scale > 0.0).collect();
    let mut entries = Vec::with_capacity(kept.len() * size);
    let (mut lines, mut is_finite) = (vec![Line::default(); rows.len()], true);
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
    anchor: Line,
    offset: Line,
}

/// The class means so far. A block of rows is first counted, and then centred panel by panel.
struct RunningMeans<'l, L> {
    /// Classes are numbered as they appear.
    numbers: BTreeMap<&'l L, usize>,
    counts: Vec<f64>,
    /// For each panel, each class's mean.
    panels: Vec<Vec<PanelMean>>,
    /// One for each row of the current run.
    updates: Vec<Update>,
}

impl<'l, L: Ord> RunningMeans<'l, L> {
    fn new(size: usize) -> Self {
        let panels = vec![Vec::new(); size.div_ceil(LANES)];
        Self { numbers: BTreeMap::new(), counts: Vec::new(), panels, updates: Vec::new() }
    }

    fn count_rows(&mut self, labels: &'l [L], rows: Range<usize>, count: impl Fn(usize) -> f64) {
        let Self { numbers, counts, updates, .. } = self;
        updates.clear();
        updates.extend(rows.map(|row| {
            // Looking up is much quicker than an entry, and nearly every label has been met.
            let class = numbers.get(&labels[row]).copied().unwrap_or_else(|| {
                numbers.insert(&labels[row], counts.len());
                counts.push(0.0);
                counts.len() - 1
            });
            let (before, count) = (counts[class], count(row));
            counts[class] += count;
            let fraction = count / f64::max(counts[class], 1.0);
            Update { class, fraction, scale: (before * fraction).sqrt() }
        }));
    }

    fn centre_panel(&mut self, panel: usize, lines: &mut [Line]) {
        let means = &mut self.panels[panel];
        means.resize(self.counts.len(), PanelMean::default());
        dispatch!(Level::new(), simd => welford(simd, lines, &self.updates, means));
    }

    fn into_classes(self, size: usize) -> MeansByLabel<'l, L> {
        let Self { numbers, counts, panels, .. } = self;
        let class_mean = |class: usize| {
            let part = |line: fn(&PanelMean) -> Line| {
                let mut part = Vec::with_capacity(panels.len() * LANES);
                panels.iter().for_each(|panel| part.extend(line(&panel[class]).0));
                part.truncate(size);
                part
            };
            let (anchor, offset) = (part(|mean| mean.anchor), part(|mean| mean.offset));
            ClassMean { count: counts[class], anchor, offset }
        };
        let present = numbers.into_iter().filter(|&(_, class)| counts[class] > 0.0);
        present.map(|(label, class)| (label, class_mean(class))).collect()
    }
}

/// Welford's update: each row moves its class's mean, and is replaced by the vector whose
/// outer product it adds to the scatter.
#[inline(always)]
fn welford<S: Simd>(simd: S, lines: &mut [Line], updates: &[Update], means: &mut [PanelMean]) {
    for (line, update) in lines.iter_mut().zip(updates) {
        let mean = &mut means[update.class];
        if update.fraction == 1.0 {
            *mean = PanelMean { anchor: *line, offset: Line::default() };
        }
        let offset = f64x8::from_slice(simd, &mean.offset.0);
        let gap =
            f64x8::from_slice(simd, &line.0) - f64x8::from_slice(simd, &mean.anchor.0) - offset;
        gap.mul_add(update.fraction, offset).store_slice(&mut mean.offset.0);
        (gap * update.scale).store_slice(&mut line.0);
    }
}
