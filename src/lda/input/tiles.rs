//! Reading rows for prediction, which takes one row in each lane of the vector registers.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::features::Features;
use super::layout::FeatureLayout;
use crate::base::gram::LANES;
use crate::base::hints::prefetch;
use crate::base::real::Floats;

/// The rows that are predicted together. A few registers of them keep the arithmetic units busy.
pub(crate) const TILE: usize = 4 * LANES;

/// One quantity, such as a feature or a coordinate, for each of those rows.
pub(crate) type Tile = [f64; TILE];

impl Features<'_> {
    /// Fills a tile for each feature from `first` on, with its values in `rows`. Lanes past the last row
    /// keep what they held. A table's features are not read this way.
    #[inline(always)]
    pub(crate) fn read_tiles<S: Simd>(
        &self,
        simd: S,
        rows: Range<usize>,
        first: usize,
        tiles: &mut [Tile],
    ) {
        if let (&FeatureLayout::Rows { values, columns }, None, None) = (&self.layout, self.subset, &self.picked)
            // Whole registers are loaded, which may reach into the rows that follow.
            && (rows.start + TILE) * columns + LANES <= values.len()
        {
            let start = rows.start * columns + first;
            return match values {
                Floats::Single(values) => transpose(simd, &values[start..], columns, tiles),
                Floats::Double(values) => transpose(simd, &values[start..], columns, tiles),
            };
        }
        for (tile, feature) in tiles.iter_mut().zip(first..) {
            let column = self.picked.as_ref().map_or(feature, |picked| picked[feature]);
            match self.layout.column(column) {
                (Floats::Single(values), stride) => {
                    self.read_tile(values, stride, rows.clone(), tile)
                }
                (Floats::Double(values), stride) => {
                    self.read_tile(values, stride, rows.clone(), tile)
                }
            }
        }
    }

    /// Reads `rows` of a column whose values lie `stride` apart.
    #[inline(always)]
    fn read_tile<T: Copy + Into<f64>>(
        &self,
        values: &[T],
        stride: usize,
        rows: Range<usize>,
        tile: &mut Tile,
    ) {
        if let (None, 1, TILE) = (self.subset, stride, rows.len()) {
            // The processor's own prefetching cannot follow more than a few dozen columns.
            prefetch(values, rows.start + 2 * TILE..rows.start + 3 * TILE);
            for (lane, &value) in tile.iter_mut().zip(&values[rows.start..][..TILE]) {
                *lane = value.into();
            }
        } else {
            for (lane, row) in tile.iter_mut().zip(rows) {
                *lane = values[self.subset.map_or(row, |subset| subset[row]) * stride].into();
            }
        }
    }
}

/// Fills the `tiles` from rows that start `stride` apart, eight rows and eight features at a time.
#[inline(always)]
fn transpose<S: Simd, T: Copy + Into<f64>>(
    simd: S,
    values: &[T],
    stride: usize,
    tiles: &mut [Tile],
) {
    for first_row in (0..TILE).step_by(LANES) {
        for (panel, tiles) in tiles.chunks_mut(LANES).enumerate() {
            let mut square = [f64x8::splat(simd, 0.0); LANES];
            for (row, register) in square.iter_mut().enumerate() {
                let start = (first_row + row) * stride + panel * LANES;
                prefetch(values, start + TILE * stride..start + TILE * stride + 1);
                let cells = &values[start..start + LANES];
                *register = f64x8::from_fn(simd, |lane| cells[lane].into());
            }
            // Interleaving the two halves of an 8 × 8 square three times transposes it.
            for _ in 0..3 {
                let before = square;
                for at in 0..LANES / 2 {
                    (square[2 * at], square[2 * at + 1]) =
                        before[at].interleave(before[at + LANES / 2]);
                }
            }
            for (at, register) in square.into_iter().enumerate() {
                if let Some(tile) = tiles.get_mut(at) {
                    register.store_slice(&mut tile[first_row..first_row + LANES]);
                }
            }
        }
    }
}
