//! Variance components and ω², against published figures, plain formulas and known truths.

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{
    CellTable, Character, Response, SooRanker, VarianceComponents, VarianceDecomposition,
};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::support::*;

fn components(x: &[f64], columns: &[Vec<u32>]) -> Result<VarianceComponents, condmean::Error> {
    VarianceDecomposition::new(x, &characters(columns))?.variance_components()
}

#[test]
#[ignore = "needs ../shared"]
fn the_laboratory_study_has_its_published_figures() {
    let csv = Csv::open("precision.csv");
    let y = csv.numbers("y");
    let groups = csv.characters(&["day", "run"]);
    let without = |rows: &[usize]| {
        let counts = Vec::from_iter((1..=y.len()).map(|row| f64::from(!rows.contains(&row))));
        let parts = VarianceDecomposition::new(Response::new(&y).frequencies(&counts), &groups);
        parts.unwrap().variance_components().unwrap()
    };
    let all = without(&[]);
    all_close(all.variances(), &[0.001096, 1.344492, 1.953397], 5e-7);
    let [residual, total] = [all.residual(), all.total()].map(|row| row.interval.unwrap());
    all_close(&[residual.0, residual.1, total.0, total.1], &[1.3167, 3.1980, 2.4156, 4.7767], 5e-5);
    close(all.terms()[0].share.unwrap(), 0.0003, 5e-5);
    close(all.terms()[0].test.unwrap().p_value, 0.498, 5e-4);
    let unbalanced = without(&[11, 12, 17, 37, 45, 56, 57, 68]);
    all_close(unbalanced.variances(), &[0.278178, 0.875624, 2.118229], 5e-7);
}

/// For each depth, the matrix that is 1 where two rows share a class. The last is the identity.
fn memberships(survey: &Survey) -> Vec<DMatrix<f64>> {
    let rows = survey.x.len();
    let shared = |depth: usize| {
        let agree = |a, b| survey.columns[..depth].iter().all(|column| column[a] == column[b]);
        DMatrix::from_fn(rows, rows, |a, b| f64::from(agree(a, b)))
    };
    (0..=survey.columns.len()).map(shared).chain([DMatrix::identity(rows, rows)]).collect()
}

/// The matrix Q of each sum of squares xᵀQx: a difference of two matrices that average.
fn quadratic_forms(memberships: &[DMatrix<f64>]) -> Vec<DMatrix<f64>> {
    let average =
        |shared: &DMatrix<f64>| shared.map_with_location(|a, _, v| v / shared.row(a).sum());
    memberships.windows(2).map(|pair| average(&pair[1]) - average(&pair[0])).collect()
}

fn unsampled_shapes() -> impl Strategy<Value = Shape> {
    shapes(2..40, prop::collection::vec(2..4_u32, 0..4))
        .prop_filter("sampling weights are refused", |shape| shape.weights != Weights::Sampling)
}

proptest! {
    #![proptest_config(config(96))]

    /// With covariance Σ σ²·Z, the expected value of xᵀQx is Σ σ²·tr(QZ).
    #[test]
    fn components_and_tests_match_the_matrix_formulas(shape in unsampled_shapes()) {
        let found = shape.draw().parts().variance_components();
        let rows = shape.draw().expanded();
        let shared = memberships(&rows);
        let x = DVector::from_vec(rows.x);
        let forms = quadratic_forms(&shared);
        let size = forms.len();
        let df = Vec::from_iter(forms.iter().map(|form| form.trace().round()));
        prop_assert_eq!(found.is_err(), df.contains(&0.0));
        let Ok(found) = found else { return Ok(()) };
        let squares = DVector::from_fn(size, |at, _| x.dot(&(&forms[at] * &x)) / df[at]);
        let expected = DMatrix::from_fn(size, size, |at, of| forms[at].dot(&shared[of + 1]) / df[at]);
        let estimates = expected.clone().lu().solve(&squares).unwrap();
        let levels = found.terms().iter().chain([found.residual()]);
        all_close(levels.map(|level| &level.estimate), &estimates, 1e-9);
        all_close(found.variances(), &estimates.map(|estimate| estimate.max(0.0)), 1e-9);

        for (at, term) in found.terms().iter().enumerate() {
            let finer = at + 1..size;
            let equations = expected.view_range(finer.clone(), finer.clone()).transpose();
            let weights = equations.lu().solve(&expected.view_range(at, finer.clone()).transpose());
            let parts = weights.unwrap().component_mul(&squares.rows_range(finer.clone()));
            if parts.sum() > 1e-6 {
                let spread: f64 = parts.iter().zip(&df[finer]).map(|(part, df)| part * part / df).sum();
                let test = term.test.unwrap();
                close(test.f * parts.sum(), squares[at], 1e-7);
                close(test.df.1, parts.sum().powi(2) / spread, 1e-7);
            } else if parts.sum() < -1e-6 {
                prop_assert_eq!(term.test, None);
            }
        }
    }

    #[test]
    fn omega_squared_matches_its_formula(shape in unsampled_shapes()) {
        let anova = shape.draw().parts().anova().unwrap();
        let rows = shape.draw().expanded();
        let forms = quadratic_forms(&memberships(&rows));
        let x = DVector::from_vec(rows.x);
        let sums = Vec::from_iter(forms.iter().map(|form| (x.dot(&(form * &x)), form.trace().round())));
        let total = sums.iter().map(|sum| sum.0).sum::<f64>();
        let (within, df) = sums[sums.len() - 1];
        for (row, (between, added)) in anova.rows.iter().zip(sums) {
            let noise = within / df;
            let plain = (df > 0.0 && total > 1e-9).then(|| (between - added * noise) / (total + noise));
            all_close(&row.omega_squared, &plain, 1e-9);
        }
    }
}

