//! The two-class rule as a formula, and as a scorecard.

use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::Arc;

use super::decision::{NEEDS_TWO_CLASSES, opposite_cutoff};
use super::predict::weighted_sums;
use super::{Lda, find_class};
use crate::base::error::Result;
use crate::base::text::{TextTable, exact, printable, round};
use crate::input::AsLabel;
use crate::lda::input::encoding::{Encoding, MISSING, OTHER};
use crate::lda::input::features::Features;
use crate::lda::input::schema::{ColumnChoice, Schema};

/// A two-class model as the formula `weights·x > cutoff → class`, from [`Lda::rule`].
///
/// `Display` prints every digit, so the printed rule gives the same class as [`Lda::predict`] for any
/// row. It says what a missing number counts as only for columns that had one in the fit; the scorecard says so for all.
/// A precision, as in `{:.3}`, prints that many decimals. [`rounded_for`](Self::rounded_for) keeps as
/// few digits as some rows need, and [`points`](Self::points) sets the rule out as a scorecard.
///
/// ```
/// use condmean::{Features, Lda};
///
/// let rows = [[0.0, 1.0], [1.0, 3.0], [1.5, 1.0], [4.0, 2.0], [5.0, 1.0], [4.5, 4.0]];
/// let features = Features::row_major(rows.as_flattened(), 2).names(["beard", "teeth"]);
/// let lda = Lda::fit(&features, &["Revenuer", "Revenuer", "Revenuer", "Elect", "Elect", "Elect"])?;
/// assert_eq!(format!("{:.2}", lda.rule("Elect")?), "1.00·beard + 0.06·teeth > 2.79 → Elect");
/// let rule = lda.rule("Elect")?.rounded_for(&features)?;
/// assert_eq!(rule.to_string(), "0.998·beard + 0.0637·teeth > 2.79 → Elect");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[doc(alias = "scorecard")]
pub struct Rule<L> {
    class: L,
    names: Vec<String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    schema: Schema,
    #[cfg_attr(feature = "serde", serde(skip))]
    choice: Option<Arc<ColumnChoice>>,
    weights: Vec<f64>,
    cutoff: f64,
}

impl<L: Clone> Lda<L> {
    /// The [`Rule`] that picks out `class`; rows that fail it belong to the other class.
    ///
    /// For the [positive class](Self::with_positive), it has the model's own weights and cutoff. For the
    /// other, their signs are reversed.
    ///
    /// # Errors
    /// The model has more than two classes, or lacks `class`.
    pub fn rule<Q: Ord + Debug + ?Sized>(&self, class: &Q) -> Result<Rule<L>>
    where
        L: AsLabel<Q>,
    {
        let cutoff = self.cutoff().ok_or(NEEDS_TWO_CLASSES)?;
        let position = find_class(&self.classes, class)?;
        let sign = self.sign_for(position);
        Ok(Rule {
            class: self.classes[position].clone(),
            names: self.feature_names(),
            schema: self.scatter.schema.clone(),
            choice: self.scatter.choice.clone(),
            weights: self.weights.iter().map(|weight| sign * weight).collect(),
            cutoff: if position == self.positive() { cutoff } else { opposite_cutoff(cutoff) },
        })
    }
}

impl<L> Rule<L> {
    /// One weight a feature.
    #[must_use]
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The number that the weighted sum must exceed.
    #[must_use]
    pub fn cutoff(&self) -> f64 {
        self.cutoff
    }

