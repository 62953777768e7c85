//! The integration tests, as one program so that they link once.

mod audit;
mod decomposition;
mod examples;
mod explain;
mod input;
mod lda;
#[cfg(feature = "plot")]
mod plot;
mod support;
