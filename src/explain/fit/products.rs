//! Interactions that are linear terms: the product of two numbers, or a slope for each level of a factor.
//!
//! A table would need many bins for either, and so many rows. The pair's table then holds only what
//! the product leaves.

use nalgebra::DMatrix;

use super::estimate::Direction;
use super::linear::{LinearTerm, Pair, Regressors, helmert};
use super::model::{FURTHER_SWEEPS, Model, SMALL_FACTOR};
use super::parent::Parent;
use super::ridge::Ridge;
use crate::base::error::Result;
use crate::explain::grouping::Grouping;
use crate::explain::product::{Scaling, products};
use crate::explain::totals::{Totals, centre, centre_within, dot, sum_of, tabulate, times};
use crate::input::codes::Codes;

/// The curves of correlated columns absorb part of their product, so the residuals understate its gain. The gain is
/// therefore multiplied by 1 + B/W to this power. B and W are the product's squares between and within a factor's
/// levels, or for two numbers those of its mean and about it. That is enough for a correlation of up to 0.85.
const OVERLAP_POWER: i32 = 8;

/// A product that has been tried, and that nothing allows for yet.
pub(super) struct Trial {
    pub(super) log_bayes_factor: f64,
    pub(super) term: LinearTerm,
    /// The position of each of its columns' smooth terms, and the multiple of itself that this would gain.
    smooth_terms: Vec<(usize, f64)>,
}

/// Takes from `products` their mean in each of some `groups`, and returns the totals that they had. Missing values
/// and rows of no weight get 0.
pub(crate) fn centre_present(groups: &Codes, products: &mut [f64], weights: &[f64]) -> Totals {
    let weight = |(x, &weight): (&f64, &f64)| if x.is_finite() { weight } else { 0.0 };
    let weights = Vec::from_iter(products.iter().zip(weights).map(weight));
    let clear_absent = |products: &mut [f64]| {
        for (x, &weight) in products.iter_mut().zip(&weights) {
            *x = if weight > 0.0 { *x } else { 0.0 };
        }
    };
    clear_absent(products);
    let totals = centre_within(groups, products, &weights);
    clear_absent(products);
    totals
}

/// A number enters a product as its distance from its mean.
fn scaling(parent: &Parent<'_>) -> Option<Scaling> {
    let grid = parent.column.grid()?;
    let weights = &parent.main_effect.weights[..grid.points];
    let mean = dot(&grid.values, weights) / sum_of(weights).max(f64::MIN_POSITIVE);
    Some(Scaling { origin: grid.unscaled(mean.min(1.0)), half_width: grid.half_width })
}

