//! The inputs, each validated once.

pub(crate) mod bins;
pub(crate) mod character;
pub(crate) mod codes;
pub(crate) mod partition;
pub(crate) mod response;
