//! An effect while it is being fitted.

use super::cells::Cells;
use super::curve;
use super::division::Division;
use super::estimate::{Estimate, Resolution, Totals, dot, variance_ratio};
use super::joint::Joint;
use super::residuals::{Residuals, Stratum};
use crate::explain::grid::Grid;
use crate::input::codes::Codes;

/// How the residuals' totals in an effect's cells become its shifts.
pub(super) enum Smoother<'a> {
    Levels,
    Curve(&'a Grid),
    Joint(Joint),
}

impl Smoother<'_> {
    pub(super) fn estimate(&self, totals: &Totals, resolution: Resolution) -> Estimate {
        match self {
            Self::Levels => {
                let ratio = variance_ratio(totals, resolution.noise);
                Estimate::independent(totals, ratio, resolution.noise)
            }
            Self::Curve(grid) => curve::estimate(grid, totals, resolution),
            Self::Joint(joint) => joint.estimate(totals, resolution),
        }
    }
}

pub(super) struct Component<'a> {
    pub(super) columns: Vec<usize>,
    pub(super) smoother: Smoother<'a>,
    pub(super) cell_of_row: Codes,
    pub(super) stratum: Stratum,
    pub(super) estimate: Estimate,
    /// The variance of its shifts over the rows.
    pub(super) variance: f64,
    /// Its effective degrees of freedom: the sum of the rows' leverages.
    pub(super) freedom: f64,
    /// Σ w·residual·shift.
    explained: f64,
}

impl<'a> Component<'a> {
    /// Fits the `residuals`, which stay as they are.
    pub(super) fn new(
        columns: Vec<usize>,
        smoother: Smoother<'a>,
        cell_of_row: Codes,
        stratum: Stratum,
        residuals: &Residuals<'_>,
    ) -> Self {
        let (totals, estimate) = (residuals.totals(&cell_of_row, stratum), Estimate::zero(0));
        let mut new = Self {
            columns,
            smoother,
            cell_of_row,
            stratum,
            estimate,
            variance: 0.0,
            freedom: 0.0,
            explained: 0.0,
        };
        new.estimate_from(&totals, residuals.resolution());
        new
    }

    /// The evidence of an offer, with the noise estimated anew.
    ///
    /// Its plain evidence takes the noise as known, but that noise still holds the effect. Estimating
    /// it anew turns the explained squares q into −ν·ln(1 − q/ν), for ν degrees of freedom. Without
    /// that, no table of a few rows could show even a perfect effect. Offers are still ranked by
    /// their plain evidence, which lets a column of a few levels go before one that subdivides it.
    pub(super) fn profiled_evidence(&self, residuals: &Residuals<'_>) -> f64 {
        let (explained, freedom) =
            (self.explained / residuals.resolution().noise, residuals.freedom(self.stratum));
        self.estimate.evidence - explained - freedom * (1.0 - explained / freedom).max(1e-9).ln()
    }

    fn estimate_from(&mut self, totals: &Totals, resolution: Resolution) {
        self.estimate = self.smoother.estimate(totals, resolution);
        self.variance = totals.mean_square(&self.estimate.shifts);
        self.explained = dot(&totals.sums, &self.estimate.shifts);
        self.freedom = dot(&totals.weights, &self.estimate.leverages);
    }

    /// Fits what the other effects leave. Returns those totals, and the shifts that it had before,
    /// which the `residuals` still allow for.
    pub(super) fn estimate_again(&mut self, residuals: &Residuals<'_>) -> (Totals, Vec<f64>) {
        let old = std::mem::take(&mut self.estimate.shifts);
        let mut totals = residuals.totals(&self.cell_of_row, self.stratum);
        totals.add(&old, 1.0);
        totals.centre();
        self.estimate_from(&totals, residuals.resolution());
        (totals, old)
    }

    /// Makes the `residuals` allow for its shifts in place of the `old` ones. Returns the change.
    pub(super) fn replace(&self, old: &[f64], residuals: &mut Residuals<'_>) -> Vec<f64> {
        let change =
            Vec::from_iter(self.estimate.shifts.iter().zip(old).map(|(new, old)| new - old));
        residuals.subtract(&self.cell_of_row, &change);
        change
    }

    /// One step of backfitting. Returns the mean square of the change in the shifts.
    pub(super) fn refit(&mut self, residuals: &mut Residuals<'_>) -> f64 {
        let (totals, old) = self.estimate_again(residuals);
        totals.mean_square(&self.replace(&old, residuals))
    }

    /// How each axis divides the codes of its column, and the cells that the axes make.
    pub(super) fn layout(&self) -> (Vec<Division>, Cells) {
        match &self.smoother {
            Smoother::Joint(joint) => (joint.axes.clone(), joint.cells.clone()),
            Smoother::Levels | Smoother::Curve(_) => {
                let axes = vec![Division::finest(self.cell_of_row.levels)];
                (axes.clone(), Cells(axes))
            }
        }
    }
}
