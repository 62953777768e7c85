//! The two-class rule as a formula.

use std::fmt;
use std::sync::Arc;

use super::cutoff::Cutoff;
use super::predict::weighted_sums;
use super::{Lda, needs_two_classes, position_among_two};
use crate::base::error::Result;
use crate::base::text::{TextTable, exact, printable, round};
use crate::input::AsLabel;
use crate::lda::input::encoding::{Encoding, GAP, OTHER};
use crate::lda::input::features::Features;
use crate::lda::input::schema::{ColumnChoice, Schema};

/// A two-class model as the formula `weights·x > cutoff → class`, from [`Lda::rule`].
///
/// `Display` prints every digit, so the printed rule gives the same class as
/// [`Lda::predict`] for any row. [`rounded_for`](Self::rounded_for) shortens it, and
/// [`points`](Self::points) sets it out as a table.
///
/// ```
/// use condmean::{Features, Lda};
///
/// let rows = [[0.0, 1.0], [1.0, 3.0], [1.5, 1.0], [4.0, 2.0], [5.0, 1.0], [4.5, 4.0]];
/// let features = Features::row_major(rows.as_flattened(), 2).names(["beard", "teeth"]);
/// let lda = Lda::fit(&features, &["Revenuer", "Revenuer", "Revenuer", "Elect", "Elect", "Elect"])?;
/// let rule = lda.rule("Elect")?.rounded_for(&features)?;
/// assert_eq!(rule.to_string(), "0.998·beard + 0.0637·teeth > 2.79 → Elect");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Rule<L> {
    class: L,
    names: Vec<String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    schema: Schema,
    #[cfg_attr(feature = "serde", serde(skip))]
    choice: Option<Arc<ColumnChoice>>,
    weights: Vec<f64>,
    cutoff: Cutoff,
}

impl<L: Clone> Lda<L> {
    /// The [`Rule`] that picks out `class`; rows that fail it belong to the other class.
    ///
    /// # Errors
    /// The model has more than two classes, or lacks `class`.
    pub fn rule<Q: Ord + ?Sized>(&self, class: &Q) -> Result<Rule<L>>
    where
        L: AsLabel<Q>,
    {
        let position = position_among_two(&self.classes, class, "a rule")?;
        let cutoff = self.cutoff().ok_or(needs_two_classes("a rule"))?;
        let (sign, cutoff) = ([-1.0, 1.0][position], Cutoff::from(cutoff).with_sign(position == 0));
        let weights = self.weights.iter().map(|weight| sign * weight).collect();
        let (names, schema) = (self.feature_names(), self.scatter.schema.clone());
        Ok(Rule {
            class: self.classes[position].clone(),
            names,
            schema,
            choice: self.scatter.choice.clone(),
            weights,
            cutoff,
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
    pub fn cutoff(&self) -> Cutoff {
        self.cutoff
    }

    /// The rule with the fewest significant digits, from 3 up, that gives every row of
    /// `features` the same class. Other rows very near the cutoff may differ.
    ///
    /// # Errors
    /// Invalid [`Features`], or features other than the fitted ones.
    pub fn rounded_for<'a>(self, features: impl Into<Features<'a>>) -> Result<Self> {
        let features = features.into().arranged_for(&self.schema, self.choice.as_deref())?;
        let verdicts = |features: &Features<'_>, weights: &[f64], cutoff: f64| {
            weighted_sums(features, weights)
                .map(|sums| Vec::from_iter(sums.iter().map(|&sum| sum > cutoff)))
        };
        let wanted = verdicts(&features, &self.weights, self.cutoff.value)?;
        // A cutoff of 0 was moved one float down to keep ties in the earlier class. It prints as 0.
        let cutoff = if self.cutoff.value.is_subnormal() { 0.0 } else { self.cutoff.value };
        for digits in 3..17 {
            let weights = Vec::from_iter(self.weights.iter().map(|&weight| round(weight, digits)));
            let cutoff = Cutoff { value: round(cutoff, digits), ..self.cutoff };
            // What fills a gap is rounded too, unless the rows have lost their table.
            let schema = self.schema.with_rounded_fills(digits);
            let refilled = features.clone().arranged_as(&schema).map(|refilled| (refilled, schema));
            let (features, schema) =
                refilled.unwrap_or_else(|_| (features.clone(), self.schema.clone()));
            if verdicts(&features, &weights, cutoff.value).is_ok_and(|found| found == wanted) {
                return Ok(Self { weights, cutoff, schema, ..self });
            }
        }
        Ok(self)
    }

    /// The rule as a table of points, with a block for each column and the cutoff below.
    ///
    /// A row gets one entry from each block. A character's baseline has 0 points, and `(other)` stands
    /// for whatever its block does not list, a gap included. Columns of no weight are left out.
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
    pub fn points(&self) -> String
    where
        L: fmt::Display,
    {
        let (table, class) = (points_table(&self.schema, &self.weights), self.class.to_string());
        format!("{table}\n\nmore than {} points → {}", exact(self.cutoff.value), printable(&class))
    }
}

fn points_table(schema: &Schema, weights: &[f64]) -> TextTable {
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
                let of_gap = weights[0] * fill + weights.get(1).unwrap_or(&0.0);
                // The last digits are the rounding of that sum.
                vec![("each unit", weights[0]), (GAP, round(of_gap, 14))]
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
        let terms = self.weights.iter().zip(&self.names).filter(|(weight, _)| **weight != 0.0);
        for (at, (weight, name)) in terms.enumerate() {
            let signs = if at == 0 { ["", "-"] } else { [" + ", " - "] };
            write!(
                out,
                "{}{}·{}",
                signs[usize::from(*weight < 0.0)],
                exact(weight.abs()),
                printable(name)
            )?;
        }
        write!(out, " > {} → {}", exact(self.cutoff.value), printable(&self.class.to_string()))?;
        self.schema.encodings.iter().try_for_each(|encoding| match encoding {
            Encoding::Number { name, fill, has_indicator: true } => {
                write!(out, "; in a gap, {} is {}", printable(name), exact(*fill))
            }
            _ => Ok(()),
        })
    }
}
