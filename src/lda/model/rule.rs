//! The two-class rule as a formula.

use std::fmt;

use super::predict::{dot, map_blocks};
use super::{Lda, needs_two_classes, position_among_two};
use crate::base::error::Result;
use crate::base::text::{exact, printable, round};
use crate::input::AsLabel;
use crate::lda::input::features::Features;
use crate::lda::input::schema::Schema;

/// A two-class model as the formula `weights·x > cutoff → class`, from [`Lda::rule`].
///
/// `Display` prints every digit, so the printed rule gives the same class as
/// [`Lda::predict`] for any row. [`rounded_for`](Self::rounded_for) shortens it.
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
    weights: Vec<f64>,
    cutoff: f64,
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
        // A row on the cutoff belongs to the earlier class.
        let (sign, cutoff) =
            if position == 0 { (-1.0, (-cutoff).next_down()) } else { (1.0, cutoff) };
        let weights = self.weights.iter().map(|weight| sign * weight).collect();
        let (names, schema) = (self.feature_names(), self.scatter.schema.clone());
        Ok(Rule { class: self.classes[position].clone(), names, schema, weights, cutoff })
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
    /// `features` the same class. Other rows very near the cutoff may differ.
    ///
    /// # Errors
    /// Invalid [`Features`], or features other than the fitted ones.
    pub fn rounded_for<'a>(self, features: impl Into<Features<'a>>) -> Result<Self> {
        let features = features.into().arranged_as(&self.schema)?;
        let rows = features.validate()?;
        let verdicts = |weights: &[f64], cutoff: f64| {
            map_blocks(&features, rows, 1, |_, block| {
                Ok(block
                    .chunks_exact(weights.len())
                    .map(|row| dot(weights, row) > cutoff)
                    .collect())
            })
        };
        let wanted = verdicts(&self.weights, self.cutoff)?;
        // A cutoff of 0 was moved one float down to keep ties in the earlier class. It prints as 0.
        let cutoff = if self.cutoff.is_subnormal() { 0.0 } else { self.cutoff };
        for digits in 3..17 {
            let weights: Vec<f64> =
                self.weights.iter().map(|&weight| round(weight, digits)).collect();
            let cutoff = round(cutoff, digits);
            if verdicts(&weights, cutoff)? == wanted {
                return Ok(Self { weights, cutoff, ..self });
            }
        }
        Ok(self)
    }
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
        write!(out, " > {} → {}", exact(self.cutoff), printable(&self.class.to_string()))
    }
}
