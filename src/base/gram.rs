//! The Gram matrix XᵀX = Σ x·xᵀ of the rows x, as BLAS's `syrk` computes it.
//!
//! A general matrix product would copy the rows twice more and compute both triangles. Here a [`Block`]
//! of rows is laid out as the kernel reads it, and a caller can centre the rows in place.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::DMatrix;

/// The most rows that are multiplied at once.
pub(crate) const BLOCK: usize = 256;
/// The coordinates of one *panel*, which are kept and computed together in the lanes of a register.
pub(crate) const LANES: usize = 8;

/// Eight coordinates of one vector: one cache line, and at best one register.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct PanelRow(pub(crate) [f64; LANES]);

/// Vectors cut into panels of eight coordinates, stored panel after panel.
pub(crate) struct Block {
    lines: Vec<PanelRow>,
    count: usize,
    panels: usize,
}

impl Block {
    /// A block for vectors of `size` coordinates.
    pub(crate) fn new(size: usize) -> Self {
        Self { lines: Vec::new(), count: 0, panels: size.div_ceil(LANES) }
    }

    /// Makes room for `count` vectors, at least one, and returns each panel to be filled.
    /// Lanes past the last coordinate may hold anything.
    pub(crate) fn refill(&mut self, count: usize) -> impl Iterator<Item = &mut [PanelRow]> {
        self.count = count;
        self.lines.resize(count * self.panels, PanelRow::default());
        self.lines.chunks_exact_mut(count)
    }

    fn fill(&mut self, vectors: &[f64], size: usize) {
        for (panel, lines) in self.refill(vectors.len() / size).enumerate() {
            for (line, vector) in lines.iter_mut().zip(vectors.chunks_exact(size)) {
                for (lane, &value) in line.0.iter_mut().zip(&vector[panel * LANES..]) {
                    *lane = value;
                }
            }
        }
    }

    /// Adds `sign`·Σ v·vᵀ to the lower triangle of `sum`, in the rows and columns from
    /// `first` on. Other entries are left meaningless.
    pub(crate) fn add_products(&self, sum: &mut DMatrix<f64>, first: usize, sign: f64) {
        dispatch!(Level::new(), simd => self.cover_triangle(simd, is_wide(simd), sum, first / LANES, sign));
    }

    #[inline(always)]
    fn cover_triangle<S: Simd>(
        &self,
        simd: S,
        is_wide: bool,
        sum: &mut DMatrix<f64>,
        first: usize,
        sign: f64,
    ) {
        for top in (first..self.panels).step_by(3) {
            let bottom = self.panels.min(top + 3);
            for right in first..bottom {
                let left = top.max(right);
                // A tile is as large as the registers can hold.
                match (is_wide, bottom - left) {
                    (true, 3) => self.tile::<S, 3, 8>(simd, sum, (left, right), 0, sign),
                    (true, 2) => self.tile::<S, 2, 8>(simd, sum, (left, right), 0, sign),
                    (true, _) => self.tile::<S, 1, 8>(simd, sum, (left, right), 0, sign),
                    (false, _) => {
                        for (left, lane) in (left..bottom).flat_map(|left| [(left, 0), (left, 4)]) {
                            self.tile::<S, 1, 4>(simd, sum, (left, right), lane, sign);
                        }
                    }
                }
            }
        }
    }

    /// Multiplies `HIGH` panels from `left` on by `WIDE` lanes of panel `right`.
    #[inline(always)]
    fn tile<S: Simd, const HIGH: usize, const WIDE: usize>(
        &self,
        simd: S,
        sum: &mut DMatrix<f64>,
        (left, right): (usize, usize),
        first_lane: usize,
        sign: f64,
    ) {
        let panel = |panel: usize| &self.lines[panel * self.count..][..self.count];
        let lefts: [&[PanelRow]; HIGH] = std::array::from_fn(|at| panel(left + at));
        let mut tile = [[f64x8::splat(simd, 0.0); HIGH]; WIDE];
        for (vector, factors) in panel(right).iter().enumerate() {
            let mut lines = [f64x8::splat(simd, 0.0); HIGH];
            for (line, left) in lines.iter_mut().zip(lefts) {
                *line = f64x8::from_slice(simd, &left[vector].0);
            }
            // A slice of known length keeps branches out of this loop.
            for (column, &factor) in tile.iter_mut().zip(&factors.0[first_lane..][..WIDE]) {
                for (entry, line) in column.iter_mut().zip(lines) {
                    *entry = line.mul_add(factor, *entry);
                }
            }
        }
        let size = sum.nrows();
        for (column, parts) in (right * LANES + first_lane..size).zip(&tile) {
            let entries = &mut sum.as_mut_slice()[column * size..][left * LANES..size];
            for (entries, &part) in entries.chunks_mut(LANES).zip(parts) {
                if entries.len() == LANES {
                    part.mul_add(sign, f64x8::from_slice(simd, entries)).store_slice(entries);
                } else {
                    for (entry, part) in entries.iter_mut().zip(part.to_array()) {
                        *entry += sign * part;
                    }
                }
            }
        }
    }
}

/// Whether one register holds a whole [`PanelRow`].
#[inline(always)]
pub(crate) fn is_wide<S: Simd>(_: S) -> bool {
    S::f64s::LEN == LANES
}

/// [`Block::add_products`] for `vectors` that lie one after another, each as long as a column of `sum`.
pub(crate) fn add_outer_products(sum: &mut DMatrix<f64>, first: usize, vectors: &[f64], sign: f64) {
    let size = sum.nrows();
    let mut block = Block::new(size);
    for vectors in vectors.chunks(BLOCK * size.max(1)) {
        block.fill(vectors, size);
        block.add_products(sum, first, sign);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// This processor's best instructions, and the narrower ones that others would use.
    fn levels() -> Vec<Level> {
        #[cfg(target_arch = "x86_64")]
        let middle = Level::new().as_avx2().map(Level::Avx2);
        #[cfg(not(target_arch = "x86_64"))]
        let middle = None;
        [Level::new(), Level::baseline()].into_iter().chain(middle).collect()
    }

    proptest! {
            #![proptest_config(crate::base::seeded(60))]

            #[test]
            fn every_instruction_set_gives_the_plain_product(size in 1..60_usize, count in 1..40_usize, skipped in 0..20_usize) {
                // Whole numbers make every order of summing exact.
                let vectors = DMatrix::from_fn(size, count, |row, column| ((row * 31 + column * column * 7) % 19) as f64 - 9.0);
                let mut block = Block::new(size);
    let first = skipped.min(size);
                block.fill(vectors.as_slice(), size);
                let kept = |matrix: DMatrix<f64>| matrix.view_range(first.., first..).lower_triangle();
                for (level, is_wide) in levels().into_iter().flat_map(|level| [(level, false), (level, true)]) {
                    let mut sum = DMatrix::from_element(size, size, 1.0);
                    dispatch!(level, simd => block.cover_triangle(simd, is_wide, &mut sum, first / LANES, -1.0));
                    prop_assert_eq!(kept(sum), kept((-&vectors * vectors.transpose()).add_scalar(1.0)));
                }
            }
        }
}
