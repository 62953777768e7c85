//! An additive model of a raw table, which finds its own effects: an extra beside the paper's method.
//!
//! ```
//! use condmean::explain::Explainer;
//! use condmean::input::Table;
//!
//! let grams: Vec<f64> = (0..100).map(f64::from).collect();
//! let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
//! let table = Table::new().with_numbers("grams", &grams)?;
//! let found = Explainer::new().explain(&postage, &table, ["grams"])?;
//! assert!(found.to_string().contains("grams < 20: -1.6, grams ≥ 20: +0.4"));
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! An [`Explainer`] holds the options, and gives an [`Explanation`]. That has a [`Link`] and a few [`Effect`]s,
//! each a table of [`EffectCell`]s. A control also has [`Coefficient`]s, and a column that is left out a [`Reason`].
//!
//! # The model
//!
//! **Likelihood.** This is a generalised additive model (GAM) with interactions. For the link g,
//!
//! g(E y) = α + Σ fⱼ(xⱼ) + Σ fⱼₖ(xⱼ, xₖ) + Σ fⱼₖₗ(xⱼ, xₖ, xₗ), and Var y = σ²·V(E y).
//!
//! The variance function V(μ) is 1 for the identity, μ for the log and μ(1 − μ) for the logit. Clusters add a
//! random intercept, which changes how sure each effect is but enters no prediction.
//!
//! **Prior.** Each effect is 0 with the probability 1 − π, and else a mixture over shapes s and eight sizes τ:
//!
//! f ~ (1 − π)·δ₀ + π·Σ pₛ·qᵢ·N(0, τᵢ²·Kₛ).
//!
//! | column | shapes |
//! | --- | --- |
//! | a number | a slope, and perhaps a random walk, a few steps, independent levels or a few spikes |
//! | a factor | independent levels; over 16 levels, also a few spikes |
//! | two or three columns | independent cells at several resolutions, without their margins; for a pair, also a product |
//!
//! Spikes have a heavy-tailed prior in place of the normal. Two sets of weights are learnt from the columns
//! (empirical Bayes): π for each number of columns in an effect, and q for slopes, small factors and products. The
//! others are fixed. A control's slope and contrasts have a flat prior, and its curve is treated like any other.
//!
//! **Updates.** Backfitting sets each term to its posterior mean given the partial residuals r of the others,
//!
//! f ← P(f ≠ 0 | r)·Σ P(s, τ | r)·(W + σ²·τ⁻²·Kₛ⁻¹)⁻¹·W·r,
//!
//! for the working weights W of local scoring. Slopes, small factors and products are solved jointly, as one ridge
//! regression. A step that would leave the deviance higher than it is without the term is scaled back. Pairs are
//! then tried among the 20 leading columns, and a third column for each pair that got in.
//!
//! **Selection.** A term's log Bayes factor z²/2 − 1 is discounted to (ν/2)·ln(1 + z²/(κ·ν)) − 1. Here κ ≥ 1 is its sandwich
//! variance over the model's, and ν grows with the number of rows that carry it. An effect stays if its inclusion
//! probability is over a half, unless it is too small to matter or others stand in for it.
//! It is [clear](Effect::is_clear) if its Bayes factor exceeds 2k²(m + 2), a Bonferroni
//! bound for m candidates of k columns. If none is clear, none is chosen. Last, each effect is simplified to the fewest
//! cells or straight pieces that stay well within its own error.

// The input, prepared once.
mod calendar;
mod columns;
mod constants;
mod division;
mod grid;
mod grouping;
mod line;
mod problem;
mod replicates;
mod sample;
mod totals;

// One fit, and the fits that choose and check it.
mod checks;
mod explainer;
mod fit;
mod fitted;
mod left_out;
mod link_choice;
mod simplify;

// The result.
mod axis;
mod coefficient;
mod effect;
mod explanation;
mod link;
mod nested;
mod product;
mod reason;
mod slopes;
mod soundness;
#[cfg(feature = "serde")]
mod stored;

// Its report.
mod curve;
mod digits;
mod report;
mod words;

pub use self::coefficient::Coefficient;
pub use self::effect::{Effect, EffectCell};
pub use self::explainer::Explainer;
pub use self::explanation::Explanation;
pub use self::link::Link;
pub use self::reason::Reason;
#[cfg(feature = "plot")]
pub(crate) use self::{
    calendar::Field,
    digits::{Digits, importance_text},
    effect::Entry,
    report::GroupedEffects,
    words::{FEWEST_TO_QUOTE, squares},
};
