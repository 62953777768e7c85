//! One pass from rows to their scatter.

use std::collections::BTreeMap;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::block::{BLOCK, Block, LANES, Line};
use super::features::Features;
use super::scatter::{Centre, Scatter};
use crate::error::Result;

/// What one row does to its class.
#[derive(Clone, Copy)]
struct Update {
    class: usize,
    /// The row's part of its class's count so far: 1 for the first row.
    fraction: f64,
    /// What the row's deviation is multiplied by before its outer product is taken.
    scale: f64,
}

/// One panel of a class's mean, as in [`Centre`].
#[derive(Clone, Copy, Default)]
struct Mean {
    anchor: Line,
    offset: Line,
}

/// The scatter of `rows`, each taken `count(row)` times.
pub(super) fn accumulate<'l, L: Ord>(
    features: &Features<'_>,
    labels: &'l [L],
    rows: Range<usize>,
    count: impl Fn(usize) -> f64,
) -> Result<Scatter<&'l L>> {
    let size = features.column_count();
    let (mut scatter, mut block) = (Scatter::empty(size), Block::new(size));
    let (mut classes, mut counts) = (BTreeMap::new(), Vec::new());
    let mut means: Vec<Vec<Mean>> = vec![Vec::new(); size.div_ceil(LANES)];
    let mut updates = Vec::with_capacity(BLOCK.min(rows.len()));
    for start in rows.clone().step_by(BLOCK) {
        let rows = start..rows.end.min(start + BLOCK);
        updates.clear();
        for row in rows.clone() {
            let class = *classes.entry(&labels[row]).or_insert(counts.len());
            if class == counts.len() {
                counts.push(0.0);
            }
            let (before, count) = (counts[class], count(row));
            counts[class] += count;
            let fraction = count / f64::max(counts[class], 1.0);
            updates.push(Update { class, fraction, scale: (before * fraction).sqrt() });
        }
        for (panel, (lines, means)) in block.refill(rows.len()).zip(&mut means).enumerate() {
            means.resize(counts.len(), Mean::default());
            features.read_panel(rows.start, panel, lines);
            dispatch!(Level::new(), simd => centre(simd, lines, &updates, means));
        }
        block.add_products(&mut scatter.within, 0, 1.0);
        // A bad value shows on the diagonal, so good rows are never scanned.
        if (0..size).any(|at| !scatter.within[(at, at)].is_finite()) {
            features.checked_rows(rows)?;
        }
    }

    for (label, class) in classes.into_iter().filter(|&(_, class)| counts[class] > 0.0) {
        let part = |line: fn(&Mean) -> Line| {
            let mut part = Vec::with_capacity(means.len() * LANES);
            means.iter().for_each(|panel| part.extend(line(&panel[class]).0));
            part.truncate(size);
            part
        };
        let (anchor, offset) = (part(|mean| mean.anchor), part(|mean| mean.offset));
        scatter.classes.insert(label, Centre { count: counts[class], anchor, offset });
        scatter.row_count += counts[class] as u64;
    }
    Ok(scatter)
}

/// Welford's update: each row moves its class's mean, and is replaced by the vector whose
/// outer product it adds to the scatter.
#[inline(always)]
fn centre<S: Simd>(simd: S, lines: &mut [Line], updates: &[Update], means: &mut [Mean]) {
    for (line, update) in lines.iter_mut().zip(updates) {
        let mean = &mut means[update.class];
        if update.fraction == 1.0 {
            *mean = Mean { anchor: *line, offset: Line::default() };
        }
        let offset = f64x8::from_slice(simd, &mean.offset.0);
        let gap =
            f64x8::from_slice(simd, &line.0) - f64x8::from_slice(simd, &mean.anchor.0) - offset;
        gap.mul_add(update.fraction, offset).store_slice(&mut mean.offset.0);
        (gap * update.scale).store_slice(&mut line.0);
    }
}
