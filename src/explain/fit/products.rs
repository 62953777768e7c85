//! Interactions that are linear terms: the product of two numbers, or a slope for each level of a factor.
//!
//! A table would need many bins for either, and so many rows. The pair's table then holds only what
//! the product leaves.

use nalgebra::DMatrix;

use super::estimate::Direction;
use super::linear::{LinearTerm, Regressors, helmert};
use super::model::{FURTHER_SWEEPS, Model, SMALL_FACTOR};
use super::parent::Parent;
use super::prior::Status;
use super::ridge::Ridge;
use crate::base::error::Result;
use crate::explain::grouping::Grouping;
use crate::explain::product::{Scaling, products};
use crate::explain::totals::{Totals, centre, centre_within, dot, sum_of, tabulate, times};
use crate::input::codes::Codes;

/// Where two columns go together, their curves hide some of their product. It then has squares between its groups
/// as well as within them, and its gain is at most about (1 + between/within) to this power times what the
/// residuals show. That holds for two normal numbers with a correlation of up to 0.85.
const OVERLAP_POWER: i32 = 8;

/// The product of a pair of columns. Its coefficients are among a model's linear terms.
pub(crate) struct ProductTerm {
    /// Its effect's position in the prior.
    pub(crate) effect: usize,
    pub(crate) columns: Vec<usize>,
    /// One for each column, or `None` for a factor.
    pub(crate) scalings: Vec<Option<Scaling>>,
    /// The bins that it is shown in, unless the pair gets a table too.
    pub(crate) halves: Vec<Codes>,
}

/// A product that has been tried, and that nothing allows for yet.
pub(super) struct Trial<'a> {
    pub(super) log_bayes_factor: f64,
    product: ProductTerm,
    term: LinearTerm<'a>,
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

impl<'a> Model<'a> {
    /// The product of a `pair`, unless one is constant, or its table could hold as much.
    fn product(&self, pair: [&Parent<'_>; 2]) -> Option<ProductTerm> {
        let scaling = |parent: &Parent<'_>| {
            let grid = parent.column.grid()?;
            let weights = &parent.main_effect.weights[..grid.order.points];
            let mean = dot(&grid.values, weights) / sum_of(weights).max(f64::MIN_POSITIVE);
            Some(Scaling { origin: grid.unscaled(mean.min(1.0)), half_width: grid.half_width })
        };
        let points = pair.iter().filter_map(|parent| Some(parent.column.order()?.points));
        (points.clone().max()? > 2 && points.min()? > 1).then(|| ProductTerm {
            effect: 0,
            columns: pair.map(|parent| self.columns[parent.effect]).into(),
            scalings: pair.map(scaling).into(),
            halves: pair.map(|parent| parent.bins(0).clone()).into(),
        })
    }

    /// The product, centred within each level of the `factor` if there is one, times that factor's contrasts.
    ///
    /// A large factor gets one contrast, its own main effect, since lines that start together differ in slope
    /// and level alike (Tukey, 1949). `None` if the gain in log-likelihood could not reach `to_beat`.
    fn regressors(
        &self,
        product: &ProductTerm,
        factor: Option<&Parent<'_>>,
        to_beat: f64,
    ) -> Option<Regressors> {
        let residuals = &self.residuals;
        let mut numbers = products(&product.scalings, &self.problem.numbers(&product.columns));
        let levels = match factor {
            Some(parent) => parent.column.codes.clone(),
            None => Codes::cycling(1, 1, numbers.len()),
        };
        let between = centre_present(&levels, &mut numbers, &residuals.weights).explained_squares();
        let weighted = times(&numbers, &residuals.weights);
        let [weights, sums] =
            [&numbers, &residuals.working].map(|values| tabulate(&levels, &weighted, values).sums);
        let slopes = Totals { weights, sums };
        let allowance = (1.0 + between / slopes.weight()).powi(OVERLAP_POWER);
        if allowance * slopes.explained_squares() / residuals.noise / 2.0 < to_beat {
            return None;
        }
        let mut contrasts = DMatrix::from_element(1, 1, 1.0);
        if let Some(parent) = factor {
            let present = parent.column.present_levels(&slopes.weights);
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
        Some(Regressors::Contrasts { levels, contrasts, numbers: numbers.into() })
    }

    /// Tries the product of a `pair`. `None` unless its log Bayes factor, before any discount, is over `to_beat`.
    ///
    /// Where two columns go together, their curves have already taken much of their product. So it is judged
    /// in a regression with their own terms, in which each smooth term is free to grow or shrink as a whole.
    pub(super) fn try_product(
        &self,
        pair: [&Parent<'_>; 2],
        grouping: &'a Grouping,
        to_beat: f64,
    ) -> Option<Trial<'a>> {
        let residuals = &self.residuals;
        let product = self.product(pair)?;
        let factor = pair.into_iter().find(|parent| parent.column.grid().is_none());
        let mut term =
            LinearTerm::new(0, self.regressors(&product, factor, to_beat)?, grouping, residuals)?;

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
        let smooth_terms =
            Vec::from_iter(positions.into_iter().zip(ridge.solution.iter().copied()));
        for at in 0..smooth_terms.len() {
            ridge.leave_out(at);
        }
        term.overlap = (ridge.cavity(last).information() / cavity.information()).max(1.0);
        (log_bayes_factor > to_beat).then_some(Trial {
            log_bayes_factor,
            product,
            term,
            smooth_terms,
        })
    }

    /// Lets the `trials` in at their full size, and returns their effects. The strongest comes first.
    pub(super) fn add_products(&mut self, trials: Vec<Trial<'a>>) -> Result<Vec<usize>> {
        let mut terms = Vec::new();
        let mut effects = Vec::new();
        for Trial { product, term, smooth_terms, .. } in trials {
            let effect = self.prior.add(product.columns.clone(), Status::Free);
            for (at, gain) in smooth_terms {
                self.smooth_terms[at].multiply(1.0 + gain, &mut self.residuals);
            }
            terms.insert(0, LinearTerm { effect, ..term });
            self.products.push(ProductTerm { effect, ..product });
            effects.push(effect);
        }
        if !terms.is_empty() {
            // They count as the weakest.
            let together = &mut self.ridges[0];
            terms.append(&mut together.terms);
            *together = Ridge::new(terms, &self.residuals);
            together.solve_unshrunk(effects.len(), &self.residuals);
            together.apply(&mut self.residuals);
            self.refit_noise();
            self.wake();
            // Until they have settled, a table would take what is left of them.
            self.backfit(FURTHER_SWEEPS)?;
        }
        Ok(effects)
    }
}
