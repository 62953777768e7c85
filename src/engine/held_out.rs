//! The leave-one-out error of class means (PRESS), in closed form.
//!
//! A row is predicted by the mean of its class without the row itself. In a class of n rows, that
//! multiplies its residual by n / (n − 1), so the class's error follows from its sum of squares.
//! With clusters or sampling weights the row's whole unit is left out, by subtracting that unit's
//! sums from the class's (downdating).
//!
//! If leaving out empties the class, the row is *lone*, and is predicted from a coarser class. No
//! later split changes that prediction. So the split that makes rows lone adds their error to a
//! running total, and no row stores its own.

use std::sync::Arc;

use super::rows::{Record, Row};
use super::sums::{Linear, Quadratic};
use super::units::{Units, fragment_sums};
use crate::base::moments::{Centre, Moments};

/// What is left out of a class to predict a row.
#[derive(Clone, Debug)]
pub(super) enum HoldOut {
    /// One count of the row. The error follows from the class's moments.
    OneCount(Fallback<Moments>),
    /// The row's whole unit. The error needs a pass over the rows.
    Unit(Units, Fallback<Arc<UnitPredictions>>),
    /// No error is wanted, or all the rows are one unit.
    Nothing,
}

/// The class from which a lone row is predicted.
#[derive(Clone, Debug)]
pub(super) enum Fallback<Whole> {
    /// The finest class in which the row was not lone.
    Nearest,
    /// The class of all the rows. The order of the splits then plays no role.
    Whole(Whole),
}

impl HoldOut {
    /// The units, if whole units are left out.
    pub(super) fn units(&self) -> Option<&Units> {
        if let Self::Unit(units, _) = self { Some(units) } else { None }
    }

    /// From now on, predicts lone rows from all the `rows`, whose moments are `whole`.
    pub(super) fn fall_back_on<R: Record>(&mut self, rows: &[Row<R>], whole: Moments) {
        match self {
            Self::OneCount(fallback) => *fallback = Fallback::Whole(whole),
            Self::Unit(units, fallback) => {
                *fallback =
                    Fallback::Whole(Arc::new(UnitPredictions::new(rows, whole.into(), units)));
            }
            Self::Nothing => {}
        }
    }

    /// The held-out error of a new class, or 0 if its rows are lone.
    #[inline(always)]
    pub(super) fn class_error<R: Record>(&self, rows: &[Row<R>], moments: Moments) -> f64 {
        match self {
            Self::OneCount(_) if moments.weight > 1.0 => {
                moments.squares * inflation(moments.weight)
            }
            Self::Unit(units, _) if !units.is_single(rows) => error_by_units(rows, moments, units),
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
        if child.weight == 1.0 { Centre::from(child).mean_difference(centre).powi(2) } else { 0.0 }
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

    /// The error of the rows that become lone, with whole units left out, when a class is split
    /// into `runs` of its sorted `rows`.
    #[inline]
    pub(super) fn lone_units_error<R: Record>(
        &self,
        rows: &[Row<R>],
        runs: &[u32],
        centre: Centre,
    ) -> f64 {
        let Self::Unit(units, fallback) = self else { return 0.0 };
        let mut rest = rows;
        let children = runs.iter().filter_map(|&length| rest.split_off(..length as usize));
        let mut lone = children.filter(|child| units.is_single(child)).peekable();
        // If the parent was a single unit, its rows were lone already. The sort has broken up its
        // runs, so `is_single` cannot be asked.
        if lone.peek().is_none() || units.fragments(rows).nth(1).is_none() {
            return 0.0;
        }
        let predictions = match fallback {
            Fallback::Nearest => &UnitPredictions::new(rows, centre, units),
            Fallback::Whole(predictions) => &**predictions,
        };
        lone.map(|child| predictions.error(child, units)).sum()
    }
}

/// The PRESS factor: leaving out one of `count` multiplies its residual by count / (count − 1).
#[inline]
fn inflation(count: f64) -> f64 {
    (count / (count - 1.0)).powi(2)
}

/// The fall in the error when a class is split into its levels, with one count left out.
#[derive(Clone, Copy, Default)]
pub(super) struct CountGain {
    /// The squared deviations from the class's mean, over the rows that the split does not make
    /// lone.
    squares: f64,
    /// The held-out error of those rows after the split.
    error_after: f64,
}

impl CountGain {
    /// Adds a level that holds `count` counts, whose rows have the sums `rows` and the `mean`.
    #[inline]
    pub(super) fn add(&mut self, count: f64, rows: Quadratic, mean: f64) {
        // A lone row keeps its error, and so gains nothing.
        if count > 1.0 {
            self.squares += rows.squares;
            self.error_after += (rows.squares - rows.linear().reduction(mean)) * inflation(count);
        }
    }

    /// The gain of the levels added, which come from a class of `count` counts.
    #[inline]
    pub(super) fn in_class_of(self, count: f64) -> f64 {
        self.squares * inflation(count) - self.error_after
    }
}

/// Whether a fragment of weight `heaviest` can be subtracted from sums of this `weight`. Its
/// leverage is then below 0.999, and the subtraction loses at most three digits.
#[inline]
pub(super) fn can_downdate(weight: f64, heaviest: f64) -> bool {
    weight > 1.001 * heaviest
}

/// The reduction in the squares of `fragment` when it is predicted by the mean of the rest of
/// `all`.
/// It is accurate only where [`can_downdate`] holds.
#[inline(always)]
pub(super) fn downdated_reduction(all: Linear, fragment: Linear) -> f64 {
    fragment.reduction((all - fragment).mean())
}

/// The total of some fragments, from which any one can be left out accurately.
///
/// The heaviest fragment is kept apart, because subtracting one that outweighs all the others
/// would leave only rounding error.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FragmentTotal {
    heaviest: Linear,
    rest: Linear,
}

impl FragmentTotal {
    #[inline]
    pub(super) fn add(&mut self, mut fragment: Linear) {
        if fragment.weight > self.heaviest.weight {
            std::mem::swap(&mut fragment, &mut self.heaviest);
        }
        self.rest += fragment;
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.heaviest.weight == 0.0
    }

