//! Which categories explain a number, and which direction separates groups?
//!
//! Five types answer those two questions:
//!
//! | type | what it does |
//! | --- | --- |
//! | [`Partition`] | puts the rows into classes |
//! | [`ConditionalMean`] | replaces each value by the mean of its class |
//! | [`VarianceDecomposition`] | splits a variance into orthogonal terms, one for each categorical column in turn |
//! | [`SooRanker`] | chooses the order of those columns, by Stepwise Optimal Ordering (SOO) |
//! | [`Lda`] | finds Fisher's linear discriminant: a weight for each feature, and a cutoff |
//!
//! The first four follow Figà-Talamanca and others (2007), *Decomposition of variance in terms of
//! conditional means*. The last follows Winters (2015), *Lines in Pleasant Places*.
//!
//! # Which categories explain this number?
//!
//! A [`Character`] is the paper's word for a factor: a named partition that keeps its labels. Its
//! class means account for part of the variance. Each further character divides the classes again,
//! and its *term* is the variance that the finer means add.
//!
//! ```
//! use condmean::{Character, ConditionalMean, Partition, SooRanker, VarianceDecomposition};
//!
//! let income = [1.0, 3.0, 5.0, 7.0];
//! let regions = ["N", "N", "S", "S"];
//! let by_region = Partition::from_labels(regions)?;
//! assert_eq!(ConditionalMean::new(&by_region).apply(&income)?, [2.0, 2.0, 6.0, 6.0]);
//!
//! // In the order given, the degree adds 1 to the variance of 5, and the region 4.
//! let characters = [Character::new("degree", [0, 1, 0, 1])?, Character::new("region", regions)?];
//! let parts = VarianceDecomposition::new(&income, &characters)?;
//! assert!(parts.terms().iter().map(|term| term.variance()).eq([1.0, 4.0]));
//!
//! // A ranking takes the largest term first.
//! let ranking = SooRanker::new().rank(&income, &characters)?;
//! assert_eq!(ranking.order(), [1, 0]);
//! println!("{ranking}");
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! A term's *share* of the variance is what it adds to R². Small classes overfit, so each term also has a
//! leave-one-out R², its [held-out share](Term::held_out_share).
//!
//! # Which direction separates these groups?
//!
//! The discriminant is the weighted sum of the features on which the classes lie furthest apart,
//! relative to the spread within them. [`Lda::fit`] takes equal priors, and
//! [shrinks](Shrinkage::WhenNeeded) the covariance if there are more than three features and fewer than
//! about 15 rows per feature.
//!
//! ```
//! use condmean::{Features, Lda};
//!
//! let rows = [[1.0, 2.0], [2.0, 3.5], [3.0, 4.0], [2.0, 1.0], [3.0, 1.5], [4.0, 3.0]];
//! let kinds = ["pear", "pear", "pear", "apple", "apple", "apple"];
//! let features = Features::row_major(rows.as_flattened(), 2).names(["width", "height"]);
//! let lda = Lda::fit(&features, &kinds)?;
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
//! Each module opens with its method. Every name is also at the root, so `use condmean::Lda` works.
//!
//! | module | go there for |
//! | --- | --- |
//! | [`input`] | labels, missing values, weights, clusters, bins and tables |
//! | [`decomposition`] | conditional means, terms, ANOVA, variance components, predicting from classes, and chunks of rows |
//! | [`soo`] | the ranking, and when it should stop |
//! | [`lda`] | weights and cutoffs, posteriors, confusion tables, ROC curves and AUC, and scorecards |
#![cfg_attr(
    feature = "audit",
    doc = "| [`audit`] | whether a ranking holds: cross-validation, p-values, the bootstrap and Shapley values |"
)]
#![cfg_attr(
    feature = "explain",
    doc = "| [`explain`] | an extra: an additive model (GAM) of a raw table, shown as small lookup tables |"
)]
#![cfg_attr(feature = "plot", doc = "| [`plot`] | pictures, as SVG text |")]
//!
//! Bad input gives an [`Error`] that names the cause and the place. An undefined figure is
//! `None`, never NaN. Results are bit-identical on any number of threads.
//!
//! # Cargo features
//!
//! The five types need none of these, and no feature changes another's results.
//!
//! | feature | default | adds |
//! | --- | --- | --- |
//! | `parallel` | on | threads, from rayon's current pool |
//! | `audit`, `explain` | on | the modules of those names |
//! | `serde` | off | `Serialize` for results; `Deserialize` too for [`Lda`], [`Scatter`], [`ClassTable`], [`CellTable`], [`Bins`] and `Explanation` |
//! | `arrow` | off | `Table::from_arrow` and `from_arrow_batches` |
//! | `plot` | off | the `plot` module, and `audit` with it |

#![cfg_attr(docsrs, feature(doc_cfg))]
// The core has helpers that only those two modules call. A default build still finds dead code.
#![cfg_attr(not(all(feature = "audit", feature = "explain")), allow(dead_code))]

#[cfg(feature = "audit")]
pub mod audit;
mod base;
mod conditional_mean;
pub mod decomposition;
mod engine;
#[cfg(feature = "explain")]
pub mod explain;
pub mod input;
pub mod lda;
#[cfg(feature = "plot")]
pub mod plot;
mod resample;
pub mod soo;

// The reference lists methods in the order of the modules, and `Table::new` should come first.
#[cfg(feature = "arrow")]
mod arrow;

pub use nalgebra;

#[cfg(feature = "audit")]
pub use crate::audit::*;
pub use crate::base::error::{Error, Result};
pub use crate::decomposition::*;
#[cfg(feature = "explain")]
pub use crate::explain::*;
pub use crate::input::*;
pub use crate::lda::*;
pub use crate::soo::*;

/// The manual's code runs as doc-tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[cfg(feature = "audit")]
    #[doc = include_str!("../docs/tutorial-variance.md")]
    mod tutorial_variance {}
    #[cfg(feature = "serde")]
    #[doc = include_str!("../docs/tutorial-discriminant.md")]
    mod tutorial_discriminant {}
    #[doc = include_str!("../docs/decomposition.md")]
    mod decomposition {}
    #[doc = include_str!("../docs/discriminant.md")]
    mod discriminant {}
    #[cfg(feature = "explain")]
    #[doc = include_str!("../docs/explaining.md")]
    mod explaining {}
}
