//! Simulated inputs of any shape.

use condmean::nalgebra::DMatrix;
use condmean::{Character, Partition, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

#[derive(Clone, Copy, PartialEq)]
pub enum Levels {
    Even,
    /// Nine rows in ten have the first level.
    Skewed,
    /// Even, with the rows in dictionary order of their levels.
    Sorted,
}

pub struct Survey {
    pub values: Vec<f64>,
    pub characters: Vec<Character>,
    /// Whole numbers from 1 to 5, to serve as either kind of weight.
    pub weights: Vec<f64>,
    /// Runs of ten rows.
    pub clusters: Partition,
}

pub fn random() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(1)
}

/// Normal noise plus a random effect for each level of each character.
pub fn survey(rows: usize, levels: &[u32], shape: Levels) -> Survey {
    let mut random = random();
    let mut values: Vec<f64> = (0..rows).map(|_| random.sample(StandardNormal)).collect();
    let mut order: Vec<usize> = (0..rows).collect();
    let mut columns: Vec<Vec<u32>> = Vec::new();
    for &count in levels {
        let strength = random.random_range(0.05..1.0);
        let effects: Vec<f64> = (0..count).map(|_| random.sample(StandardNormal)).collect();
        let draw = |value: &mut f64| {
            let is_common = shape == Levels::Skewed && random.random_bool(0.9);
            let level = if is_common { 0 } else { random.random_range(0..count) };
            *value += strength * effects[level as usize];
            level
        };
        columns.push(values.iter_mut().map(draw).collect());
    }
    if shape == Levels::Sorted {
        order.sort_by(|&a, &b| columns.iter().map(|c| c[a]).cmp(columns.iter().map(|c| c[b])));
    }
    let character = |(at, column): (usize, Vec<u32>)| {
        Character::new(format!("c{at}"), order.iter().map(|&row| column[row])).unwrap()
    };
    Survey {
        characters: columns.into_iter().enumerate().map(character).collect(),
        values: order.iter().map(|&row| values[row]).collect(),
        weights: (0..rows).map(|_| f64::from(random.random_range(1..=5))).collect(),
        clusters: Partition::from_labels((0..rows).map(|row| row / 10)).unwrap(),
    }
}

/// A response, a table and its columns' names. Every second column is numeric, and the others
/// have five levels. The first six columns matter.
pub fn mixed_table(rows: usize, columns: usize) -> (Vec<f64>, Table, Vec<String>) {
    let mut random = random();
    let mut values: Vec<f64> = (0..rows).map(|_| random.sample(StandardNormal)).collect();
    let mut table = Table::new();
    let names = Vec::from_iter((0..columns).map(|at| format!("c{at}")));
    for (at, name) in names.iter().enumerate() {
        let column: Vec<f64> = (0..rows).map(|_| random.random_range(0.0..5.0)).collect();
        let strength = if at < 6 { 2.0 / (1 + at) as f64 } else { 0.0 };
        for (value, x) in values.iter_mut().zip(&column) {
            *value += strength * x.sin();
        }
        let added = if at % 2 == 0 {
            table.with_numbers(name, &column)
        } else {
            table.with_character(Character::new(name, column.iter().map(|&x| x as u8)).unwrap())
        };
        table = added.unwrap();
    }
    (values, table, names)
}

/// Normal clouds around random class means.
pub fn clouds(rows: usize, features: usize, classes: usize) -> (DMatrix<f64>, Vec<usize>) {
    let mut random = random();
    let labels: Vec<usize> = (0..rows).map(|_| random.random_range(0..classes)).collect();
    let mut normal = || -> f64 { random.sample(StandardNormal) };
    let means = DMatrix::from_fn(classes, features, |_, _| 0.3 * normal());
    (DMatrix::from_fn(rows, features, |row, at| means[(labels[row], at)] + normal()), labels)
}
