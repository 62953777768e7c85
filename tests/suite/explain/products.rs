//! Slopes that differ between labels, or that change with another number.

use condmean::{Effect, Link};

use super::model::part_by_hand;
use super::*;

fn joint(found: &Explanation) -> Option<&Effect> {
    found.effects().iter().find(|effect| effect.columns().len() == 2)
}

/// The mean share of the truth that is reached on new rows. `design` gives a table and its truth.
fn reached(rows: usize, design: impl Fn(&mut Draws) -> (Offer, Vec<f64>)) -> f64 {
    mean_of(20, |seed| {
        let mut draws = Draws::new(rows, seed);
        let (offer, truth) = design(&mut draws);
        let found = offer.fit(&draws.around(1.0, |row| truth[row]));
        let (new, new_truth) = design(&mut Draws::new(2000, !seed));
        share(&new_truth, &guesses(&found, &new.table))
    })
}

fn product_of(a: &[f64], b: &[f64], useless: &[f64]) -> (Offer, Vec<f64>) {
    let offer = Offer::default().numbers("a", a).numbers("b", b).numbers("useless", useless);
    (offer, a.iter().zip(b).map(|(a, b)| 2.0 * a * b).collect())
}

#[test]
fn a_product_without_effects_of_its_columns_is_found_in_sixty_rows() {
    let share = reached(60, |draws| product_of(&draws.normal(), &draws.normal(), &draws.normal()));
    assert!(share > 0.95, "{share}");
}

#[test]
fn the_curves_of_close_or_long_tailed_columns_give_their_product_back() {
    let close = reached(500, |draws| {
        let a = draws.normal();
        product_of(&a, &draws.around(0.7, |row| 0.7 * a[row]), &draws.normal())
    });
    let long_tailed = reached(500, |draws| {
        let [a, b] = [(); 2].map(|()| Vec::from_iter(draws.normal().iter().map(|z| z.exp() - 1.6)));
        product_of(&a, &b, &draws.normal())
    });
    assert!(close > 0.98 && long_tailed > 0.95, "{close}, {long_tailed}");
}

#[test]
fn a_hump_is_no_product_with_a_close_column() {
    let invented = count(40, |seed| {
        let mut draws = Draws::new(500, seed);
        let a = draws.normal();
        let b = draws.around(0.6, |row| 0.8 * a[row]);
        let offer = Offer::default().numbers("a", &a).numbers("b", &b);
        joint(&offer.fit(&draws.around(1.0, |row| a[row] * a[row]))).is_some_and(Effect::is_clear)
    });
    assert!(invented <= 2, "{invented}");
}

#[test]
fn the_curves_of_two_close_columns_are_no_product() {
    let invented = count(100, |seed| {
        let mut draws = Draws::new(150, seed);
        let a = draws.normal();
        let b = draws.around(0.6, |row| 0.8 * a[row]);
        let found = Offer::default()
            .numbers("a", &a)
            .numbers("b", &b)
            .fit(&draws.around(1.0, |row| a[row].powi(2) + b[row].powi(2)));
        joint(&found).is_some_and(Effect::is_clear)
    });
    assert!(invented <= 5, "{invented}");
}

#[test]
fn lines_that_start_together_get_slopes_however_many_the_labels() {
    for labels in [5, 20] {
        let sloped = count(20, |seed| {
            let mut draws = Draws::new(800, seed);
            let (size, kind) = (draws.uniform(10.0), draws.levels(labels));
            let x = draws.around(2.0, |row| size[row] * kind[row] / f64::from(labels - 1));
            let found = Offer::default().numbers("size", &size).labels("kind", &kind).fit(&x);
            joint(&found).is_some_and(|effect| effect.reach().is_some())
        });
        assert!(sloped >= 15, "{sloped}");
    }
}

