//! The matrix product (X − origin)·D behind scores, coordinates, classes and posteriors.
//!
//! The rows of X are taken a [`Tile`] at a time, one in each lane of the vector registers. So every step
//! is the same for all lanes, however few the features or classes, and each row's sums run in the order
//! of its features. A tile's coordinates are turned into results while they are still in the cache.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use crate::base::error::{Error, Result};
use crate::base::gram::{LANES, is_wide};
use crate::base::hints::on_huge_pages;
use crate::base::parallel;
use crate::base::sums::sum_over;
use crate::lda::input::cells::EncodedRows;
use crate::lda::input::features::Features;
use crate::lda::input::tiles::{TILE, Tile};

/// The features that are read at once. Their tiles fill 16 kB, and so stay in the first-level cache.
const FEATURES_AT_ONCE: usize = 64;
/// About this many multiplications make it worth waking another thread.
const TASK_COST: usize = 1 << 21;

/// Given a range of rows and their coordinates (one tile per direction), fills one tile per result.
pub(super) type Finish<'a> = &'a (dyn Fn(Range<usize>, &[Tile], &mut [Tile]) -> Result<()> + Sync);

/// The map x ↦ (x − origin)·D.
pub(super) struct Projection<'a> {
    /// D, one direction after another.
    pub(super) directions: &'a [f64],
    /// The point that is subtracted from each row. Without one, fused multiply-add is not used either,
    /// so that evaluating the printed rule gives a bit-identical score.
    pub(super) origin: Option<&'a [f64]>,
}

impl Projection<'_> {
    /// Each row's coordinates, column after column.
    pub(super) fn coordinates(&self, features: &Features<'_>) -> Result<Vec<f64>> {
        let count = self.directions.len() / features.column_count();
        self.map(features, count, 0, |coordinate| coordinate, None)
    }

    /// The `width` results that `finish` gives for each row, in column-major order. `cost` is the work
    /// of `finish`, in multiplications per row. Without `finish`, the results are the coordinates.
    pub(super) fn map<T: Clone + Default + Send>(
        &self,
        features: &Features<'_>,
        width: usize,
        cost: usize,
        convert: impl Fn(f64) -> T + Sync,
        finish: Option<Finish<'_>>,
    ) -> Result<Vec<T>> {
        let row_count = features.validate()?;
        let size = features.column_count();
        let count = self.directions.len() / size;
        let mut starts = Vec::new();
        if let (Some(table), Some(origin)) = (features.encoded(), self.origin) {
            // A table's indicators are not centred, so their means are taken off each sum.
            let of_indicator =
                |(feature, &mean)| if table.is_indicator(feature) { mean } else { 0.0 };
            let means = Vec::from_iter(origin.iter().enumerate().map(of_indicator));
            let start = |direction| -sum_over(direction, &means, |weight, mean| weight * mean);
            starts.extend(self.directions.chunks(size).map(start));
        }
        // Reading a value costs about as much as four multiplications, and handling a row as forty.
        let cost =
            cost + 40 + (count + 4) * features.encoded().map_or(size, EncodedRows::run_count);
        fill_columns(row_count, width, cost, &|task, columns| {
            let read_count = size.min(FEATURES_AT_ONCE);
            let mut buffer = vec![[0.0; TILE]; read_count + count + width + 1];
            let buffer = buffer.as_flattened_mut();
            // Align the buffer, so that each SIMD load lies within one cache line.
            let skipped = buffer.as_ptr().addr().wrapping_neg() / size_of::<f64>() % LANES;
            let (values, rest) = buffer[skipped..].as_chunks_mut().0.split_at_mut(read_count);
            let (coordinates, results) = rest.split_at_mut(count);
            for start in task.clone().step_by(TILE) {
                let rows = start..task.end.min(start + TILE);
                self.project(features, rows.clone(), &starts, values, coordinates)?;
                let results = match finish {
                    Some(finish) => {
                        finish(rows, coordinates, &mut results[..width]).map(|()| &*results)?
                    }
                    None => &*coordinates,
                };
                for (column, tile) in columns.iter_mut().zip(results) {
                    for (place, &result) in column[start - task.start..].iter_mut().zip(tile) {
                        *place = convert(result);
                    }
                }
            }
            Ok(())
        })
    }

    /// Fills the `coordinates` of `rows`, starting each sum from its entry in `starts`, or from 0.
    /// `values` is scratch space.
    fn project(
        &self,
        features: &Features<'_>,
        rows: Range<usize>,
        starts: &[f64],
        values: &mut [Tile],
        coordinates: &mut [Tile],
    ) -> Result<()> {
        let is_finite = dispatch!(Level::new(), simd => {
            for (at, tile) in coordinates.iter_mut().enumerate() {
                *tile = [starts.get(at).copied().unwrap_or(0.0); TILE];
            }
            self.add_products(simd, features, rows.clone(), values, coordinates);
            coordinates.as_flattened().iter().fold(true, |all, own| all & own.is_finite())
        });
        if is_finite {
            return Ok(());
        }
        // A non-finite input makes its row's sums non-finite, so the inputs need checking only now.
        features.checked_rows(rows.clone())?;
        for (lane, row) in rows.enumerate() {
            check_scores(row, coordinates.iter().map(|tile| &tile[lane]))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn add_products<S: Simd>(
        &self,
        simd: S,
        features: &Features<'_>,
        rows: Range<usize>,
        values: &mut [Tile],
        coordinates: &mut [Tile],
    ) {
        let size = features.column_count();
        if let Some(table) = features.encoded() {
            for (sums, direction) in coordinates.iter_mut().zip(self.directions.chunks(size)) {
                table.add_weighted(rows.clone(), direction, self.origin, sums);
            }
            return;
        }
        for first in (0..size).step_by(FEATURES_AT_ONCE) {
            let values = &mut values[..FEATURES_AT_ONCE.min(size - first)];
            features.read_tiles(simd, rows.clone(), first, values);
            let weights = &self.directions[first..];
            if let Some(origin) = self.origin {
                for (tile, &origin) in values.iter_mut().zip(&origin[first..]) {
                    update(
                        simd,
                        tile,
                        #[inline(always)]
                        |value| value - origin,
                    );
                }
                accumulate(
                    simd,
                    values,
                    weights,
                    size,
                    coordinates,
                    #[inline(always)]
                    |sum, value, weight| value.mul_add(weight, sum),
                );
            } else {
                accumulate(
                    simd,
                    values,
                    weights,
                    size,
                    coordinates,
                    #[inline(always)]
                    |sum, value, weight| sum + value * weight,
                );
            }
        }
    }
}

/// The kernel: sums[j] = step(sums[j], values[i], weights[j·stride + i]), for each i in turn.
#[inline(always)]
pub(super) fn accumulate<S: Simd>(
    simd: S,
    values: &[Tile],
    weights: &[f64],
    stride: usize,
    sums: &mut [Tile],
    step: impl Fn(f64x8<S>, f64x8<S>, f64) -> f64x8<S> + Copy,
) {
    // Where the registers can hold two tiles of sums, each value that is loaded serves both.
    let paired = if is_wide(simd) { sums.len() / 2 * 2 } else { 0 };
    for first in (0..paired).step_by(2) {
        in_registers::<S, 2>(
            simd,
            values,
            &weights[first * stride..],
            stride,
            &mut sums[first..],
            step,
        );
    }
    for first in paired..sums.len() {
        in_registers::<S, 1>(
            simd,
            values,
            &weights[first * stride..],
            stride,
            &mut sums[first..],
            step,
        );
    }
}

/// [`accumulate`] for the first `COUNT` of the `tiles`, which stay in registers throughout.
#[inline(always)]
fn in_registers<S: Simd, const COUNT: usize>(
    simd: S,
    values: &[Tile],
    weights: &[f64],
    stride: usize,
    tiles: &mut [Tile],
    step: impl Fn(f64x8<S>, f64x8<S>, f64) -> f64x8<S>,
) {
    let mut sums = [[f64x8::splat(simd, 0.0); TILE / LANES]; COUNT];
    let mut runs = [weights; COUNT];
    for at in 0..COUNT {
        runs[at] = &weights[at * stride..][..values.len()];
        for (sum, lanes) in sums[at].iter_mut().zip(tiles[at].as_chunks::<LANES>().0) {
            *sum = f64x8::from_slice(simd, lanes);
        }
    }
    for (index, tile) in values.iter().enumerate() {
        for (sums, weights) in sums.iter_mut().zip(runs) {
            for (sum, lanes) in sums.iter_mut().zip(tile.as_chunks::<LANES>().0) {
                *sum = step(*sum, f64x8::from_slice(simd, lanes), weights[index]);
            }
        }
    }
    for at in 0..COUNT {
        for (sum, lanes) in sums[at].iter().zip(tiles[at].as_chunks_mut::<LANES>().0) {
            sum.store_slice(lanes);
        }
    }
}

/// Applies `change` to every lane of `tile`.
#[inline(always)]
pub(super) fn update<S: Simd>(simd: S, tile: &mut Tile, change: impl Fn(f64x8<S>) -> f64x8<S>) {
    for lanes in tile.as_chunks_mut::<LANES>().0 {
        change(f64x8::from_slice(simd, lanes)).store_slice(lanes);
    }
}

/// Refuses a `row` whose `scores` are not all finite.
pub(super) fn check_scores<'a>(
    row: usize,
    scores: impl IntoIterator<Item = &'a f64>,
) -> Result<()> {
    if scores.into_iter().all(|score| score.is_finite()) {
        return Ok(());
    }
    Err(Error::Overflow { what: format!("the score of row index {row}") })
}

