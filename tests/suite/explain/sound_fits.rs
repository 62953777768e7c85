//! Fits that once diverged, cancelled or predicted the impossible. Each is simulated here.

use condmean::Link;
use rand_distr::{Distribution, Poisson};

use super::*;

fn own_share(offer: &Offer, x: &[f64]) -> f64 {
    share(x, &guesses(&offer.fit(x), &offer.table))
}

fn importance_of(found: &Explanation, is_counted: impl Fn(&str) -> bool) -> f64 {
    let effects = found.effects().iter();
    let counted = effects.filter(|effect| effect.columns().iter().any(|name| is_counted(name)));
    counted.map(|effect| effect.importance()).sum()
}

#[test]
fn factors_that_multiply_less_a_fixed_cost() {
    for seed in 0..5 {
        let mut draws = Draws::new(2000, seed);
        let [a, b, c] = [(); 3].map(|()| draws.levels(5));
        let x = draws.around(10.0, |row| 10.0 * (0.6 * (a[row] + b[row] + c[row])).exp() - 200.0);
        let found = Offer::default().labels("a", &a).labels("b", &b).labels("c", &c).explain(&x);
        assert!(found.cross_validated_share() > Some(0.9), "{found}");
    }
}

#[test]
fn three_lopsided_flags_that_multiply() {
    let mut rows = Vec::new();
    for cell in 0..8_u32 {
        rows.extend(vec![cell; if cell & 1 == cell >> 1 & 1 { 1000 } else { 50 }]);
    }
    let flag = |bit: u32| Vec::from_iter(rows.iter().map(|cell| f64::from(cell >> bit & 1)));
    let value = |(cell, row): (&u32, u32)| f64::from(10_u32.pow(cell.count_ones()) + row % 5) - 7.0;
    let offer = Offer::default().labels("a", &flag(0)).labels("b", &flag(1)).labels("c", &flag(2));
    assert!(own_share(&offer, &Vec::from_iter(rows.iter().zip(0..).map(value))) > 0.999);
}

#[test]
fn two_large_factors_and_their_product() {
    let mut draws = Draws::new(20_000, 0);
    let [a, b, of_a, of_b] = [draws.levels(100), draws.levels(100), draws.normal(), draws.normal()];
    let x = draws.around(0.3, |row| (1.0 + of_a[a[row] as usize]) * (1.0 + of_b[b[row] as usize]));
    assert!(own_share(&Offer::default().labels("a", &a).labels("b", &b), &x) > 0.9);
}

#[test]
fn populations_that_span_five_orders_get_predictions_of_their_size() {
    let mut draws = Draws::new(3000, 0);
    let [country, year, size, growth] =
        [draws.levels(180), draws.levels(58), draws.normal(), draws.normal()];
    let of_country = |figures: &[f64], row: usize| figures[country[row] as usize];
    let x = draws.around(0.02, |row| {
        15.0 + 2.0 * of_country(&size, row) + year[row] * (0.02 + 0.01 * of_country(&growth, row))
    });
    let x = Vec::from_iter(x.into_iter().map(f64::exp));
    let offer = Offer::default().labels("country", &country).numbers("year", &year);
    let predictions = guesses(&offer.fit(&x), &offer.table);
    let largest = x.iter().copied().fold(0.0, f64::max);
    let reached = share(&x, &predictions);
    assert!(reached > 0.95 && predictions.iter().all(|&one| one < 2.0 * largest), "{reached}");
}

#[test]
fn counts_with_very_uneven_frequencies_are_never_fitted_worse_than_by_their_mean() {
    for seed in 0..200 {
        let rows = [30, 100, 300, 800][seed as usize % 4];
        let mut draws = Draws::new(rows, seed);
        let [a, b, kind, other] =
            [draws.normal(), draws.levels(10), draws.levels(4), draws.levels(3)];
        let counts =
            Vec::from_iter(draws.uniform(50_000_f64.ln()).iter().map(|size| size.exp().floor()));
        let mean = |row: usize| (0.5 * a[row] + 0.1 * b[row] + 0.3 * kind[row]).exp();
        let x = Vec::from_iter(
            (0..rows).map(|row| Poisson::new(mean(row)).unwrap().sample(&mut draws.random)),
        );
        let offer = Offer::default()
            .numbers("a", &a)
            .numbers("b", &b)
            .labels("kind", &kind)
            .labels("other", &other);
        // Summaries are fitted as frequencies are, but without the folds.
        let found = offer.explain(Response::summarised(&counts, &x, &vec![0.0; rows]));
        assert!(error_over_the_mean(&found, &offer.table, &x, &counts) <= 1.0, "{seed}\n{found}");
    }
}

