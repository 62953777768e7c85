//! Public data against exact arithmetic, NIST's certified values and R.

#[cfg(feature = "audit")]
use condmean::Audit;
use condmean::{Character, Objective, Response, SooRanker, VarianceDecomposition};
use serde_json::Value;

use crate::support::*;

fn check_parts(parts: &VarianceDecomposition, expected: &Value) {
    let slack = 1e-10 * parts.total();
    close(parts.total(), parsed(&expected["total"]), slack);
    close(parts.remainder(), parsed(&expected["remainder"]), slack);
    assert_eq!(parts.terms().len(), expected["terms"].as_array().unwrap().len());
    for (term, expected) in parts.terms().iter().zip(expected["terms"].as_array().unwrap()) {
        close(term.variance(), parsed(&expected["variance"]), slack);
        close(term.held_out_share().unwrap(), parsed(&expected["held_out"]), 1e-10);
        assert_eq!(term.class_count(), expected["classes"]);
    }
}

fn check(file: &str) {
    let case = expected(include_str!("../../fixtures/variance.json"), "file", file);
    let csv = Csv::open(file);
    assert_eq!(csv.rows.len(), case["rows"]);
    let names: Vec<String> = parsed(&case["characters"]);
    let x = match case["response"].as_str().unwrap() {
        "sum of the characters" => csv.score(&names),
        column => csv.numbers(column),
    };
    let weights = case["weights"]["column"].as_str().map(|column| csv.numbers(column));
    let response = match &weights {
        None => Response::new(&x),
        Some(weights) if case["weights"]["kind"] == "sampling" => {
            Response::new(&x).sampling_weights(weights)
        }
        Some(counts) => Response::new(&x).frequencies(counts),
    };
    let characters = csv.characters(&names);
    check_parts(
        &VarianceDecomposition::new(response, &characters).unwrap(),
        &case["in_given_order"],
    );
    let ranking = SooRanker::new().rank(response, &characters).unwrap();
    assert_eq!(ranking.order(), parsed::<Vec<usize>>(&case["soo_order"]));
    check_parts(ranking.decomposition(), &case["in_soo_order"]);
    #[cfg(feature = "audit")]
    if let Some(shares) = parsed::<Option<Vec<f64>>>(&case["shapley_shares"]) {
        all_close(
            &Audit::new(response, &characters)
                .unwrap()
                .shapley(Objective::InSample)
                .unwrap()
                .shares,
            &shares,
            1e-10,
        );
    }
}

#[test]
fn penguins() {
    check("penguins.csv");
}

