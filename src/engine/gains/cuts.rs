//! The best place to cut an ordered column, the same in every class.
//!
//! A class is added up by place on the column's grid. Going up through its occupied places then
//! gives the gain of each cut, and all the cuts between two such places gain alike. So the class
//! notes only where its gain *changes*, and one running sum at the end gives every cut's total. A
//! class costs its rows and no more, and no table of classes × places is ever held.

use super::parts::PartScorer;
use super::{Gain, varies};
use crate::base::by_field;
use crate::base::parallel::GRAIN;
use crate::engine::Classes;
use crate::engine::class::{Class, sum_over};
use crate::engine::held_out::CountGain;
use crate::engine::packs::BYTE_VALUES;
use crate::engine::rows::{Record, Row, Rows, with_rows};
use crate::engine::split::sides;
use crate::engine::sums::Quadratic;

/// The code of a missing value in an ordered column. Its rows form a level of their own.
pub(crate) const GAP: u8 = u8::MAX;

/// Some rows of a class.
#[derive(Clone, Copy, Default)]
struct Side {
    /// Their weight or, if they are held out in groups, their number.
    count: f64,
    sums: Quadratic,
}
by_field!(Side: count, sums);

/// How much more a cut brings than the one a place below.
#[derive(Clone, Copy, Default)]
struct Change {
    squares: f64,
    added_classes: f64,
}
by_field!(Change: squares, added_classes);

impl Classes {
    /// The place in the `ordered` column whose [`cut`](Self::cut) gains the most held out, with
    /// that gain, if any cut divides a class.
    ///
    /// With clusters or sampling weights, trying every place would cost a pass for each. The place
    /// is then chosen as if single rows of equal weight were held out, and only its gain is exact.
    pub(crate) fn best_cut(&self, ordered: usize) -> Option<(u8, Gain)> {
        debug_assert!(self.draws.is_none());
        let codes = &*self.columns.ordered[ordered];
        let changes = with_rows!(&self.rows, rows => {
            sum_over(&self.open, GRAIN, &|classes| changes_in(rows, classes, codes, self.has_units))
        });
        // At place 0 nothing is below the cut: that is what the gaps bring by themselves.
        let (mut total, mut best) = (changes[0], None::<(usize, Change)>);
        for place in 1..usize::from(GAP) {
            total += changes[place];
            let divides = total.added_classes > changes[0].added_classes;
            if divides
                && best.is_none_or(|(_, best)| total.squares > best.squares + self.tolerance())
            {
                best = Some((place, total));
            }
        }
        let (first, Change { squares, added_classes }) = best?;
        // Where no row lies between several places, the middle one suits new rows best.
        let is_same = |change: &&Change| change.squares == 0.0 && change.added_classes == 0.0;
        let place = (first + changes[first + 1..].iter().take_while(is_same).count() / 2) as u8;
        let (Some(units), Rows::Weighted(rows)) = (self.hold_out.units(), &self.rows) else {
            return Some((place, Gain { squares, added_classes: added_classes as usize }));
        };
        let level_of = sides(place);
        let level = |row: &Row<_>| usize::from(level_of[usize::from(codes[row.index as usize])]);
        let exact = sum_over(&self.open, GRAIN, &|classes| {
            let (mut scorer, mut gain) = (PartScorer::new(self, 3), Gain::default());
            for class in classes.iter().filter(|class| varies(rows, class)) {
                scorer.set_class(&rows[class.range()], class.centre, units);
                gain += scorer.gain(&rows[class.range()], class.centre, level);
            }
            vec![gain]
        });
        Some((place, exact[0]))
    }
}

