//! Which of a character's levels are too rare to stand alone.
//!
//! A rare level says nothing about its next row that the other rare levels do not. So they are
//! pooled, and together they are the best guide to a label that was never seen. Each function takes
//! the number of rows in each level.

/// The fewest rows that make a group where a pair cannot be trusted. With fewer, all of them fall
/// into one of two equal classes by chance more than one time in ten.
const SMALLEST_GROUP: f64 = 5.0;
/// A level is small beside one that has this many times its rows.
const MUCH_LARGER: f64 = 10.0;

/// The fewest rows that a level needs, in a model that shrinks the effects of small levels.
///
/// That is two, unless most rows have a level to themselves. A small level is then likelier to be
/// one row that was entered again.
pub(crate) fn fewest_rows(counts: &[f64]) -> f64 {
    let singles = counts.iter().filter(|&&count| count == 1.0).count() as f64;
    if 2.0 * singles > counts.iter().sum() { SMALLEST_GROUP } else { 2.0 }
}

/// The fewest rows that a level needs, in a model that takes each level's effect as it is.
///
/// A tiny level among large ones would get the largest effect, by noise alone, so it is pooled too.
/// Where the average row's level is itself small, small levels are all that there is, and they stay.
pub(crate) fn fewest_rows_unshrunk(counts: &[f64]) -> f64 {
    let typical =
        counts.iter().map(|count| count * count).sum::<f64>() / counts.iter().sum::<f64>();
    fewest_rows(counts).max((typical / MUCH_LARGER).min(SMALLEST_GROUP))
}
