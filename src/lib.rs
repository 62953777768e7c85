//! Two questions about a table of data:
//!
//! - **Which categories explain this number?** [`Explainer`] explains a raw table by a mean and a
//!   few small lookup tables. [`VarianceDecomposition`] splits a variance into orthogonal terms,
//!   and [`SooRanker`] orders given categories by what they add.
//! - **Which direction separates these groups?** [`Lda`] finds Fisher's linear discriminant:
//!   a weight vector and a cutoff.
//!
//! # Which categories explain this number?
//!
//! A [`Table`] holds numbers, dates and [`Character`]s, which are categorical columns. One call
//! says which of them matter, which way and how far, and how much of that holds on new rows.
//!
//! ```
//! use condmean::{Character, Explainer, Table};
//!
//! // Simulated fares, which rise at the age of 18.
//! let age: Vec<f64> = (0..200).map(|row| f64::from(row % 50)).collect();
//! let fare: Vec<f64> = (0..200).map(|row| f64::from(10 * u8::from(row % 50 >= 18) + row % 3)).collect();
//! let table = Table::new().with_numbers("age", &age)?.with_character(Character::new("ticket", 0..200)?)?;
//! let found = Explainer::new().explain(&fare, &table, ["ticket", "age"])?;
//! println!("{found}");
//! let adults = &found.effects()[0].cells()[1];
//! assert_eq!(adults.labels[0].as_deref(), Some("≥ 18"));
//! assert!((found.mean() + adults.shift - 11.0).abs() < 0.1);
//! assert!(found.left_out() == ["ticket"] && found.cross_validated_share() > Some(0.95));
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! Behind that is one idea. A character divides the rows into classes, and the class
//! means account for part of the variance. Each further character divides the classes
//! again, and its *term* is the variance that this adds.
//!
//! ```
//! use condmean::{Character, SooRanker};
//!
//! let income = [21.0, 24.0, 30.0, 33.0, 41.0, 46.0, 50.0, 55.0];
//! let characters = [
//!     Character::new("pet", ["cat", "dog", "dog", "cat", "dog", "cat", "cat", "dog"])?,
//!     Character::new("degree", [false, false, true, true, false, false, true, true])?,
//!     Character::new("region", ["N", "N", "N", "N", "S", "S", "S", "S"])?,
//! ];
//! let ranking = SooRanker::new().rank(&income, &characters)?;
//! println!("{ranking}");
//! assert_eq!(ranking.order(), [2, 1, 0]);
//!
//! // With the pet, every row has a class of its own, and all the variance is "explained".
//! let terms = ranking.decomposition().terms();
//! assert_eq!(terms[2].cumulative_share(), Some(1.0));
//! // Guessing each row from the others shows that only two steps are worth taking.
//! assert_eq!(ranking.held_out_peak(), 2);
//! assert!((terms[1].held_out_share().unwrap() - 0.87).abs() < 0.01);
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! Small classes flatter, so every term has a [held-out share](Term::held_out_share) beside
//! its own. Choosing the order flatters too: [`Audit::cross_validate`] gives the share on new rows.
//!
//! # Which direction separates these groups?
//!
//! The discriminant is the weighted sum of the features on which the classes lie furthest
//! apart, measured against their own spread.
//!
//! ```
//! use condmean::{Features, Lda};
//!
//! let rows = [[1.0, 2.0], [2.0, 3.5], [3.0, 4.0], [2.0, 1.0], [3.0, 1.5], [4.0, 3.0]];
//! let kinds = ["pear", "pear", "pear", "apple", "apple", "apple"];
//! let features = Features::row_major(rows.as_flattened(), 2).names(["width", "height"]);
//! let lda = Lda::fit(&features, &kinds)?;
//! println!("{lda}");
//!
//! let rule = lda.rule("pear")?.rounded_for(&features)?;
//! assert_eq!(rule.to_string(), "-0.719·width + 0.695·height > -0.062 → pear");
//! assert_eq!(lda.predict_row(&[3.5, 2.0])?, "apple");
//! assert_eq!(lda.leave_one_out(&features, &kinds)?.accuracy(), Some(1.0));
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! # Where to look
//!
//! | to | use |
//! | --- | --- |
//! | say why a row has its value | [`Explanation::contributions`] |
//! | use dates and times | [`Table::with_dates`], [`Table::with_times`] |
//! | allow for rows that are not independent | [`Response::clusters`], [`Features::clusters`] |
//! | weight the rows | [`Response`], [`Features::frequencies`] |
//! | handle missing cells | [`Table`], [`Character::with_missing`] |
//! | use a numeric column as a character | [`Bins`] |
//! | replace values by their class means | [`Partition`], [`ConditionalMean`] |
//! | test an order fixed in advance | [`VarianceDecomposition::anova`] |
//! | measure the variance of random days, runs or batches | [`VarianceDecomposition::variance_components`] |
//! | analyse a gauge study of parts and operators | [`VarianceComponents::crossed`] |
//! | choose a cutoff for screening | [`Lda::leave_one_out_rows`], [`Roc`] |
//! | predict new rows from their labels | [`ClassTable`] |
//! | go beyond memory | [`CellTable`], [`Response::summarised`], [`Scatter`] |
//!
//! Bad input gives an [`Error`] that names the cause and the place. An undefined figure is
//! `None`, never NaN. Results have the same bits on any number of threads.
//!
//! # Cargo features
//!
//! | feature | adds |
//! | --- | --- |
//! | `parallel` (default) | threads, from rayon's current pool |
//! | `serde` | `Serialize` for results; `Deserialize` too for [`Explanation`], [`Lda`], [`Scatter`], [`ClassTable`], [`CellTable`] and [`Bins`] |
//! | `arrow` | `Table::from_arrow` and `from_arrow_batches` |
//! | `plot` | the `plot` module: pictures as SVG text |

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "arrow")]
mod arrow;
pub mod audit;
mod base;
mod conditional_mean;
pub mod decomposition;
mod engine;
pub mod explain;
pub mod input;
pub mod lda;
#[cfg(feature = "plot")]
pub mod plot;
mod resample;
pub mod soo;

pub use nalgebra;

pub use crate::audit::*;
pub use crate::base::error::{Error, Result};
pub use crate::decomposition::*;
pub use crate::explain::*;
pub use crate::input::*;
pub use crate::lda::*;
pub use crate::soo::*;

/// The manual's code runs as doc-tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/decomposition.md")]
    mod decomposition {}
    #[doc = include_str!("../docs/explaining.md")]
    mod explaining {}
    #[doc = include_str!("../docs/precision.md")]
    mod precision {}
    #[doc = include_str!("../docs/trust.md")]
    mod trust {}
    #[doc = include_str!("../docs/discriminant.md")]
    mod discriminant {}
    #[doc = include_str!("../docs/inputs.md")]
    mod inputs {}
    #[cfg(feature = "serde")]
    #[doc = include_str!("../docs/large-data.md")]
    mod large_data {}
}
