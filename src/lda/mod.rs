//! Fisher's linear discriminant.
//!
//! Rows come in through `input` and are summed into a `scatter`, which `solve` turns into axes.
//! The `model` predicts from those, `evaluation` measures its errors, and `storage` saves it.
//! Each of these uses only the ones before it.

mod evaluation;
mod input;
mod model;
mod scatter;
mod solve;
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
