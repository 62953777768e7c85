//! The integration tests, as one program so that they link once.

mod audit;
mod examples;
mod inputs;
mod lda_cases;
mod lda_properties;
mod lda_reference;
mod plain;
#[cfg(feature = "plot")]
mod plots;
#[cfg(feature = "serde")]
mod stored;
mod streams;
mod support;
mod variance_cases;
mod variance_properties;
mod variance_reference;