#[test]
#[ignore = "needs ../shared"]
fn public_data() {
    for name in ["incidence", "assay", "ecpe", "ability", "lsat7", "schools"] {
        check(&format!("{name}.csv"));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn nist_certified_values() {
    let series =
        (1..=9).map(|number| (format!("SmLs0{number}"), [13.0, 9.5, 3.8][(number - 1) / 3]));
    for (name, digits) in series.chain([("SiRstv".into(), 12.5), ("AtmWtAg".into(), 9.8)]) {
        let text = std::fs::read_to_string(data_path(&format!("nist/{name}.dat"))).unwrap();
        let numbers = |line: &str| {
            Vec::<f64>::from_iter(line.split_whitespace().filter_map(|word| word.parse().ok()))
        };
        let certified = |start| {
            text.lines()
                .filter(|line| line.trim().starts_with(start))
                .map(numbers)
                .find(|n| !n.is_empty())
                .unwrap()
        };
        let rows: Vec<Vec<f64>> =
            text.lines().skip(60).map(numbers).filter(|row| !row.is_empty()).collect();
        let group = Character::new("group", rows.iter().map(|row| row[0] as u32)).unwrap();
        let parts =
            VarianceDecomposition::new(&Vec::from_iter(rows.iter().map(|row| row[1])), &[group])
                .unwrap();
        let anova = parts.anova().unwrap();
        let [between, within] = [&anova.rows[0], &anova.residual].map(|row| {
            vec![row.degrees_of_freedom as f64, row.sum_of_squares, row.mean_square.unwrap()]
        });
        let found = [
            between,
            vec![anova.rows[0].test.unwrap().f],
            within,
            vec![parts.terms()[0].share().unwrap()],
        ]
        .concat();
        let wanted = ["Between", "Within", "Certified R-Squared"].map(certified).concat();
        assert_eq!(found.len(), wanted.len());
        for (found, wanted) in found.iter().zip(wanted) {
            let correct = -(found / wanted - 1.0).abs().log10();
            assert!(correct >= digits, "{name}: {found} has {correct:.2} digits of {wanted}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_assay_has_r_s_anova_table() {
    let csv = Csv::open("assay.csv");
    let anova = VarianceDecomposition::new(&csv.numbers("y"), &csv.characters(&csv.header[1..]))
        .unwrap()
        .anova()
        .unwrap();
    let df = anova.rows.iter().chain([&anova.residual]).map(|row| row.degrees_of_freedom);
    assert_eq!(Vec::from_iter(df), [2, 24, 36, 63, 126]);
    all_close(
        &Vec::from_iter(anova.rows.iter().map(|row| row.test.unwrap().f)),
        &[1967.29006, 9.62205, 4.17284, 1.82119],
        5e-6,
    );
}

#[cfg(feature = "audit")]
#[test]
#[ignore = "needs ../shared"]
fn the_exam_s_figures() {
    let csv = Csv::open("ecpe.csv");
    let score = csv.score(&csv.header);
    let items = csv.characters(&csv.header);
    let numbers = |order: &[usize]| Vec::from_iter(order.iter().map(|item| item + 1));
    let held_out = SooRanker::new().objective(Objective::HeldOut).rank(&score, &items).unwrap();
    assert_eq!(numbers(held_out.order()), [12, 7, 20, 22, 21, 24, 4, 10, 16, 9]);
    close(held_out.decomposition().terms()[9].held_out_share().unwrap(), 0.7291, 5e-5);
    let greedy = SooRanker::new().rank(&score, &items).unwrap();
    assert_eq!(greedy.held_out_peak(), 10);

    // Each allowance is the figure's rounding and four standard errors of 300 repeats.
    let audit =
        Audit::new(&score, &items).unwrap().ranker(SooRanker::new().max_steps(10)).repeats(300);
    let shuffled = audit.shuffle_baseline().unwrap().steps.remove(9);
    close(shuffled.chance_mean, 0.235, 0.006);
    close(shuffled.chance_sd.unwrap(), 0.022, 0.004);
    close(audit.item_baseline().unwrap().steps[9].chance_mean, 0.62, 0.008);
    let subsets = audit.random_subsets(10).unwrap();
    close(subsets.median, 0.215, 0.007);
    close(subsets.ranked_remainder, 0.141, 5e-4);

    let greedy_share =
        |size: usize| greedy.decomposition().terms()[size - 1].cumulative_share().unwrap();
    for size in 1..=5 {
        close(audit.best_subset(size).unwrap().share, greedy_share(size), 1e-12);
    }
    let best = audit.best_subset(6).unwrap();
    assert_eq!(numbers(&best.characters), [4, 7, 12, 19, 20, 24]);
    all_close(&[best.share, greedy_share(6)], &[0.683920, 0.680874], 5e-7);
}

#[test]
#[ignore = "needs ../shared"]
fn the_county_flatters() {
    let csv = Csv::open("schools.csv");
    let x = csv.numbers("api00");
    let weights = csv.numbers("pw");
    let ranking = SooRanker::new()
        .rank(Response::new(&x).sampling_weights(&weights), &csv.characters(&csv.header[1..6]))
        .unwrap();
    let first = &ranking.decomposition().terms()[0];
    assert_eq!(first.name(), "cname");
    all_close(&[first.share().unwrap(), first.held_out_share().unwrap()], &[0.27, 0.02], 0.005);
}
