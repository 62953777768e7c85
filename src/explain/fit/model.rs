//! All the terms while they are being fitted, and the backfitting that settles them.

use nalgebra::DMatrix;

use super::linear::{LinearTerm, Regressors, helmert};
use super::prior::{Prior, Status};
use super::residuals::Residuals;
use super::ridge::Ridge;
use super::smooth::{SmoothTerm, Smoother};
use crate::base::error::Result;
use crate::base::real::ordinal;
use crate::explain::calendar::Field;
use crate::explain::columns::Column;
use crate::explain::link::Link;
use crate::explain::problem::Problem;
use crate::explain::totals::{add_times, cell_sums, dot, squares, tabulate, times};

/// This many coefficients are solved jointly: those of the controls and of the strongest terms. Any other
/// linear term is solved by itself, so that time stays linear in the columns.
const MOST_TOGETHER: usize = 128;
/// A factor of up to this many levels is a linear term. A joint solve takes the square of the levels for
/// each row, where a smooth term takes one pass.
pub(super) const SMALL_FACTOR: usize = 16;
/// A factor that is a control is a linear term up to this many levels, since only those get intervals.
pub(super) const SMALL_CONTROL: usize = 64;
/// Where the fraction of a regressor's variance within a large factor's levels is in this range, its means in those
/// levels join the joint solve. Above it, backfitting converges quickly. Below it, they are collinear with the regressor.
const MOSTLY_BETWEEN: std::ops::Range<f64> = 0.005..0.5;
/// The sweeps for the first fit of all the columns, and for each smaller change to it.
pub(super) const MOST_SWEEPS: usize = 30;
pub(super) const FURTHER_SWEEPS: usize = 4;
/// The predictions stand still once they move by this multiple of the smallest sum of squares worth listing.
const STILL: f64 = 2.0;
/// A term has settled once it moves by this fraction of that.
const SETTLED: f64 = 0.1;
/// It is refitted once the others have moved by this fraction of the noise.
const WAKING: f64 = 0.01;

pub(crate) struct Model<'a> {
    pub(crate) problem: &'a Problem<'a>,
    pub(crate) residuals: Residuals,
    /// Its first effects are those of the `columns`, in their order.
    pub(crate) prior: Prior,
    /// The positions of the problem's columns that vary among these rows.
    pub(crate) columns: Vec<usize>,
    /// The strongest linear terms share one, which comes first. Each other term has its own.
    pub(super) ridges: Vec<Ridge>,
    pub(crate) smooth_terms: Vec<SmoothTerm<'a>>,
    /// The weighted squares of all the changes so far.
    pub(super) moved: f64,
}

impl<'a> Model<'a> {
    /// A model of some `columns` with no effect yet. Those that are no controls have this `status`.
    pub(crate) fn new(
        problem: &'a Problem<'a>,
        link: Link,
        weights: &[f64],
        columns: &[usize],
        status: Status,
    ) -> Self {
        let mut model = Self {
            problem,
            residuals: Residuals::new(problem.sample.clone(), link, weights),
            prior: Prior::default(),
            columns: vec![],
            ridges: vec![],
            smooth_terms: vec![],
            moved: 0.0,
        };
        let mut linear_terms = Vec::new();
        for &index in columns {
            linear_terms.extend(model.add_column(index, status));
        }
        model.prior.add_family(model.columns.len());
        linear_terms.extend(model.level_means(&linear_terms));
        model.ridges = model.ridges_of(linear_terms);
        model
    }

    /// Adds a column's effect and any smooth term, and returns its linear terms. A constant column has no effect.
    fn add_column(&mut self, index: usize, status: Status) -> Vec<LinearTerm> {
        let residuals = &self.residuals;
        let column = &self.problem.columns[index];
        let effect = self.columns.len();
        let codes = &column.codes;
        let lines = column.lines(residuals.link, &residuals.sample.weights);
        let grouping = column.grouping;
        let of_line = |line| LinearTerm::new(effect, Regressors::Line(line), grouping, residuals);
        let mut linear = Vec::from_iter(lines.iter().cloned().filter_map(of_line));
        let mut smoother = None;
        if let Some(grid) = column.grid() {
            // A number that is constant among these rows has no curve either.
            smoother = (grid.points > 2 && !linear.is_empty())
                .then(|| Smoother::Curve(grid, &lines[0].of_codes));
        } else if lines.is_empty() {
            let present = column.present_levels(&cell_sums(codes, &residuals.weights), 0.0);
            if present.len() > if column.is_control { SMALL_CONTROL } else { SMALL_FACTOR } {
                smoother = Some(Smoother::Factor);
            } else {
                let contrasts = helmert(&present, codes.levels);
                linear.extend(LinearTerm::of_levels(effect, codes, contrasts, grouping, residuals));
            }
        }
        if !linear.is_empty() || smoother.is_some() {
            self.prior.add(vec![index], if column.is_control { Status::Forced } else { status });
            self.columns.push(index);
        }
        self.smooth_terms.extend(
            smoother.map(|smoother| SmoothTerm::new(effect, smoother, codes.clone(), grouping)),
        );
        linear
    }

