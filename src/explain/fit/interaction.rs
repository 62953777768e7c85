//! The interaction of two or three columns, as a table of shrunk cell means at several resolutions.
//!
//! It is a sum of layers, each of which fits what the earlier ones leave. In the first, each number is
//! halved, and each further layer halves those bins again. So a small cell borrows from the larger ones
//! that hold it, and the table is only as fine as the rows bear out.

use std::f64::consts::LN_2;

use super::cells::{Cells, MOST_COMBINATIONS, Margins, ROUGH_SWEEPS};
use super::cuts::Cutter;
use super::division::Division;
use super::estimate::{EVEN_SIZES, Estimate, Resolution, less_one, optional};
use super::shapes::shrunk_means;
use crate::explain::constants::{LEAST_FOR_LAYER, ROWS_TO_A_CELL};
use crate::explain::grid::Grid;
use crate::explain::totals::{Totals, centre, dot, mean_square, occupied_count, scale};
use crate::input::codes::Codes;

/// A numeric column has up to 2⁶ bins in an interaction: fine enough for a map, or for the weeks of
/// a year.
pub(super) const MOST_LAYERS: usize = 6;
/// A layer is halved only into this many combinations of bins: enough for every hour of a year.
const MOST_AFTER_HALVING: usize = 10_000;

/// One column as an interaction sees it.
pub(super) struct Halvings {
    /// Ever finer divisions of its codes, each within the last. A factor has just one.
    divisions: Vec<Division>,
}

impl Halvings {
    /// `main_effect` holds the column's shifts, which are 0 if it has no effect by itself.
    pub(super) fn new(
        main_effect: &[f64],
        weights: &[f64],
        grid: Option<&Grid>,
        row_count: f64,
    ) -> Self {
        let Some(Grid { order, .. }) = grid else {
            return Self { divisions: vec![Division::finest(weights.len())] };
        };
        let midrank = |below: &mut f64, weight: &f64| {
            *below += weight;
            Some(*below - weight / 2.0)
        };
        let ranks = Vec::from_iter(weights[..order.points].iter().scan(0.0, midrank));
        // A cut falls where the column's main effect changes, and else at the median.
        let curves =
            [&main_effect[..order.points], &ranks].map(|curve| standardised(curve, weights));
        let cutter = Cutter::new(&curves, *order, row_count);
        let mut bounds = vec![0, order.points];
        let mut divisions = Vec::new();
        while divisions.len() < MOST_LAYERS {
            let cuts = bounds.windows(2).filter_map(|bin| cutter.best_cut(bin[0]..bin[1]));
            let cuts = Vec::from_iter(cuts.map(|cut| cut.position));
            if cuts.is_empty() && !divisions.is_empty() {
                break;
            }
            bounds.extend(cuts);
            bounds.sort_unstable();
            divisions.push(cutter.division(bounds[1..bounds.len() - 1].iter().copied()));
        }
        Self { divisions }
    }

    pub(super) fn len(&self) -> usize {
        self.divisions.len()
    }

    pub(super) fn in_layer(&self, layer: usize) -> &Division {
        &self.divisions[layer.min(self.divisions.len() - 1)]
    }
}

/// The totals of a `curve` once it has mean 0 and variance 1, or is 0 throughout. Any weights
/// beyond its end get the value 0.
fn standardised(curve: &[f64], weights: &[f64]) -> Totals {
    let mut values = curve.to_vec();
    centre(&mut values, &weights[..curve.len()]);
    values.resize(weights.len(), 0.0);
    let deviation = mean_square(&values, weights).sqrt();
    scale(&mut values, if deviation > 0.0 { 1.0 / deviation } else { 0.0 });
    Totals::of_values(&values, weights)
}

struct Layer {
    /// Puts the finest cells into this layer's.
    merging: Division,
    margins: Margins,
}

pub(crate) struct Interaction {
    /// From the coarsest to the finest.
    layers: Vec<Layer>,
    /// The finest layer's division of each column's codes, and its cells.
    pub(crate) axes: Vec<Division>,
    pub(crate) cells: Cells,
}

