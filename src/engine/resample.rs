//! Copies of the classes with resampled data: permutations, sign flips and the bootstrap.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::packs::Packs;
use super::rows::{Record, Row, Rows, with_rows};
use super::{Classes, Columns};
use crate::base::moments::Moments;
use crate::base::real::Floats;
use crate::input::codes::Codes;
use crate::input::observations::Values;

impl Classes {
    /// The single class with each row written out as often as its frequency says.
    pub(crate) fn into_individuals(mut self) -> Self {
        debug_assert!(self.columns.uncollapsed.is_none() && self.totals.class_count == 1);
        debug_assert!(!self.has_units);
        if let Rows::Weighted(rows) = &self.rows {
            let mut individuals = Vec::with_capacity(self.whole.weight as usize);
            for &Row { record, index, carried } in rows {
                let individual = Row { record: record.moments().anchor, index, carried };
                individuals.extend(std::iter::repeat_n(individual, record.weight() as usize));
            }
            self.rows = Rows::Plain(individuals);
            self.measure_as_one_class();
        }
        self
    }

    /// Each class's values dealt to its [individuals](Self::into_individuals) at random.
    pub(crate) fn shuffled(&self, random: &mut impl Rng) -> Self {
        debug_assert!(matches!(self.rows, Rows::Plain(_)));
        let mut copy = self.clone();
        with_rows!(&mut copy.rows, rows => for class in &self.open {
            for at in class.start + 1..class.end {
                let (at, other) = (at as usize, random.random_range(class.start..=at) as usize);
                (rows[at].record, rows[other].record) = (rows[other].record, rows[at].record);
            }
        });
        copy
    }

    /// Each column shuffled on its own within the classes of individuals, and the response made
    /// anew as the sum of each column's `points` for its level.
    pub(crate) fn with_items_shuffled(&self, points: &[Vec<f64>], random: &mut impl Rng) -> Self {
        debug_assert!(matches!(self.rows, Rows::Plain(_)));
        let indexes: Vec<u32> =
            with_rows!(&self.rows, rows => rows.iter().map(|row| row.index).collect());
        let (mut scores, mut items) = (vec![0.0; indexes.len()], Vec::new());
        for (column, points) in self.columns.packs.columns.iter().zip(points) {
            let mut codes: Vec<u32> =
                indexes.iter().map(|&at| column.get(at as usize) as u32).collect();
            self.open.iter().for_each(|class| codes[class.range()].shuffle(random));
            scores
                .iter_mut()
                .zip(&codes)
                .for_each(|(score, &code)| *score += points[code as usize]);
            items.push(Codes::new(codes.into_iter(), column.levels));
        }
        // The new rows are in the order of the old ones, so each class keeps its range of rows.
        let packs = Packs::new(items);
        let mut copy = Self {
            rows: Rows::new(&Values::Plain(Floats::Double(&scores)).into(), &packs),
            columns: Arc::new(Columns { packs, ordered: vec![], uncollapsed: None }),
            open: self.open.clone(),
            hold_out: self.hold_out.clone(),
            draws: None,
            ..*self
        };
        copy.measure_again();
        copy
    }

    /// Each row reflected in its class's mean if `is_flipped(row index)`. The new values are
    /// measured from those means, which changes no gain and costs no digits.
    pub(crate) fn with_signs_flipped(&self, is_flipped: impl Fn(usize) -> bool) -> Self {
        debug_assert!(self.has_units);
        let mut copy = self.clone();
        with_rows!(&mut copy.rows, rows => for class in &self.open {
            for Row { record, index, .. } in &mut rows[class.range()] {
                let sign = if is_flipped(*index as usize) { -1.0 } else { 1.0 };
                let deviation = sign * record.deviation(class.centre);
                *record = Record::new(Moments::point(deviation, record.weight()));
            }
        });
        copy.measure_again();
        copy
    }

    /// The same classes and means, but in every gain each row's error counts `draws[row index]`
    /// times. The rows of a cluster must have the same draws.
    pub(crate) fn bootstrapped(&self, draws: Arc<[f64]>) -> Self {
        debug_assert!(self.columns.uncollapsed.is_none());
        Self { draws: Some(draws), ..self.clone() }
    }
}
