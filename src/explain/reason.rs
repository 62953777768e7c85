//! Why a column is left out.

/// Why an [`Explanation`](crate::Explanation) leaves a column out.
///
/// ```
/// use condmean::{Character, Explainer, Reason, Table};
///
/// let grams: Vec<f64> = (0..100).map(f64::from).collect();
/// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
/// let table = Table::new()
///     .with_numbers("grams", &grams)?
///     .with_character(Character::new("heavy", (0..100).map(|grams| grams >= 30))?)?
///     .with_character(Character::new("parcel", 0..100)?)?;
/// let found = Explainer::new().explain(&postage, &table, ["grams", "heavy", "parcel"])?;
/// assert_eq!(found.reason("parcel"), Some(Reason::Identifier));
/// assert!(matches!(found.reason("heavy"), Some(Reason::Covered { share_alone }) if share_alone > 0.5));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Reason {
    /// Nearly every row, or every cluster, has a level of its own, so new ones will have new levels.
    Identifier,
    /// The rows show no effect beyond what chance would give. Few rows can miss a large one.
    NoClearEffect,
    /// Its effect is real, but is less than 0.02% of the variance, and 0.3% of what is unexplained.
    TooSmall,
    /// It has an effect by itself, but adds nothing clear to the chosen columns.
    Covered {
        /// The share of the variance that its effect has when no other column is in.
        share_alone: f64,
    },
    /// It would add something, but [`max_columns`](crate::Explainer::max_columns) leaves no room.
    OverLimit,
}
