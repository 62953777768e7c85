//! A rule that is published and applied to next year's rows.

use condmean::{Lda, Shrinkage, Table};
use proptest::prelude::*;
use rand::RngExt;

use super::table_of;
use super::tables::{Applicants, COLUMNS};
use crate::support::*;

/// Works through a scorecard, given each column's cell, and says whether the row passes.
fn by_hand(points: &str, cell: impl Fn(&str) -> Option<String>) -> bool {
    let (table, cutoff) = points.split_once("\n\nmore than ").unwrap();
    let mut blocks: Vec<(&str, Vec<(String, f64)>)> = Vec::new();
    for line in table.lines().skip(1) {
        let mut words = Vec::from_iter(line.split_whitespace());
        if !line.starts_with(' ') {
            blocks.push((words.remove(0), Vec::new()));
        }
        let points = words.pop().unwrap().parse().unwrap();
        blocks.last_mut().unwrap().1.push((words.join(" "), points));
    }
    let of_block = |(column, entries): &(&str, Vec<(String, f64)>)| {
        let entry =
            |value: &str| entries.iter().find(|entry| entry.0 == value).map(|entry| entry.1);
        match (cell(column), entry("each unit")) {
            (Some(number), Some(each)) => each * number.parse::<f64>().unwrap(),
            (cell, _) => entry(cell.as_deref().unwrap_or("(gap)")).or(entry("(other)")).unwrap(),
        }
    };
    blocks.iter().map(of_block).sum::<f64>() > cutoff.split(' ').next().unwrap().parse().unwrap()
}

proptest! {
    #![proptest_config(config(12))]

    /// The later rows have labels that the fit never saw.
    #[test]
    fn the_scorecard_gives_the_predicted_class(rows in 30..200_usize, towns in 2..60_usize, class in 0..2_usize, seed: u64) {
        let applicants = Applicants::draw(300, towns, 2, seed);
        let lda = Lda::fit(applicants.table(0..rows).features(COLUMNS).unwrap(), &applicants.labels[..rows]).unwrap();
        let all = applicants.table(0..300);
let rule = lda.rule(&class).unwrap();
        for points in [rule.points(), rule.rounded_for(&all).unwrap().points()] {
            for (row, predicted) in lda.predict(&all).unwrap().into_iter().enumerate() {
                let cell = |column: &str| match column {
                    "income" => applicants.incomes[row].map(|own| own.to_string()),
                    "town" => applicants.towns[row].map(|own| own.to_string()),
                    _ => applicants.jobs[row].map(|own| own.to_string()),
                };
                prop_assert_eq!(by_hand(&points, cell), predicted == class, "{}", points);
            }
        }
    }
}

/// With classes of equal size, the mean that stands for a missing value is the cutoff itself.
#[test]
fn the_scorecard_and_the_model_agree_on_a_missing_value() {
    let mut random = random(0);
    for run in 0..100 {
        let mut values = [1.0, 2.0, 4.0, 5.0, 7.0, 9.0];
        if run > 0 {
            values = values.map(|value| value + f64::from(random.random_range(0..9)) / 10.0);
        }
        let table = Table::new().with_numbers("x", &values).unwrap();
        let missing = Table::new().with_numbers("x", &[None::<f64>]).unwrap();
        let lda = Lda::fit(table.features(["x"]).unwrap(), &[0, 0, 0, 1, 1, 1]).unwrap();
        for (positive, class) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let lda = lda.with_positive(&positive).unwrap();
            let rule = lda.rule(&class).unwrap();
            let rounded = rule.clone().rounded_for(&table).unwrap().points();
            assert!(rounded.split_whitespace().all(|word| word.len() < 8), "{rounded}");
            for points in [rule.points(), rounded] {
                let is_class = lda.predict(&missing).unwrap() == [class];
                assert_eq!(by_hand(&points, |_| None), is_class, "{points}");
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn next_year_s_students_are_all_scored() {
    let csv = Csv::open("dropout.csv");
    let [old, new] = [0..3000, 3000..4424].map(|rows| table_of(&csv, rows));
    let labels = csv.text("dropout");
    let features = old.features(&csv.header[..19]).unwrap();
    let (labels, actual) = labels.split_at(3000);
    let lda = Lda::fit(&features, labels).unwrap();
    assert!(!lda.rows_with_new_labels(&new).unwrap().is_empty());
    for (name, weight) in lda.feature_names().iter().zip(lda.weights()) {
        if let Some((column, level)) = name.split_once('=').filter(|_| !name.ends_with("(other)")) {
            let students = csv.text(column)[..3000].iter().filter(|own| *own == level).count();
            assert!(students >= 5, "{name} has {students} students and the weight {weight}");
        }
    }
    let shrunk = Lda::fit_with(&features, labels, Shrinkage::Fixed(0.006)).unwrap();
    close(shrunk.wilks_test().unwrap().f, lda.wilks_test().unwrap().f, 1e-9);
    for (lda, least) in [(lda.stepwise(8).unwrap(), 0.81), (shrunk, 0.815), (lda, 0.815)] {
        let tested = lda.roc(&new, actual, "dropout").unwrap().area();
        let held_out = lda.leave_one_out_rows(&old, labels).unwrap().roc("dropout").unwrap();
        println!("{} features: held-out {held_out}; {tested:.4} on new rows", lda.weights().len());
        assert!(tested >= least);
        close(held_out.area(), tested, 0.03);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn applicants_with_missing_values_are_used_and_scored() {
    let csv = Csv::with_gaps("tables/credit_data.csv");
    let [old, new] = [0..3000, 3000..4454].map(|rows| table_of(&csv, rows));
    let labels = csv.text("Status");
    let lda = Lda::fit(old.features(&csv.header[1..]).unwrap(), &labels[..3000]).unwrap();
    assert_eq!(lda.scatter().row_count(), 3000);
    assert_eq!(
        [&old, &new].map(|table| lda.rows_with_gaps(table).unwrap().len()).iter().sum::<usize>(),
        415
    );
    let area = lda.roc(&new, &labels[3000..], "1").unwrap().area();
    println!("{area:.4}");
    assert!(area >= 0.805);
}
