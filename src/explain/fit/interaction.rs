//! The interaction of two or three columns, as a table of shrunk cell means at several resolutions.
//!
//! It is a sum of layers, each of which fits what the earlier ones leave. In the first, each number is
//! halved, and each further layer halves those bins again. So a small cell borrows from the larger ones
//! that hold it, and the table is only as fine as the rows bear out.

use std::f64::consts::LN_2;

use super::cells::{Cells, MOST_COMBINATIONS, Margins, ROUGH_SWEEPS};
use super::estimate::{EVEN_SIZES, Estimate, Resolution, less_one, optional};
use super::parent::Parent;
use super::shapes::shrunk_means;
use crate::explain::constants::{LEAST_FOR_LAYER, ROWS_TO_A_CELL};
use crate::explain::totals::{Totals, add_times, dot, occupied_count, scale, sum_of, times};
use crate::input::codes::Codes;

/// A layer is halved only into this many combinations of bins: enough for every hour of a year.
const MOST_AFTER_HALVING: f64 = 10_000.0;

struct Layer {
    /// Puts the finest cells into this layer's.
    merging: Codes,
    margins: Margins,
}

pub(crate) struct Interaction {
    /// From the coarsest to the finest.
    layers: Vec<Layer>,
    /// The finest layer's division of each column's codes, and its cells.
    pub(crate) axes: Vec<Codes>,
    pub(crate) cells: Cells,
}

impl Interaction {
    /// Also gives each row's cell. `None` if even the first layer would be no small table: it has
    /// more combinations of bins than there are rows, or than can be numbered.
    pub(super) fn new(
        columns: &[&Parent<'_>],
        row_count: f64,
        most_layers: usize,
    ) -> Option<(Self, Codes)> {
        let axes_of = |layer: usize| columns.iter().map(move |column| column.bins(layer));
        let is_small = |&layer: &usize| {
            axes_of(layer).map(|axis| axis.levels as f64).product::<f64>()
                <= match layer {
                    0 => row_count.min(MOST_COMBINATIONS as f64),
                    _ => (row_count / ROWS_TO_A_CELL).min(MOST_AFTER_HALVING),
                }
        };
        let layer_count = columns.iter().map(|column| column.layers.len()).max()?;
        let finest = (0..layer_count.min(most_layers)).take_while(is_small).last()?;
        let axes = Vec::from_iter(axes_of(finest).cloned());
        let (cells, of_rows) =
            Cells::of(&Vec::from_iter(columns.iter().map(|column| column.bins_of_rows(finest))));
        let layer = |layer: usize| {
            let coarser = |at: usize| cells.0[at].then(&axes[at].within(columns[at].bins(layer)));
            let (merged, merging) = Cells::of(&Vec::from_iter((0..axes.len()).map(coarser)));
            Layer { merging, margins: merged.margins() }
        };
        let mut layers = Vec::from_iter((0..finest).map(layer));
        layers.push(Layer { merging: Codes::finest(of_rows.levels), margins: cells.margins() });
        Some((Self { layers, axes, cells }, of_rows))
    }

    /// Each layer is as likely to be there as not, but at least one is. The totals are those that are `left`.
    pub(super) fn estimate(&self, mut left: Totals, resolution: &Resolution) -> Option<Estimate> {
        let mut found = Estimate::zero(left.sums.len());
        // ln Π (1 + Bayes factor) over the layers, and the same with every Bayes factor at 1, which normalises it.
        let mut with_rows = 0.0;
        let mut without_rows = 0.0;
        for Layer { merging, margins } in &self.layers {
            let Some(layer) = pure_interaction(&left.merged(merging), margins, resolution) else {
                continue;
            };
            let (log_bayes_factor, probability) = optional(layer.log_bayes_factor);
            with_rows += log_bayes_factor + LN_2;
            without_rows += LN_2;
            if probability > LEAST_FOR_LAYER {
                let shifts = merging.spread(&layer.shifts);
                add_times(&mut found.shifts, probability, &shifts);
                left.add(&shifts, -probability);
                // A layer sees only what the earlier ones pass on.
                let cells = merging.spread(&layer.leverages).into_iter().zip(&left.weights);
                for (leverage, (of_layer, weight)) in found.leverages.iter_mut().zip(cells) {
                    *leverage += probability * of_layer * (1.0 - weight * *leverage).max(0.0);
                }
            }
        }
        found.log_bayes_factor = less_one(with_rows) - less_one(without_rows);
        let given_any = (with_rows - less_one(with_rows)).exp();
        scale(&mut found.shifts, given_any);
        scale(&mut found.leverages, given_any);
        if sum_of(&found.leverages) > 0.0 {
            self.layers.last()?.margins.purify(&mut found.shifts, &left.weights, ROUGH_SWEEPS);
        }
        (without_rows > 0.0).then_some(found)
    }
}

/// Shrunk cell means of what the table's `margins` leave, unless they leave nothing.
///
/// Purifying leaves a cell only a fraction of its noise, its [retention](Margins::retention). With its
/// weight reduced to that fraction, it can be treated as an independent cell, and its shift is then
/// reduced likewise. The cells have fewer degrees of freedom than independent ones would, and pay for
/// theirs in that proportion. All this is exact for a balanced table.
fn pure_interaction(
    totals: &Totals,
    margins: &Margins,
    resolution: &Resolution,
) -> Option<Estimate> {
    let weights = &totals.weights;
    let retention = margins.retention(weights);
    if occupied_count(&retention) < 2 {
        return None;
    }
    let mut means = totals.means();
    margins.purify(&mut means, weights, ROUGH_SWEEPS);
    let mut pure = Totals { weights: times(weights, &retention), sums: times(weights, &means) };
    for (sum, &fraction) in pure.sums.iter_mut().zip(&retention) {
        *sum *= f64::from(fraction > 0.0);
    }
    pure.centre();
    let mut found = shrunk_means(&pure, resolution, EVEN_SIZES);
    let df_if_independent = dot(&pure.weights, &found.leverages);
    found.leverages = times(&found.leverages, &times(&retention, &retention));
    let proportion = dot(weights, &found.leverages) / df_if_independent;
    let gain = |shifts: &[f64], sums: &[f64]| dot(shifts, sums) / resolution.noise / 2.0;
    let occam_factor = proportion * (found.log_bayes_factor - gain(&found.shifts, &pure.sums));
    found.shifts = times(&found.shifts, &retention);
    if optional(gain(&found.shifts, &totals.sums) + occam_factor).1 > LEAST_FOR_LAYER {
        margins.purify(&mut found.shifts, weights, ROUGH_SWEEPS);
    }
    found.log_bayes_factor = gain(&found.shifts, &totals.sums) + occam_factor;
    found.log_bayes_factor.is_finite().then_some(found)
}