#[test]
fn add_ons_that_share_a_level_do_not_cancel() {
    for seed in 0..3 {
        let mut draws = Draws::new(4000, seed);
        let [plan, months, luck] = [draws.levels(3), draws.levels(72), draws.uniform(1.0)];
        let add_on = |taken: Vec<f64>| {
            Vec::from_iter((0..4000).map(|row| if plan[row] == 0.0 { 2.0 } else { taken[row] }))
        };
        let add_ons = [(); 5].map(|()| add_on(draws.levels(2)));
        let taken = |row: usize| add_ons.iter().filter(|column| column[row] == 1.0).count() as f64;
        let fee = draws.around(1.0, |row| 20.0 + 25.0 * plan[row] + 7.0 * taken(row));
        let log_odds = |row: usize| 0.9 * plan[row] - 0.05 * months[row] - 0.15 * taken(row);
        let left = Vec::from_iter(
            (0..4000).map(|row| f64::from(luck[row] * (1.0 + (-log_odds(row)).exp()) < 1.0)),
        );
        let offer =
            Offer::default().labels("plan", &plan).numbers("fee", &fee).numbers("months", &months);
        let offer = add_ons
            .iter()
            .zip(1..)
            .fold(offer, |offer, (column, at)| offer.labels(&format!("extra{at}"), column));
        let found = offer.fit(&left);
        assert!(importance_of(&found, |name| name.starts_with("extra")) < 0.2, "{found}");
        assert_eq!(found.effects()[0].columns(), ["months"]);
    }
}

#[test]
fn a_missing_date_is_one_effect() {
    let clusters = Partition::from_labels((0..60).map(|row| row / 6)).unwrap();
    let shown = count(20, |seed| {
        let mut draws = Draws::new(60, seed);
        let [luck, of_cluster] = [draws.uniform(1.0), draws.normal()];
        let days =
            Vec::from_iter((0..60).map(|row| (luck[row] > 0.15).then_some(19_000 + row as i32)));
        let x = draws.around(1.0, |row| 5.0 * f64::from(days[row].is_none()) + of_cluster[row / 6]);
        let table = Table::new().with_dates("day", days).unwrap();
        let found = Explainer::new()
            .explain(Response::new(&x).clusters(&clusters), &table, ["day"])
            .unwrap();
        let cells = found.effects().iter().flat_map(|effect| effect.cells());
        let large =
            Vec::from_iter(cells.filter(|cell| cell.labels == [None] && cell.shift.abs() > 1.0));
        assert!(large.len() <= 1 && large.iter().all(|cell| cell.shift < 7.0), "{found}");
        large.len() == 1
    });
    assert!(shown >= 18, "{shown} of 20");
}

fn first_of_month(month: i32) -> i32 {
    let first = jiff::civil::date(2015 + (month / 12) as i16, 1 + (month % 12) as i8, 1);
    (first - jiff::civil::date(1970, 1, 1)).get_days()
}

fn months(range: std::ops::Range<i32>) -> Offer {
    let table = Table::new().with_dates("month", Vec::from_iter(range.map(first_of_month)));
    Offer { table: table.unwrap(), names: vec!["month".into()] }
}

#[test]
fn a_growing_season_keeps_its_peaks() {
    let truth = |month: usize| {
        100.0
            * 1.02_f64.powi(month as i32)
            * (1.0 + 0.3 * (month as f64 * std::f64::consts::FRAC_PI_6).sin())
    };
    let error = mean_of(10, |seed| {
        let x = Vec::from_iter(
            Draws::new(48, seed).around(0.02, |month| truth(month).ln()).into_iter().map(f64::exp),
        );
        let ahead = guesses(&months(0..48).fit(&x), &months(48..72).table);
        (0..24).map(|month| (ahead[month] / truth(48 + month) - 1.0).abs()).sum::<f64>() / 24.0
    });
    assert!(error < 0.03, "{error}");
}

#[test]
fn a_trend_goes_on_at_its_overall_rate_after_a_pause() {
    let x = Draws::new(120, 0).around(0.5, |month| month.min(110) as f64 - 50.0);
    let ahead = guesses(&months(0..120).fit(&x), &months(120..144).table);
    close(ahead[23] - ahead[11], 12.0, 1.0);
}

