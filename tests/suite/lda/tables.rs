//! A table's columns as features: missing values, rare and new labels, bins, and many levels.

use condmean::nalgebra::DMatrix;
use condmean::{Bins, Character, Features, Lda, Scatter, Shrinkage, Table};
use proptest::prelude::*;
use rand::RngExt;

use crate::support::*;

/// Simulated applicants, with missing values in both kinds of column.
#[derive(Clone, Debug)]
pub struct Applicants {
    pub incomes: Vec<Option<f64>>,
    pub towns: Vec<Option<usize>>,
    pub jobs: Vec<Option<usize>>,
    pub labels: Vec<usize>,
}

pub const COLUMNS: [&str; 3] = ["town", "income", "job"];

impl Applicants {
    pub fn draw(rows: usize, towns: usize, classes: usize, seed: u64) -> Self {
        let mut random = random(seed);
        let labels = Vec::from_iter((0..rows).map(|row| row % classes));
        let mut column = |levels: usize| {
            let cell = |label: &usize| {
                random.random_bool(0.9).then(|| random.random_range(0..levels) + label % 2)
            };
            Vec::from_iter(labels.iter().map(cell))
        };
        let incomes = column(1 << 20).into_iter().zip(&labels);
        let incomes = incomes
            .map(|(own, &label)| own.map(|own| 1000.0 + own as f64 / 5e5 + label as f64))
            .collect();
        Self { incomes, towns: column(towns), jobs: column(3), labels }
    }

    pub fn table(&self, rows: impl Iterator<Item = usize> + Clone) -> Table {
        let character = |name, cells: &[Option<usize>]| {
            Character::with_missing(name, rows.clone().map(|row| cells[row])).unwrap()
        };
        let table = Table::new()
            .with_numbers("income", &Vec::from_iter(rows.clone().map(|row| self.incomes[row])));
        [character("town", &self.towns), character("job", &self.jobs)]
            .into_iter()
            .try_fold(table.unwrap(), Table::with_character)
            .unwrap()
    }

    /// The features of these `names`, worked out by hand.
    fn matrix(&self, names: &[String]) -> DMatrix<f64> {
        let mean = mean_and_sd(&Vec::from_iter(self.incomes.iter().flatten().copied())).0;
        DMatrix::from_fn(self.labels.len(), names.len(), |row, at| {
            match names[at].split_once('=') {
                None => self.incomes[row].unwrap_or(mean),
                Some(("income", _)) => f64::from(self.incomes[row].is_none()),
                Some((column, level)) => f64::from(
                    if column == "town" { &self.towns } else { &self.jobs }[row]
                        == level.parse().ok(),
                ),
            }
        })
    }
}

fn check_against_matrix(applicants: &Applicants, shrinkage: Shrinkage) {
    let labels = &applicants.labels;
    let table = applicants.table(0..applicants.labels.len());
    let lda = Lda::fit_with(table.features(COLUMNS).unwrap(), labels, shrinkage).unwrap();
    let x = applicants.matrix(&lda.feature_names());
    let plain = Lda::fit_with(&x, labels, shrinkage).unwrap();
    all_close(&lda.scatter().within(), &plain.scatter().within(), 1e-11 * labels.len() as f64);
    all_close(&lda.scores(&table).unwrap(), &plain.scores(&x).unwrap(), 1e-7);
    all_close(&lda.posteriors(&table).unwrap(), &plain.posteriors(&x).unwrap(), 1e-9);
    let ours = lda.leave_one_out_rows(&table, labels).unwrap();
    let theirs = plain.leave_one_out_rows(&x, labels).unwrap();
    all_close(ours.posteriors(), theirs.posteriors(), 1e-9);
    all_close(
        &ours.roc(&1).map(|roc| roc.area()).ok(),
        &theirs.roc(&1).map(|roc| roc.area()).ok(),
        1e-3,
    );
}

proptest! {
    #![proptest_config(config(10))]

    /// From 16 features on, these columns are cross-tabulated and looked up.
    #[test]
    fn a_table_is_its_matrix_of_indicators(towns in prop_oneof![2..6_usize, 14..25_usize], classes in 2..4_usize, amount in prop_oneof![Just(0.0), 0.0..1.0], seed: u64) {
        check_against_matrix(&Applicants::draw(900, towns, classes, seed), Shrinkage::Fixed(amount));
    }

    #[test]
    fn scatters_of_two_tables_merge_whatever_their_baselines(towns in 2..20_usize, seed: u64) {
        let applicants = Applicants::draw(2000, towns, 2, seed);
        let [first, second] = [0..1000, 1000..2000].map(|rows| applicants.table(rows));
        let [mut merged, mut other] = [Scatter::new(), Scatter::new()];
        merged.push(first.features(COLUMNS).unwrap(), &applicants.labels[..1000]).unwrap();
        other.push(second.features(["job", "town", "income"]).unwrap(), &applicants.labels[1000..]).unwrap();
        let mut pushed = merged.clone();
        pushed.push(&second, &applicants.labels[1000..]).unwrap();
        merged.merge(other).unwrap();
        all_close(&merged.within(), &pushed.within(), 1e-8);
        all_close(&merged.class_means(), &pushed.class_means(), 1e-10);
    }

    #[test]
    fn frequencies_decide_the_levels_and_the_means(seed: u64) {
        let applicants = Applicants::draw(60, 25, 2, seed);
        let counts = Vec::from_iter((0..60).map(|row| (row * row % 7) as f64));
        let rows = (0..60).flat_map(|row| vec![row; counts[row] as usize]);
        let table = applicants.table(0..60);
let labels = Vec::from_iter(rows.clone().map(|row| applicants.labels[row]));
        let counted = Lda::fit(table.features(COLUMNS).unwrap().frequencies(&counts), &applicants.labels).unwrap();
        let written_out = Lda::fit(applicants.table(rows).features(COLUMNS).unwrap(), &labels).unwrap();
        prop_assert_eq!(counted.feature_names(), written_out.feature_names());
        all_close(&counted.posteriors(&table).unwrap(), &written_out.posteriors(&table).unwrap(), 1e-8);
    }
}

