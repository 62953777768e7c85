//! A control's coefficients are those of least squares, and their intervals cover the truth.

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{Coefficient, Link};
use rand_distr::{Distribution, Poisson};
use rayon::prelude::*;

use super::*;

fn coefficients(found: &Explanation, column: &str) -> Vec<Coefficient> {
    found.effects().iter().find(|effect| effect.columns() == [column]).unwrap().coefficients()
}

#[test]
fn a_weak_treatment_is_shown_as_least_squares_with_hc3_errors_gives_it() {
    let mut draws = Draws::new(400, 0);
    let [treated, age, site, luck] =
        [draws.levels(2), draws.levels(40), draws.levels(3), draws.normal()];
    let x = Vec::from_iter((0..400).map(|row| {
        0.2 * treated[row] + 0.1 * age[row] + site[row] + (1.0 + treated[row]) * luck[row] - 9.0
    }));
    let offer =
        Offer::default().labels("treated", &treated).numbers("age", &age).labels("site", &site);
    let found =
        Explainer::new().start_with(&offer.names).explain(&x, &offer.table, &offer.names).unwrap();

    let design = DMatrix::from_fn(400, 5, |row, at| {
        [treated[row], age[row], f64::from(site[row] == 1.0), f64::from(site[row] == 2.0), 1.0][at]
    });
    let influence = (design.tr_mul(&design)).try_inverse().unwrap() * design.transpose();
    let estimates = &influence * DVector::from_vec(x.clone());
    let left_out = |row: usize| {
        (x[row] - (design.row(row) * &estimates)[0])
            / (1.0 - (design.row(row) * influence.column(row))[0])
    };
    let ours = ["treated", "age", "site"].map(|name| coefficients(&found, name)).concat();
    for (at, Coefficient { estimate, interval: [low, high], .. }) in ours.iter().enumerate() {
        let error =
            (0..400).map(|row| (influence[(at, row)] * left_out(row)).powi(2)).sum::<f64>().sqrt();
        close(*estimate, estimates[at], 1e-4 * error);
        // Student's t, with 200 degrees of freedom or more.
        close((high - low) / 2.0 / error, 1.968, 0.005);
    }
    assert_eq!([&ours[3].level, &ours[3].baseline], [&Some("2".into()), &Some("0".into())]);
    let line =
        regex::Regex::new(r"\ntreated +\S+  \S+ for 1 over 0 \(95%: \S+ to \S+\)\n").unwrap();
    assert!(line.is_match(&format!("{found}\n")), "{found}");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Design {
    FewRows,
    Lopsided,
    CloseColumn,
    CurvedConfounder,
    LargeFactor,
    MatchedPairs,
    WithinClusters,
    BetweenClusters,
    Wandering,
    SamplingWeights,
    Rate,
    Odds,
}

/// Whether the interval of a treatment, whose effect is 0.5 on the scale of the link, lies wholly to one side of that.
fn misses(design: Design, seed: u64) -> bool {
    let rows = if design == Design::FewRows { 20 } else { [120, 300][seed as usize % 2] };
    let mut draws = Draws::new(rows, seed);
    let [age, luck, own, of_cluster] = [(); 4].map(|()| draws.normal());
    let site = match design {
        Design::LargeFactor => draws.levels(30),
        Design::MatchedPairs => Vec::from_iter((0..rows).map(|row| (row / 2) as f64)),
        _ => draws.levels(3),
    };
    let cluster = |row: usize| row * 12 / rows;
    let treated = Vec::from_iter((0..rows).map(|row| match design {
        Design::Lopsided => f64::from(row % 15 == 0),
        Design::CloseColumn => age[row] + 0.1 * own[row],
        Design::CurvedConfounder => f64::from(age[row].powi(2) + own[row] > 1.0),
        Design::LargeFactor => f64::from(site[row] / 10.0 + own[row] > 1.5),
        Design::MatchedPairs => (row % 2) as f64,
        Design::BetweenClusters => f64::from(cluster(row) % 3 == 0),
        Design::Wandering => (row as f64 / 9.0).sin(),
        _ => f64::from(0.5 * age[row] + own[row] > 0.0),
    }));
    let weights = Vec::from_iter(draws.normal().iter().map(|z| (0.7 * z).exp()));
    let mut drift = 0.0;
    let value = |row: usize| {
        let sum = 0.5 * treated[row] + 0.5 * age[row] + (site[row] % 3.0 - 1.0) / 2.0;
        drift = 0.7 * drift + luck[row];
        match design {
            Design::Rate => {
                Poisson::new(weights[row] * sum.exp()).unwrap().sample(&mut draws.random)
                    / weights[row]
            }
            Design::Odds => f64::from(draws.random.random_bool(1.0 / (1.0 + (-sum).exp()))),
            Design::CurvedConfounder => sum + age[row].powi(2) + luck[row],
            Design::WithinClusters | Design::BetweenClusters => {
                sum + of_cluster[cluster(row)] + luck[row]
            }
            Design::Wandering => sum + drift,
            _ => sum + (1.0 + treated[row].abs()) * luck[row],
        }
    };
    let x = Vec::from_iter((0..rows).map(value));

    let mut offer =
        Offer::default().numbers("treated", &treated).numbers("age", &age).labels("site", &site);
    let mut explainer = Explainer::new().start_with(&offer.names);
    let clusters = Partition::from_labels((0..rows).map(cluster)).unwrap();
    let ones = vec![1.0; rows];
    let zeros = vec![0.0; rows];
    let response = match design {
        Design::WithinClusters | Design::BetweenClusters => Response::new(&x).clusters(&clusters),
        Design::SamplingWeights | Design::Rate => Response::new(&x).sampling_weights(&weights),
        _ => Response::summarised(&ones, &x, &zeros),
    };
    if design == Design::Rate {
        explainer = explainer.link(Link::Log);
    }
    if design == Design::Wandering {
        offer.table = offer.table.with_dates("day", Vec::from_iter((0..).take(rows))).unwrap();
        offer.names.push("day".into());
    }
    let found = explainer.explain(response, &offer.table, &offer.names).unwrap();
    let truth = if found.link() == Link::Identity { 0.5 } else { 0.5_f64.exp() };
    let [low, high] = coefficients(&found, "treated")[0].interval;
    !(low..=high).contains(&truth)
}

/// `CONDMEAN_RUNS` draws that many tables of each design.
#[test]
fn intervals_cover_the_truth() {
    use Design::*;
    let runs: u64 = std::env::var("CONDMEAN_RUNS").map_or(150, |runs| runs.parse().unwrap());
    let designs = [
        FewRows,
        Lopsided,
        CloseColumn,
        CurvedConfounder,
        LargeFactor,
        MatchedPairs,
        WithinClusters,
        BetweenClusters,
        Wandering,
        SamplingWeights,
        Rate,
        Odds,
    ];
    let coverages = designs.map(|design| {
        let missed = (0..runs).into_par_iter().filter(|&seed| misses(design, seed)).count();
        println!("{design:?}: {:.3}", 1.0 - missed as f64 / runs as f64);
        1.0 - missed as f64 / runs as f64
    });
    // Each may fall three standard errors short. Together they must be neither too narrow nor too wide.
    let least = 0.95 - 3.0 * (0.95 * 0.05 / runs as f64).sqrt();
    assert!(coverages.iter().all(|&coverage| coverage > least), "{coverages:?}");
    close(mean_and_sd(&coverages).0, 0.955, 0.02);
}

#[test]
fn controls_that_cannot_be_told_apart_or_have_no_events_get_wide_intervals() {
    let mut draws = Draws::new(200, 0);
    let arm = draws.levels(2);
    let offer = Offer::default().labels("arm", &arm).labels("clinic", &arm);
    let explain = |x: &[f64], names: &[&str]| {
        Explainer::new().start_with(names).explain(x, &offer.table, names).unwrap()
    };
    let [low, high] =
        coefficients(&explain(&draws.around(1.0, |row| arm[row]), &["arm", "clinic"]), "arm")[0]
            .interval;
    assert!(low < -100.0 && high > 100.0, "{low} to {high}");

    let events = Vec::from_iter((0..200).map(|row| f64::from(arm[row] == 0.0 && row % 20 == 0)));
    let [low, high] = coefficients(&explain(&events, &["arm"]), "arm")[0].interval;
    assert!(low < 0.01 && high > 1.0, "{low} to {high}");
}

#[test]
fn a_treatment_that_the_clinic_decides_gets_no_coefficient() {
    let clinic = Vec::from_iter((0..500).map(|row| f64::from(row / 5)));
    let treated = Vec::from_iter(clinic.iter().map(|clinic| clinic % 2.0));
    let offer = Offer::default().labels("treated", &treated).labels("clinic", &clinic);
    let x = Draws::new(500, 0).normal();
    let found = Explainer::new().start_with(&offer.names).explain(&x, &offer.table, &offer.names);
    assert_eq!(coefficients(&found.unwrap(), "treated"), []);
}

#[test]
fn arms_that_go_with_the_clinic_are_compared_within_clinics() {
    let clinic = Vec::from_iter((0..4000).map(|row| f64::from(row / 40)));
    let arm =
        Vec::from_iter((0..4000).map(|row| f64::from((row / 40 + i32::from(row % 20 == 0)) % 3)));
    let luck = Draws::new(4000, 0).normal();
    let x =
        Vec::from_iter((0..4000).map(|row| 3.0 * (clinic[row] % 3.0) - arm[row] + 0.3 * luck[row]));
    let offer = Offer::default().labels("arm", &arm).labels("clinic", &clinic);
    let found = Explainer::new().start_with(&offer.names).explain(&x, &offer.table, &offer.names);
    let arms = coefficients(&found.unwrap(), "arm");
    assert_eq!(arms.len(), 2);
    for Coefficient { level, baseline, estimate, .. } in arms {
        let [level, baseline] = [level, baseline].map(|arm| arm.unwrap().parse::<f64>().unwrap());
        close(estimate, baseline - level, 0.1);
    }
}