impl Interaction {
    /// Also gives each row's cell. `None` if even the first layer would be no small table: it has
    /// more combinations of bins than there are rows, or than can be numbered.
    pub(super) fn new(
        columns: &[&Halvings],
        codes: &[&Codes],
        row_count: f64,
        most_layers: usize,
    ) -> Option<(Self, Codes)> {
        let axes_of = |layer: usize| columns.iter().map(move |column| column.in_layer(layer));
        let combinations =
            |layer: usize| axes_of(layer).map(|axis| axis.bin_count as f64).product::<f64>();
        let is_small = |&layer: &usize| {
            combinations(layer)
                <= match layer {
                    0 => row_count.min(MOST_COMBINATIONS as f64),
                    _ => (row_count / ROWS_TO_A_CELL).min(MOST_AFTER_HALVING as f64),
                }
        };
        let finest = (0..columns.iter().map(|column| column.len()).max()?.min(most_layers))
            .take_while(is_small)
            .last()?;
        let axes = Vec::from_iter(axes_of(finest).cloned());
        let (cells, of_rows) = Cells::of_rows(codes, &axes);
        let layer = |layer: usize| {
            if layer == finest {
                return Layer { merging: Division::finest(cells.len()), margins: cells.margins() };
            }
            let within =
                columns.iter().map(|column| column.in_layer(finest).within(column.in_layer(layer)));
            let (merged, merging) = cells.merged(&Vec::from_iter(within));
            Layer { merging, margins: merged.margins() }
        };
        let layers = (0..=finest).map(layer).collect();
        Some((Self { layers, axes, cells }, of_rows))
    }

    /// Each layer is as likely to be there as not, but at least one is.
    pub(super) fn estimate(&self, totals: &Totals, resolution: &Resolution) -> Option<Estimate> {
        let mut found = Estimate::zero(self.cells.len());
        let mut left = totals.clone();
        // The logarithms of the products of the layers' 1 + Bayes factor, and of their 1 + 1.
        let mut with_rows = 0.0;
        let mut without_rows = 0.0;
        for Layer { merging, margins } in &self.layers {
            let Some(layer) = pure_interaction(&merging.gather_totals(&left), margins, resolution)
            else {
                continue;
            };
            let (log_bayes_factor, probability) = optional(0.5, layer.log_bayes_factor);
            with_rows += log_bayes_factor + LN_2;
            without_rows += LN_2;
            if probability > LEAST_FOR_LAYER {
                for (cell, &coarse) in merging.bin_of.iter().enumerate() {
                    let weight = totals.weights[cell];
                    let shift = probability * layer.shifts[coarse as usize];
                    found.shifts[cell] += shift;
                    left.sums[cell] -= weight * shift;
                    // A layer sees only what the earlier ones pass on.
                    let passed_on = (1.0 - weight * found.leverages[cell]).max(0.0);
                    found.leverages[cell] +=
                        probability * passed_on * layer.leverages[coarse as usize];
                }
            }
        }
        if without_rows == 0.0 {
            return None;
        }
        found.log_bayes_factor = less_one(with_rows) - less_one(without_rows);
        let given_any = (with_rows - less_one(with_rows)).exp();
        scale(&mut found.shifts, given_any);
        scale(&mut found.leverages, given_any);
        self.layers.last()?.margins.purify(&mut found.shifts, &totals.weights, ROUGH_SWEEPS);
        Some(found)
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
    let mut means = totals.means();
    margins.purify(&mut means, weights, ROUGH_SWEEPS);
    let mut pure = Totals::of_values(&means, weights);
    let retention = margins.retention(weights);
    for ((weight, sum), &fraction) in pure.weights.iter_mut().zip(&mut pure.sums).zip(&retention) {
        *weight *= fraction;
        *sum *= f64::from(fraction > 0.0);
    }
    if occupied_count(&pure.weights) < 2 {
        return None;
    }
    pure.centre();
    let mut found = shrunk_means(&pure, resolution, EVEN_SIZES);
    let occam_factor =
        2.0 * found.log_bayes_factor - dot(&found.shifts, &pure.sums) / resolution.noise;
    let df_if_independent = dot(&pure.weights, &found.leverages);
    for ((shift, leverage), fraction) in
        found.shifts.iter_mut().zip(&mut found.leverages).zip(retention)
    {
        *shift *= fraction;
        *leverage *= fraction * fraction;
    }
    let occam_factor = occam_factor * dot(weights, &found.leverages) / df_if_independent;
    let log_bayes_factor =
        |shifts: &[f64]| (dot(shifts, &totals.sums) / resolution.noise + occam_factor) / 2.0;
    if optional(0.5, log_bayes_factor(&found.shifts)).1 > LEAST_FOR_LAYER {
        margins.purify(&mut found.shifts, weights, ROUGH_SWEEPS);
    }
    found.log_bayes_factor = log_bayes_factor(&found.shifts);
    found.log_bayes_factor.is_finite().then_some(found)
}
