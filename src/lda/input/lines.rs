//! The runs of rows and of features in which values are read.

/// The most rows that are read at once.
pub(crate) const BLOCK: usize = 256;
/// The features of one *panel*, which are kept and computed together in the lanes of a register.
pub(crate) const LANES: usize = 8;

/// Eight coordinates of one vector: one cache line, and at best one register.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct PanelRow(pub(crate) [f64; LANES]);
