//! Conditional means, and the orthogonal decomposition of a variance that they give.
//!
//! The conditional mean E<sub>π</sub>x replaces each value of x by the mean of its class in the
//! partition π. It is the orthogonal projection onto the vectors that are constant on each class,
//! under ⟨x, y⟩ = Σ wᵢ·xᵢ·yᵢ / Σ wᵢ.
//!
//! Let Eⱼ be that projection for the classes of rows that agree on the first j of n characters, so
//! that E₀x is the overall mean. Each partition refines the one before, which makes the differences
//! Eⱼx − Eⱼ₋₁x orthogonal. By Pythagoras' theorem,
//!
//! V(x) = Σⱼ ‖Eⱼx − Eⱼ₋₁x‖² + ‖x − Eₙx‖².
//!
//! The j-th *term* is the variance that character j adds, and the last summand is the *remainder*.
//! Times the number of rows, they are the sequential sums of squares of a nested ANOVA. A *share*
//! is an R², a fraction of V(x). The *held-out share* is the leave-one-out R², which does not
//! reward small classes for fitting their own noise.
//!
//! ```
//! use condmean::{Character, ConditionalMean, VarianceDecomposition};
//!
//! let income = [1.0, 3.0, 5.0, 7.0];
//! let region = Character::new("region", ["north", "north", "south", "south"])?;
//! assert_eq!(ConditionalMean::new(&region).apply(&income)?, [2.0, 2.0, 6.0, 6.0]);
//!
//! let parts = VarianceDecomposition::new(&income, &[region])?;
//! assert_eq!((parts.total(), parts.explained(), parts.remainder()), (5.0, 4.0, 1.0));
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! | type | gives |
//! | --- | --- |
//! | [`ConditionalMean`] | class means, fitted values and residuals for one partition |
//! | [`VarianceDecomposition`] | a [`Term`] for each character, in your order; [`soo`](crate::soo) chooses one |
//! | [`Anova`] | F tests of the terms, for fixed groups |
//! | [`VarianceComponents`] | the variance of each random effect, nested or crossed |
//! | [`ClassTable`] | each class's mean and standard error, and predictions for new rows |
//! | [`CellTable`] | a running summary of rows that do not fit in memory |

// rustdoc lists methods in the order of their modules, so the constructor's comes first.
mod variance;

pub(crate) mod anova;
pub(crate) mod cell_table;
pub(crate) mod class_table;
mod nesting;
#[cfg(feature = "serde")]
pub(crate) mod stored;
pub(crate) mod term;
mod vectors;

pub use self::anova::{Anova, AnovaRow, VarianceComponent, VarianceComponents};
pub use self::cell_table::CellTable;
pub use self::class_table::{ClassTable, FittedClass, Prediction};
pub use self::term::Term;
pub use self::variance::VarianceDecomposition;
pub use crate::base::f_test::FTest;
use crate::base::moments::Moments;
pub use crate::conditional_mean::{ConditionalMean, Variables};
use crate::engine::cells::collapse;
use crate::input::character::{Character, columns_of};
use crate::input::observations::Observations;
use crate::input::partition::Partition;

/// The cells of some `characters`, if those are far fewer than the rows, and how each character
/// divides the cells, or else the rows.
fn in_cells(
    observations: &Observations<'_>,
    characters: &[Character],
) -> (Option<Vec<Moments>>, Vec<Partition>) {
    match collapse(observations, &columns_of(characters)) {
        Some((cells, columns)) => {
            (Some(cells), columns.into_iter().map(Partition::from_codes).collect())
        }
        None => (None, characters.iter().map(|character| character.partition().clone()).collect()),
    }
}