#[test]
fn straight_lines_get_no_log_link_but_counts_with_a_product_do() {
    let links = |is_count: bool| {
        count(20, |seed| {
            let mut draws = Draws::new(800, seed);
            let (size, kind) = (draws.uniform(10.0), draws.levels(3));
            let sum = |row: usize| 30.0 + 5.0 * kind[row] + (1.0 + kind[row]) * size[row];
            let count = |row| rand_distr::Poisson::new((sum(row) / 10.0 - 3.0).exp()).unwrap();
            let x = match is_count {
                true => Vec::from_iter((0..800).map(|row| draws.random.sample(count(row)))),
                false => draws.around(3.0, sum),
            };
            Offer::default().numbers("size", &size).labels("kind", &kind).fit(&x).link()
                == Link::Log
        })
    };
    let (of_lines, of_counts) = (links(false), links(true));
    assert!(of_lines <= 4 && of_counts >= 18, "{of_lines}, {of_counts}");
}

/// Three drugs, each given at its own doses, whose slopes are 0, 1 and 2.
fn doses(draws: &mut Draws) -> (Offer, Vec<f64>) {
    let drug = draws.levels(3);
    let dose = draws.around(1.0, |row| 5.0 + drug[row]);
    let truth = drug.iter().zip(&dose).map(|(drug, dose)| drug * (dose - 6.0)).collect();
    (Offer::default().labels("drug", &drug).numbers("dose", &dose), truth)
}

#[test]
fn each_label_gets_its_slope_and_the_report_gives_them() {
    let share = reached(150, doses);
    assert!(share > 0.93, "{share}");

    let mut draws = Draws::new(3000, 0);
    let (offer, truth) = doses(&mut draws);
    let found = offer.fit(&draws.around(0.001, |row| truth[row]));
    let own = found.effects().iter().find(|effect| effect.columns() == ["dose"]).unwrap();
    for cell in joint(&found).unwrap().cells() {
        let drug: f64 = cell.labels[0].as_ref().unwrap().parse().unwrap();
        close(own.cells()[0].slope + cell.slope, drug, 0.01);
    }
    let words = regex::Regex::new(
        r"for each 1 more of dose, -[\d.]+ extra if drug = 0,\s+\S+ extra if drug = 1,\s+\+[\d.]+ extra if drug = 2",
    );
    assert!(words.unwrap().is_match(&found.to_string()), "{found}");
}

#[test]
fn a_label_of_a_few_close_numbers_gets_no_slope_of_its_own() {
    let mut draws = Draws::new(300, 0);
    let kind = Vec::from_iter((0..300).map(|row| if row < 8 { 2.0 } else { f64::from(row % 2) }));
    let mut size = draws.normal();
    size[..8].iter_mut().for_each(|size| *size /= 100.0);
    let x = draws.around(1.0, |row| size[row] * (2.0 * kind[row].min(1.0) - 1.0));
    let found = Offer::default().labels("kind", &kind).numbers("size", &size).fit(&x);
    let new = Offer::default().labels("kind", &[2.0]).numbers("size", &[2.0]);
    assert!(joint(&found).is_some() && guesses(&found, &new.table)[0].abs() < 3.0, "{found}");
}