#[test]
fn a_number_far_beyond_its_range_raises_a_prediction_only_in_proportion() {
    let mut draws = Draws::new(300, 0);
    let [rate, state] = [draws.uniform(10.0), draws.levels(2)];
    let mean = |row: usize| (0.3 * rate[row] + 3.0 * state[row] - 2.0).exp();
    let x = Vec::from_iter(
        (0..300).map(|row| Poisson::new(mean(row)).unwrap().sample(&mut draws.random)),
    );
    let found = Offer::default().numbers("rate", &rate).labels("state", &state).fit(&x);
    let new = Offer::default().numbers("rate", &[10.0, 30.0, 1e6]).labels("state", &[0.0; 3]);
    let far = guesses(&found, &new.table);
    // The exponential itself would rise 400 times from 10 to 30.
    assert!(found.link() == Link::Log && far[0] < far[1] && far[2] < 10.0 * far[0], "{far:?}");
}

#[test]
fn a_proportion_is_predicted_within_0_and_1() {
    let mut draws = Draws::new(300, 0);
    let [a, b] = [draws.normal(), draws.normal()];
    let odds = draws.around(0.2, |row| 1.5 * a[row] + b[row]);
    let x = Vec::from_iter(odds.iter().map(|log_odds| 0.97 / (1.0 + (-log_odds).exp())));
    let found = Offer::default().numbers("a", &a).numbers("b", &b).fit(&x);
    let far = Offer::default().numbers("a", &[-5.0, 2.5, 5.0]).numbers("b", &[-5.0, 2.5, 5.0]);
    assert!(guesses(&found, &far.table).iter().all(|rate| (0.0..=1.0).contains(rate)));
    assert_eq!(found.limits(), (0.0, 1.0));
}

#[test]
fn a_rate_that_grows_exponentially_gets_the_log_link() {
    let logs = count(20, |seed| {
        let mut draws = Draws::new(300, seed);
        let [age, smokes] = [draws.levels(60), draws.levels(2)];
        let exposure = Vec::from_iter(draws.normal().iter().map(|z| 500.0 * z.exp()));
        let expected =
            |row: usize| exposure[row] * (0.08 * age[row] + 0.5 * smokes[row] - 8.0).exp();
        let rate = |row: usize| {
            Poisson::new(expected(row)).unwrap().sample(&mut draws.random) / exposure[row]
        };
        let rates = Vec::from_iter((0..300).map(rate));
        let offer = Offer::default().numbers("age", &age).labels("smokes", &smokes);
        offer.explain(Response::new(&rates).sampling_weights(&exposure)).link() == Link::Log
    });
    assert!(logs >= 19, "{logs} of 20");
}

#[test]
fn an_outlier_at_the_end_of_the_range_does_not_lift_its_neighbours() {
    let lifted = count(20, |seed| {
        let mut draws = Draws::new(300, seed);
        let mut size = draws.uniform(10.0);
        size[0] = 10.0;
        let mut x =
            Vec::from_iter(draws.around(0.3, |row| 0.1 * size[row]).into_iter().map(f64::exp));
        x[0] *= 15.0;
        let table = Offer::default().numbers("size", &size).table;
        let found = Explainer::new().link(Link::Log).explain(&x, &table, ["size"]).unwrap();
        guesses(&found, &Offer::default().numbers("size", &[9.9]).table)[0] > 1.5 * 0.99_f64.exp()
    });
    assert!(lifted <= 1, "{lifted} of 20");
}

#[test]
fn replicates_are_held_out_together_but_a_replicated_factorial_is_not() {
    let mut invented = 0;
    let claimed = (0..10).map(|seed| {
        let mut draws = Draws::new(100, seed);
        let [dose, a, b, c, own] = [(); 5].map(|()| draws.normal().repeat(4));
        let x = Draws::new(400, !seed).around(0.2, |row| dose[row] + own[row]);
        let found = Offer::default()
            .numbers("dose", &dose)
            .numbers("a", &a)
            .numbers("b", &b)
            .numbers("c", &c)
            .explain(&x);
        assert_eq!(found.copied_rows(), 300);
        invented += usize::from(clear_tables(&found) != ["dose"]);
        found.cross_validated_share().unwrap()
    });
    close(claimed.sum::<f64>() / 10.0, 0.48, 0.05);
    assert!(invented <= 1, "{invented} of 10");

    // All 15 contrasts of four flags, each as a column, in three replicates.
    let contrast =
        |mask: u32| Vec::from_iter((0..48_u32).map(|row| f64::from((row & mask).count_ones() % 2)));
    let design = (1..16)
        .fold(Offer::default(), |offer, mask| offer.numbers(&format!("{mask}"), &contrast(mask)));
    let found = design.explain(&Draws::new(48, 0).around(0.3, |row| (row % 4) as f64));
    assert_eq!((found.copied_rows(), clear_tables(&found)), (0, vec!["1".into(), "2".into()]));
}

