//! Crossed variance components, against published figures, matrix formulas and known truths.

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{CellTable, Character, Error, Response, VarianceComponent, VarianceComponents};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::support::*;

/// Each row's part and operator.
struct Design([Vec<u32>; 2]);

impl Design {
    /// `size(part, operator)` readings in each cell.
    fn new(parts: u32, operators: u32, size: impl Fn(u32, u32) -> u32) -> Self {
        let cells =
            (0..parts).flat_map(|part| (0..operators).map(move |operator| (part, operator)));
        let rows = cells.flat_map(|cell| std::iter::repeat_n(cell, size(cell.0, cell.1) as usize));
        Self(<(Vec<u32>, Vec<u32>)>::from_iter(rows).into())
    }

    fn factors(&self) -> [Character; 2] {
        [("part", &self.0[0]), ("operator", &self.0[1])]
            .map(|(name, levels)| Character::new(name, levels).unwrap())
    }

    fn study<'a>(&self, response: impl Into<Response<'a>>) -> Result<VarianceComponents, Error> {
        let [part, operator] = self.factors();
        VarianceComponents::crossed(response, &part, &operator)
    }

    /// Simulated readings with these variances of parts, operators, cells and rows.
    fn readings(&self, variances: [f64; 4], random: &mut impl RngExt) -> Vec<f64> {
        let mut effects = std::collections::HashMap::new();
        let reading = |(row, (&part, &operator)): (u32, (&u32, &u32))| -> f64 {
            let keys = [(0, part, 0), (1, 0, operator), (2, part, operator), (3, row, 0)];
            let effect = |key: (usize, u32, u32)| {
                let draw = || variances[key.0].sqrt() * random.sample::<f64, _>(StandardNormal);
                *effects.entry(key).or_insert_with(draw)
            };
            keys.map(effect).iter().sum()
        };
        (0..).zip(self.0[0].iter().zip(&self.0[1])).map(reading).collect()
    }

    fn studies(&self, variances: [f64; 4], count: usize) -> Vec<VarianceComponents> {
        let mut random = random(0);
        (0..count).map(|_| self.study(&self.readings(variances, &mut random)).unwrap()).collect()
    }
}

/// Ten parts and three operators, with three readings in each cell.
fn balanced() -> Design {
    Design::new(10, 3, |_, _| 3)
}

/// The same with a third of the readings lost, and with them three whole cells.
fn unbalanced() -> Design {
    Design::new(10, 3, |part, operator| {
        [3, 2, 1, 3, 0, 2, 3, 2, 1, 3][(part + 3 * operator) as usize % 10]
    })
}

fn rate(studies: &[VarianceComponents], happens: impl Fn(&VarianceComponents) -> bool) -> f64 {
    studies.iter().filter(|study| happens(study)).count() as f64 / studies.len() as f64
}

#[test]
#[ignore = "needs ../shared"]
fn the_gauge_studies_have_their_expected_figures() {
    let study = |file: &str, response: &str, factors: [&str; 2]| {
        let csv = Csv::open(file);
        let factors = csv.characters(&factors);
        VarianceComponents::crossed(&csv.numbers(response), &factors[0], &factors[1]).unwrap()
    };
    let simulated = study("../files/crossed.csv", "y", ["part", "operator"]);
    all_close(simulated.variances(), &[5.139804, 0.963051, 0.052643, 0.080318], 5e-7);
    close(simulated.terms()[1].test.unwrap().p_value, 3e-11, 5e-12);
    let batteries = study("gauge.csv", "time1", ["prototype", "operator"]);
    all_close(batteries.variances(), &[0.064390, 0.000625, 0.0, 0.021411], 5e-7);
    close(batteries.terms()[1].test.unwrap().p_value, 0.374, 5e-4);
    assert!(batteries.terms()[2].estimate < 0.0);
}

/// The matrix that projects on the span of some columns, by Gram and Schmidt.
fn projection(designs: &[&DMatrix<f64>]) -> DMatrix<f64> {
    let rows = designs[0].nrows();
    let mut projection = DMatrix::zeros(rows, rows);
    for column in designs.iter().flat_map(|design| design.column_iter()) {
        let rest = column - &projection * column;
        if rest.norm() > 1e-6 {
            projection += &rest * rest.transpose() / rest.norm_squared();
        }
    }
    projection
}