/// The change at each place, over `classes`.
fn changes_in<R: Record>(
    rows: &[Row<R>],
    classes: &[Class],
    codes: &[u8],
    has_units: bool,
) -> Vec<Change> {
    let mut changes = vec![Change::default(); BYTE_VALUES];
    let mut places = [Side::default(); BYTE_VALUES];
    let mut occupied = Vec::with_capacity(BYTE_VALUES);
    for class in classes.iter().filter(|class| varies(rows, class)) {
        tabulate(&rows[class.range()], class, codes, has_units, &mut places, &mut occupied);
        let gaps = std::mem::take(&mut places[usize::from(GAP)]);
        occupied.pop_if(|&mut place| place == GAP);
        let present =
            occupied.iter().fold(Side::default(), |sum, &at| sum + places[usize::from(at)]);
        let gain = |sides: &[Side]| {
            let mut gain = CountGain::default();
            sides
                .iter()
                .for_each(|side| gain.add(side.count, side.sums, side.sums.linear().mean()));
            gain.in_class_of(present.count + gaps.count)
        };
        let mut uncut = 0.0;
        if gaps.count > 0.0 && present.count > 0.0 {
            uncut = gain(&[present]);
            changes[0] += Change { squares: gain(&[present, gaps]), added_classes: 1.0 };
        }
        let (mut below, mut before) = (Side::default(), Change::default());
        for (rank, &place) in occupied.iter().enumerate() {
            below += std::mem::take(&mut places[usize::from(place)]);
            let now = match rank + 1 < occupied.len() {
                true => {
                    Change { squares: gain(&[below, present - below]) - uncut, added_classes: 1.0 }
                }
                false => Change::default(),
            };
            changes[usize::from(place) + 1] += now - before;
            before = now;
        }
    }
    changes
}

/// Adds a class's rows to their `places`, and lists the `occupied` ones in rising order.
#[inline]
fn tabulate<R: Record>(
    rows: &[Row<R>],
    class: &Class,
    codes: &[u8],
    has_units: bool,
    places: &mut [Side; BYTE_VALUES],
    occupied: &mut Vec<u8>,
) {
    let mut add = |row: &Row<R>| {
        let (place, sums) = (codes[row.index as usize], row.record.sums(class.centre));
        let count = if has_units { 1.0 } else { sums.weight };
        places[usize::from(place)] += Side { count, sums };
        place
    };
    occupied.clear();
    if rows.len() >= BYTE_VALUES {
        rows.iter().for_each(|row| _ = add(row));
        return occupied.extend((0..=GAP).filter(|&place| places[usize::from(place)].count > 0.0));
    }
    // A bit for each place spares a small class both a sort and a look at every place.
    let mut marks = [0_u64; BYTE_VALUES / 64];
    rows.iter().map(add).for_each(|place| marks[usize::from(place / 64)] |= 1 << (place % 64));
    for (mut bits, first) in marks.into_iter().zip([0, 64, 128, 192]) {
        while bits != 0 {
            occupied.push(first + bits.trailing_zeros() as u8);
            bits &= bits - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Classes, GAP};
    use crate::{Partition, Response};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::with_cases(60) })]

        /// Classes of a few rows and of several hundred, against making every cut.
        #[test]
        fn the_best_cut_is_that_of_trying_them_all(
            rows in vec((-5.0..5.0, 1..4_u8, prop_oneof![5 => Just(0), 1 => 0..40_u32], prop_oneof![9 => 0..GAP, 1 => Just(GAP)]), 2..700),
            kind in 0..4,
        ) {
            let (x, weights, labels, places): (Vec<f64>, Vec<u8>, Vec<u32>, Vec<u8>) = rows.into_iter().collect();
            let weights = Vec::from_iter(weights.into_iter().map(f64::from));
            let (plain, clusters) = (Response::new(&x), Partition::from_labels((0..x.len()).map(|row| row % 7)).unwrap());
            let response = [plain, plain.frequencies(&weights), plain.sampling_weights(&weights), plain.clusters(&clusters)][kind as usize];
            let column = Partition::from_labels(labels).unwrap().codes;
            let mut classes = Classes::with_ordered(&response.validate(&[]).unwrap(), vec![column], vec![places.into()]).unwrap();
            classes.split(0);
            let after = |place: u8| {
                let mut finer = classes.clone();
                finer.cut(0, place);
                (classes.totals().held_out - finer.totals().held_out, finer.totals().class_count)
            };
            let dividing = Vec::from_iter((1..GAP).map(after).filter(|cut| cut.1 > after(0).1));
            let Some((place, gain)) = classes.best_cut(0) else {
                prop_assert!(dividing.is_empty());
                return Ok(());
            };
            let slack = 1e-9 * classes.totals().held_out;
            prop_assert!((gain.squares - after(place).0).abs() <= slack);
            prop_assert_eq!(classes.totals().class_count + gain.added_classes, after(place).1);
            if !classes.has_units() {
                prop_assert!(dividing.iter().all(|cut| cut.0 <= gain.squares + slack));
            }
        }
    }
}
