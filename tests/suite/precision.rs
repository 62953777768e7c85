//! Random groups, and the tails of the F distribution.