proptest! {
    #![proptest_config(config(128))]

    /// With covariance Σ σ²·Z, the expected value of xᵀQx is Σ σ²·tr(QZ).
    #[test]
    fn components_match_the_matrix_formulas(
        (parts, operators) in (1..6_u32, 1..6_u32),
        sizes in prop::collection::vec(0..4_u32, 25),
        largest in 1..4_u32,
    ) {
        let design = Design::new(parts, operators, |p, o| sizes[(5 * p + o) as usize].min(largest));
        let [part, operator] = &design.0;
        let rows = design.0[0].len();
        prop_assume!(rows > 0);
        let x = design.readings([4.0, 1.0, 1.0, 1.0], &mut random(rows as u64));
        let found = design.study(&x);

        let shared = |of: &[u32]| DMatrix::from_fn(rows, rows, |a, b| f64::from(of[a] == of[b]));
        let part = shared(part);
        let operator = shared(operator);
        let cell = part.component_mul(&operator);
        let row = DMatrix::identity(rows, rows);
        let both = projection(&[&part, &operator]);
        let cells = projection(&[&cell]);
        let mut forms = vec![&both - projection(&[&operator]), &both - projection(&[&part]), &cells - &both];
        let mut covariances = vec![&part, &operator, &cell];
        if cell != row {
            forms.push(&row - &cells);
            covariances.push(&row);
        }
        let df = Vec::from_iter(forms.iter().map(|form| form.trace().round()));
        prop_assert_eq!(found.is_err(), df.contains(&0.0));
        let Ok(found) = found else { return Ok(()) };
        let x = DVector::from_vec(x);
        let size = forms.len();
        let sums = DVector::from_fn(size, |at, _| x.dot(&(&forms[at] * &x)));
        let expected = DMatrix::from_fn(size, size, |at, of| forms[at].dot(covariances[of]));
        let sources = || found.terms().iter().chain([found.residual()]);
        all_close(sources().map(|source| &source.estimate), &expected.lu().solve(&sums).unwrap(), 1e-8);
        prop_assert!(sources().map(|source| source.degrees_of_freedom.unwrap()).eq(df));
    }
}

#[test]
fn frequencies_and_summaries_give_the_components_of_their_rows() {
    let design = unbalanced();
    let x = design.readings([5.0, 1.0, 0.5, 0.1], &mut random(0));
    let mut cells = CellTable::new();
    cells.push(&x, &design.factors()).unwrap();
    let factors = cells.characters().unwrap();
    let summarised = VarianceComponents::crossed(cells.response(), &factors[0], &factors[1]);
    assert_eq!(summarised.unwrap().to_string(), design.study(&x).unwrap().to_string());

    // The last operator has no rows that count.
    let count = |row: usize| if design.0[1][row] == 2 { 0 } else { 1 + row % 2 };
    let counts = Vec::from_iter((0..x.len()).map(|row| count(row) as f64));
    let rows = Vec::from_iter((0..x.len()).flat_map(|row| std::iter::repeat_n(row, count(row))));
    let written = Design(design.0.each_ref().map(|of| rows.iter().map(|&row| of[row]).collect()));
    let written = written.study(&Vec::from_iter(rows.iter().map(|&row| x[row]))).unwrap();
    let counted = design.study(Response::new(&x).frequencies(&counts)).unwrap();
    assert_eq!(counted.to_string(), written.to_string());
}

#[test]
fn estimates_are_unbiased_and_intervals_cover() {
    for (design, truth) in [
        (balanced(), [5.0, 1.0, 0.05, 0.08]),
        (unbalanced(), [5.0, 1.0, 0.05, 0.08]),
        (unbalanced(), [1.0, 0.1, 1.0, 1.0]),
        (Design::new(10, 3, |_, _| 1), [1.0, 0.3, 0.0, 1.0]),
    ] {
        let studies = design.studies(truth, 1500);
        let check = |row: &dyn Fn(&VarianceComponents) -> &VarianceComponent, truth: f64| {
            let estimates =
                DVector::from_iterator(studies.len(), studies.iter().map(|s| row(s).estimate));
            close(
                estimates.mean(),
                truth,
                3.5 * (estimates.variance() / studies.len() as f64).sqrt(),
            );
            if row(&studies[0]).interval.is_some() {
                let covers = |(low, high): (f64, f64)| low <= truth && truth <= high;
                let coverage = rate(&studies, |study| covers(row(study).interval.unwrap()));
                close(coverage, 0.95, 0.025);
            }
        };
        for (term, &variance) in truth[..studies[0].terms().len()].iter().enumerate() {
            check(&|study| &study.terms()[term], variance);
        }
        check(&|study| study.residual(), truth[3]);
        check(&|study| study.reproducibility().unwrap(), truth[1] + truth[2]);
        check(&|study| study.gauge().unwrap(), truth[1..].iter().sum());
        check(&|study| study.total(), truth.iter().sum());
    }
}

