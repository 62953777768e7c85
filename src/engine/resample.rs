//! Copies of the classes with resampled data: permutations, sign flips and the bootstrap.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::Classes;
use super::held_out::UnitPredictions;
use super::packs::Packs;
use super::rows::{Record, Row, Rows, Weighted, with_rows};
use super::units::Units;
use crate::base::moments::Moments;
use crate::base::real::ratio;
use crate::input::Numeric;
use crate::input::codes::Codes;
use crate::input::observations::Values;

impl Classes {
    /// The single class with each row written out as often as its frequency says.
    pub(crate) fn into_individuals(mut self) -> Self {
        fn write_out<R: Record>(rows: &[Row<Weighted>], count: usize) -> Vec<Row<R>> {
            let mut individuals = Vec::with_capacity(count);
            for &Row { record, index, carried } in rows {
                let once = R::new(Moments::point(record.moments().anchor, 1.0));
                let individual = Row { record: once, index, carried };
                individuals.extend(std::iter::repeat_n(individual, record.weight() as usize));
            }
            individuals
        }
        debug_assert!(!matches!(self.rows, Rows::Cells(_)) && self.totals.class_count == 1);
        if self.has_whole_weights
            && let Rows::Weighted(rows) = &self.rows
        {
            let count = self.whole.weight as usize;
            self.rows = if self.has_units {
                Rows::Weighted(write_out(rows, count))
            } else {
                Rows::Plain(write_out(rows, count))
            };
            self.measure_as_one_class();
        }
        self
    }

    /// The values permuted at random among the [individuals](Self::into_individuals) of each class.
    /// Each row keeps its sampling weight and its cluster.
    pub(crate) fn shuffled(&self, random: &mut impl Rng) -> Self {
        debug_assert!(self.has_units || matches!(self.rows, Rows::Plain(_)));
        let mut copy = self.clone();
        with_rows!(&mut copy.rows, rows => for class in &self.open {
            for at in class.start + 1..class.end {
                let other = random.random_range(class.start..=at) as usize;
                let at = at as usize;
                let first = rows[at].record;
                let second = rows[other].record;
                rows[at].record = first.with_value(second.moments().anchor);
                rows[other].record = second.with_value(first.moments().anchor);
            }
        });
        // Without units, a permutation changes none of a class's sums.
        if self.has_units {
            copy.measure_again();
        }
        copy
    }

    /// The fraction of the variance within the classes that lies within clusters, which is 1 less
    /// the intraclass correlation. It ignores the weights, as a [shuffle](Self::shuffled) does.
    ///
    /// A row that is its cluster's only one in its class cannot show that fraction, so all of its
    /// squared deviation counts. Without clusters the result is therefore 1.
    pub(crate) fn fraction_within_clusters(&self) -> f64 {
        let (Some(units), Rows::Weighted(rows)) = (self.hold_out.units(), &self.rows) else {
            return 1.0;
        };
        let unweighted = |rows: &[Row<Weighted>]| {
            let mut moments = Moments::default();
            for row in rows {
                moments.merge(Moments::point(row.record.moments().anchor, 1.0));
            }
            moments
        };
        let mut within = 0.0;
        let mut total = 0.0;
        for rows in self.open.iter().map(|class| &rows[class.range()]) {
            let class = unweighted(rows);
            total += class.squares;
            for fragment in units.fragments(rows).map(unweighted) {
                within += if fragment.weight > 1.0 {
                    fragment.squares * fragment.weight / (fragment.weight - 1.0)
                } else {
                    fragment.mean_difference(&class).powi(2)
                };
            }
        }
        ratio(within, total).map_or(1.0, |fraction| fraction.min(1.0))
    }

    /// Each column permuted separately within the classes of individuals, and the response
    /// recomputed as the sum of each column's `points` for its level.
    pub(crate) fn with_items_shuffled(&self, points: &[Vec<f64>], random: &mut impl Rng) -> Self {
        debug_assert!(matches!(self.rows, Rows::Plain(_)));
        let indexes: Vec<u32> =
            with_rows!(&self.rows, rows => rows.iter().map(|row| row.index).collect());
        let mut scores = vec![0.0; indexes.len()];
        let mut items = Vec::new();
        for (column, points) in self.packs.columns.iter().zip(points) {
            let mut codes: Vec<u32> =
                indexes.iter().map(|&at| column.get(at as usize) as u32).collect();
            for class in &self.open {
                codes[class.range()].shuffle(random);
            }
            for (score, &code) in scores.iter_mut().zip(&codes) {
                *score += points[code as usize];
            }
            items.push(Codes::new(codes.into_iter(), column.levels));
        }
        // The new rows are in the order of the old ones, so each class keeps its range of rows.
        let packs = Packs::new(items);
        let mut copy = Self {
            rows: Rows::new(&Values::Plain(Numeric::column(&scores)).into(), &packs),
            packs: Arc::new(packs),
            open: self.open.clone(),
            hold_out: self.hold_out.clone(),
            draws: None,
            ..*self
        };
        copy.measure_again();
        copy
    }

    /// Each value of the [individuals](Self::into_individuals) replaced by its leave-one-out
    /// residual: its deviation from the mean of the other units in its class. In a class of a
    /// single unit, it is the deviation from the class's own mean.
    pub(crate) fn held_out_residuals(&self) -> Self {
        let units = self.hold_out.units().unwrap_or(&Units { clusters: None });
        let mut copy = self.clone();
        let mut residuals = Vec::new();
        with_rows!(&mut copy.rows, rows => for class in &self.open {
            let rows = &mut rows[class.range()];
            if units.is_single(rows) {
                residuals.extend(rows.iter().map(|row| row.record.deviation(class.centre)));
            } else {
                let predictions = UnitPredictions::new(rows, class.centre, units);
                residuals.extend(units.fragments(rows).flat_map(|fragment| predictions.residuals(fragment, units)));
            }
            for (row, residual) in rows.iter_mut().zip(residuals.drain(..)) {
                row.record = row.record.with_value(residual);
            }
        });
        copy.measure_again();
        copy
    }

    /// The values of each of the `clusters`, or else of each [individual](Self::into_individuals),
    /// multiplied by a random sign.
    pub(crate) fn with_signs_flipped(
        &self,
        clusters: Option<&Codes>,
        random: &mut impl Rng,
    ) -> Self {
        // Arithmetic, since a branch on a random bit would be mispredicted half the time.
        let mut draw_sign = || 1.0 - 2.0 * f64::from(random.random::<bool>());
        let signs = Vec::from_iter((0..self.cluster_count.unwrap_or(0)).map(|_| draw_sign()));
        let mut copy = self.clone();
        with_rows!(&mut copy.rows, rows => for class in &self.open {
            for Row { record, index, .. } in &mut rows[class.range()] {
                let sign = match clusters {
                    Some(clusters) => signs[clusters.get(*index as usize)],
                    None => draw_sign(),
                };
                *record = record.with_value(sign * record.moments().anchor);
            }
        });
        copy.measure_again();
        copy
    }

    /// The same classes and means, but in every gain each row's error counts `draws[row index]`
    /// times. The rows of a cluster must have the same draws.
    pub(crate) fn bootstrapped(&self, draws: Arc<[f64]>) -> Self {
        debug_assert!(!matches!(self.rows, Rows::Cells(_)));
        Self { draws: Some(draws), ..self.clone() }
    }
}
