//! The joint effect of two or three columns.
//!
//! It is a sum of layers of shrunk cell means. The first layer halves each numeric column, and each
//! further one halves those bins again and fits what is left. So a small cell borrows from the
//! larger ones that hold it, and the table is only as fine as the rows bear out.

use super::cells::{Cells, MOST_COMBINATIONS, Margins, ROUGH_SWEEPS};
use super::cuts::Cutter;
use super::division::Division;
use super::estimate::{Estimate, Resolution, Totals, centre, dot, variance_ratio};
use crate::explain::columns::Order;
use crate::input::codes::Codes;

/// A numeric column has up to 2⁶ bins in a joint table: fine enough for a map, or for the weeks of
/// a year.
const MOST_LAYERS: usize = 6;
/// A layer is halved only into this many combinations of bins: enough for every hour of a year.
const MOST_AFTER_HALVING: usize = 10_000;

/// Ever finer divisions of one column's codes, each within the last. A character has just one.
pub(super) struct Halvings(Vec<Division>);

impl Halvings {
    /// `own_effect` holds the column's shifts, which are 0 if it has no effect by itself.
    pub(super) fn new(
        own_effect: &[f64],
        weights: &[f64],
        order: Option<Order>,
        resolution: Resolution,
    ) -> Self {
        let Some(order) = order else { return Self(vec![Division::finest(weights.len())]) };
        let midrank = |below: &mut f64, weight: &f64| {
            *below += weight;
            Some(*below - weight / 2.0)
        };
        let ranks = Vec::from_iter(weights[..order.points].iter().scan(0.0, midrank));
        // A cut falls where the column's own effect changes, and else at the median.
        let curves =
            [&own_effect[..order.points], &ranks].map(|curve| standardised(curve, weights));
        let cutter = Cutter::new(&curves, order, resolution);
        let (mut bounds, mut divisions) = (vec![0, order.points], Vec::new());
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
        Self(divisions)
    }

    fn in_layer(&self, layer: usize) -> &Division {
        &self.0[layer.min(self.0.len() - 1)]
    }
}

/// The totals of a `curve` once it has mean 0 and variance 1, or is 0 throughout. Any weights
/// beyond its end get the value 0.
fn standardised(curve: &[f64], weights: &[f64]) -> Totals {
    let mut values = curve.to_vec();
    centre(&mut values, &weights[..curve.len()]);
    values.resize(weights.len(), 0.0);
    let deviation = Totals::of_values(&values, weights).mean_square(&values).sqrt();
    values
        .iter_mut()
        .for_each(|value| *value = if deviation > 0.0 { *value / deviation } else { 0.0 });
    Totals::of_values(&values, weights)
}

struct Layer {
    /// Puts the finest cells into this layer's.
    merging: Division,
    margins: Margins,
}

pub(super) struct Joint {
    /// From the coarsest to the finest.
    layers: Vec<Layer>,
    /// The finest layer's division of each column's codes, and its cells.
    pub(super) axes: Vec<Division>,
    pub(super) cells: Cells,
}

impl Joint {
    /// Also gives each row's cell. `None` if even the first layer would be no small table: it has
    /// more combinations of bins than there are rows, or than can be numbered.
    pub(super) fn new(
        columns: &[&Halvings],
        codes: &[&Codes],
        row_count: f64,
    ) -> Option<(Self, Codes)> {
        let axes_of = |layer: usize| columns.iter().map(move |column| column.in_layer(layer));
        let combinations =
            |layer: usize| axes_of(layer).map(|axis| axis.bin_count as f64).product::<f64>();
        let is_small = |&layer: &usize| {
            let most = if layer == 0 { MOST_COMBINATIONS } else { MOST_AFTER_HALVING };
            combinations(layer) <= row_count.min(most as f64)
        };
        let finest =
            (0..columns.iter().map(|column| column.0.len()).max()?).take_while(is_small).last()?;
        let axes = Vec::from_iter(axes_of(finest).cloned());
        let (cells, of_rows) = Cells::of_rows(codes, &axes);
        let coarser = |layer: usize| {
            let within = axes.iter().zip(axes_of(layer)).map(|(fine, coarse)| fine.within(coarse));
            let (merged, merging) = cells.merged(&Vec::from_iter(within));
            Layer { merging, margins: merged.margins() }
        };
        let last = Layer { merging: Division::finest(cells.len()), margins: cells.margins() };
        let layers = (0..finest).map(coarser).chain([last]).collect();
        Some((Self { layers, axes, cells }, of_rows))
    }

    pub(super) fn estimate(&self, totals: &Totals, resolution: Resolution) -> Estimate {
        let (mut found, mut left) = (Estimate::zero(self.cells.len()), totals.clone());
        for Layer { merging, margins } in &self.layers {
            let of_layer = merging.gather_totals(&left);
            let Some(mut more) = interaction(&of_layer, margins, resolution.noise) else {
                continue;
            };
            if more.evidence > 0.0 && of_layer.mean_square(&more.shifts) > resolution.least_variance
            {
                (more.shifts, more.leverages) =
                    (merging.spread(&more.shifts), merging.spread(&more.leverages));
                left.add(&more.shifts, -1.0);
                found.add(&more, &totals.weights);
            }
        }
        found
    }
}

/// Shrunk cell means of what the table's `margins` leave, unless they shrink to nothing.
///
/// Purifying leaves a cell only a part of its noise, its [retention](Margins::retention). With its
/// weight reduced to that part, it can be treated as an independent cell, and its shift is then
/// reduced by the same part. The cells have fewer degrees of freedom than independent ones would,
/// and the evidence is reduced in that proportion. All this is exact for a balanced table.
fn interaction(totals: &Totals, margins: &Margins, noise: f64) -> Option<Estimate> {
    let (weights, mut means) = (&totals.weights, totals.means());
    margins.purify(&mut means, weights, ROUGH_SWEEPS);
    let (mut pure, retention) = (Totals::of_values(&means, weights), margins.retention(weights));
    for ((weight, sum), &part) in pure.weights.iter_mut().zip(&mut pure.sums).zip(&retention) {
        (*weight, *sum) = (*weight * part, *sum * f64::from(part > 0.0));
    }
    let ratio = Some(variance_ratio(&pure, noise)).filter(|&ratio| ratio > 0.0)?;
    let mut found = Estimate::independent(&pure, ratio, noise);
    let freedom_if_independent = dot(&pure.weights, &found.leverages);
    for ((shift, leverage), part) in
        found.shifts.iter_mut().zip(&mut found.leverages).zip(retention)
    {
        (*shift, *leverage) = (*shift * part, *leverage * part * part);
    }
    found.evidence *= dot(weights, &found.leverages) / freedom_if_independent;
    margins.purify(&mut found.shifts, weights, ROUGH_SWEEPS);
    Some(found)
}