/// A design in which some parts, operators or cells have up to 20 times the others' readings, or
/// readings are lost.
fn random_design(random: &mut impl RngExt) -> Design {
    let parts = random.random_range(3..13);
    let operators = random.random_range(2..6);
    let usual = random.random_range(1..4);
    let factor = [2, 5, 20][random.random_range(0..3)];
    let kind = random.random_range(0..4);
    let chance = random.random_range(0.1..0.5);
    let coins = Vec::from_iter((0..parts * operators).map(|_| random.random_bool(chance)));
    Design::new(parts, operators, |part, operator| {
        let cell = part * operators + operator;
        match (kind, coins[[part, operator, cell, cell][kind] as usize]) {
            (_, false) => usual,
            (3, true) => 0,
            (_, true) => usual * factor,
        }
    })
}

/// `CONDMEAN_DESIGNS` sets the number of designs, each of which is studied 400 times.
#[test]
fn intervals_cover_in_random_lopsided_designs() {
    let count = std::env::var("CONDMEAN_DESIGNS").map_or(20, |count| count.parse().unwrap());
    let mut random = random(0);
    let mut coverages = Vec::new();
    let two_large_parts = Design::new(10, 3, |part, _| if part < 2 { 20 } else { 1 });
    let mut cases = vec![(two_large_parts, [1.0, 0.01, 5.0, 1.0])];
    while cases.len() < count {
        let design = random_design(&mut random);
        let truth = [2.0, 2.0, 2.0, 0.1].map(|most| 10_f64.powf(random.random_range(-most..most)));
        // It needs an interaction apart from the residual.
        let study = design.study(&design.readings(truth, &mut random));
        cases.extend(study.is_ok_and(|study| study.terms().len() == 3).then_some((design, truth)));
    }
    for (design, truth) in cases {
        let studies = Vec::from_iter(
            (0..400).map(|_| design.study(&design.readings(truth, &mut random)).unwrap()),
        );
        for (at, components) in [1..3, 1..4, 0..4].into_iter().enumerate() {
            let truth: f64 = truth[components].iter().sum();
            coverages.push(rate(&studies, |study| {
                let sum = [study.reproducibility(), study.gauge(), Some(study.total())][at];
                sum.unwrap().interval.is_some_and(|(low, high)| (low..=high).contains(&truth))
            }));
        }
    }
    let mean = mean_and_sd(&coverages).0;
    let least = coverages.iter().copied().fold(1.0, f64::min);
    println!("the intervals cover {mean:.3} on average, and {least:.3} at the least");
    close(mean, 0.955, 0.015);
    // One rate has a standard error of 0.011, and this is the least of many.
    assert!(least >= 0.9, "{least}");
}

#[test]
fn a_gauge_is_judged_by_its_standard_deviation() {
    // The variances are 48, 6 and 4, so the gauge has 10 of 58.
    let study = Design::new(2, 2, |_, _| 1).study(&[4.0, 6.0, 12.0, 18.0]).unwrap();
    close(study.gauge().unwrap().study_variation.unwrap(), (10.0_f64 / 58.0).sqrt(), 1e-12);
    let report = study.to_string();
    let line = report.lines().find(|line| line.starts_with("gauge R&R")).unwrap();
    assert!(line.contains("17.2%") && line.contains("41.5%"), "{report}");
    assert!(report.contains("Gauge R&R is 41.5% of the total SD"), "{report}");
}

#[test]
fn the_parts_do_not_leak_into_the_gauge_when_readings_are_lost() {
    let design = unbalanced();
    let gauge = |parts: f64| {
        let x = design.readings([parts, 0.02, 0.02, 0.08], &mut random(0));
        design.study(&x).unwrap().variances()[1..].to_vec()
    };
    all_close(&gauge(1e6), &gauge(0.0), 1e-9);
}

