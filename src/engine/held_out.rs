//! Every formula for the error of guessing a row from the rest of its class.
//!
//! A row is guessed by the mean of what remains of its class once its *group* is taken out. The
//! group is one count of the row, the whole row under sampling weights, or its cluster. If
//! nothing remains, the row is *lone*, and is guessed from a coarser class. No later split changes
//! that guess. So the error of lone rows is settled once, by the split that makes them lone, and
//! no row has to remember its own.

use std::sync::Arc;

use super::rows::{Record, Row};
use super::sums::{Linear, Quadratic};
use crate::base::moments::{Centre, Moments};
use crate::input::codes::Codes;

/// Taking a group from rows this much heavier than it costs at most three digits.
pub(super) const CROWDED: f64 = 1.001;

/// What is taken out of a class to guess it.
#[derive(Clone, Debug)]
pub(super) enum HoldOut {
    /// One count of a row: the error follows from the class's moments.
    OneCount(Fallback<Moments>),
    /// A cluster or, without `clusters`, a whole row: the error needs a pass over the rows.
    Group { clusters: Option<Codes>, fallback: Fallback<Arc<Guesses>> },
    /// No error is wanted, or all the rows are one group.
    Nothing,
}

/// The class that guesses a lone row.
#[derive(Clone, Debug)]
pub(super) enum Fallback<Whole> {
    /// The last one in which it was not lone.
    Nearest,
    /// That of all the rows. The order of the splits then plays no part.
    Whole(Whole),
}

impl HoldOut {
    /// Each row's cluster, by row index. A class keeps the rows of a cluster side by side.
    pub(super) fn clusters(&self) -> Option<&Codes> {
        match self {
            Self::Group { clusters, .. } => clusters.as_ref(),
            _ => None,
        }
    }

    /// From now on, guesses lone rows from all the `rows`, whose moments are `whole`.
    pub(super) fn fall_back_on<R: Record>(&mut self, rows: &[Row<R>], whole: Moments) {
        match self {
            Self::OneCount(fallback) => *fallback = Fallback::Whole(whole),
            Self::Group { clusters, fallback } => {
                let guesses = Guesses::new(rows, whole.into(), clusters.as_ref());
                *fallback = Fallback::Whole(Arc::new(guesses));
            }
            Self::Nothing => {}
        }
    }

