//! Variance components of two crossed random factors, by fitting constants (Henderson's third
//! method).
//!
//! Each factor's sum of squares is what it adds to the least-squares fit of the other, and the
//! interaction's is what the cell means add to the fit of both. In a balanced design these are the
//! usual sums of squares. In an unbalanced one, the plain operator means of Henderson's first
//! method would differ by the parts that each operator missed, and parts vary far more than a good
//! gauge does.

use nalgebra::{DMatrix, DVector};

use super::VarianceDecomposition;
use super::components::VarianceComponents;
use super::equations::Equations;
use crate::base::error::{Error, Result, check_limit};
use crate::base::moments::Moments;
use crate::base::real::Real;
use crate::base::text::printable;
use crate::engine::cells::tabulate;
use crate::input::character::Character;
use crate::input::response::Response;

/// The fit inverts a matrix with a row for each level of the factor that has fewer levels.
const MOST_LEVELS: usize = 1_000;
/// A factor's F test takes its mean square for a multiple of χ², which it is only if the cells are
/// of equal size. In simulations a 5% test rejects at most 7% of true hypotheses while the largest
/// cell is within this multiple of the cells' harmonic mean, and ever more beyond it.
const MOST_IMBALANCE: f64 = 3.0;
/// A smaller share of the total sum of squares is only rounding in the fit, and is not tested.
const ROUNDING: f64 = 1e-28;

impl VarianceComponents {
    /// The variance components of a gauge study, or of any two crossed random factors: those of
    /// the `part`, the `operator`, their interaction, and the residual.
    ///
    /// The model is x = μ + p + o + (po) + e, with independent effects. Cells may be of any sizes,
    /// or empty, and the response may have frequencies or be summaries. With one reading in each
    /// cell, the interaction is part of the residual and has no term.
    ///
    /// The estimates equate each mean square to its expected value, with each factor adjusted for
    /// the other (Henderson's third method), so they are unbiased. Tests and intervals also assume
    /// normal effects. The interaction's test is exact. The factors' tests are exact if the cells
    /// with readings are of one size, and are not given if the largest is over three times their
    /// harmonic mean. The intervals of the sums are approximate, and wider where the cells are
    /// unequal.
    ///
    /// # Errors
    /// An invalid [`Response`], or a character of another length. [`Error::Unsupported`] under
    /// sampling weights or clusters. [`Error::Invalid`] if the factors are nested, or share too few
    /// cells to be told from their interaction. [`Error::TooLarge`] if both have over 1,000 levels.
    ///
    /// ```
    /// use condmean::{Character, VarianceComponents};
    ///
    /// // The mean squares are 200, 32 and 8, and 2 within a cell of two readings.
    /// let readings = [3.0, 5.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0];
    /// let part = Character::new("part", [1, 1, 1, 1, 2, 2, 2, 2])?;
    /// let operator = Character::new("operator", ["a", "a", "b", "b", "a", "a", "b", "b"])?;
    /// let study = VarianceComponents::crossed(&readings, &part, &operator)?;
    /// let rounded = study.variances().iter().map(|variance| format!("{variance:.1}"));
    /// assert!(rounded.eq(["48.0", "6.0", "3.0", "2.0"]));
    /// assert!((study.gauge().unwrap().variance - (6.0 + 3.0 + 2.0)).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn crossed<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        part: &Character,
        operator: &Character,
    ) -> Result<Self> {
        let response = response.into();
        let factors = [part.clone(), operator.clone()];
        let by_cell = VarianceDecomposition::new(response, &factors)?;
        let within_cells = by_cell.mean_squares("a table of variance components")?.residual;
        let layout = TwoWayTable::new(response, &factors)?;
        let fit = layout.fit()?;

        let [part, operator] = [part, operator].map(Character::name);
        let df = [1, 0].map(|other| fit.rank - layout.level_count(other));
        let interaction_df = layout.cells.len() as u64 - fit.rank;
        if df.contains(&0) || interaction_df == 0 {
            let [part, operator] = [part, operator].map(printable);
            let reason = format!(
                "`{part}` and `{operator}` are not crossed, or have too few cells with readings; \
                 for nested groups, use `variance_components`"
            );
            return Err(Error::invalid("design", reason));
        }

        let rows: f64 = layout.cells.iter().map(|(_, cell)| cell.weight).sum();
        let rounded = |sum: f64| if sum > ROUNDING * rows * by_cell.total() { sum } else { 0.0 };
        let sums = fit.factor_squares.map(rounded);
        let mut names = vec![part.to_string(), operator.to_string()];
        let mut sources = vec![
            (sums[0], df[0]),
            (sums[1], df[1]),
            (rounded(fit.interaction_squares), interaction_df),
        ];
        if within_cells.degrees_of_freedom > 0 {
            names.push(format!("{part} × {operator}"));
            sources.push((within_cells.sum_of_squares, within_cells.degrees_of_freedom));
        }
        // A sum of squares is the difference of two fits, and so is each coefficient. A fit that
        // holds a term's own levels takes up all of that term's effects: a unit for each row.
        let equations = Equations::new(&sources, |source, term| match (source, term) {
            (2, _) => rows - fit.interaction_trace,
            (factor, 2) => fit.interaction_trace - layout.trace(1 - factor),
            (factor, _) if factor == term => rows - layout.trace(1 - factor),
            _ => 0.0,
        });

        let mut found = Self::solve(by_cell.mean(), &names, &equations)?;
        if layout.imbalance() > MOST_IMBALANCE {
            for factor in &mut found.terms[..2] {
                factor.test = None;
            }
        }
        let df = layout.effective_df(equations.df.as_slice());
        found.reproducibility = Some(found.sum("reproducibility", 1..names.len(), &equations, &df));
        found.gauge = Some(found.sum("gauge R&R", 1..sources.len(), &equations, &df));
        found.total = found.sum("total", 0..sources.len(), &equations, &df);
        Ok(found)
    }
}

