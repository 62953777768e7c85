//! Random simulated studies: the held-out figures against those of the same model on new rows.
//!
//! `CONDMEAN_STUDIES` sets their number.

use std::collections::BTreeMap;

use condmean::{Character, Error, Features, Lda, Partition, Shrinkage, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::support::*;

/// A model's true AUC and errors are measured on this many times its rows, and at least 1,000 a class.
const NEW_ROWS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Measure {
    Flag,
    Count,
    Measurement,
    Character(usize),
}

/// Each cell comes from a normal value, which the class shifts and the other columns share in.
#[derive(Debug)]
struct Variable {
    measure: Measure,
    shift: f64,
    threshold: f64,
    /// The chance of a missing value in each class.
    missing: [f64; 2],
}

#[derive(Debug)]
struct Study {
    class_sizes: [usize; 2],
    variables: Vec<Variable>,
    correlation: f64,
    /// The rows of a cluster, and whether it holds both classes.
    cluster: (usize, bool),
    shrinkage: Shrinkage,
    most_columns: Option<usize>,
}

type Random = Xoshiro256PlusPlus;

impl Study {
    fn draw(random: &mut Random) -> Self {
        let rows = (20.0 * 250_f64.powf(random.random())) as usize;
        let rare = ((rows as f64 * random.random_range(0.05..0.5)) as usize).max(5);
        let measures = [
            Measure::Flag,
            Measure::Count,
            Measure::Measurement,
            Measure::Character(random.random_range(3..13)),
        ];
        let only = random.random_bool(0.6).then(|| *measures.choose(random).unwrap());
        let strength = *[0.0, 0.3, 0.6, 1.2].choose(random).unwrap();
        let has_missing = random.random_bool(0.3);
        let count = 13_f64.powf(random.random()) as usize;
        let variable = |_| Variable {
            measure: only.unwrap_or_else(|| *measures.choose(random).unwrap()),
            shift: strength
                * random.sample::<f64, _>(StandardNormal)
                * f64::from(random.random_bool(0.7)),
            threshold: random.random_range(-1.0..1.0),
            missing: [(); 2]
                .map(|()| if has_missing { random.random_range(0.0..0.25) } else { 0.0 }),
        };
        let variables = (0..count).map(variable).collect();
        let size =
            if random.random_bool(0.3) { random.random_range(2..7).min(rare / 5) } else { 1 };
        let shrinkages = [
            Shrinkage::WhenNeeded,
            Shrinkage::WhenNeeded,
            Shrinkage::Automatic,
            Shrinkage::Fixed(0.0),
            Shrinkage::Fixed(0.2),
        ];
        Self {
            class_sizes: if random.random() { [rare, rows - rare] } else { [rows - rare, rare] },
            variables,
            correlation: random.random_range(0.0..0.7),
            cluster: (size, random.random()),
            shrinkage: *shrinkages.choose(random).unwrap(),
            most_columns: random.random_bool(0.3).then(|| random.random_range(1..5)),
        }
    }

    /// Rows of each class in clusters of `size`, with their labels and those clusters.
    fn sample(
        &self,
        class_sizes: [usize; 2],
        size: usize,
        random: &mut Random,
    ) -> (Table, Vec<usize>, Partition) {
        let labels = [vec![0; class_sizes[0]], vec![1; class_sizes[1]]].concat();
        let count = labels.len().div_ceil(size);
        let cluster = |row: usize| if self.cluster.1 { row % count } else { row / size };
        let normals = |count: usize, random: &mut Random| {
            Vec::<f64>::from_iter((0..count).map(|_| random.sample(StandardNormal)))
        };
        // Half of each value's variance is its cluster's.
        let values = |random: &mut Random| {
            let shared = normals(count, random);
            let own = normals(labels.len(), random);
            Vec::from_iter(
                (0..labels.len()).map(|row| (shared[cluster(row)] + own[row]) / 2_f64.sqrt()),
            )
        };
        let common = values(random);
        let mut table = Table::new();
        for (Variable { measure, shift, threshold, missing }, name) in
            self.variables.iter().zip(self.names())
        {
            let own = values(random);
            let cell = |row: usize| {
                let value = self.correlation.sqrt() * common[row]
                    + (1.0 - self.correlation).sqrt() * own[row]
                    + shift * labels[row] as f64;
                (!random.random_bool(missing[labels[row]])).then(|| match measure {
                    Measure::Flag => f64::from(value > *threshold),
                    Measure::Count => (0.7 * value + threshold).exp().floor(),
                    Measure::Measurement => value,
                    Measure::Character(levels) => {
                        (value * *levels as f64 / 5.0 + threshold).floor()
                    }
                })
            };
            let cells = Vec::from_iter((0..labels.len()).map(cell));
            let levels = || Vec::from_iter(cells.iter().map(|cell| cell.map(|level| level as i64)));
            table = match measure {
                Measure::Character(_) => {
                    table.with_character(Character::with_missing(name, levels()).unwrap())
                }
                _ => table.with_numbers(name, &cells),
            }
            .unwrap();
        }
        let clusters = Partition::from_labels((0..labels.len()).map(cluster)).unwrap();
        (table, labels, clusters)
    }

    fn names(&self) -> impl Iterator<Item = String> {
        (0..self.variables.len()).map(|at| format!("c{at}"))
    }

    fn kinds(&self) -> Vec<&'static str> {
        let all =
            |measure: fn(Measure) -> bool| self.variables.iter().all(|own| measure(own.measure));
        let rows = self.class_sizes[0] + self.class_sizes[1];
        let kinds = [
            ("all", true),
            ("under 100 rows", rows < 100),
            ("over 1,000 rows", rows > 1000),
            ("a class under 15%", self.class_sizes.iter().any(|size| size * 100 < rows * 15)),
            ("flags", all(|own| own == Measure::Flag)),
            ("counts", all(|own| own == Measure::Count)),
            ("measurements", all(|own| own == Measure::Measurement)),
            ("characters", all(|own| matches!(own, Measure::Character(_)))),
            ("missing values", self.variables[0].missing != [0.0; 2]),
            ("noise", self.variables.iter().all(|own| own.shift == 0.0 && own.missing == [0.0; 2])),
            ("clusters", self.cluster.0 > 1),
            ("a choice", self.most_columns.is_some()),
            ("no choice", self.most_columns.is_none()),
            ("the textbook's fit", self.shrinkage == Shrinkage::Fixed(0.0)),
        ];
        kinds.into_iter().filter(|kind| kind.1).map(|kind| kind.0).collect()
    }

    fn run(&self, random: &mut Random) -> Result<Outcome, Error> {
        let (table, labels, clusters) = self.sample(self.class_sizes, self.cluster.0, random);
        let features = table.features(self.names())?;
        let features = (self.cluster.0 > 1)
            .then_some(&clusters)
            .into_iter()
            .fold(features, Features::clusters);
        let lda = Lda::fit_with(&features, &labels, self.shrinkage)?;
        let lda = self.most_columns.map_or(Ok(lda.clone()), |most| lda.stepwise(most))?;
        let held_out = lda.leave_one_out_rows(&features, &labels)?;
        let roc = held_out.roc(&1)?;
        let cutoff = lda.cutoff().unwrap();
        let (new, actual, _) =
            self.sample(self.class_sizes.map(|size| (NEW_ROWS * size).max(1000)), 1, random);
        let truth = lda.roc(&new, &actual, &1)?;

        let rates = roc.at_cutoff(&1, cutoff)?;
        let true_rates = truth.at_cutoff(&1, cutoff)?;
        let errors = [1.0 - true_rates.specificity, 1.0 - true_rates.sensitivity];
        let true_error =
            (0..2).map(|class| errors[class] * self.class_sizes[class] as f64).sum::<f64>()
                / labels.len() as f64;
        let youden = roc.cross_validate(|others| Ok(others.youden()))?;
        let later = truth.at_cutoff(&1, roc.youden().cutoff)?;
        let covers = |interval: Option<(f64, f64)>, truth: f64| {
            interval.map(|(low, high)| (low..=high).contains(&truth))
        };
        Ok(Outcome {
            biases: [
                roc.area() - truth.area(),
                1.0 - held_out.confusion().accuracy().unwrap() - true_error,
                (youden.sensitivity + youden.specificity - later.sensitivity - later.specificity)
                    / 2.0,
            ],
            covered: [
                covers(roc.area_interval(), truth.area()),
                covers(roc.sensitivity_interval(rates), true_rates.sensitivity),
                covers(roc.specificity_interval(rates), true_rates.specificity),
                covers(youden.sensitivity_interval, later.sensitivity),
            ],
            has_copies: held_out.confusion().copy_count() > 0,
        })
    }
}