    /// The rule with the fewest significant digits, from 3 up, that gives every row of
    /// `features` the class that this rule gives it. A row in which every number is missing keeps its
    /// class too, although it lies on the cutoff itself if the classes are of equal size. Other rows
    /// very near the cutoff may differ.
    ///
    /// # Errors
    /// Invalid [`Features`], or features other than the fitted ones.
    #[must_use = "this returns the rounded rule"]
    pub fn rounded_for<'a>(self, features: impl Into<Features<'a>>) -> Result<Self> {
        let features = features.into().arranged_for(&self.schema, self.choice.as_deref())?;
        let passes = |features: &Features<'_>, weights: &[f64], cutoff: f64| {
            weighted_sums(features, weights)
                .map(|sums| Vec::from_iter(sums.iter().map(|&sum| sum > cutoff)))
        };
        let wanted = passes(&features, &self.weights, self.cutoff)?;
        let wanted_if_missing = passes_if_missing(&self.schema, &self.weights, self.cutoff);
        // The opposite of a cutoff of 0 is one float below it, and prints as 0.
        let cutoff = if self.cutoff.is_subnormal() { 0.0 } else { self.cutoff };
        for digits in 3..17 {
            let weights = Vec::from_iter(self.weights.iter().map(|&weight| round(weight, digits)));
            let cutoff = round(cutoff, digits);
            // The imputed means are rounded too: to the nearest, or else a little up or down.
            let step = 0.1_f64.powi(digits as i32 - 1);
            let schema = [1.0, 1.0 + step, 1.0 - step]
                .map(|factor| self.schema.with_fills(|fill| round(factor * fill, digits)))
                .into_iter()
                .find(|schema| passes_if_missing(schema, &weights, cutoff) == wanted_if_missing);
            let Some(schema) = schema else { continue };
            // Features that no longer refer to their table cannot be imputed again, so they keep the
            // old means.
            let refilled = features.clone().arranged_as(&schema).map(|refilled| (refilled, schema));
            let (features, schema) =
                refilled.unwrap_or_else(|_| (features.clone(), self.schema.clone()));
            if passes(&features, &weights, cutoff).is_ok_and(|found| found == wanted) {
                return Ok(Self { weights, cutoff, schema, ..self });
            }
        }
        Ok(self)
    }

    /// The rule as a scorecard, with a block for each column and the cutoff below.
    ///
    /// A row gets one entry from each block. A factor's baseline has 0 points, and `(other)` stands
    /// for whatever its block does not list. `(gap)` is a missing value, which counts as `(other)` where it
    /// is not listed. Columns of weight 0 are left out.
    ///
    /// ```
    /// use condmean::{Character, Lda, Table};
    ///
    /// let table = Table::new()
    ///     .with_numbers("beard", &[0.0, 1.0, 1.5, 4.0, 5.0, 4.5])?
    ///     .with_character(Character::new("still", ["no", "no", "yes", "no", "yes", "yes"])?)?;
    /// let lda = Lda::fit(table.features(["beard", "still"])?, &["out", "out", "out", "in", "in", "in"])?;
    /// let points = lda.rule("in")?.rounded_for(&table)?.points();
    /// let lines = Vec::from_iter(points.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    /// assert_eq!(lines[1][..3], ["beard", "each", "unit"]);
    /// assert_eq!(lines[3], ["still", "no", "0"]);
    /// assert!(points.ends_with("points → in"));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    #[doc(alias = "scorecard")]
    pub fn points(&self) -> String
    where
        L: fmt::Display,
    {
        let table = scorecard(&self.schema, &self.weights);
        let class = self.class.to_string();
        format!("{table}\n\nmore than {} points → {}", exact(self.cutoff), printable(&class))
    }
}

/// The points for a missing number, from its imputed value and the weights of its column.
fn points_if_missing(fill: f64, weights: &[f64]) -> f64 {
    let points = weights[0] * fill + weights.get(1).unwrap_or(&0.0);
    // The product of two short decimals is short too, but for the rounding of binary arithmetic.
    let is_short = |value: f64| round(value, 7) == value;
    if is_short(fill) && is_short(weights[0]) { round(points, 14) } else { points }
}

/// Whether the scorecard passes a row that has every number missing, and every factor at its baseline.
/// `None` if no column takes a missing number.
fn passes_if_missing(schema: &Schema, weights: &[f64], cutoff: f64) -> Option<bool> {
    let points = |(encoding, features): (&Encoding, Range<usize>)| match encoding {
        Encoding::Number { fill, .. } => Some(points_if_missing(*fill, &weights[features])),
        Encoding::Character(_) => None,
    };
    let all = schema.encodings.iter().zip(schema.columns()).filter_map(points);
    all.reduce(|sum, points| sum + points).map(|sum| sum > cutoff)
}

fn scorecard(schema: &Schema, weights: &[f64]) -> TextTable {
    let mut table = TextTable::new(["<column", "<value", "points"]);
    for (column, features) in schema.columns().into_iter().enumerate() {
        let weights = &weights[features];
        if weights.iter().all(|&weight| weight == 0.0) {
            continue;
        }
        let points = |feature: Option<u32>| feature.map_or(0.0, |at| weights[at as usize]);
        let block = match schema.encodings.get(column) {
            None => vec![("each unit", weights[0])],
            Some(Encoding::Number { fill, .. }) => {
                vec![("each unit", weights[0]), (MISSING, points_if_missing(*fill, weights))]
            }
            Some(Encoding::Character(indicators)) => {
                let levels = indicators.named_levels().chain([(OTHER, indicators.others)]);
                levels.map(|(label, feature)| (label, points(feature))).collect()
            }
        };
        let mut name = Some(schema.column_name(column));
        for (value, points) in block {
            table.row([&name.take().unwrap_or_default(), value, &exact(points)]);
        }
    }
    table
}

impl<L: fmt::Display> fmt::Display for Rule<L> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let precision = out.precision();
        let number = |value: f64| match precision {
            Some(decimals) => format!("{value:.decimals$}"),
            None => exact(value),
        };
        let terms = self.weights.iter().zip(&self.names).filter(|(weight, _)| **weight != 0.0);
        for (at, (weight, name)) in terms.enumerate() {
            let signs = if at == 0 { ["", "-"] } else { [" + ", " - "] };
            write!(
                out,
                "{}{}·{}",
                signs[usize::from(*weight < 0.0)],
                number(weight.abs()),
                printable(name)
            )?;
        }
        write!(out, " > {} → {}", number(self.cutoff), printable(&self.class.to_string()))?;
        self.schema.encodings.iter().try_for_each(|encoding| match encoding {
            Encoding::Number { name, fill, has_indicator: true } => {
                write!(out, "; a missing {} counts as {}", printable(name), number(*fill))
            }
            _ => Ok(()),
        })
    }
}
