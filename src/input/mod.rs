//! The inputs: a numeric response, the categorical columns that divide its rows, and tables of
//! both.
//!
//! A *partition* π divides N rows into disjoint classes P₁, …, P<sub>q</sub>. A categorical column
//! (a factor, which the paper calls a *character*) gives one: two rows share a class when they
//! share a label. Several characters give their common refinement, whose classes are the non-empty
//! intersections P ∩ P′. Classes are numbered by first appearance.
//!
//! A *response* has a value xᵢ and a weight wᵢ for each row. Its mean is x̄ = Σ wᵢ·xᵢ / Σ wᵢ, and
//! its variance is Σ wᵢ·(xᵢ − x̄)² / Σ wᵢ.
//!
//! ```
//! use condmean::{Bins, Character, Response, VarianceDecomposition};
//!
//! let region = Character::new("region", ["north", "south", "north", "south"])?;
//! let age = Bins::from_edges(&[40.0])?.character("age", &[23, 31, 58, 35])?;
//! assert_eq!(region.partition().refine(age.partition())?.class_sizes(), [1, 2, 1]);
//!
//! let income = Response::new(&[20, 30, 60, 30]).frequencies(&[2.0, 1.0, 1.0, 1.0]);
//! assert_eq!(VarianceDecomposition::new(income, &[region, age])?.mean(), 32.0);
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! | type | holds |
//! | --- | --- |
//! | [`Partition`] | each row's class, with no labels |
//! | [`Character`] | a partition with a name, and a label for each class |
//! | [`Response`] | borrowed values with weights or clusters; without those, pass the values alone |
//! | [`Bins`] | the edges that cut a numeric column into a character |
//! | [`Table`] | named columns of numbers, dates and characters, with missing values |
//! | [`Label`] | a class's label from a table, as text that sorts 2 before 10 |
//!
//! The traits only say which of your own types a call accepts. You need to name them only in
//! generic code.

pub(crate) mod bins;
pub(crate) mod character;
mod characters;
pub(crate) mod codes;
pub(crate) mod column;
pub(crate) mod copies;
pub(crate) mod interval;
pub(crate) mod label;
pub(crate) mod levels;
pub(crate) mod meaning;
pub(crate) mod numbering;
pub(crate) mod numeric;
pub(crate) mod observations;
pub(crate) mod order;
pub(crate) mod partition;
pub(crate) mod pooling;
pub(crate) mod response;
pub(crate) mod shared;
pub(crate) mod table;
pub(crate) mod texts;
pub(crate) mod times;
mod units;

pub use self::bins::Bins;
pub use self::character::Character;
pub use self::characters::Characters;
pub use self::column::IntoColumn;
pub use self::label::{AsLabel, Label};
pub use self::numeric::Numeric;
pub use self::partition::Partition;
pub use self::response::Response;
pub use self::table::Table;
pub use crate::base::real::{MaybeReal, Real};