/// Given a range of rows, fills the slice of each column that holds them.
type Fill<'a, T> = &'a (dyn Fn(Range<usize>, &mut [&mut [T]]) -> Result<()> + Sync);

/// A matrix of `width` columns, column after column, which threads `fill` at about `cost`
/// multiplications a row. Of several errors, that of the earliest rows is returned.
pub(crate) fn fill_columns<T: Clone + Default + Send>(
    rows: usize,
    width: usize,
    cost: usize,
    fill: Fill<'_, T>,
) -> Result<Vec<T>> {
    let mut results = on_huge_pages(vec![T::default(); rows * width]);
    if rows > 0 {
        fill_halves(0..rows, &mut Vec::from_iter(results.chunks_mut(rows)), cost, fill)?;
    }
    Ok(results)
}

/// Halves the `rows` of the `columns` between two threads for as long as each has enough to do.
fn fill_halves<T: Send>(
    rows: Range<usize>,
    columns: &mut [&mut [T]],
    cost: usize,
    fill: Fill<'_, T>,
) -> Result<()> {
    let half = (rows.len() / 2).next_multiple_of(TILE);
    if half >= rows.len() || half.saturating_mul(cost) < TASK_COST {
        return fill(rows, columns);
    }
    let middle = rows.start + half;
    let (mut upper, mut lower): (Vec<_>, Vec<_>) =
        columns.iter_mut().map(|column| column.split_at_mut(half)).unzip();
    let (first, second) = parallel::join(
        || fill_halves(rows.start..middle, &mut upper, cost, fill),
        || fill_halves(middle..rows.end, &mut lower, cost, fill),
    );
    first.and(second)
}
