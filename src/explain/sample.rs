//! The response as the fits read it: centred, and in units of its standard deviation.

use super::constants::WILD_SHARE;
use super::fit::tabulate;
use super::link::Link;
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::input::codes::Codes;
use crate::input::observations::Observations;

pub(super) struct Sample {
    /// Each row's value. One of no weight has 0, whatever it held.
    pub(super) values: Vec<f64>,
    pub(super) weights: Vec<f64>,
    /// The variance inside each summarised row. Empty for other responses.
    pub(super) inner_variances: Vec<f64>,
    pub(super) clusters: Option<Codes>,
    pub(super) cluster_weights: Vec<f64>,
    pub(super) is_sampled: bool,
    /// Whether some row stands for several.
    pub(super) has_frequencies: bool,
    /// The number of rows, each counted with its frequency.
    pub(super) row_count: f64,
    /// The moments of all the rows, in the response's own units.
    pub(super) whole: Moments,
    /// The response's standard deviation, or 1 if it is constant.
    pub(super) unit: f64,
    /// The lowest and the highest value, in the response's own units.
    pub(super) range: [f64; 2],
    /// Whether it holds both 0 and 1, and nothing else.
    pub(super) is_binary: bool,
}

impl Sample {
    /// `whole` holds the moments of `observations`. It has no clusters yet.
    pub(super) fn new(observations: &Observations<'_>, whole: Moments) -> Self {
        let unit = if whole.squares > 0.0 { (whole.squares / whole.weight).sqrt() } else { 1.0 };
        let rows = || (0..observations.len()).map(|row| observations.get(row));
        let present = || rows().filter(|row| row.weight > 0.0);
        let value =
            |row: Moments| if row.weight > 0.0 { row.mean_difference(&whole) / unit } else { 0.0 };
        let inner_variance = |row: Moments| row.squares / row.weight.max(1.0) / unit / unit;
        let is_summarised = rows().any(|row| row.squares > 0.0);
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        // Only rows of 0 and 1 have the variance mean·(1 − mean), which also finds them in summaries.
        let is_binary = |row: Moments| {
            let most = row.weight * row.mean() * (1.0 - row.mean());
            (row.squares - most).abs() <= 1e-6 * most
        };
        let is_sampled = observations.is_sampled();
        Self {
            values: rows().map(value).collect(),
            weights: rows().map(|row| row.weight).collect(),
            inner_variances: rows().take_while(|_| is_summarised).map(inner_variance).collect(),
            clusters: None,
            cluster_weights: vec![],
            is_sampled,
            has_frequencies: !is_sampled && rows().any(|row| row.weight > 1.0),
            row_count: if is_sampled { present().count() as f64 } else { whole.weight },
            whole,
            unit,
            range: present().map(|row| row.mean()).fold([f64::MAX, f64::MIN], widen),
            is_binary: whole.squares > 0.0 && present().all(is_binary),
        }
    }

    /// The same rows in these `clusters`.
    pub(super) fn clustered(self, clusters: Option<Codes>) -> Self {
        let weights = |clusters| tabulate(clusters, &self.weights, &self.weights).weights;
        Self { cluster_weights: clusters.as_ref().map_or(vec![], weights), clusters, ..self }
    }

    /// Refuses a row that is so light, and so far out, that the fourth powers in a fit would overflow.
    pub(super) fn check_spread(&self) -> Result<()> {
        self.values.iter().position(|value| value.abs() > 1e75).map_or(Ok(()), |index| {
            let problem = format!("row index {index} has under 10⁻¹⁵⁰ of the weight; give it 0");
            Err(Error::invalid("sampling weights", problem))
        })
    }

    /// The links that its values allow, the default first.
    pub(super) fn links(&self) -> &'static [Link] {
        match self.range {
            _ if self.is_binary => &[Link::Logit],
            [low, high] if 0.0 <= low && low < high => &[Link::Identity, Link::Log],
            _ => &[Link::Identity],
        }
    }

    /// Refuses a link that has no scale for some row of the `observations`.
    pub(super) fn check_link(link: Link, observations: &Observations<'_>) -> Result<()> {
        let (allowed, need) = match link {
            Link::Identity => return Ok(()),
            Link::Log => (0.0..=f64::MAX, "a log link needs a response of 0 or more"),
            Link::Logit => (0.0..=1.0, "a logit link needs a response from 0 to 1"),
        };
        let rows = (0..observations.len()).map(|row| (row, observations.get(row)));
        let mut outside =
            rows.filter(|(_, row)| row.weight > 0.0 && !allowed.contains(&row.mean()));
        outside.next().map_or(Ok(()), |(index, row)| {
            Err(Error::invalid("link", format!("{need}, but row index {index} has {}", row.mean())))
        })
    }

    /// The index of a row that holds most of the variance by itself, and its share of that.
    pub(super) fn dominant_row(&self) -> Option<(usize, f64)> {
        let share =
            |row: usize| (row, self.weights[row] * self.values[row].powi(2) / self.whole.weight);
        let singles = (0..self.values.len()).filter(|&row| self.count_of(self.weights[row]) == 1.0);
        singles.map(share).find(|&(_, share)| share > 0.5 + 1e-9 && share.is_finite())
    }

    /// The dominant row, if it is so far out that it would hide every effect among the others.
    pub(super) fn wild_row(&self) -> Option<usize> {
        let (row, share) = self.dominant_row()?;
        let others =
            (0..self.values.len()).filter(|&other| other != row && self.weights[other] > 0.0);
        let mut others = others.map(|other| self.values[other]);
        let others_vary = others.next().is_some_and(|first| others.any(|value| value != first));
        (share > WILD_SHARE && others_vary).then_some(row)
    }

    /// How many rows one of this weight stands for: a sampled row is one, however heavy.
    #[inline]
    pub(super) fn count_of(&self, weight: f64) -> f64 {
        if self.is_sampled { f64::from(weight > 0.0) } else { weight }
    }
}
