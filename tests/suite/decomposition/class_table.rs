//! Each class's figures, its words, and predictions.

use std::collections::HashMap;

use condmean::{Bins, CellTable, Character, ClassTable, Partition, Response};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::support::*;

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_figures_follow_their_formulas(shape in small_shapes(), cluster_count in prop::option::of(1..30_usize)) {
        let survey = shape.draw();
        let cluster = |row: usize| cluster_count.map_or(row, |count| row * 7 % count);
        let clusters = Partition::from_labels((0..shape.rows).map(cluster)).unwrap();
        let response = if cluster_count.is_some() { survey.response().clusters(&clusters) } else { survey.response() };
        let table = ClassTable::new(response, &survey.characters()).unwrap();
        let parts = survey.parts();
        let x = &survey.x;
        let weights = &survey.weights;
        for depth in 0..=shape.levels.len() {
            let classes = table.contributors(depth).unwrap();
            prop_assert!(classes.is_sorted_by(|a, b| a.contribution >= b.contribution));
            let explained = parts.terms()[..depth].iter().map(|term| term.variance()).sum();
            close(classes.iter().map(|class| class.contribution).sum(), explained, 1e-10);
            for class in classes {
                let is_member = |&row: &usize| weights[row] > 0.0 && (0..depth).all(|at| class.labels[at] == Some(&survey.columns[at][row].to_string()));
                let rows = Vec::from_iter((0..shape.rows).filter(is_member));
                let mut sums = HashMap::new();
                for &row in rows.iter() {
*sums.entry(cluster(row)).or_insert(0.0) += weights[row] * (x[row] - class.mean);
}
                let squares: f64 = rows.iter().map(|&row| weights[row] * (x[row] - class.mean).powi(2)).sum();
                let size = class.size;
                let count = sums.len() as f64;
                let is_sampled = survey.kind == Weights::Sampling;
                let error = if is_sampled || cluster_count.is_some() {
                    let fewest = if cluster_count.is_some() { 10.0 } else { 2.0 };
                    (count >= fewest).then(|| (count / (count - 1.0) * sums.values().map(|sum| sum * sum).sum::<f64>()).sqrt() / size)
                } else {
                    (size > 1.0).then(|| (squares / size / (size - 1.0)).sqrt())
                };
                all_close(&class.standard_error, &error, 1e-10);
                prop_assert_eq!(class.cluster_count, cluster_count.map(|_| sums.len() as u64));
                all_close(&class.standard_deviation, &[(squares / size).sqrt()], 1e-10);
                prop_assert_eq!(class.row_count, Some(if is_sampled { rows.len() as u64 } else { size as u64 }));
            }
        }
    }

    /// Many rows share the search of the upper layers by cell, and one row never does.
    #[test]
    fn many_rows_are_predicted_as_each_alone(shape in shapes(1..300, prop::collection::vec(1..9_u32, 1..6))) {
        let survey = shape.draw();
        let named = |columns: &[Vec<u32>]| Vec::from_iter(columns.iter().enumerate().map(|(at, column)| {
            Character::new(at.to_string(), column.iter().map(|level| 100 * at as u32 + level)).unwrap()
        }));
        let table = ClassTable::new(survey.response(), &named(&survey.columns)).unwrap();
        let new = named(&Shape { rows: 2500, seed: !shape.seed, ..shape }.draw().columns);
        let mut columns = Vec::from_iter(new.iter().map(Character::labels));
        for answer in table.predict(&new).unwrap() {
            let labels = Vec::from_iter(columns.iter_mut().map(|column| column.next().unwrap()));
            prop_assert_eq!(answer, table.predict_row(&labels).unwrap());
        }
    }
}

/// The true mean is 0, so the mean square of the estimates is what a squared error must match.
#[test]
fn standard_errors_match_the_spread_of_simulated_means() {
    const CLASSES: usize = 3000;
    let mut random = random(0);
    let rows = 0..CLASSES * 120;
    let class = [Character::new("class", rows.clone().map(|row| row / 120)).unwrap()];
    let clusters = Partition::from_labels(rows.clone().map(|row| row / 3)).unwrap();
    let noise: Vec<f64> = rows.clone().map(|_| random.sample(StandardNormal)).collect();
    let shared: Vec<f64> = rows.clone().map(|_| random.sample(StandardNormal)).collect();
    let clustered = Vec::from_iter(rows.clone().map(|row| noise[row] + 2.0 * shared[row / 3]));
    let weights = Vec::from_iter(rows.map(|_| random.random_range(-1.5_f64..1.5).exp()));
    let ratio = |response: Response<'_>| {
        let table = ClassTable::new(response, &class).unwrap();
        let classes = table.classes(1).unwrap();
        let claimed: f64 = classes.iter().map(|class| class.standard_error.unwrap().powi(2)).sum();
        (claimed / classes.iter().map(|class| class.mean.powi(2)).sum::<f64>()).sqrt()
    };
    // The simulation's own standard error is 1 / √(2 × 3000), and four of them are allowed.
    let independent = Response::new(&noise);
    let dependent = Response::new(&clustered);
    for response in [
        independent,
        independent.sampling_weights(&weights),
        dependent.clusters(&clusters),
        dependent.clusters(&clusters).sampling_weights(&weights),
    ] {
        close(ratio(response), 1.0, 0.052);
    }
    assert!(ratio(dependent) < 0.7);
}