#[test]
fn predictions_can_be_worked_out_with_missing_values_and_far_numbers_in_any_units() {
    let mut draws = Draws::new(600, 0);
    let (a, b, kind) = (draws.normal(), draws.uniform(4.0), draws.levels(3));
    let x = draws.around(0.1, |row| 5.0 + 0.3 * a[row] * (b[row] + kind[row] - 3.0));
    let table = |unit: f64, stretch: f64, rows: usize| {
        let a = Vec::from_iter((0..rows).map(|row| unit * stretch * a[row]));
        Offer::default().numbers("a", &a).numbers("b", &b[..rows]).labels("kind", &kind[..rows])
    };
    for link in [Link::Identity, Link::Log] {
        let explain = |offer: &Offer| {
            Explainer::new().link(link).explain(&x, &offer.table, &offer.names).unwrap()
        };
        let (found, new) = (explain(&table(1.0, 1.0, 600)), table(1.0, 40.0, 50).table);
        assert_eq!(found.effects().iter().filter(|effect| effect.origin("a").is_some()).count(), 2);
        let top = found.highest_fitted_guess().unwrap_or(f64::MAX);
        for (row, guess) in
            guesses(&found, &new).into_iter().enumerate().filter(|(_, guess)| *guess < top)
        {
            let sum: f64 =
                found.effects().iter().map(|effect| part_by_hand(effect, &new, row)[0]).sum();
            let by_hand = if link == Link::Log {
                found.mean() * sum.exp()
            } else {
                (found.mean() + sum).max(0.0)
            };
            close(by_hand, guess, 1e-9);
        }
        let expected = guesses(&found, &table(1.0, 1.0, 600).table);
        for unit in [1e-200, 1e200] {
            let scaled = table(unit, 1.0, 600);
            all_close(&guesses(&explain(&scaled), &scaled.table), &expected, 1e-3);
        }
    }

    let with_gaps = Vec::from_iter(a.iter().zip(0..).map(|(&a, row)| (row % 9 > 0).then_some(a)));
    let table = Table::new().with_numbers("a", &with_gaps).unwrap().with_numbers("b", &b).unwrap();
    let found = Explainer::new().explain(&x, &table, ["a", "b"]).unwrap();
    let cells = joint(&found).unwrap().cells();
    assert!(cells.iter().all(|cell| cell.centre.is_none() == cell.labels[0].is_none()));
    close(mean_and_sd(&guesses(&found, &table)).0, found.mean(), 1e-9);
}

#[cfg(feature = "serde")]
#[test]
fn slopes_of_interactions_load_as_they_did_and_damage_is_refused() {
    use crate::input::stored::{check, fixture};

    let stored: Explanation =
        postcard::from_bytes(&fixture("explanation_v3_products.postcard")).unwrap();
    // It was fitted to a × (b + kind), for whole numbers a and b from 0 to 9.
    let new = Offer::default()
        .numbers("a", &[2.0, 12.0])
        .numbers("b", &[7.0, -1.0])
        .labels("kind", &[1.0, 0.0]);
    all_close(&guesses(&stored, &new.table), &[16.0, -12.0], 0.05);
    check("explanation_v3_products", &stored, |found| {
        let words =
            found.effects().iter().fold(found.to_string(), |all, effect| all + &effect.to_string());
        Ok(found
            .predict(&new.table)?
            .iter()
            .map(|guess| guess.mean)
            .chain([words.len() as f64])
            .collect())
    });
}

#[test]
fn a_product_within_very_different_clusters_gets_its_slope() {
    let clusters = Partition::from_labels((0..2000).map(|row| row / 20)).unwrap();
    let sloped = count(10, |seed| {
        let mut draws = Draws::new(2000, seed);
        let [a, b, of_cluster] = [(); 3].map(|()| draws.normal());
        let x = draws.around(1.0, |row| a[row] * b[row] + 3.0 * of_cluster[row / 20]);
        let offer = Offer::default().numbers("a", &a).numbers("b", &b);
        let found = offer.explain(Response::new(&x).clusters(&clusters));
        joint(&found).is_some_and(|effect| effect.reach().is_some())
    });
    assert_eq!(sloped, 10);
}

#[test]
fn a_label_of_a_few_close_numbers_gets_no_slope_of_its_own_without_noise_either() {
    let mut draws = Draws::new(300, 0);
    let kind = Vec::from_iter((0..300).map(|row| if row < 4 { 2.0 } else { f64::from(row % 2) }));
    let mut size = draws.normal();
    size[..4].copy_from_slice(&[0.0, 0.01, 0.02, 0.03]);
    let slopes = [-1.0, 1.0, 100.0];
    let x = draws.around(1e-4, |row| size[row] * slopes[kind[row] as usize]);
    let found = Offer::default().labels("kind", &kind).numbers("size", &size).fit(&x);
    let new = Offer::default().labels("kind", &[2.0]).numbers("size", &[2.0]);
    assert!(joint(&found).is_some() && guesses(&found, &new.table)[0].abs() < 10.0, "{found}");
}