#[test]
fn summaries_give_the_components_of_their_rows() {
    let survey = Shape::plain(300, &[6, 4]).draw();
    let mut cells = CellTable::new();
    cells.push(&survey.x, &survey.characters()).unwrap();
    let parts = VarianceDecomposition::new(cells.response(), &cells.characters().unwrap()).unwrap();
    let of_rows = survey.parts().variance_components().unwrap();
    all_close(parts.variance_components().unwrap().variances(), of_rows.variances(), 1e-12);

    let days = characters(&[vec![0, 1]]);
    let groups = Response::summarised(&[2.0, 3.0], &[2.0, 7.0], &[1.0, 6.0]);
    let found = VarianceDecomposition::new(groups, &days).unwrap().variance_components().unwrap();
    let of_rows = components(&[1.0, 3.0, 4.0, 7.0, 10.0], &[vec![0, 0, 1, 1, 1]]).unwrap();
    all_close(found.variances(), of_rows.variances(), 1e-12);
}

/// Simulated studies of 20 days, two runs a day and two rows a run, with these variances of
/// days, runs and rows. Each row is lost with the chance `loss`.
fn studies(variances: [f64; 3], loss: f64) -> Vec<VarianceComponents> {
    let mut random = random(0);
    let study = |_| {
        let effects = variances.map(|variance| {
            Vec::from_iter(
                (0..80).map(|_| variance.sqrt() * random.sample::<f64, _>(StandardNormal)),
            )
        });
        let rows = Vec::from_iter((0..80).filter(|_| !random.random_bool(loss)));
        let x = rows.iter().map(|&row| effects[0][row / 4] + effects[1][row / 2] + effects[2][row]);
        let groups = [4, 2].map(|size| Vec::from_iter(rows.iter().map(|row| (row / size) as u32)));
        components(&Vec::from_iter(x), &groups).unwrap()
    };
    (0..4000).map(study).collect()
}

fn rate(studies: &[VarianceComponents], happens: impl Fn(&VarianceComponents) -> bool) -> f64 {
    studies.iter().filter(|study| happens(study)).count() as f64 / studies.len() as f64
}

#[test]
fn estimates_are_unbiased_and_intervals_cover() {
    for (truth, loss) in [([1.0, 2.0, 1.5], 0.0), ([1.0, 2.0, 1.5], 0.3), ([8.0, 0.5, 1.0], 0.3)] {
        let studies = studies(truth, loss);
        for (level, variance) in truth.into_iter().enumerate() {
            let estimates =
                studies.iter().map(|s| s.terms().get(level).unwrap_or(s.residual()).estimate);
            let estimates = DVector::from_iterator(studies.len(), estimates);
            let standard_error = (estimates.variance() / studies.len() as f64).sqrt();
            close(estimates.mean(), variance, 3.5 * standard_error);
        }
        let covers = |interval: Option<(f64, f64)>, truth| {
            interval.is_some_and(|(low, high)| low < truth && truth < high)
        };
        let residual = rate(&studies, |study| covers(study.residual().interval, truth[2]));
        let total = rate(&studies, |study| covers(study.total().interval, truth.iter().sum()));
        close(residual, 0.95, 0.012);
        close(total, 0.95, 0.02);
    }
}