#[test]
fn a_large_cross_tabulation_is_the_same_on_any_threads() {
    let applicants = Applicants::draw(70_000, 14, 2, 0);
    let table = applicants.table(0..70_000);
    let labels = &applicants.labels;
    let fit = || Lda::fit(table.features(COLUMNS).unwrap(), labels).unwrap();
    let lda = on_threads(1, fit);
    assert!(on_threads(3, fit) == lda);
    let plain = Lda::fit(&applicants.matrix(&lda.feature_names()), labels).unwrap();
    all_close(&lda.scatter().within(), &plain.scatter().within(), 1e-6);
}

fn of_levels(sizes: &[usize]) -> (Table, Vec<usize>) {
    let levels =
        Vec::from_iter(sizes.iter().enumerate().flat_map(|(level, &size)| vec![level; size]));
    let labels = Vec::from_iter((0..levels.len()).map(|row| row % 2));
    let x = Vec::from_iter((0..levels.len()).map(|row| (row % 7 + 3 * labels[row]) as f64));
    (
        Table::new()
            .with_numbers("x", &x)
            .unwrap()
            .with_character(Character::new("g", levels).unwrap())
            .unwrap(),
        labels,
    )
}

#[test]
fn rare_levels_share_a_feature_and_the_commonest_has_none() {
    for (sizes, expected) in [
        (&[40, 100, 5, 4, 1][..], &["g=0", "g=2", "g=(other)"][..]),
        // Too few rows even together, and levels that are all small.
        (&[40, 100, 3, 1], &["g=0"]),
        (&[2, 3, 2, 1, 1], &["g=0", "g=2", "g=(other)"]),
        // Nearly an identifier.
        (&[1, 1, 1, 1, 1, 1, 1, 1, 2, 3], &[]),
    ] {
        let (table, labels) = of_levels(sizes);
        for shrinkage in [Shrinkage::Fixed(0.0), Shrinkage::Fixed(0.5)] {
            let lda =
                Lda::fit_with(table.features(["x", "g"]).unwrap(), &labels, shrinkage).unwrap();
            assert_eq!(lda.feature_names()[1..], *expected);
            let new = Table::new().with_numbers("x", &[1.0; 3]).unwrap();
            let new = new
                .with_character(Character::with_missing("g", [Some(3), Some(99), None]).unwrap())
                .unwrap();
            let scores = lda.scores(&new).unwrap();
            assert_eq!([scores[1], scores[2]], [scores[0]; 2]);
            assert_eq!(
                [lda.rows_with_new_labels(&new).unwrap(), lda.rows_with_gaps(&new).unwrap()],
                [[1], [2]]
            );
        }
    }
    let (table, labels) = of_levels(&[1; 8]);
    refused(Lda::fit(table.features(["g"]).unwrap(), &labels), &["two levels that are not rare"]);
}

#[test]
fn a_level_that_is_a_class_separates_among_many() {
    let mut applicants = Applicants::draw(900, 20, 3, 0);
    for row in (0..900).step_by(3) {
        applicants.jobs[row] = Some(9);
    }
    for row in (0..900).filter(|row| row % 3 > 0) {
        applicants.jobs[row] = Some(row % 5 / 4);
    }
    let lda =
        Lda::fit(applicants.table(0..900).features(COLUMNS).unwrap(), &applicants.labels).unwrap();
    assert_eq!(
        Vec::from_iter(lda.separators().iter().map(|&at| lda.feature_names()[at].clone())),
        ["job=9"]
    );
    // The other two classes still need their column.
    assert!(lda.stepwise(2).unwrap().column_names() == ["income", "job"]);
}

#[test]
fn a_missing_value_that_the_fit_never_met_takes_the_mean() {
    let table = Table::new().with_numbers("x", &[0.0, 1.0, 4.0, 7.0]).unwrap();
    let lda = Lda::fit(table.features(["x"]).unwrap(), &[0, 0, 1, 1]).unwrap();
    let new = Table::new().with_numbers("x", &[None, Some(5.0)]).unwrap();
    assert_eq!(lda.scores(&new).unwrap(), [3.0, 5.0]);
    let of_matrix =
        Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 7.0], 1).names(["x"]), &[0, 0, 1, 1])
            .unwrap();
    assert_eq!(of_matrix.scores(&table), lda.scores(&table));
    refused(of_matrix.scores(&new), &["`x`", "missing"]);
}

#[test]
fn a_binned_column_takes_raw_numbers() {
    let ages = Vec::from_iter((0..60).map(|row| Some(f64::from(18 + row))));
    let labels = Vec::from_iter((0..60).map(|row| (row < 12) != (row % 5 == 0)));
    let bins = Bins::from_edges(&[30.0, 50.0]).unwrap();
    let binned = |ages: &[Option<f64>]| {
        Table::new().with_character(bins.character("age", ages).unwrap()).unwrap()
    };
    let lda = Lda::fit(binned(&ages).features(["age"]).unwrap(), &labels).unwrap();
    let new = [Some(3.0), Some(30.0), Some(99.0), None];
    let raw = Table::new().with_numbers("age", &new).unwrap();
    assert_eq!(lda.scores(&raw).unwrap(), lda.scores(&binned(&new)).unwrap());
    assert_eq!(lda.predict(&raw).unwrap(), [true, false, false, false]);
}