/// The two-way table of the readings.
struct TwoWayTable {
    /// The cells that have readings, with their level of each factor.
    cells: Vec<([usize; 2], Moments)>,
    /// For each factor, the readings at each level.
    margins: [Vec<Moments>; 2],
}

/// The least-squares fit of the additive model μ + part + operator.
struct AdditiveFit {
    /// The number of its independent parameters.
    rank: u64,
    /// The sum of squares of each factor, after the other.
    factor_squares: [f64; 2],
    interaction_squares: f64,
    /// What one unit of the interaction's component adds to the expected Σ fitted².
    interaction_trace: f64,
}

impl TwoWayTable {
    fn new<T: Real>(response: Response<'_, T>, factors: &[Character; 2]) -> Result<Self> {
        let observations = response.validate(factors)?;
        let [parts, operators] = factors.each_ref().map(Character::partition);
        let by_cell = parts.refined_by(&operators.codes);
        let readings: Vec<Moments> = tabulate(&observations, std::slice::from_ref(&by_cell.codes));
        let levels = |row: usize| [parts.codes.get(row), operators.codes.get(row)];
        let cells = by_cell.first_rows().map(levels).zip(readings);
        let cells = Vec::from_iter(cells.filter(|(_, cell)| cell.weight > 0.0));
        let mut margins = [parts, operators].map(|by| vec![Moments::default(); by.class_count()]);
        for &([part, operator], cell) in &cells {
            margins[0][part].merge(cell);
            margins[1][operator].merge(cell);
        }
        Ok(Self { cells, margins })
    }

    /// The number of a factor's levels that have readings.
    fn level_count(&self, factor: usize) -> u64 {
        self.margins[factor].iter().filter(|level| level.weight > 0.0).count() as u64
    }

    /// What one unit of the interaction's component, or of the other factor's, adds to the expected
    /// Σ fitted² of this factor's own means: Σ n² / (the level's n) over the cells.
    fn trace(&self, factor: usize) -> f64 {
        let summand = |(levels, cell): &([usize; 2], Moments)| {
            cell.weight * cell.weight / self.margins[factor][levels[factor]].weight
        };
        self.cells.iter().map(summand).sum()
    }

    /// The size of the largest cell over the harmonic mean of the sizes.
    fn imbalance(&self) -> f64 {
        let sizes = || self.cells.iter().map(|(_, cell)| cell.weight);
        let largest = sizes().fold(0.0, f64::max);
        sizes().map(|size| largest / size).sum::<f64>() / self.cells.len() as f64
    }