#[derive(Clone, Copy)]
struct Outcome {
    /// The held-out AUC, error and mean rate at Youden's cutoff, less those on new rows.
    biases: [f64; 3],
    /// Whether the intervals of the AUC, the two rates and Youden's sensitivity hold the truth.
    covered: [Option<bool>; 4],
    has_copies: bool,
}

#[test]
fn held_out_figures_hold_on_new_rows() {
    let count = std::env::var("CONDMEAN_STUDIES").map_or(600, |count| count.parse().unwrap());
    let mut by_kind: BTreeMap<&str, Vec<Outcome>> = BTreeMap::new();
    for seed in 0..count {
        let mut random = Random::seed_from_u64(seed);
        let study = Study::draw(&mut random);
        match study.run(&mut random) {
            Ok(outcome) => {
                for kind in study.kinds() {
                    by_kind.entry(kind).or_default().push(outcome);
                }
            }
            // Equal class means, or as many features as rows for the textbook's fit.
            Err(
                Error::NoDiscriminant { .. } | Error::Unsupported { what: "leave-one-out", .. },
            ) => {}
            Err(error) => panic!("study {seed}: {error}; {study:?}"),
        }
    }
    assert!(by_kind["all"].len() as f64 >= 0.95 * count as f64);
    assert!(by_kind["all"].iter().all(|outcome| !outcome.has_copies));

    // An interval must cover 95% of the truths in every kind of study, but for three standard errors,
    // since there are some fifty such checks. Over all the studies it must also miss some, or it is too
    // wide to be of use. That of a chosen cutoff is the widest, since it allows for the choice.
    const MOST_COVERED: [f64; 4] = [0.99, 0.99, 0.99, 0.995];
    let mut failures = Vec::new();
    for (kind, outcomes) in by_kind.iter().filter(|(_, outcomes)| outcomes.len() >= 5) {
        let biases = [0, 1, 2].map(|at| {
            let (mean, deviation) =
                mean_and_sd(&Vec::from_iter(outcomes.iter().map(|own| own.biases[at])));
            if mean.abs() > 0.03 + 2.5 * deviation / (outcomes.len() as f64).sqrt() {
                failures.push(format!("{kind}: bias {at}"));
            }
            mean
        });
        let covered = [0, 1, 2, 3].map(|at| {
            let given =
                Vec::from_iter(outcomes.iter().filter_map(|own| own.covered[at]).map(f64::from));
            let share = mean_and_sd(&given).0;
            let least = 0.95 - 3.0 * (0.95 * 0.05 / given.len() as f64).sqrt();
            if share < least || *kind == "all" && share > MOST_COVERED[at] {
                failures.push(format!("{kind}: interval {at}"));
            }
            share
        });
        println!(
            "{kind:20}{:5} studies: off by {biases:+.3?}, covered {covered:.3?}",
            outcomes.len()
        );
    }
    assert!(failures.is_empty(), "{failures:?}");
}