/// The true mean is 0. Class `c` has 2 + `c` % 9 clusters of 2 rows, so only a ninth have 10.
#[test]
fn the_standard_errors_that_clusters_give_cover_the_truth() {
    let mut random = random(0);
    let of_clusters = (0..18_000).flat_map(|class| vec![class; 2 + class % 9]);
    let class = [Character::new("class", of_clusters.flat_map(|class| [class; 2])).unwrap()];
    let rows = 0..class[0].partition().row_count();
    let clusters = Partition::from_labels(rows.clone().map(|row| row / 2)).unwrap();
    let x: Vec<f64> = rows.map(|_| random.sample(StandardNormal)).collect();
    let table = ClassTable::new(Response::new(&x).clusters(&clusters), &class).unwrap();
    let covers = table.classes(1).unwrap().into_iter().filter_map(|class| {
        class.standard_error.map(|error| f64::from(class.mean.abs() < 2.0 * error))
    });
    let covers = Vec::from_iter(covers);
    assert_eq!(covers.len(), 2000);
    // Student's t with 9 degrees of freedom gives 0.923, and this estimate is good to ± 0.006.
    close(covers.iter().sum::<f64>() / 2000.0, 0.923, 0.024);
}

/// Class `a` has 10 clusters of 2 rows, and class `b` has 2.
pub fn clustered_table() -> ClassTable {
    let x = Vec::from_iter((0..24).map(|row| f64::from(row % 5 + 10 * (row / 20))));
    let clusters = Partition::from_labels((0..24).map(|row| row / 2)).unwrap();
    let arm = Character::new("arm", (0..24).map(|row| if row < 20 { "a" } else { "b" })).unwrap();
    ClassTable::new(Response::new(&x).clusters(&clusters), &[arm]).unwrap()
}

#[test]
fn the_printout_and_the_picture_count_the_clusters() {
    let table = clustered_table();
    let text = table.to_string();
    let ends = Vec::from_iter(text.lines().filter_map(|line| line.split(' ').next_back()));
    assert!(ends.contains(&"clusters") && ends.contains(&"10"), "{text}");
    assert!(text.contains("clusters in all: 12; a standard error needs 10 in its class"), "{text}");
    assert!(text.contains("arm b: 4 rows in 2 clusters, mean 11.5"), "{text}");
    #[cfg(feature = "plot")]
    assert!(condmean::plot::classes(&table, 1).unwrap().contains("20 rows in 10 clusters"));
}

#[test]
fn cells_give_the_figures_of_their_rows() {
    let survey = Shape::plain(200, &[3, 4]).draw();
    let mut cells = CellTable::new();
    cells.push(&survey.x, &survey.characters()).unwrap();
    let errors = |table: ClassTable| {
        Vec::from_iter(table.classes(1).unwrap().iter().map(|class| class.standard_error.unwrap()))
    };
    all_close(
        &errors(ClassTable::new(cells.response(), &cells.characters().unwrap()).unwrap()),
        &errors(ClassTable::new(&survey.x, &survey.characters()).unwrap()),
        1e-12,
    );
}

#[test]
fn a_table_lists_bins_by_size_and_ends_in_words() {
    let bins = Bins::from_edges(&[0.5, 1.5]).unwrap();
    let characters = [
        bins.character("carat", &[Some(2.0), Some(2.0), None, Some(1.0), Some(0.3)]).unwrap(),
        Character::new("clarity", ["VS1", "VS1", "I1", "I\n2", "I1"]).unwrap(),
    ];
    let price = Response::new(&[15_000.0, 15_420.0, -90_000.0, 9000.0, 3000.0])
        .frequencies(&[156.0, 156.0, 1.0, 1200.0, 8000.0]);
    let expected = [
        "carat       clarity  size      mean  std. dev.  std. error  contribution",
        "< 0.5       I1       8000   3000.00          0           0       1107404",
        r"[0.5, 1.5)  I\n2     1200   9000.00          0           0       2970217",
        "≥ 1.5       VS1       312   15210.0    210.000     11.9080       4013662",
        "(missing)   I1          1  -90000.0          0           -        931752",
        "",
        "Largest contributors:",
        "  carat ≥ 1.5, clarity VS1: 312 rows, mean 15,200",
        r"  0.5 ≤ carat < 1.5, clarity I\n2: 1,200 rows, mean 9,000",
        "  carat < 0.5, clarity I1: 8,000 rows, mean 3,000",
        "  carat is missing, clarity I1: 1 row, mean -90,000",
    ];
    assert_eq!(ClassTable::new(price, &characters).unwrap().to_string(), expected.join("\n"));
}

#[test]
fn close_means_are_kept_apart() {
    let table =
        ClassTable::new(&[1e5 + 0.1, 1e5 + 0.4], &characters(&[vec![0, 1]])).unwrap().to_string();
    assert!(
        table.contains(" 100000.10000 ") && table.contains("c0 1: 1 row, mean 100,000.4"),
        "{table}"
    );
}
