//! Interactions that are linear terms: the product of two numbers, or a slope for each level of a factor.
//!
//! A table would need many bins for either, and so many rows. The pair's table then holds only what
//! the product leaves.

use nalgebra::DMatrix;

use super::division::Division;
use super::linear::{LinearTerm, Regressors, helmert};
use super::model::{Model, SMALL_FACTOR};
use super::prior::Status;
use super::ridge::Ridge;
use super::search::Parent;
use crate::explain::columns::Column;
use crate::explain::grouping::Grouping;
use crate::explain::product::Scaling;
use crate::explain::totals::{Totals, centre, dot, scale, sum_of, tabulate, times};
use crate::input::codes::{Codes, with_codes};

/// The product of a pair of columns. Its coefficients are among a model's linear terms.
pub(crate) struct ProductTerm {
    /// Its effect's position in the prior.
    pub(crate) effect: usize,
    pub(crate) columns: Vec<usize>,
    /// One for each column, or `None` for a factor.
    pub(crate) scalings: Vec<Option<Scaling>>,
    /// The bins that it is shown in, unless the pair gets a table too.
    pub(crate) halves: Vec<Division>,
}

/// A product that has been tried, and that nothing allows for yet.
pub(super) struct Trial<'a> {
    pub(super) log_bayes_factor: f64,
    product: ProductTerm,
    term: LinearTerm<'a>,
    /// The position of each of its columns' smooth terms, and the multiple of that which it would leave.
    smooth_terms: Vec<(usize, f64)>,
}