impl Model<'_> {
    /// The product's `numbers`, centred within each level of the `factor` if there is one, times that factor's contrasts.
    ///
    /// A large factor gets one contrast, its own main effect, since lines that start together differ in slope
    /// and level alike (Tukey, 1949). `None` if the gain in log-likelihood is unlikely to reach `to_beat`.
    fn regressors(
        &self,
        mut numbers: Vec<f64>,
        factor: Option<&Parent<'_>>,
        grouping: Grouping,
        to_beat: f64,
    ) -> Option<Regressors> {
        let residuals = &self.residuals;
        let levels = match factor {
            Some(parent) => parent.column.codes.clone(),
            None => Codes::cycling(1, 1, numbers.len()),
        };
        let between = centre_present(&levels, &mut numbers, &residuals.weights).explained_squares();
        let weighted = times(&numbers, &residuals.weights);
        let [weights, sums] = [&numbers, &*residuals.seen_along(grouping)]
            .map(|values| tabulate(&levels, &weighted, values).sums);
        let slopes = Totals { weights, sums };
        let allowance = (1.0 + between / slopes.weight()).powi(OVERLAP_POWER);
        if allowance * slopes.explained_squares() / residuals.resolution(grouping).noise / 2.0
            < to_beat
        {
            return None;
        }
        let mut contrasts = DMatrix::from_element(1, 1, 1.0);
        if let Some(parent) = factor {
            // A level needs at least the squares that one row has over the whole column. With less, a new row of that
            // level would carry its slope far beyond what was seen.
            let of_one_row = (between + slopes.weight()) / residuals.row_count;
            let present = parent.column.present_levels(&slopes.weights, of_one_row);
            contrasts = if present.len() <= SMALL_FACTOR {
                helmert(&present, levels.levels)
            } else {
                DMatrix::from_vec(levels.levels, 1, parent.main_effect.means())
                    .try_normalize(0.0)?
            };
            // The number's own linear term keeps the average slope.
            for contrast in contrasts.as_mut_slice().chunks_mut(levels.levels) {
                centre(contrast, &slopes.weights);
            }
        }
        Some(Regressors::Contrasts { levels, contrasts, numbers: Some(numbers.into()) })
    }

    /// Tries the product of a `pair`. `None` unless its log Bayes factor, before any discount, is over `to_beat`.
    ///
    /// Where two columns go together, their curves have already taken much of their product. So it is judged
    /// in a regression with their own terms, in which each smooth term is free to grow or shrink as a whole.
    pub(super) fn try_product(
        &self,
        pair: [&Parent<'_>; 2],
        grouping: Grouping,
        to_beat: f64,
    ) -> Option<Trial> {
        let residuals = &self.residuals;
        // Nothing is gained if a number is constant, or if a table could hold as much.
        let points = pair.iter().filter_map(|parent| Some(parent.column.grid()?.points));
        if points.clone().max()? <= 2 || points.min()? <= 1 {
            return None;
        }
        let scalings = pair.map(scaling);
        let numbers = self.problem.numbers(&pair.map(|parent| self.columns[parent.effect]));
        let factor = pair.into_iter().find(|parent| parent.column.grid().is_none());
        let regressors =
            self.regressors(products(&scalings, &numbers), factor, grouping, to_beat)?;
        let mut term = LinearTerm::new(0, regressors, grouping, residuals)?;
        term.pair = Some(Pair { scalings, halves: pair.map(|parent| parent.bins(0).clone()) });

        let is_own = |effect: usize| pair.iter().any(|parent| parent.effect == effect);
        let mut positions = Vec::new();
        let mut terms = Vec::new();
        for (at, smooth) in self.smooth_terms.iter().enumerate() {
            if is_own(smooth.effect) && smooth.probability > 0.5 {
                let shifts = DMatrix::from_column_slice(smooth.shifts.len(), 1, &smooth.shifts);
                terms.push(LinearTerm::of_levels(
                    0,
                    &smooth.cell_of_row,
                    shifts,
                    grouping,
                    residuals,
                )?);
                positions.push(at);
            }
        }
        terms.extend(self.linear_terms().filter(|own| is_own(own.effect)).cloned());
        let last = terms.len();
        terms.push(term.clone());

        let mut ridge = Ridge::new(terms, residuals);
        ridge.solve_unshrunk(last + 1, residuals);
        let cavity = ridge.cavity(last);
        let (log_bayes_factor, _) = Direction::weigh(
            &cavity.directions,
            &residuals.resolution(grouping),
            self.prior.sizes(&term.counted_sizes),
        );
        (log_bayes_factor > to_beat).then(|| {
            let smooth_terms =
                Vec::from_iter(positions.into_iter().zip(ridge.solution.iter().copied()));
            for at in 0..smooth_terms.len() {
                ridge.leave_out(at);
            }
            term.overlap = (ridge.cavity(last).information() / cavity.information()).max(1.0);
            Trial { log_bayes_factor, term, smooth_terms }
        })
    }

    /// Lets the `trials` in at their full size. The strongest comes first.
    pub(super) fn add_products(&mut self, trials: Vec<Trial>) -> Result<()> {
        let count = trials.len();
        let mut terms = std::mem::take(&mut self.ridges[0].terms);
        for Trial { term, smooth_terms, .. } in trials {
            for (at, gain) in smooth_terms {
                self.smooth_terms[at].multiply(1.0 + gain, &mut self.residuals);
            }
            // It counts as weaker than all the terms so far.
            terms.insert(0, term);
        }
        let mut together = Ridge::new(terms, &self.residuals);
        together.solve_unshrunk(count, &self.residuals);
        together.apply(&mut self.residuals);
        self.ridges[0] = together;
        self.refit_noise();
        self.wake();
        // Until they have settled, a table would take what is left of them.
        self.backfit(FURTHER_SWEEPS)
    }
}