    /// For each large factor, a term of the slopes' means in its levels, where those hold most of a slope's
    /// variance (Mundlak, 1978). Backfitting alone would take very long to part the two, and can stop with the
    /// wrong sign. With this term in the joint solve, the slope is judged within the levels.
    fn level_means(&self, terms: &[LinearTerm]) -> Vec<LinearTerm> {
        let residuals = &self.residuals;
        // A factor's contrasts count as slopes if it is a flag or a control.
        let is_slope =
            |term: &&LinearTerm| term.width() == 1 || self.column_of(term.effect).is_control;
        let slopes = if terms.len() < MOST_TOGETHER { terms } else { &[] };
        let of_factor = |factor: &SmoothTerm<'a>| {
            let levels = &factor.cell_of_row;
            let mut means = Vec::new();
            for slope in slopes.iter().filter(is_slope) {
                for unit in slope.unit_vectors() {
                    let values = slope.values(&unit, residuals);
                    let totals = tabulate(levels, &residuals.weights, &values);
                    let within =
                        1.0 - totals.explained_squares() / squares(&values, &residuals.weights);
                    if MOSTLY_BETWEEN
                        .contains(&(within / (1.0 - levels.levels as f64 / residuals.row_count)))
                    {
                        means
                            .extend(totals.means().iter().map(|mean| mean / slope.variance.sqrt()));
                    }
                }
            }
            let contrasts = DMatrix::from_vec(levels.levels, means.len() / levels.levels, means);
            LinearTerm::of_levels(factor.effect, levels, contrasts, factor.grouping, residuals)
        };
        self.smooth_terms
            .iter()
            .filter(|term| matches!(term.smoother, Smoother::Factor))
            .filter_map(of_factor)
            .collect()
    }

    pub(super) fn ridges_of(&self, mut terms: Vec<LinearTerm>) -> Vec<Ridge> {
        // The controls, and then the terms that explain the most for each coefficient. Rounding must not
        // decide between equal columns: the earlier one counts as the stronger.
        let scores = times(&self.residuals.weights, &self.residuals.working);
        terms.sort_by_cached_key(|term| {
            let sums = term.sums(&scores);
            let strength = dot(&sums, &sums) / term.information / term.width() as f64;
            std::cmp::Reverse((self.column_of(term.effect).is_control, rounded(strength)))
        });
        let mut width = 0;
        let (mut together, alone): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| {
            width += term.width();
            width <= MOST_TOGETHER || self.column_of(term.effect).is_control
        });
        together.reverse();
        let groups = std::iter::once(together).chain(alone.into_iter().map(|term| vec![term]));
        groups
            .filter(|terms| !terms.is_empty())
            .map(|terms| Ridge::new(terms, &self.residuals))
            .collect()
    }

    /// Fits the effects of single columns: the linear terms first, and then everything.
    pub(crate) fn fit_single_columns(&mut self) -> Result<()> {
        self.start_unshrunk();
        let mut waiting = std::mem::take(&mut self.smooth_terms);
        self.backfit(FURTHER_SWEEPS)?;

        // Of terms that overlap, the first takes what they share. So the one with the fewest cells goes first, or of
        // equals the one with the clearest slope, and a trend only after the cycles.
        waiting.sort_by_key(|term| {
            let column = self.column_of(term.effect);
            let of_slope = rounded(-self.prior.effects[term.effect].log_bayes_factor);
            (!column.is_control, column.field == Field::Trend, term.shifts.len(), of_slope)
        });
        self.smooth_terms = waiting;
        self.backfit(MOST_SWEEPS)
    }

    /// Lets every column in, unless that would leave under a third of the rows for the noise.
    fn start_unshrunk(&mut self) {
        let width: usize = self.ridges.iter().map(Ridge::width).sum();
        if 1.5 * width.max(self.columns.len()) as f64 >= self.residuals.df {
            return;
        }
        self.prior.presume_present();
        if let Some(together) = self.ridges.first_mut() {
            together.solve_unshrunk(together.terms.len(), &self.residuals);
            together.apply(&mut self.residuals);
            self.refit_noise();
        }
    }

    /// The column of an effect of one column.
    pub(crate) fn column_of(&self, effect: usize) -> &'a Column {
        &self.problem.columns[self.columns[effect]]
    }

    /// Refits each term to what the others leave, again and again until all have settled.
    pub(crate) fn backfit(&mut self, most_sweeps: usize) -> Result<()> {
        let mut is_settled = false;
        for _ in 0..most_sweeps {
            self.problem.progress.check()?;
            if self.residuals.follow_link(self.residuals.tolerance * STILL * self.least_listed()) {
                for ridge in &mut self.ridges {
                    ridge.reweight(&self.residuals);
                }
                self.refit_noise();
                self.wake();
            } else if is_settled {
                break;
            }
            let mut change = self.residuals.working.clone();
            if !self.sweep() {
                break;
            }
            self.refit_noise();
            // Close columns can go on passing their overlap around, while the predictions stand still.
            let Residuals { working, weights, weight, noise, tolerance, .. } = &self.residuals;
            add_times(&mut change, -1.0, working);
            let still = (STILL * self.residuals.too_small() * weight).max(SETTLED * noise);
            is_settled = squares(&change, weights) < tolerance * still;
        }
        Ok(())
    }

    /// Refits the terms that still move, or that settled before the others moved a good deal. Returns whether there were any.
    fn sweep(&mut self) -> bool {
        let settled = SETTLED * self.least_listed();
        let Self { residuals, prior, moved, .. } = self;
        let waking = residuals.tolerance * WAKING * residuals.unexplained() * residuals.weight;
        let mut any_refitted = false;
        let mut if_due = |settled_at: Option<f64>, refit: &mut dyn FnMut() -> f64| {
            if settled_at.is_some_and(|then| *moved - then <= waking) {
                return settled_at;
            }
            let step = refit();
            *moved += step;
            any_refitted = true;
            (step <= settled).then_some(*moved)
        };
        for ridge in &mut self.ridges {
            ridge.settled_at = if_due(ridge.settled_at, &mut || ridge.refit(residuals, prior));
        }
        for term in &mut self.smooth_terms {
            term.settled_at = if_due(term.settled_at, &mut || term.refit(residuals, prior, false));
            if matches!(term.smoother, Smoother::Curve(grid, _) if grid.field == Field::Trend) {
                residuals.trend_cells = Some(term.coarse_cells());
            }
        }
        any_refitted
    }

    /// Makes every term due for a refit.
    pub(super) fn wake(&mut self) {
        for ridge in &mut self.ridges {
            ridge.settled_at = None;
        }
        for term in &mut self.smooth_terms {
            term.settled_at = None;
        }
    }

    /// The smallest sum of squares that is worth listing, for a term that varies within any clusters.
    fn least_listed(&self) -> f64 {
        self.residuals.resolution(Default::default()).least_listed
    }

    pub(super) fn refit_noise(&mut self) {
        let linear = self.linear_terms().map(|term| (term.df, term.grouping));
        let smooth = self.smooth_terms.iter().map(|term| (term.df, term.grouping));
        self.residuals.refit_noise(&Vec::from_iter(linear.chain(smooth)));
        // Slopes that all but cancel, as those of revenue and cost do, are larger than the response.
        let slopes = self.linear_terms().filter(|term| term.width() == 1);
        let squares = slopes.map(|term| term.information * term.coefficients[0].powi(2));
        self.residuals.largest = squares.fold(0.0, f64::max) / self.residuals.weight;
    }

    pub(crate) fn linear_terms(&self) -> impl Iterator<Item = &LinearTerm> {
        self.ridges.iter().flat_map(|ridge| &ridge.terms)
    }

    /// Each column's main effect at each of its codes: its linear terms plus its smooth one.
    pub(crate) fn main_effects(&self) -> Vec<Vec<f64>> {
        let zeros = |effect: usize| vec![0.0; self.column_of(effect).codes.levels];
        let mut all = Vec::from_iter((0..self.columns.len()).map(zeros));
        for term in self.linear_terms().filter(|term| term.effect < self.columns.len()) {
            add_times(&mut all[term.effect], 1.0, &term.at_codes());
        }
        for term in self.smooth_terms.iter().filter(|term| term.effect < self.columns.len()) {
            add_times(&mut all[term.effect], 1.0, &term.shifts);
        }
        all
    }
}

/// A key that sorts figures to seven digits, so that rounding errors do not decide between equal ones.
pub(super) fn rounded(figure: f64) -> i64 {
    ordinal((figure as f32).into())
}
