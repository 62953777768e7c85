//! The integration tests, as one program so that they link once.

// Some helpers serve only the tests of those two features.
#![cfg_attr(not(all(feature = "audit", feature = "explain")), allow(dead_code, unused_imports))]

#[cfg(feature = "audit")]
mod audit;
mod decomposition;
mod examples;
#[cfg(feature = "explain")]
mod explain;
mod input;
mod lda;
#[cfg(feature = "plot")]
mod plot;
mod support;
