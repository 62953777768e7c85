//! The inputs, each validated once.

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
