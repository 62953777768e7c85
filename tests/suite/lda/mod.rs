//! The discriminant.

mod cases;
mod properties;
mod reference;
#[cfg(feature = "serde")]
mod stored;
