//! At any magnitude a call gives finite figures or an error that its rows call for, and what it
//! gives can be stored.

use std::collections::BTreeMap;
use std::fmt::Debug;

use condmean::{Bins, CellTable, Character, ClassTable, Error, Partition, Response};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::*;

fn magnitude() -> impl Strategy<Value = f64> {
    let sizes =
        &[0.0, 5e-324, 1e-310, 1e-200, 1e-150, 0.1, 1.0, 1e9, 1e150, 1e154, 1e200, 1e307][..];
    prop_oneof![20 => (prop::sample::select(sizes), 1..4).prop_map(|(size, times)| size * f64::from(times)), 1 => Just(f64::MAX)]
}

/// A few rows, whose values and weights are of any size.
#[derive(Clone, Debug)]
pub struct Rows {
    pub x: Vec<f64>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
    pub classes: Vec<u32>,
}

impl Rows {
    /// `count` tables. The rows of each stand `copies(its number)` times.
    pub fn draw(count: usize, copies: fn(usize) -> usize) -> Vec<Self> {
        let value = (magnitude(), any::<bool>())
            .prop_map(|(size, is_negative)| if is_negative { -size } else { size });
        let frequency = prop::sample::select(&[0.0, 1.0, 2.0, 1e9, 4e15][..]);
        let rows = prop::collection::vec((value, magnitude(), frequency, 0..3_u32), 1..6);
        let mut runner = TestRunner::deterministic();
        let draw = |number| {
            let rows = rows.new_tree(&mut runner).unwrap().current().repeat(copies(number));
            let (x, weights, counts, classes) = rows.into_iter().collect();
            Self { x, weights, counts, classes }
        };
        (0..count).map(draw).collect()
    }

    /// The classes, and whether a row is odd.
    pub fn characters(&self) -> Vec<Character> {
        characters(&[self.classes.clone(), (0..self.x.len() as u32).map(|row| row % 2).collect()])
    }

    pub fn pairs(&self) -> Partition {
        Partition::from_labels((0..self.x.len()).map(|row| row / 2)).unwrap()
    }

    /// Whether these rows give cause for `error`.
    fn call_for(&self, error: &Error) -> bool {
        let mut sizes = self.x.iter().chain(&self.weights).map(|value| value.abs());
        match error {
            Error::Overflow { .. } | Error::Underflow { .. } => {
                sizes.any(|size| size != 0.0 && !(1e-100..1e100).contains(&size))
            }
            Error::ZeroWeights { .. } => {
                [&self.weights, &self.counts].iter().any(|all| all.iter().all(|&one| one == 0.0))
            }
            Error::Invalid { what: "sampling weights", .. } => {
                let heaviest = self.weights.iter().copied().fold(0.0, f64::max);
                self.weights.iter().any(|&weight| 0.0 < weight && weight < 1e-140 * heaviest)
            }
            Error::TooLarge { .. } => self.counts.iter().any(|&count| count >= 1e9),
            // These turn on the design, such as a constant response, and not on any size.
            Error::Unsupported { .. } | Error::Invalid { what: "design", .. } => true,
            _ => false,
        }
    }
}

/// For each call, how often it succeeded and how often it was tried.
#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, (u32, u32)>);

impl Tally {
    /// Checks that a call on `rows` gave finite figures, or an error that they call for.
    #[track_caller]
    pub fn check<T: Debug>(
        &mut self,
        call: &'static str,
        rows: &Rows,
        result: Result<T, Error>,
    ) -> Option<T> {
        let (successes, tries) = self.0.entry(call).or_default();
        *tries += 1;
        let found = result
            .map_err(|error| assert!(rows.call_for(&error), "{call}: {error:?} for {rows:?}"))
            .ok()?;
        *successes += 1;
        let text = format!("{found:?}");
        assert!(!text.contains("NaN") && !text.contains("inf"), "{call}: {text} for {rows:?}");
        Some(found)
    }

    /// Checks that each call succeeded in the share `least(call)` of its tries.
    pub fn require(&self, least: impl Fn(&str) -> f64) {
        println!("{:?}", self.0);
        for (call, &(successes, tries)) in &self.0 {
            assert!(f64::from(successes) >= least(call) * f64::from(tries), "{:?}", self.0);
        }
    }
}

#[cfg(feature = "serde")]
pub fn check_loads<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) {
    let text = serde_json::to_string(value).unwrap();
    let loaded: T = serde_json::from_str(&text).unwrap();
    let loaded: T = postcard::from_bytes(&postcard::to_stdvec(&loaded).unwrap()).unwrap();
    assert_eq!(serde_json::to_string(&loaded).unwrap(), text);
}

#[cfg(not(feature = "serde"))]
pub fn check_loads<T>(_: &T) {}

#[test]
fn class_tables() {
    let mut tally = Tally::default();
    for rows in Rows::draw(2000, |_| 1) {
        let plain = Response::new(&rows.x);
        let pairs = rows.pairs();
        let counted = plain.frequencies(&rows.counts).clusters(&pairs);
        for response in [plain, counted, plain.sampling_weights(&rows.weights)] {
            let table = ClassTable::new(response, &rows.characters());
            let Some(table) = tally.check("table", &rows, table) else { continue };
            let classes = Vec::from_iter((0..=2).map(|depth| table.classes(depth).unwrap()));
            tally.check("figures", &rows, Ok((classes, table.to_string())));
            check_loads(&table);
        }
    }
    tally.require(|_| 0.4);
}

#[test]
fn cell_tables() {
    let mut tally = Tally::default();
    for chunks in Rows::draw(4500, |_| 1).chunks(3) {
        let mut table = CellTable::new();
        let mut all = chunks[0].clone();
        for rows in chunks {
            let before = format!("{table:?}");
            let response = Response::new(&rows.x).frequencies(&rows.counts);
            let pushed = table.push(response, &rows.characters()[..1]);
            // The cause of a refusal may lie in an earlier chunk.
            all.x.extend(&rows.x);
            all.counts.extend(&rows.counts);
            all.weights.clone_from(&rows.counts);
            if tally.check("push", &all, pushed).is_none() {
                assert_eq!(format!("{table:?}"), before);
            }
            check_loads(&table);
        }
    }
    tally.require(|_| 0.4);
}

#[test]
fn bins() {
    for (rows, count) in Rows::draw(2000, |_| 1).iter().zip((1..7).cycle()) {
        let mut fitted = vec![Bins::quantiles(&rows.x, count), Bins::equal_widths(&rows.x, count)];
        if rows.weights.iter().any(|&weight| weight > 0.0) {
            fitted.push(Bins::weighted_quantiles(&rows.x, &rows.weights, count));
        }
        for bins in fitted.into_iter().map(Result::unwrap) {
            assert!(bins.edges().len() < count && Bins::from_edges(bins.edges()).is_ok());
            check_loads(&bins);
        }
    }
}

#[test]
fn a_chunk_that_overflows_with_the_earlier_ones_is_refused() {
    let mut table = CellTable::new();
    let class = |label| [Character::new("class", [label]).unwrap()];
    table.push(&[1e200], &class("a")).unwrap();
    for label in ["a", "b"] {
        refused(table.push(&[-1e200], &class(label)), &["overflows"]);
    }
    assert_eq!((table.row_count(), table.cell_count()), (1, 1));
}