#[test]
fn tests_are_given_only_where_they_hold_their_size() {
    let rejected = |studies: &[VarianceComponents], term: usize| {
        rate(studies, |s| s.terms()[term].test.is_some_and(|test| test.p_value < 0.05))
    };
    let lopsided = |size| Design::new(10, 3, |part, _| if part < 2 { size } else { 1 });
    for (design, tolerance) in [(balanced(), 0.015), (unbalanced(), 0.015), (lopsided(3), 0.025)] {
        let interacting = design.studies([0.0, 0.0, 5.0, 1.0], 2000);
        close(rejected(&interacting, 0), 0.05, tolerance);
        close(rejected(&interacting, 1), 0.05, tolerance);
        let additive = design.studies([5.0, 0.0, 0.0, 0.1], 2000);
        assert!(rejected(&additive, 0) > 0.5 && rejected(&additive, 1) < 0.05 + tolerance);
        close(rejected(&additive, 2), 0.05, 0.015);
    }
    let study = &lopsided(6).studies([0.0, 0.0, 5.0, 1.0], 1)[0];
    assert!(study.terms().iter().map(|term| term.test.is_some()).eq([false, false, true]));
    assert!(study.to_string().contains("no test"));
}

#[test]
fn one_reading_in_each_cell_leaves_the_interaction_in_the_residual() {
    // The mean squares are 100 for parts, 16 for operators and 4 for what is left.
    let design = Design::new(2, 2, |_, _| 1);
    let x = [4.0, 6.0, 12.0, 18.0];
    let study = design.study(&x).unwrap();
    all_close(study.variances(), &[48.0, 6.0, 4.0], 1e-12);
    let sums = [study.reproducibility(), study.gauge()].map(|sum| sum.unwrap().variance);
    all_close(&sums, &[6.0, 10.0], 1e-12);
    let report = study.to_string();
    let words = ["part of the residual", "repeatability", "reproducibility", "gauge R&R"];
    assert!(words.iter().all(|words| report.contains(words)), "{report}");

    let nested = condmean::VarianceDecomposition::new(&x, &design.factors()).unwrap();
    refused(nested.variance_components(), &["two rows", "VarianceComponents::crossed"]);
}

#[test]
fn degenerate_studies_give_finite_figures_or_an_error() {
    let design = unbalanced();
    let x = design.readings([5.0, 1.0, 0.5, 0.1], &mut random(0));
    let plain = design.study(&x).unwrap();
    for (scale, offset) in [(1e-150, 0.0), (1e150, 0.0), (1.0, 2e9)] {
        let moved = design.study(&Vec::from_iter(x.iter().map(|x| x * scale + offset))).unwrap();
        let variances = Vec::from_iter(moved.variances().iter().map(|v| v / scale / scale));
        all_close(&variances, plain.variances(), 1e-5);
        let high = |study: &VarianceComponents| study.gauge().unwrap().interval.unwrap().1;
        close(high(&moved) / scale / scale, high(&plain), 1e-3);
    }
    let constant = design.study(&vec![0.1; x.len()]).unwrap();
    assert_eq!((constant.variances(), constant.total().interval), (&[0.0; 4][..], None));
    // A perfect gauge leaves nothing to test against, whatever the rounding in the fit.
    for factor in &design.0 {
        let exact =
            design.study(&Vec::from_iter(factor.iter().map(|&level| 0.1 * f64::from(level))));
        assert!(exact.unwrap().terms().iter().all(|term| term.test.is_none()));
    }

    refused(
        design.study(Response::new(&x).sampling_weights(&vec![1.0; x.len()])),
        &["sampling weights"],
    );
    refused(design.study(&x[1..]), &["`part`"]);
    let nested = Design::new(6, 3, |part, operator| 2 * u32::from(part % 3 == operator));
    refused(nested.study(&x[..12]), &["not crossed", "variance_components"]);
    let huge = Design::new(1001, 1001, |part, operator| u32::from(part.abs_diff(operator) < 2));
    refused(huge.study(&vec![0.0; 3001]), &["levels"]);
}

#[cfg(feature = "serde")]
#[test]
fn a_study_serialises_with_its_sums() {
    let study = &balanced().studies([5.0, 1.0, 0.05, 0.08], 1)[0];
    let json = serde_json::to_value(study).unwrap();
    assert_eq!(json["terms"][2]["name"], "part × operator");
    assert_eq!(json["gauge"]["variance"], study.gauge().unwrap().variance);
    assert_eq!(
        json["reproducibility"]["interval"][1],
        study.reproducibility().unwrap().interval.unwrap().1
    );
}