    #[inline]
    pub(super) fn has_several(&self) -> bool {
        self.rest.weight > 0.0
    }

    /// The mean deviation of all the fragments but `fragment`, which must be one of several.
    #[inline]
    pub(super) fn mean_without(&self, fragment: Linear) -> f64 {
        debug_assert!(self.has_several() && fragment.weight <= self.heaviest.weight);
        let others = self.rest + (self.heaviest - fragment);
        others.sum / others.weight
    }
}

/// The held-out error of a class of several units.
///
/// Deviations from the class's own mean add up to 0, so the sums of the whole class are known
/// beforehand and one pass is enough. The class is read again only if one fragment is too heavy to
/// be subtracted.
fn error_by_units<R: Record>(rows: &[Row<R>], moments: Moments, units: &Units) -> f64 {
    let centre = Centre::from(moments);
    let all = Linear { weight: moments.weight, sum: 0.0 };
    let mut reduction = 0.0;
    let mut heaviest = 0.0;
    units.for_each_fragment(rows, centre, |_, sums| {
        reduction += downdated_reduction(all, sums);
        heaviest = if sums.weight > heaviest { sums.weight } else { heaviest };
    });
    if can_downdate(all.weight, heaviest) {
        return moments.squares - reduction;
    }
    let predictions = UnitPredictions::new(rows, centre, units);
    units.fragments(rows).map(|fragment| predictions.error(fragment, units)).sum()
}

/// The prediction for each unit of a class of several: the mean of the other units' rows.
#[derive(Debug)]
pub(super) struct UnitPredictions {
    centre: Centre,
    total: FragmentTotal,
    /// Each cluster's code and sums, in order of code. It is empty without clusters.
    by_cluster: Vec<(usize, Linear)>,
}

impl UnitPredictions {
    /// The `rows` of the class may be in any order.
    pub(super) fn new<R: Record>(rows: &[Row<R>], centre: Centre, units: &Units) -> Self {
        let mut total = FragmentTotal::default();
        let mut by_cluster = Vec::new();
        units.for_each_fragment(rows, centre, |run, sums| match &units.clusters {
            None => total.add(sums),
            Some(codes) => by_cluster.push((codes.get(run[0].index as usize), sums)),
        });
        by_cluster.sort_by_key(|&(cluster, _)| cluster);
        by_cluster.dedup_by(|(cluster, sums), (kept_cluster, kept_sums)| {
            let is_same = cluster == kept_cluster;
            if is_same {
                *kept_sums += *sums;
            }
            is_same
        });
        for &(_, sums) in &by_cluster {
            total.add(sums);
        }
        Self { centre, total, by_cluster }
    }

    /// The held-out residual, x − prediction, of each of some `rows` of one unit.
    #[inline]
    pub(super) fn residuals<R: Record>(
        &self,
        rows: &[Row<R>],
        units: &Units,
    ) -> impl Iterator<Item = f64> {
        let prediction = self.total.mean_without(match &units.clusters {
            None => fragment_sums(rows, self.centre),
            Some(codes) => {
                let own = codes.get(rows[0].index as usize);
                self.by_cluster[self.by_cluster.partition_point(|&(other, _)| other < own)].1
            }
        });
        rows.iter().map(move |row| row.record.deviation(self.centre) - prediction)
    }

    /// Σ w·(x − prediction)² over some `rows` of one unit.
    #[inline]
    fn error<R: Record>(&self, rows: &[Row<R>], units: &Units) -> f64 {
        let pairs = rows.iter().zip(self.residuals(rows, units));
        pairs.map(|(row, residual)| row.record.weight() * residual.powi(2)).sum()
    }
}