    /// The degrees of freedom that the mean squares are worth, given their nominal `df`.
    ///
    /// A few large levels or cells make up most of their mean square, which then varies more than
    /// χ² does. So each `df` is multiplied by Kish's efficiency (Σ n)² / (k·Σ n²) of its k sizes,
    /// which is 1 if they are equal. Without it, a 95% interval can cover in 70% of studies.
    fn effective_df(&self, df: &[f64]) -> Vec<f64> {
        let cells = Vec::from_iter(self.cells.iter().map(|&(_, cell)| cell));
        let mut df = df.to_vec();
        for (df, groups) in df.iter_mut().zip([&self.margins[0], &self.margins[1], &cells]) {
            let sizes = || groups.iter().map(|group| group.weight).filter(|&size| size > 0.0);
            let squares: f64 = sizes().map(|size| size * size).sum();
            let efficiency = sizes().sum::<f64>().powi(2) / (sizes().count() as f64 * squares);
            *df = (*df * efficiency).max(1.0);
        }
        df
    }

    /// Fits by absorption, as in the intra-block analysis of a block design. The levels of the
    /// factor that has more are the blocks. Each cell is measured from its block's mean, which
    /// leaves normal equations for the effects of the other factor alone.
    fn fit(&self) -> Result<AdditiveFit> {
        let absorbed = usize::from(self.margins[1].len() > self.margins[0].len());
        let solved = 1 - absorbed;
        let size = self.margins[1 - absorbed].len();
        check_limit("levels of the smaller crossed factor", size as f64, MOST_LEVELS as f64)?;
        let mut blocks = vec![Vec::new(); self.margins[absorbed].len()];
        for (levels, cell) in &self.cells {
            blocks[levels[absorbed]].push((levels[solved], cell));
        }
        let blocks = || blocks.iter().zip(&self.margins[absorbed]);

        let mut information = DMatrix::zeros(size, size);
        let mut totals = DVector::zeros(size);
        for (cells, block) in blocks() {
            for &(level, cell) in cells {
                totals[level] += cell.weight * cell.mean_difference(block);
                for &(other, neighbour) in cells.iter().filter(|(other, _)| *other != level) {
                    let link = cell.weight * neighbour.weight / block.weight;
                    information[(other, level)] -= link;
                    information[(level, level)] += link;
                }
            }
        }
        let (inverse, contrasts) = generalised_inverse(information)?;
        let effects = &inverse * totals;

        let mut factor_squares = [0.0; 2];
        let mut interaction_squares = 0.0;
        let mut interaction_trace = self.trace(absorbed);
        for (cells, block) in blocks() {
            let block_mean = |of: &dyn Fn(usize) -> f64| -> f64 {
                cells.iter().map(|&(level, cell)| cell.weight / block.weight * of(level)).sum()
            };
            let row_mean = |level: usize| block_mean(&|other| inverse[(other, level)]);
            let mean_effect = block_mean(&|level| effects[level]);
            let grand_mean = block_mean(&row_mean);
            for &(level, cell) in cells {
                let shift = effects[level] - mean_effect;
                let residual = cell.mean_difference(block) - shift;
                let beyond_level = cell.mean_difference(&self.margins[solved][level]) - residual;
                factor_squares[absorbed] += cell.weight * beyond_level * beyond_level;
                factor_squares[solved] += cell.weight * shift * shift;
                interaction_squares += cell.weight * residual * residual;
                // One reading's leverage on its cell's shift is the doubly centred inverse.
                let leverage = inverse[(level, level)] - 2.0 * row_mean(level) + grand_mean;
                interaction_trace += cell.weight * cell.weight * leverage;
            }
        }
        Ok(AdditiveFit {
            rank: self.level_count(absorbed) + contrasts,
            factor_squares,
            interaction_squares,
            interaction_trace,
        })
    }
}

/// A generalised inverse of an information matrix, and its rank.
///
/// Two levels are connected if a chain of shared blocks joins them, and only differences between
/// connected levels can be estimated. Raising one diagonal entry in each connected set fixes that
/// level's effect at 0, and makes the matrix positive definite.
fn generalised_inverse(mut information: DMatrix<f64>) -> Result<(DMatrix<f64>, u64)> {
    let size = information.nrows();
    let mut is_reached = vec![false; size];
    let mut rank = 0;
    for first in 0..size {
        if std::mem::replace(&mut is_reached[first], true) {
            continue;
        }
        information[(first, first)] = 2.0 * information[(first, first)] + 1.0;
        let mut pending = vec![first];
        while let Some(level) = pending.pop() {
            for other in (0..size).filter(|&other| information[(other, level)] < 0.0) {
                if !std::mem::replace(&mut is_reached[other], true) {
                    pending.push(other);
                    rank += 1;
                }
            }
        }
    }
    let reason = "the cells' sizes are too unequal for the factors to be told apart";
    let factor = information.cholesky().ok_or_else(|| Error::invalid("design", reason))?;
    Ok((factor.inverse(), rank))
}
