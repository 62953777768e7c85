//! A column as its interactions see it: in ever finer bins, one division for each layer.

use std::cell::OnceCell;

use super::cuts::Cutter;
use crate::explain::columns::Column;
use crate::explain::grid::Grid;
use crate::explain::totals::{Totals, centre, midranks, scale, squares, sum_of};
use crate::input::codes::Codes;

/// A numeric column has up to 2⁶ bins in an interaction: fine enough for a map, or for the weeks of
/// a year.
pub(super) const MOST_LAYERS: usize = 6;

pub(super) struct Parent<'a> {
    /// The position of its main effect.
    pub(super) effect: usize,
    pub(super) column: &'a Column,
    /// It is centred, and is 0 if the column has no effect by itself.
    pub(super) main_effect: Totals,
    /// Divisions of its codes, each within the last, with the rows' bins once they are asked for. A factor has one.
    pub(super) layers: Vec<(Codes, OnceCell<Codes>)>,
}

impl<'a> Parent<'a> {
    pub(super) fn new(
        effect: usize,
        column: &'a Column,
        main_effect: Totals,
        row_count: f64,
    ) -> Self {
        let weights = &main_effect.weights;
        let mut layers = Vec::new();
        if let Some(&Grid { points, .. }) = column.grid() {
            // A cut falls where the column's main effect changes, and else at the median.
            let curves = [main_effect.means(), midranks(weights)];
            let curves = curves.map(|curve| standardised(curve, weights, points));
            let cutter = Cutter::new(&curves, points, row_count);
            let mut bounds = vec![0, points];
            while layers.len() < MOST_LAYERS {
                let cuts = bounds.windows(2).filter_map(|bin| cutter.best_cut(bin[0]..bin[1]));
                let cuts = Vec::from_iter(cuts.map(|cut| cut.position));
                if cuts.is_empty() && !layers.is_empty() {
                    break;
                }
                bounds.extend(cuts);
                bounds.sort_unstable();
                layers.push((cutter.division(&bounds[1..bounds.len() - 1]), OnceCell::new()));
            }
        } else {
            layers.push((Codes::finest(weights.len()), column.codes.clone().into()));
        }
        Self { effect, column, main_effect, layers }
    }

    /// The bin of each of its codes. Beyond its last layer, they stay as they are.
    pub(super) fn bins(&self, layer: usize) -> &Codes {
        &self.layers[layer.min(self.layers.len() - 1)].0
    }

    pub(super) fn bins_of_rows(&self, layer: usize) -> Codes {
        let (bins, of_rows) = &self.layers[layer.min(self.layers.len() - 1)];
        of_rows.get_or_init(|| self.column.codes.then(bins)).clone()
    }
}

/// The totals of a `curve` once it has mean 0 and variance 1 over so many `points`, or is 0 throughout. A
/// position after those gets the value 0.
fn standardised(mut curve: Vec<f64>, weights: &[f64], points: usize) -> Totals {
    centre(&mut curve, &weights[..points]);
    curve[points..].fill(0.0);
    let deviation = (squares(&curve, weights) / sum_of(weights)).sqrt();
    scale(&mut curve, if deviation > 0.0 { 1.0 / deviation } else { 0.0 });
    Totals::of_values(&curve, weights)
}