#[test]
fn noise_that_wanders_in_time_seldom_makes_a_wandering_column_clear() {
    let invented = count(60, |seed| {
        let rows = [200, 600, 1500][seed as usize % 3];
        let mut draws = Draws::new(rows, seed);
        let [noise, first, second] = [0.9_f64, 0.97, 0.97].map(|memory| {
            let mut series = draws.normal();
            for row in 1..rows {
                series[row] =
                    memory * series[row - 1] + (1.0 - memory * memory).sqrt() * series[row];
            }
            series
        });
        let real = draws.normal();
        let mut offer = Offer::default()
            .numbers("real", &real)
            .numbers("idle 1", &first)
            .numbers("idle 2", &second);
        offer.table = offer.table.with_dates("day", Vec::from_iter((19_000..).take(rows))).unwrap();
        offer.names.push("day".into());
        let clear = clear_tables(
            &offer.fit(&Vec::from_iter((0..rows).map(|row| 0.5 * real[row] + noise[row]))),
        );
        assert!(clear.contains(&"real".into()), "{seed}");
        clear.iter().any(|table| table.contains("idle"))
    });
    println!("{invented} of 60");
    assert!(invented <= 9, "{invented} of 60");
}

/// Tiny tables with extreme values, weights and options.
#[test]
fn awkward_calls_give_finite_figures_or_an_error() {
    let fitted = count(1500, |seed| {
        let mut random = random(seed);
        let rows = random.random_range(2..9);
        let mut column = |options: &[f64]| {
            Vec::from_iter((0..rows).map(|_| options[random.random_range(0..options.len())]))
        };
        let x = column(
            [&[0.0, 1.0, 1e6][..], &[0.0, 0.0, 1.0], &[0.0, 0.5, 0.1], &[1.0, 2.0, 3.0, 5.0]]
                [seed as usize / 60 % 4],
        );
        let [a, kind, variances] =
            [&[0.0, 1.0, 2.0, 1e3][..], &[0.0, 1.0, 2.0], &[0.0, 1.0]].map(&mut column);
        let [counts, weights] =
            [[2.0, 5.0, 1e6], [1.0, 1e-20, 1e20]].map(|options| column(&options));
        let clusters =
            Partition::from_labels(column(&[0.0, 1.0]).iter().map(|&at| at as u8)).unwrap();
        let response = match seed % 5 {
            0 => Response::summarised(&counts, &x, &variances),
            1 => Response::new(&x).frequencies(&counts),
            2 => Response::new(&x).sampling_weights(&weights),
            3 => Response::new(&x).clusters(&clusters),
            _ => Response::new(&x),
        };
        let offer =
            Offer::default().numbers("a", &a).labels("kind", &kind).numbers("b", &variances);
        let mut explainer = Explainer::new().start_with(&offer.names[..seed as usize / 5 % 4]);
        if let Some(&link) = [Link::Log, Link::Logit].get(seed as usize / 20 % 3) {
            explainer = explainer.link(link);
        }
        let Ok(found) = explainer.explain(response, &offer.table, &offer.names) else {
            return false;
        };
        let new = Offer::default().labels("kind", &[0.0, 9.0]).numbers("b", &[0.0, 1e9]).table;
        let new = new.with_numbers("a", &[None, Some(-1e9)]).unwrap();
        assert!(
            guesses(&found, &new)
                .iter()
                .chain(&found.contributions(&new).unwrap())
                .all(|one| one.is_finite()),
            "{seed}"
        );
        assert!(!found.to_string().contains("NaN"), "{seed}\n{found}");
        true
    });
    assert!(fitted > 1000, "{fitted} of 1,500");
    let table = Offer::default().numbers("a", &[1.0, 2.0]).table;
    let around_zero = Response::summarised(&[5.0, 5.0], &[0.0, 0.0], &[1.0, 1.0]);
    refused(
        Explainer::new().link(Link::Log).explain(around_zero, &table, ["a"]),
        &["log link", "row index 0"],
    );
}

#[test]
fn a_promotion_is_found_beside_a_trend_that_wanders_far_more() {
    let found = count(10, |seed| {
        let mut draws = Draws::new(1000, seed);
        let mut level = draws.normal();
        for day in 1..1000 {
            level[day] += level[day - 1];
        }
        let of_fortnights = draws.levels(2);
        let promotion = Vec::from_iter((0..1000).map(|day| of_fortnights[day / 14]));
        let mut offer = Offer::default().labels("promotion", &promotion);
        offer.table = offer.table.with_dates("day", Vec::from_iter(19_000..20_000)).unwrap();
        offer.names.push("day".into());
        clear_tables(&offer.fit(&draws.around(1.0, |day| level[day] + 5.0 * promotion[day])))
            .contains(&"promotion".into())
    });
    assert!(found >= 9, "{found} of 10");
}
