//! Fisher's linear discriminant analysis (LDA): the directions that separate labelled rows.
//!
//! Take N rows x in K classes, where class k has nₖ rows and the mean mₖ, and m is the overall mean. The
//! total scatter is the sum of that within the classes and that between them:
//!
//! ```text
//! Sw = Σ (x − mₖ)(x − mₖ)ᵀ        over the rows, each with its own class's mean
//! Sb = Σ nₖ·(mₖ − m)(mₖ − m)ᵀ     over the classes
//! ```
//!
//! The *weights* w maximise wᵀ·Sb·w / wᵀ·Sw·w, so they are the leading solution of Sb·w = λ·Sw·w. Up to
//! K − 1 solutions are the *discriminant axes*, and w·x is a row's *score*.
//!
//! To classify, the classes are taken as normal with one pooled covariance, S = Sw / (N − K):
//!
//! ```text
//! P(k | x) ∝ priorₖ · exp(−½·(x − mₖ)ᵀ·S⁻¹·(x − mₖ))
//! ```
//!
//! With two classes this is the rule w·x > *cutoff*. The priors are equal unless they are
//! [changed](Lda::with_priors), which puts the cutoff midway between the classes' mean scores. With
//! more than three features and fewer than about 15 rows per feature, S is [shrunk](Shrinkage) towards
//! its diagonal. A fit without shrinkage is called *exact*.
//!
//! ```
//! use condmean::Lda;
//!
//! let rows = vec![[0.0, 1.0], [1.0, 3.0], [1.5, 1.0], [4.0, 2.0], [5.0, 1.0], [4.5, 4.0]];
//! let labels = ["Revenuer", "Revenuer", "Revenuer", "Elect", "Elect", "Elect"];
//! let lda = Lda::fit(&rows, &labels)?.with_positive("Elect")?;
//! assert_eq!(format!("{:.2}", lda.rule("Elect")?), "1.00·x0 + 0.06·x1 > 2.79 → Elect");
//! assert_eq!(lda.predict_row(&[3.5, 2.0])?, "Elect");
//! assert_eq!(lda.leave_one_out(&rows, &labels)?.accuracy(), Some(1.0));
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! Most work needs only [`Lda`]. The other types go into it or come out of it:
//!
//! | for | types |
//! | --- | --- |
//! | rows with names, frequencies or clusters; rows that come in chunks | [`Features`]; [`Scatter`] |
//! | settings | [`Priors`], [`Shrinkage`] |
//! | the formula or scorecard of two classes | [`Rule`] |
//! | error rates | [`Confusion`], [`LeaveOneOut`] |
//! | the AUC, and choosing a cutoff | [`Roc`], [`RocPoint`], [`Rates`] |
//! | Wilks' tests of the axes and of the columns | [`AxisTest`], [`WilksStep`] |

// Rows come in through `input` and are summed into a `scatter`, which `solve` turns into axes. The `model`
// predicts from those, `evaluation` measures its errors, and `storage` saves it. Each uses only the ones
// before it. The reference lists methods in the order of their modules, so `evaluation` is declared late.
mod input;
mod model;
mod scatter;
mod solve;

mod evaluation;
#[cfg(feature = "serde")]
mod storage;

pub use self::evaluation::confusion::Confusion;
pub use self::evaluation::leave_one_out::LeaveOneOut;
pub use self::evaluation::roc::{Rates, Roc, RocPoint};
pub use self::input::features::Features;
pub use self::model::Lda;
pub use self::model::decision::Priors;
pub use self::model::report::AxisTest;
pub use self::model::rule::Rule;
pub use self::scatter::Scatter;
pub use self::solve::shrinkage::Shrinkage;
pub use self::solve::stepwise::WilksStep;