/// Each row's product of the scaled numbers of some `columns`, with NaN where one is missing.
pub(crate) fn products(
    scalings: &[Option<Scaling>],
    columns: &[usize],
    all: &[Column<'_>],
) -> Vec<f64> {
    let mut products = vec![1.0; all[0].codes.len()];
    for (scaling, &column) in scalings.iter().zip(columns) {
        if let Some((scaling, grid)) = scaling.zip(all[column].grid()) {
            scaling.multiply(&mut products, &grid.numbers);
        }
    }
    products
}

/// Takes from `products` their mean in each of some `groups`, and returns those means. Missing values
/// and rows of no weight get 0.
pub(crate) fn centre_within(groups: &Codes, products: &mut [f64], weights: &[f64]) -> Vec<f64> {
    let mut weights = weights.to_vec();
    for (x, weight) in products.iter_mut().zip(&mut weights).filter(|(x, _)| !x.is_finite()) {
        *x = 0.0;
        *weight = 0.0;
    }
    let means = tabulate(groups, &weights, products).means();
    with_codes!(groups, groups => for ((x, weight), &group) in products.iter_mut().zip(weights).zip(groups) {
        *x = if weight > 0.0 { *x - means[group as usize] } else { 0.0 };
    });
    means
}

impl<'a> Model<'a> {
    /// The product of a `pair`, unless one is constant, or its table could hold as much.
    fn product(&self, pair: [&Parent; 2]) -> Option<ProductTerm> {
        let points =
            pair.map(|parent| self.column_of(parent.effect).order().map(|order| order.points));
        let scaling = |parent: &Parent| {
            let grid = self.column_of(parent.effect).grid()?;
            let weights = &parent.main_effect.weights[..grid.order.points];
            let mean = dot(&grid.values, weights) / sum_of(weights).max(f64::MIN_POSITIVE);
            Some(Scaling { origin: grid.unscaled(mean.min(1.0)), half_width: grid.half_width() })
        };
        let of_numbers = || points.into_iter().flatten();
        (of_numbers().max()? > 2 && of_numbers().min()? > 1).then(|| ProductTerm {
            effect: self.prior.effects.len(),
            columns: pair.map(|parent| self.columns[parent.effect]).into(),
            scalings: pair.map(scaling).into(),
            halves: pair.map(|parent| parent.halvings.in_layer(0).clone()).into(),
        })
    }

    /// The product, centred within each level of the `factor` if there is one, times that factor's contrasts.
    ///
    /// A large factor gets one contrast, its own main effect, since lines that start together differ in slope
    /// and level alike (Tukey, 1949). A factor gets none if its slopes could not come near `to_beat`.
    fn regressors(
        &self,
        product: &ProductTerm,
        factor: Option<&Parent>,
        to_beat: f64,
    ) -> Option<Regressors> {
        let residuals = &self.residuals;
        let mut numbers = products(&product.scalings, &product.columns, &self.problem.columns);
        let levels = match factor {
            Some(parent) => self.column_of(parent.effect).codes.clone(),
            None => Codes::cycling(1, 1, numbers.len()),
        };
        centre_within(&levels, &mut numbers, &residuals.weights);
        let mut contrasts = DMatrix::from_element(1, 1, 1.0);
        if let Some(parent) = factor {
            let slopes = Totals {
                weights: tabulate(&levels, &times(&numbers, &residuals.weights), &numbers).sums,
                sums: tabulate(&levels, &residuals.scores, &numbers).sums,
            };
            // This is twice their gain in log-likelihood, which leaves room for what the curves have taken.
            if slopes.explained_squares() / residuals.noise < to_beat {
                return None;
            }
            let present = self.column_of(parent.effect).present_levels(&slopes.weights);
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

    /// Tries the product of a `pair`. `None` unless its log Bayes factor, before any discount, beats `to_beat`.
    ///
    /// Where two columns go together, their curves have already taken much of their product. So it is judged
    /// in a regression with their own terms, in which each smooth term is free to grow or shrink as a whole.
    pub(super) fn try_product(
        &mut self,
        pair: [&Parent; 2],
        grouping: &'a Grouping,
        to_beat: f64,
    ) -> Option<Trial<'a>> {
        let product = self.product(pair)?;
        let factor = product.scalings.iter().position(Option::is_none).map(|at| pair[at]);
        let new_term =
            |regressors| LinearTerm::new(product.effect, regressors, grouping, &self.residuals);
        let mut term = new_term(self.regressors(&product, factor, to_beat)?)?;

        let is_own = |effect: usize| pair.iter().any(|parent| parent.effect == effect);
        let mut positions = Vec::new();
        let mut terms = Vec::new();
        for (at, smooth) in self.smooth_terms.iter().enumerate() {
            if is_own(smooth.effect) && smooth.probability > 0.5 {
                let contrasts = DMatrix::from_column_slice(smooth.shifts.len(), 1, &smooth.shifts);
                let numbers = self.problem.sample.ones.clone();
                terms.push(new_term(Regressors::Contrasts {
                    levels: smooth.cell_of_row.clone(),
                    contrasts,
                    numbers,
                })?);
                positions.push(at);
            }
        }
        let linear = self.linear_terms().filter(|own| is_own(own.effect));
        terms.extend(
            linear.map(|own| LinearTerm { coefficients: vec![0.0; own.width()], ..own.clone() }),
        );
        let last = terms.len();
        terms.push(term.clone());

        let mut ridge = Ridge::new(terms, &self.residuals);
        ridge.solve_unshrunk(last + 1, &self.residuals);
        let scores = self.residuals.scores.clone();
        ridge.apply(&mut self.residuals);
        let support = ridge.support(last, &self.residuals, &self.prior);
        self.residuals.scores = scores;
        let beats = support.undiscounted > to_beat;
        if !beats {
            return None;
        }

        let multiples = Vec::from_iter(ridge.terms.iter().map(|own| 1.0 + own.coefficients[0]));
        let beside_curves = ridge.information_left(last);
        for at in 0..positions.len() {
            ridge.silence(at);
        }
        term.overlap = (ridge.information_left(last) / beside_curves).max(1.0);
        Some(Trial {
            log_bayes_factor: support.log_bayes_factor,
            product,
            term,
            smooth_terms: positions.into_iter().zip(multiples).collect(),
        })
    }

    /// Lets the `trials` in at their full size, and returns their effects. The strongest comes first.
    pub(super) fn add_products(&mut self, trials: Vec<Trial<'a>>) -> Vec<usize> {
        let mut terms = Vec::new();
        let mut effects = Vec::new();
        for Trial { product, term, smooth_terms, .. } in trials {
            let effect = self.prior.add(product.columns.clone(), Status::Free);
            for (at, multiple) in smooth_terms {
                let mut shifts = self.smooth_terms[at].shifts.clone();
                scale(&mut shifts, multiple);
                self.smooth_terms[at].replace(shifts, &mut self.residuals);
            }
            terms.insert(0, LinearTerm { effect, ..term });
            self.products.push(ProductTerm { effect, ..product });
            effects.push(effect);
        }
        self.ridges[0].add(terms, &mut self.residuals);
        self.refit_noise();
        self.wake();
        effects
    }
}
