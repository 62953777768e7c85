//! Data and assertions for the tests.

pub mod plain;

use std::path::PathBuf;

use condmean::nalgebra::DMatrix;
use condmean::{Character, Partition, Response, VarianceDecomposition};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases)
    }
}

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

#[track_caller]
pub fn close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "found {found}, expected {expected} ± {tolerance}"
    );
}

#[track_caller]
pub fn all_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let found = Vec::from_iter(found);
    let expected = Vec::from_iter(expected);
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        close(*found, *expected, tolerance);
    }
}

/// Asserts an error whose message holds each of `words`.
#[track_caller]
pub fn refused<T, E: std::fmt::Display>(result: Result<T, E>, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "`{message}` lacks one of {words:?}");
}

#[track_caller]
pub fn same_parts(found: &VarianceDecomposition, expected: &VarianceDecomposition, tolerance: f64) {
    let slack = tolerance * expected.total();
    close(found.total(), expected.total(), slack);
    close(found.remainder(), expected.remainder(), slack);
    assert_eq!(found.terms().len(), expected.terms().len());
    for (found, expected) in found.terms().iter().zip(expected.terms()) {
        assert_eq!(found.class_count(), expected.class_count());
        close(found.variance(), expected.variance(), slack);
        all_close(&found.held_out_share(), &expected.held_out_share(), tolerance);
    }
}

pub fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / (values.len() - 1) as f64).sqrt())
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub fn characters(columns: &[Vec<u32>]) -> Vec<Character> {
    columns
        .iter()
        .enumerate()
        .map(|(at, column)| Character::new(format!("c{at}"), column).unwrap())
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weights {
    None,
    Frequencies,
    Sampling,
}

/// What a simulated survey is made from; this is what a failing property prints.
#[derive(Clone, Debug)]
pub struct Shape {
    pub rows: usize,
    pub levels: Vec<u32>,
    pub weights: Weights,
    /// Skewed levels and whole values, which give ties and constant classes.
    pub is_lumpy: bool,
    pub seed: u64,
}

pub fn shapes(
    rows: std::ops::Range<usize>,
    levels: impl Strategy<Value = Vec<u32>>,
) -> impl Strategy<Value = Shape> {
    let weights =
        prop::sample::select(&[Weights::None, Weights::Frequencies, Weights::Sampling][..]);
    (rows, levels, weights, any::<bool>(), any::<u64>()).prop_map(
        |(rows, levels, weights, is_lumpy, seed)| Shape { rows, levels, weights, is_lumpy, seed },
    )
}

pub fn small_shapes() -> impl Strategy<Value = Shape> {
    shapes(1..60, prop::collection::vec(1..6_u32, 0..6))
}

#[derive(Clone)]
pub struct Survey {
    pub x: Vec<f64>,
    pub weights: Vec<f64>,
    pub kind: Weights,
    pub columns: Vec<Vec<u32>>,
    pub clusters: Option<Partition>,
}

impl Shape {
    pub fn plain(rows: usize, levels: &[u32]) -> Self {
        Self { rows, levels: levels.to_vec(), weights: Weights::None, is_lumpy: false, seed: 0 }
    }

    pub fn draw(&self) -> Survey {
        let mut random = random(self.seed);
        let mut x: Vec<f64> = (0..self.rows).map(|_| random.sample(StandardNormal)).collect();
        let mut columns = Vec::new();
        for &levels in &self.levels {
            let strength: f64 = random.random();
            let draw = |x: &mut f64| {
                let level = if self.is_lumpy && random.random_bool(0.5) {
                    0
                } else {
                    random.random_range(0..levels)
                };
                *x += strength * f64::from(level % 3);
                level
            };
            columns.push(x.iter_mut().map(draw).collect());
        }
        if self.is_lumpy {
            for x in &mut x {
                *x = x.round();
            }
        }
        let weight = |row| match self.weights {
            Weights::None => 1.0,
            _ if row > 0 && random.random_bool(0.15) => 0.0,
            Weights::Frequencies => f64::from(random.random_range(1..4)),
            Weights::Sampling => random.random_range(-3.0_f64..3.0).exp(),
        };
        let weights = (0..self.rows).map(weight).collect();
        Survey { weights, x, kind: self.weights, columns, clusters: None }
    }
}

impl Survey {
    pub fn response(&self) -> Response<'_> {
        self.weigh(&self.x)
    }

    pub fn weigh<'a>(&'a self, values: &'a [f64]) -> Response<'a> {
        let response = match self.kind {
            Weights::None => Response::new(values),
            Weights::Frequencies => Response::new(values).frequencies(&self.weights),
            Weights::Sampling => Response::new(values).sampling_weights(&self.weights),
        };
        self.clusters.as_ref().map_or(response, |clusters| response.clusters(clusters))
    }

    /// The rows scattered over up to `count` clusters, each with an effect of its own. The first
    /// character, if there are several, is the same throughout a cluster.
    pub fn clustered(mut self, count: usize, seed: u64) -> Self {
        let mut random = random(!seed);
        let effects: Vec<f64> = (0..count).map(|_| random.sample(StandardNormal)).collect();
        let labels = Vec::from_iter(self.x.iter().map(|_| random.random_range(0..count)));
        for (x, &cluster) in self.x.iter_mut().zip(&labels) {
            *x += effects[cluster];
        }
        if let [first, _, ..] = &mut self.columns[..] {
            *first = labels.iter().map(|&cluster| first[cluster % first.len()]).collect();
        }
        Self { clusters: Some(Partition::from_indexes(&labels).unwrap()), ..self }
    }

    pub fn characters(&self) -> Vec<Character> {
        characters(&self.columns)
    }

    pub fn parts(&self) -> VarianceDecomposition {
        VarianceDecomposition::new(self.response(), &self.characters()).unwrap()
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(column: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| column[row]).collect()
        }
        let columns = self.columns.iter().map(|column| pick(column, rows)).collect();
        Self {
            x: pick(&self.x, rows),
            weights: pick(&self.weights, rows),
            kind: self.kind,
            columns,
            clusters: self.clusters.as_ref().map(|clusters| {
                let labels = Vec::from_iter(clusters.class_indexes());
                Partition::from_indexes(&pick(&labels, rows)).unwrap()
            }),
        }
    }

    /// Each row written out as often as its frequency says.
    pub fn expanded(&self) -> Self {
        let rows: Vec<usize> =
            (0..self.x.len()).flat_map(|row| vec![row; self.weights[row] as usize]).collect();
        Self { weights: vec![1.0; rows.len()], kind: Weights::None, ..self.take(&rows) }
    }

    /// The weighted mean of products.
    pub fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        let sum: f64 = (0..a.len()).map(|row| self.weights[row] * a[row] * b[row]).sum();
        sum / self.weights.iter().sum::<f64>()
    }
}

