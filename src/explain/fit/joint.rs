//! The joint effect of two or three columns.
//!
//! It is a sum of layers, each of which fits what the earlier ones leave. The first is a multiple of
//! the columns' product. The next holds shrunk cell means with each numeric column halved, and each
//! further one halves those bins again. So a small cell borrows from the larger ones that hold it,
//! and the table is only as fine as the rows bear out.

use std::f64::consts::LN_2;

use super::cells::{Cells, MOST_COMBINATIONS, Margins, ROUGH_SWEEPS};
use super::cuts::Cutter;
use super::division::Division;
use super::estimate::{Direction, EVEN_SIZES, Estimate, Resolution, less_one, optional};
use super::levels::all_differ;
use super::totals::{Totals, centre, dot};
use crate::explain::constants::{HOPEFUL_LAYER, ROWS_TO_A_CELL};
use crate::explain::grid::Grid;
use crate::input::codes::Codes;

/// A numeric column has up to 2⁶ bins in a joint table: fine enough for a map, or for the weeks of
/// a year.
pub(super) const MOST_LAYERS: usize = 6;
/// A layer is halved only into this many combinations of bins: enough for every hour of a year.
const MOST_AFTER_HALVING: usize = 10_000;

/// One column as a joint table sees it.
pub(super) struct Halvings {
    /// Ever finer divisions of its codes, each within the last. A character has just one.
    divisions: Vec<Division>,
    /// Its factor in the product, in each bin of those: the position of a number, or a label's own shift.
    factors: Vec<Vec<f64>>,
    /// How the bins of each division lie in those of the one before.
    mergings: Vec<Division>,
}

impl Halvings {
    /// `own_effect` holds the column's shifts, which are 0 if it has no effect by itself.
    pub(super) fn new(
        own_effect: &[f64],
        weights: &[f64],
        grid: Option<&Grid>,
        row_count: f64,
    ) -> Self {
        let Some(Grid { order, positions, .. }) = grid else {
            return Self::of(
                vec![Division::finest(weights.len())],
                &standardised(own_effect, weights),
            );
        };
        let midrank = |below: &mut f64, weight: &f64| {
            *below += weight;
            Some(*below - weight / 2.0)
        };
        let ranks = Vec::from_iter(weights[..order.points].iter().scan(0.0, midrank));
        // A cut falls where the column's own effect changes, and else at the median.
        let curves =
            [&own_effect[..order.points], &ranks].map(|curve| standardised(curve, weights));
        let cutter = Cutter::new(&curves, *order, row_count);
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
        Self::of(divisions, &standardised(positions, weights))
    }

    fn of(divisions: Vec<Division>, factors: &Totals) -> Self {
        Self {
            factors: divisions.iter().map(|bins| bins.gather_totals(factors).means()).collect(),
            mergings: divisions.windows(2).map(|pair| pair[1].within(&pair[0])).collect(),
            divisions,
        }
    }

    /// How the bins of the layer `fine` lie in those of the layer `coarse`.
    fn merging(&self, fine: usize, coarse: usize) -> Division {
        let steps = self.mergings.iter().take(fine).skip(coarse).rev();
        steps.fold(Division::finest(self.in_layer(fine).bin_count), |all, step| all.then(step))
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
    /// A layer, and the product of the columns' factors in each of its cells.
    product: (usize, Vec<f64>),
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
        // Purifying k bins adds an error of about k/rows to a product, and binning one of 1/k². So the
        // product gets the first layer with more bins than the cube root of the rows.
        let of_product = (row_count.cbrt().log2() as usize).min(finest);
        let mut product = Vec::new();
        let layer = |layer: usize| {
            let within = columns.iter().map(|column| column.merging(finest, layer));
            let (merged, merging) = match layer < finest {
                true => cells.merged(&Vec::from_iter(within)),
                false => (cells.clone(), Division::finest(cells.len())),
            };
            if layer == of_product {
                product = vec![1.0; merged.len()];
                for (column, of_cells) in columns.iter().zip(&merged.0) {
                    let factors = of_cells.spread(&column.factors[layer.min(column.len() - 1)]);
                    product
                        .iter_mut()
                        .zip(factors)
                        .for_each(|(product, factor)| *product *= factor);
                }
            }
            Layer { merging, margins: merged.margins() }
        };
        let layers = (0..=finest).map(layer).collect();
        let product = (of_product, product);
        Some((Self { product, layers, axes, cells }, of_rows))
    }

