//! The response as the fits read it: centred, and in units of its standard deviation.

use crate::base::moments::Moments;
use crate::input::codes::Codes;
use crate::input::observations::Observations;

pub(super) struct Sample<'a> {
    /// Each row's value. One of no weight has 0, whatever it held.
    pub(super) values: Vec<f64>,
    pub(super) weights: Vec<f64>,
    /// The variance inside each summarised row. Empty for other responses.
    pub(super) inner_variances: Vec<f64>,
    pub(super) clusters: Option<&'a Codes>,
    pub(super) is_sampled: bool,
    /// The moments of all the rows, in the response's own units.
    pub(super) whole: Moments,
    /// The response's standard deviation, or 1 if it is constant.
    pub(super) unit: f64,
}

impl<'a> Sample<'a> {
    /// `whole` holds the moments of `observations`.
    pub(super) fn new(observations: &Observations<'a>, whole: Moments) -> Self {
        let unit = if whole.squares > 0.0 { (whole.squares / whole.weight).sqrt() } else { 1.0 };
        let rows = || (0..observations.len()).map(|row| observations.get(row));
        let value = |row: Moments| if row.weight > 0.0 { row.gap(&whole) / unit } else { 0.0 };
        let inner_variance = |row: Moments| row.squares / row.weight.max(1.0) / unit / unit;
        let is_summarised = rows().any(|row| row.squares > 0.0);
        Self {
            values: rows().map(value).collect(),
            weights: rows().map(|row| row.weight).collect(),
            inner_variances: if is_summarised {
                rows().map(inner_variance).collect()
            } else {
                vec![]
            },
            clusters: observations.clusters.map(|clusters| &clusters.codes),
            is_sampled: observations.is_sampled(),
            whole,
            unit,
        }
    }

    /// The index of a row that holds most of the variance by itself, and its share of that.
    pub(super) fn dominant_row(&self) -> Option<(usize, f64)> {
        let share =
            |row: usize| (row, self.weights[row] * self.values[row].powi(2) / self.whole.weight);
        let singles =
            (0..self.values.len()).filter(|&row| self.row_count(self.weights[row]) == 1.0);
        singles.map(share).find(|&(_, share)| share > 0.5 + 1e-9 && share.is_finite())
    }

    /// How many rows one of this weight stands for: a sampled row is one, however heavy.
    #[inline]
    pub(super) fn row_count(&self, weight: f64) -> f64 {
        if self.is_sampled { f64::from(weight > 0.0) } else { weight }
    }
}
