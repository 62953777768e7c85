//! Every formula for the error of guessing a row from the rest of its class.
//!
//! A row is guessed by the mean of what remains of its class once its *group* is taken out. The
//! group is one count of the row, the whole row under sampling weights, or its cluster. If
//! nothing remains, the row is *lone*, and keeps the error that it had in a coarser class.

use super::rows::{Record, Row};
use super::sums::{Linear, Quadratic};
use crate::base::moments::{Centre, Moments};
use crate::input::codes::Codes;

/// What is taken out of a class to guess it.
#[derive(Clone, Debug)]
pub(super) enum HoldOut {
    /// One count of a row: the error follows from the class's moments.
    OneCount(Fallback),
    /// A cluster or, without `clusters`, a whole row: the error needs a pass over the rows.
    Group { clusters: Option<Codes>, fallback: Fallback },
    /// No error is wanted, or all the rows are one group.
    Nothing,
}

/// The class that guesses a lone row.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fallback {
    /// The last one in which it was not lone.
    Nearest,
    /// That of all the rows, which has these moments. The order of the splits then plays no part.
    Whole(Moments),
}

impl HoldOut {
    /// Each row's cluster, by row index. A class keeps the rows of a cluster side by side.
    pub(super) fn clusters(&self) -> Option<&Codes> {
        match self {
            Self::Group { clusters, .. } => clusters.as_ref(),
            _ => None,
        }
    }

    /// The error of a new class. A single count has none here: see [`Self::lone_error`].
    #[inline(always)]
    pub(super) fn class_error<R: Record>(&self, rows: &mut [Row<R>], moments: Moments) -> f64 {
        match self {
            Self::OneCount(_) if moments.weight > 1.0 => {
                moments.squares * inflation(moments.weight)
            }
            Self::Group { clusters, fallback } if R::KEEPS_ERROR => {
                let centre = Centre::from(moments);
                match clusters {
                    None => guess_groups(rows, centre, *fallback, |_, _| false),
                    Some(clusters) => guess_groups(rows, centre, *fallback, same_cluster(clusters)),
                }
            }
            _ => 0.0,
        }
    }

    /// If `child` is a single count, its squared deviation from the class that it falls back on.
    #[inline]
    pub(super) fn lone_square(&self, child: Moments, parent: Centre) -> f64 {
        let centre = match self {
            Self::OneCount(Fallback::Nearest) => parent,
            Self::OneCount(Fallback::Whole(whole)) => Centre::from(*whole),
            _ => return 0.0,
        };
        if child.weight == 1.0 { Centre::from(child).gap(centre).powi(2) } else { 0.0 }
    }

    /// The error of the single counts that leave a class of `parent_weight`, given the sum of
    /// their [`lone_square`](Self::lone_square)s.
    #[inline]
    pub(super) fn lone_error(&self, squares: f64, parent_weight: f64) -> f64 {
        match self {
            Self::OneCount(Fallback::Whole(whole)) => squares * inflation(whole.weight),
            _ => squares * inflation(parent_weight),
        }
    }
}

/// Leaving one count out of `count` stretches each deviation by count / (count − 1).
#[inline]
fn inflation(count: f64) -> f64 {
    (count / (count - 1.0)).powi(2)
}

/// The fall in error when levels of a class become classes, with one count held out.
#[derive(Clone, Copy, Default)]
pub(super) struct CountGain {
    /// Of the rows that are not lone, about the class's mean and about their level's.
    squares: f64,
    error_after: f64,
}

impl CountGain {
    /// Adds a level of `count` counts whose rows have the sums `rows` and are guessed by `mean`.
    #[inline]
    pub(super) fn add(&mut self, count: f64, rows: Quadratic, mean: f64) {
        // A lone row keeps its error, and so gains nothing.
        if count > 1.0 {
            self.squares += rows.squares;
            self.error_after += (rows.squares - rows.linear().saved_by(mean)) * inflation(count);
        }
    }

    /// The gain of the levels added, which come from a class of `count` counts.
    #[inline]
    pub(super) fn in_class_of(self, count: f64) -> f64 {
        self.squares * inflation(count) - self.error_after
    }
}

/// The sums of a class's groups, from which any one group can be taken out.
///
/// The heaviest group is kept apart, because subtracting one that outweighs all the others
/// would leave only rounding.
#[derive(Clone, Copy, Default)]
pub(super) struct Groups {
    heaviest: Linear,
    rest: Linear,
}

impl Groups {
    #[inline]
    pub(super) fn add(&mut self, mut group: Linear) {
        if group.weight > self.heaviest.weight {
            std::mem::swap(&mut group, &mut self.heaviest);
        }
        self.rest += group;
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.heaviest.weight == 0.0
    }

    /// Whether a group has others to guess it.
    #[inline]
    pub(super) fn are_several(&self) -> bool {
        self.rest.weight > 0.0
    }

    /// The mean deviation of all the groups but `group`, which must be one of several.
    #[inline]
    pub(super) fn guess(&self, group: Linear) -> f64 {
        debug_assert!(self.are_several() && group.weight <= self.heaviest.weight);
        let others = self.rest + (self.heaviest - group);
        others.sum / others.weight
    }
}

/// What it saves, on the squares about the centre, to guess `group` by the rest of `all`. Unlike
/// [`Groups::guess`], this needs the rest to hold a fair part of the weight.
#[inline(always)]
pub(super) fn saved_by_others(all: Linear, group: Linear) -> f64 {
    group.saved_by((all - group).mean())
}

/// Whether two rows of a class are in one cluster.
#[inline]
pub(super) fn same_cluster<R>(clusters: &Codes) -> impl Fn(&Row<R>, &Row<R>) -> bool + Copy {
    |a, b| clusters.get(a.index as usize) == clusters.get(b.index as usize)
}

/// The summed error of a class whose groups are the runs of `same_group`. Each row notes its own
/// error, to fall back on when it is lone.
#[inline]
fn guess_groups<R: Record>(
    rows: &mut [Row<R>],
    centre: Centre,
    fallback: Fallback,
    same_group: impl Fn(&Row<R>, &Row<R>) -> bool + Copy,
) -> f64 {
    let sums = |group: &[Row<R>]| {
        let first = group[0].record.sums(centre).linear();
        group[1..].iter().fold(first, |sums, row| sums + row.record.sums(centre).linear())
    };
    let mut groups = Groups::default();
    rows.chunk_by(same_group).for_each(|group| groups.add(sums(group)));
    if !groups.are_several() {
        return rows.iter().map(|row| row.record.error()).sum();
    }
    let mut total = 0.0;
    for group in rows.chunk_by_mut(same_group) {
        let guess = groups.guess(sums(group));
        for Row { record, .. } in group {
            let error = record.weight() * (record.deviation(centre) - guess).powi(2);
            total += error;
            if matches!(fallback, Fallback::Nearest) {
                record.set_error(error);
            }
        }
    }
    total
}