    /// The error of a new class, or 0 if its rows are lone.
    #[inline(always)]
    pub(super) fn class_error<R: Record>(&self, rows: &[Row<R>], moments: Moments) -> f64 {
        match self {
            Self::OneCount(_) if moments.weight > 1.0 => {
                moments.squares * inflation(moments.weight)
            }
            Self::Group { clusters, .. } if !is_one_group(rows, clusters.as_ref()) => {
                error_of_groups(rows, moments, clusters.as_ref())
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
    pub(super) fn lone_counts_error(&self, squares: f64, parent_weight: f64) -> f64 {
        match self {
            Self::OneCount(Fallback::Whole(whole)) => squares * inflation(whole.weight),
            _ => squares * inflation(parent_weight),
        }
    }

    /// The error of the groups' rows that become lone as a class divides into `runs` of its `rows`.
    #[inline]
    pub(super) fn lone_groups_error<R: Record>(
        &self,
        rows: &[Row<R>],
        runs: &[u32],
        centre: Centre,
    ) -> f64 {
        let Self::Group { clusters, fallback } = self else { return 0.0 };
        let (clusters, mut rest) = (clusters.as_ref(), rows);
        let children = runs.iter().filter_map(|&length| rest.split_off(..length as usize));
        let mut lone = children.filter(|child| is_one_group(child, clusters)).peekable();
        // The rows of a class of one group were lone before. Its ends no longer tell, now that it
        // is sorted.
        if lone.peek().is_none() || rows.chunk_by(same_group(clusters)).nth(1).is_none() {
            return 0.0;
        }
        let guesses = match fallback {
            Fallback::Nearest => &Guesses::new(rows, centre, clusters),
            Fallback::Whole(guesses) => &**guesses,
        };
        lone.map(|child| guesses.error(child, clusters)).sum()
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
#[derive(Clone, Copy, Debug, Default)]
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

/// Whether two rows of a class are in one group.
#[inline]
pub(super) fn same_group<R>(clusters: Option<&Codes>) -> impl Fn(&Row<R>, &Row<R>) -> bool + Copy {
    move |a, b| clusters.is_some_and(|of| of.get(a.index as usize) == of.get(b.index as usize))
}

/// Whether all the `rows` of a class are lone. Its ends tell, since a group lies side by side.
#[inline]
fn is_one_group<R>(rows: &[Row<R>], clusters: Option<&Codes>) -> bool {
    rows.len() == 1 || same_group(clusters)(&rows[0], &rows[rows.len() - 1])
}

/// The sums of one or more `rows` of a group.
#[inline]
pub(super) fn group_sums<R: Record>(rows: &[Row<R>], centre: Centre) -> Linear {
    let sums = |row: &Row<R>| row.record.sums(centre).linear();
    rows[1..].iter().fold(sums(&rows[0]), |total, row| total + sums(row))
}

/// The error of a class of several groups.
///
/// Deviations from the class's own mean add up to 0, so the sums of the whole class are known
/// beforehand and one pass does. Only if a group outweighs the rest a thousand times must the rest
/// be added up, and the class read again.
fn error_of_groups<R: Record>(rows: &[Row<R>], moments: Moments, clusters: Option<&Codes>) -> f64 {
    let (centre, all) = (Centre::from(moments), Linear { weight: moments.weight, sum: 0.0 });
    let (mut saved, mut heaviest) = (0.0, 0.0);
    let mut take_out = |group: &[Row<R>]| {
        let own = group_sums(group, centre);
        saved += saved_by_others(all, own);
        heaviest = if own.weight > heaviest { own.weight } else { heaviest };
    };
    match clusters {
        None => rows.chunks_exact(1).for_each(&mut take_out),
        Some(_) => rows.chunk_by(same_group(clusters)).for_each(&mut take_out),
    }
    if all.weight > CROWDED * heaviest {
        return moments.squares - saved;
    }
    let guesses = Guesses::new(rows, centre, clusters);
    rows.chunk_by(same_group(clusters)).map(|group| guesses.error(group, clusters)).sum()
}

/// What the other groups of one class guess for each group.
#[derive(Debug)]
pub(super) struct Guesses {
    centre: Centre,
    groups: Groups,
    /// Each cluster's code and sums, in order of code. A group of one row has its own sums.
    by_cluster: Vec<(usize, Linear)>,
}

impl Guesses {
    /// The `rows` of the class may be in any order.
    fn new<R: Record>(rows: &[Row<R>], centre: Centre, clusters: Option<&Codes>) -> Self {
        let (mut groups, mut by_cluster) = (Groups::default(), Vec::new());
        let Some(codes) = clusters else {
            rows.iter().for_each(|row| groups.add(row.record.sums(centre).linear()));
            return Self { centre, groups, by_cluster };
        };
        let part = |rows: &[Row<R>]| (codes.get(rows[0].index as usize), group_sums(rows, centre));
        by_cluster.extend(rows.chunk_by(same_group(clusters)).map(part));
        by_cluster.sort_by_key(|&(cluster, _)| cluster);
        by_cluster.dedup_by(|(cluster, sums), (kept_cluster, kept_sums)| {
            let is_same = cluster == kept_cluster;
            if is_same {
                *kept_sums += *sums;
            }
            is_same
        });
        by_cluster.iter().for_each(|&(_, sums)| groups.add(sums));
        Self { centre, groups, by_cluster }
    }

    /// Σ w·(x − guess)² over some `rows` of one group.
    #[inline]
    fn error<R: Record>(&self, rows: &[Row<R>], clusters: Option<&Codes>) -> f64 {
        let guess = self.groups.guess(match clusters {
            None => group_sums(rows, self.centre),
            Some(codes) => {
                let own = codes.get(rows[0].index as usize);
                self.by_cluster[self.by_cluster.partition_point(|&(other, _)| other < own)].1
            }
        });
        let error = |record: R| record.weight() * (record.deviation(self.centre) - guess).powi(2);
        rows.iter().map(|row| error(row.record)).sum()
    }
}
