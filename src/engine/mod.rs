//! Per-class moments: the machinery under decompositions, rankings and audits.

pub(crate) mod cells;
pub(crate) mod classes;
pub(crate) mod held_out;
pub(crate) mod packs;
pub(crate) mod population;
pub(crate) mod rows;
mod sort;
