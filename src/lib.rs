//! Variance decomposition by conditional means, and Fisher's linear discriminant.

mod adapters;
mod audit;
mod base;
mod conditional_mean;
mod decomposition;
mod error;
mod input;
mod kernel;
mod lda;
#[cfg(feature = "plot")]
pub mod plot;
mod soo;

pub use nalgebra;

pub use crate::adapters::table::Table;
pub use crate::audit::Audit;
pub use crate::audit::checks::{Omission, RandomSubsets};
pub use crate::audit::search::Subset;
pub use crate::audit::shuffle::{Baseline, BaselineStep};
pub use crate::audit::stability::Stability;
pub use crate::base::f_test::FTest;
pub use crate::base::real::{MaybeReal, Real};
pub use crate::conditional_mean::ConditionalMean;
pub use crate::decomposition::VarianceDecomposition;
pub use crate::decomposition::anova::{Anova, AnovaRow};
pub use crate::decomposition::cell_table::CellTable;
pub use crate::decomposition::class_table::{ClassTable, FittedClass, Prediction};
pub use crate::decomposition::term::Term;
pub use crate::error::Error;
pub use crate::input::bins::Bins;
pub use crate::input::character::Character;
pub use crate::input::partition::Partition;
pub use crate::input::response::Response;
pub use crate::lda::Lda;
pub use crate::lda::confusion::Confusion;
pub use crate::lda::features::Features;
pub use crate::lda::options::{Priors, Shrinkage};
pub use crate::lda::rule::Rule;
pub use crate::lda::scatter::Scatter;
pub use crate::lda::stepwise::WilksStep;
pub use crate::soo::ranking::{Candidate, Choice, Ranking, Step};
pub use crate::soo::{Objective, SooRanker};
