//! The response as the fits read it: centred, and in units of its standard deviation.

use super::link::Link;
use super::totals::{cell_sums, dot, sum_of, sum_over};
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::input::codes::Codes;
use crate::input::observations::Observations;

pub(crate) struct Sample {
    /// Each row's value. One of no weight has 0, whatever it held.
    pub(super) values: Vec<f64>,
    pub(super) weights: Vec<f64>,
    /// The variance inside each summarised row. Empty for other responses.
    pub(super) inner_variances: Vec<f64>,
    pub(super) clusters: Option<Codes>,
    /// The rows that the sandwich variance sums over together: the clusters, or else blocks of time.
    pub(super) blocks: Option<Codes>,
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
    /// `whole` holds the moments of `observations`. It has no clusters or blocks yet.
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
            inner_variances: if is_summarised {
                rows().map(inner_variance).collect()
            } else {
                vec![]
            },
            clusters: None,
            blocks: None,
            is_sampled,
            has_frequencies: !is_sampled && rows().any(|row| row.weight > 1.0),
            row_count: if is_sampled { present().count() as f64 } else { whole.weight },
            whole,
            unit,
            range: present().map(|row| row.mean()).fold([f64::MAX, f64::MIN], widen),
            is_binary: whole.squares > 0.0 && present().all(is_binary),
        }
    }

    /// The mean and the variance of the values under some `weights`.
    pub(super) fn mean_and_variance(&self, weights: &[f64]) -> (f64, f64) {
        let total = sum_of(weights);
        let mean = dot(weights, &self.values) / total;
        let squares =
            sum_over(weights, &self.values, |weight, value| weight * (value - mean).powi(2));
        (mean, (squares + dot(weights, &self.inner_variances)) / total)
    }

    /// Whether the rows of these `weights` are all equal, or so nearly that the squares of their
    /// differences underflow. Over all the rows, the variance is 1.
    pub(super) fn is_constant(&self, weights: &[f64]) -> bool {
        let (mean, variance) = self.mean_and_variance(weights);
        variance < 1e-100 + 1e-24 * mean * mean
    }

    /// The offset and the factor that turn the values into what the link is applied to.
    /// Under a log link, that is the response over its mean.
    pub(super) fn on_scale(&self, link: Link) -> (f64, f64) {
        match link {
            Link::Identity => (0.0, 1.0),
            Link::Log => (1.0, self.unit / self.whole.mean()),
            Link::Logit => (self.whole.mean(), self.unit),
        }
    }

    /// Refuses a row that is so light, and so far out, that the fourth powers in a fit would overflow.
    pub(super) fn check_spread(&self) -> Result<()> {
        self.values.iter().position(|value| value.abs() > 1e75).map_or(Ok(()), |index| {
            let problem = format!("row index {index} has under 10⁻¹⁵⁰ of the weight; give it 0");
            Err(Error::invalid("sampling weights", problem))
        })
    }

    /// The link that its values call for, or `None` if the identity and the log both may suit them.
    pub(super) fn only_link(&self) -> Option<Link> {
        match self.range {
            _ if self.is_binary => Some(Link::Logit),
            [low, high] if 0.0 <= low && low < high => None,
            _ => Some(Link::Identity),
        }
    }

    /// Refuses a link that has no scale for some row of the `observations`.
    pub(super) fn check_link(link: Link, observations: &Observations<'_>) -> Result<()> {
        let (highest, need) = match link {
            Link::Identity => return Ok(()),
            Link::Log => (f64::MAX, "a log link needs a response of 0 or more"),
            Link::Logit => (1.0, "a logit link needs a response from 0 to 1"),
        };
        for index in 0..observations.len() {
            let row = observations.get(index);
            // A summary that varies has values on both sides of its mean.
            let is_at_an_end = row.squares > 0.0 && [0.0, highest].contains(&row.mean());
            if row.weight > 0.0 && (is_at_an_end || !(0.0..=highest).contains(&row.mean())) {
                let spread = if is_at_an_end { " as the mean of values that vary" } else { "" };
                return Err(Error::invalid(
                    "link",
                    format!("{need}, but row index {index} has {}{spread}", row.mean()),
                ));
            }
        }
        Ok(())
    }

    /// The index of a row that holds most of the variance by itself, and its share of that.
    pub(super) fn dominant_row(&self) -> Option<(usize, f64)> {
        let share =
            |row: usize| (row, self.weights[row] * self.values[row].powi(2) / self.whole.weight);
        let singles = (0..self.values.len()).filter(|&row| self.count_of(self.weights[row]) == 1.0);
        singles.map(share).find(|&(_, share)| share > 0.5 + 1e-9 && share.is_finite())
    }

    /// The number of rows in each of some `cells`.
    pub(super) fn row_counts(&self, cells: &Codes) -> Vec<f64> {
        cell_sums(cells, &Vec::from_iter(self.weights.iter().map(|&weight| self.count_of(weight))))
    }

    /// How many rows one of this weight stands for: a sampled row is one, however heavy.
    #[inline]
    pub(super) fn count_of(&self, weight: f64) -> f64 {
        if self.is_sampled { f64::from(weight > 0.0) } else { weight }
    }
}

#[cfg(test)]
mod tests {
    use super::Sample;
    use crate::engine::Classes;
    use crate::input::response::Response;

    impl Sample {
        pub(crate) fn weighted(values: &[f64], weights: &[f64]) -> Self {
            let rows = Response::new(values).sampling_weights(weights).validate(&[]).unwrap();
            Self::new(&rows, Classes::new(&rows, vec![]).unwrap().whole())
        }
    }
}