    /// Each layer is as likely to be there as not, but at least one is.
    pub(super) fn estimate(&self, totals: &Totals, resolution: &Resolution) -> Estimate {
        let (mut found, mut left) = (Estimate::impossible(self.cells.len()), totals.clone());
        // The logarithms of the products of the layers' 1 + Bayes factor, and of their 1 + 1.
        let (mut with_rows, mut without_rows) = (0.0, 0.0);
        // Two flags have no interaction but their product.
        let has_product = self.cells.len() > 1 << self.axes.len();
        let product = has_product.then(|| (&self.layers[self.product.0], Some(&self.product.1)));
        for (Layer { merging, margins }, product) in
            product.into_iter().chain(self.layers.iter().map(|layer| (layer, None)))
        {
            let of_layer = merging.gather_totals(&left);
            let more = match product {
                Some(product) => along(product.clone(), &of_layer, margins, resolution),
                None => interaction(&of_layer, margins, resolution),
            };
            let Some(mut more) = more else { continue };
            let (evidence, chance) = optional(0.5, more.evidence);
            (with_rows, without_rows) = (with_rows + evidence + LN_2, without_rows + LN_2);
            if chance > HOPEFUL_LAYER {
                (more.shifts, more.leverages) =
                    (merging.spread(&more.shifts), merging.spread(&more.leverages));
                left.add(&more.shifts, -chance);
                found.add(&more, chance, &totals.weights);
            }
        }
        if without_rows > 0.0 {
            found.evidence = less_one(with_rows) - less_one(without_rows);
            let given_any = (with_rows - less_one(with_rows)).exp();
            found
                .shifts
                .iter_mut()
                .chain(&mut found.leverages)
                .for_each(|value| *value *= given_any);
            let finest = &self.layers[self.layers.len() - 1];
            finest.margins.purify(&mut found.shifts, &totals.weights, ROUGH_SWEEPS);
        }
        found
    }
}

/// A shrunk multiple of what the table's `margins` leave of a `pattern`, unless they leave nothing.
fn along(
    mut pattern: Vec<f64>,
    totals: &Totals,
    margins: &Margins,
    resolution: &Resolution,
) -> Option<Estimate> {
    margins.purify(&mut pattern, &totals.weights, ROUGH_SWEEPS);
    let deviation =
        Some(totals.mean_square(&pattern).sqrt()).filter(|&deviation| deviation > 1e-6)?;
    pattern.iter_mut().for_each(|value| *value /= deviation);
    let direction = Direction { score: dot(&pattern, &totals.sums), information: totals.weight() };
    let (evidence, sizes) = Direction::weigh(&[direction], resolution, EVEN_SIZES);
    let leverage = direction.leverage(resolution, &sizes);
    Some(Estimate {
        evidence,
        shifts: pattern.iter().map(|value| leverage * direction.score * value).collect(),
        leverages: pattern.iter().map(|value| leverage * value * value).collect(),
        sizes,
    })
}

/// Shrunk cell means of what the table's `margins` leave, unless they leave nothing.
///
/// Purifying leaves a cell only a part of its noise, its [retention](Margins::retention). With its
/// weight reduced to that part, it can be treated as an independent cell, and its shift is then
/// reduced by the same part. The cells have fewer degrees of freedom than independent ones would,
/// and pay for theirs in that proportion. All this is exact for a balanced table.
fn interaction(totals: &Totals, margins: &Margins, resolution: &Resolution) -> Option<Estimate> {
    let (weights, mut means) = (&totals.weights, totals.means());
    margins.purify(&mut means, weights, ROUGH_SWEEPS);
    let (mut pure, retention) = (Totals::of_values(&means, weights), margins.retention(weights));
    for ((weight, sum), &part) in pure.weights.iter_mut().zip(&mut pure.sums).zip(&retention) {
        (*weight, *sum) = (*weight * part, *sum * f64::from(part > 0.0));
    }
    if pure.weights.iter().filter(|&&weight| weight > 0.0).count() < 2 {
        return None;
    }
    pure.centre();
    let mut found = all_differ(&pure, resolution, EVEN_SIZES);
    let occam_factor = 2.0 * found.evidence - dot(&found.shifts, &pure.sums) / resolution.noise;
    let freedom_if_independent = dot(&pure.weights, &found.leverages);
    for ((shift, leverage), part) in
        found.shifts.iter_mut().zip(&mut found.leverages).zip(retention)
    {
        (*shift, *leverage) = (*shift * part, *leverage * part * part);
    }
    let occam_factor = occam_factor * dot(weights, &found.leverages) / freedom_if_independent;
    let evidence =
        |shifts: &[f64]| (dot(shifts, &totals.sums) / resolution.noise + occam_factor) / 2.0;
    if optional(0.5, evidence(&found.shifts)).1 > HOPEFUL_LAYER {
        margins.purify(&mut found.shifts, weights, ROUGH_SWEEPS);
    }
    found.evidence = evidence(&found.shifts);
    found.evidence.is_finite().then_some(found)
}