/// Correlated normal clouds, with the classes taking turns.
pub fn clouds(
    rows: usize,
    features: usize,
    classes: usize,
    seed: u64,
) -> (DMatrix<f64>, Vec<usize>) {
    let mut random = random(seed);
    let mut normal = |rows, columns| {
        DMatrix::<f64>::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
    };
    let mixing = DMatrix::identity(features, features)
        + normal(features, features) * (0.2 / (features as f64).sqrt());
    let means = normal(classes, features);
    let noise = normal(rows, features) * mixing;
    let labels = (0..rows).map(|row| row % classes).collect();
    (noise.map_with_location(|row, at, value| value + 0.7 * means[(row % classes, at)]), labels)
}

/// The bundled penguins, or a public data set kept beside the checkout.
pub fn data_path(file: &str) -> PathBuf {
    let folder = if file == "penguins.csv" { "data" } else { "../shared/data" };
    [env!("CARGO_MANIFEST_DIR"), folder, file].iter().collect()
}

/// A clean CSV file without its rows that hold `NA`.
pub struct Csv {
    pub header: Vec<String>,
    pub rows: Vec<csv::StringRecord>,
}

impl Csv {
    pub fn open(file: &str) -> Self {
        let mut csv = Self::with_gaps(file);
        csv.rows.retain(|row| row.iter().all(|cell| cell != "NA"));
        csv
    }

    pub fn with_gaps(file: &str) -> Self {
        let mut reader = csv::Reader::from_path(data_path(file)).unwrap();
        let header = reader.headers().unwrap().iter().map(String::from).collect();
        Self { header, rows: reader.records().map(Result::unwrap).collect() }
    }

    pub fn text(&self, name: &str) -> Vec<String> {
        let at = self.header.iter().position(|known| known == name).unwrap();
        self.rows.iter().map(|row| row[at].to_string()).collect()
    }

    /// A blank is 0, and so is `No`.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        let read = |cell: &String| match cell.as_str() {
            "" | "No" => 0.0,
            "Yes" => 1.0,
            number => number.parse().unwrap(),
        };
        self.text(name).iter().map(read).collect()
    }

    pub fn character(&self, name: &str) -> Character {
        let labels =
            self.text(name).into_iter().map(|cell| (!matches!(&*cell, "" | "NA")).then_some(cell));
        Character::with_missing(name, Vec::from_iter(labels)).unwrap()
    }

    pub fn characters(&self, names: &[impl AsRef<str>]) -> Vec<Character> {
        names.iter().map(|name| self.character(name.as_ref())).collect()
    }

    pub fn matrix(&self, names: &[impl AsRef<str>]) -> DMatrix<f64> {
        DMatrix::from_iterator(
            self.rows.len(),
            names.len(),
            names.iter().flat_map(|name| self.numbers(name.as_ref())),
        )
    }

    pub fn score(&self, names: &[String]) -> Vec<f64> {
        self.matrix(names).column_sum().data.into()
    }
}

pub const SIZES: [&str; 4] =
    ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"];

/// The entry of a fixture whose `key` is `value`.
pub fn expected(fixture: &str, key: &str, value: &str) -> serde_json::Value {
    let cases: Vec<serde_json::Value> = serde_json::from_str(fixture).unwrap();
    cases.into_iter().find(|case| case[key] == value).unwrap()
}

pub fn parsed<T: serde::de::DeserializeOwned>(value: &serde_json::Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}
