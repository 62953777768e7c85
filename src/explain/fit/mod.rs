//! Fits the additive model that the [module's page](super) writes out, to all the rows or to some.
//!
//! A `model` backfits its terms against the `residuals`, under a `prior` that they share. There are two
//! kinds of term:
//!
//! - A `linear` term is a slope, a small factor, or one of the `products` of two columns. These are solved
//!   jointly, in one `ridge` regression.
//! - A `smooth` term is a shift for each cell: a number's curve or a large factor, as an average of some
//!   `shapes`, or an `interaction` that the `search` has found among some `parent` columns.
//!
//! The `sandwich` variance discounts the Bayes factors of both. After the `selection`, the controls get
//! their `intervals`.

pub(super) mod cells;
mod clusters;
pub(super) mod cuts;
mod disguise;
pub(super) mod estimate;
mod interaction;
mod intervals;
pub(super) mod linear;
pub(super) mod model;
mod parent;
pub(super) mod prior;
pub(super) mod products;
pub(super) mod residuals;
mod ridge;
mod sandwich;
mod search;
mod selection;
mod shapes;
pub(super) mod smooth;