#[test]
fn tests_hold_their_size_and_have_power() {
    let rejected = |truth, loss, level: usize| {
        let is_rejected =
            |s: &VarianceComponents| s.terms()[level].test.is_some_and(|t| t.p_value < 0.05);
        rate(&studies(truth, loss), is_rejected)
    };
    for loss in [0.0, 0.3] {
        close(rejected([0.0, 2.0, 1.0], loss, 0), 0.05, 0.015);
        close(rejected([2.0, 0.0, 1.0], loss, 1), 0.05, 0.012);
        assert!(rejected([6.0, 1.0, 1.0], loss, 0) > 0.9);
    }
}

#[test]
fn a_negative_estimate_is_shown_as_zero_and_marked() {
    // The mean squares are 1 between days and 8 within.
    let found = components(&[8.0, 12.0, 9.0, 13.0], &[vec![0, 0, 1, 1]]).unwrap();
    assert_eq!((found.terms()[0].estimate, found.variances()), (-3.5, &[0.0, 8.0][..]));
    assert_eq!((found.total().variance, found.residual().share), (8.0, Some(1.0)));
    assert_eq!(found.total().coefficient_of_variation, Some(8_f64.sqrt() / 10.5));
    let report = found.to_string();
    assert!(report.contains(" 0* ") && report.contains("* a negative estimate"), "{report}");
}

#[test]
fn a_nested_report_names_its_nesting() {
    let columns = [4, 2, 1].map(|size| Vec::from_iter((0..16).map(|row| row / 2 / size % 2)));
    let found = components(&Vec::from_iter((0..16).map(f64::from)), &columns).unwrap();
    let report = found.to_string();
    assert!(report.contains("\nc1 within c0 ") && report.contains("\nc2 within c1 "), "{report}");
    assert_eq!((&*found.terms()[1].name, found.gauge()), ("c1", None));
}

#[test]
fn degenerate_studies_give_finite_figures_or_an_error() {
    let groups = [vec![0, 0, 0, 0, 1, 1, 1, 1], vec![0, 0, 1, 1, 0, 0, 1, 1]];
    let constant = components(&[0.0; 8], &groups).unwrap();
    let total = constant.total();
    assert_eq!(constant.variances(), [0.0; 3]);
    assert_eq!((total.share, total.coefficient_of_variation, total.interval), (None, None, None));
    let equal_runs = components(&[1.0, 3.0, 1.0, 3.0, 5.0, 7.0, 5.0, 7.0], &groups).unwrap();
    assert_eq!(equal_runs.terms()[0].test, None);

    let x = [1.0, 2.0, 4.0, 7.0, 11.0, 16.0, 22.0, 29.0];
    let plain = components(&x, &groups).unwrap();
    for scale in [1e-150, 1e150] {
        let scaled = components(&x.map(|x| x * scale), &groups).unwrap();
        all_close(
            &Vec::from_iter(scaled.variances().iter().map(|v| v / scale / scale)),
            plain.variances(),
            1e-9,
        );
        all_close(&scaled.total().degrees_of_freedom, &plain.total().degrees_of_freedom, 1e-9);
    }
    let huge = Response::new(&[0.0, 1e150, 3e150]).frequencies(&[1e8, 1e8, 1e8]);
    let parts = VarianceDecomposition::new(huge, &characters(&[vec![0, 0, 1]]));
    refused(parts.and_then(|parts| parts.variance_components()), &["overflows"]);

    refused(components(&x, &[groups[0].clone(), groups[0].clone()]), &["`c1`", "divides no group"]);
    refused(components(&x, &[(0..8).collect()]), &["two rows"]);
    refused(components(&x, &vec![groups[0].clone(); 13]), &["13", "12"]);
}

#[test]
fn what_voids_the_anova_voids_the_components() {
    let x = [1.0, 3.0, 5.0, 8.0];
    let day = [Character::new("day", [1, 1, 2, 2]).unwrap()];
    let parts = |response: Response<'_>| VarianceDecomposition::new(response, &day).unwrap();
    for (parts, cause) in [
        (&parts(Response::new(&x).sampling_weights(&x)), "sampling weights"),
        (&parts(Response::new(&x).clusters(day[0].partition())), "clusters"),
        (SooRanker::new().rank(&x, &day).unwrap().decomposition(), "chosen on the same rows"),
    ] {
        refused(parts.anova(), &["ANOVA", cause]);
        refused(parts.variance_components(), &["variance components", cause]);
    }
    let table = parts(Response::new(&x)).anova().unwrap().to_string();
    assert!(table.contains("fixed") && table.contains("variance_components"), "{table}");
}
