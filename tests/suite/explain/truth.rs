//! What is chosen and what is claimed, on simulated tables whose truth is known.

use super::*;

#[test]
fn the_true_tables_and_cuts_are_found() {
    let exact = count(20, |seed| {
        let study = Study::draw(2000, seed);
        let found =
            Offer { table: study.table, names: NAMES.map(String::from).into() }.fit(&study.x);
        assert_eq!(found.bins("age").unwrap().edges(), [40.0]);
        assert!(found.bins("dose").unwrap().edges().len() > 1);
        // Of the true signal's variance 4.45, the age's own effect is 3.36.
        close(found.effects()[0].importance(), 3.36 / 4.45, 0.06);
        clear_tables(&found) == ["age", "dose", "shift", "shift*age"]
    });
    assert!(exact >= 16, "{exact} of 20");
}

#[test]
fn the_claimed_share_and_the_importances_errors_hold() {
    let new = Study::draw(20_000, 1000);
    for (rows, runs, slack) in [(150, 40, 0.03), (1500, 40, 0.015)] {
        let (mut gaps, mut importances, mut errors, mut covered) = (vec![], vec![], vec![], 0);
        for seed in 0..runs {
            let study = Study::draw(rows, seed);
            let found = study.explain(&study.x);
            let gap = found.cross_validated_share().unwrap()
                - share(&new.x, &guesses(&found, &new.table));
            covered += u64::from(gap.abs() < 2.0 * found.standard_error().unwrap());
            gaps.push(gap);
            importances.push(found.effects()[0].importance());
            errors.push(found.effects()[0].standard_error().unwrap());
        }
        close(mean_and_sd(&gaps).0, 0.0, slack);
        assert!(10 * covered >= 9 * runs, "{rows} rows: {covered} of {runs} are covered");
        let ratio = mean_and_sd(&errors).0 / mean_and_sd(&importances).1;
        assert!((0.7..1.6).contains(&ratio), "{rows} rows: the error is {ratio} times the spread");
    }
}

#[test]
fn noise_is_not_explained() {
    let shapes: [fn(f64) -> f64; 3] = [|z| z, |z| (1.5 * z).exp(), |z| f64::from(z > 1.5)];
    for (shape, (rows, copies)) in
        shapes.iter().flat_map(|shape| [(60, 1), (200, 3), (700, 1)].map(|size| (shape, size)))
    {
        let false_alarms = count(100, |seed| {
            let (mut draws, mut offer) = (Draws::new(rows, seed), Offer::default());
            for copy in 0..copies {
                let skewed = Vec::from_iter(draws.normal().into_iter().map(f64::exp));
                offer = offer
                    .numbers(&format!("normal {copy}"), &draws.normal())
                    .numbers(&format!("skewed {copy}"), &skewed)
                    .labels(&format!("few {copy}"), &draws.levels(3))
                    .labels(&format!("many {copy}"), &draws.levels(30));
            }
            !offer.fit(&Vec::from_iter(draws.normal().into_iter().map(shape))).effects().is_empty()
        });
        assert!(false_alarms <= 5, "{false_alarms} of 100 tables of {rows} rows");
    }
}

#[test]
fn noise_beside_a_real_column_pays_for_its_rivals() {
    for (rivals, most) in [(1, 5), (100, 5)] {
        let false_alarms = count(100, |seed| {
            let mut draws = Draws::new(300, seed);
            let real = draws.levels(2);
            let add = |offer: Offer, at| offer.labels(&format!("noise {at}"), &draws.levels(4));
            let offer = (0..rivals).fold(Offer::default().labels("real", &real), add);
            clear_tables(&offer.fit(&draws.around(1.0, |row| real[row]))).len() > 1
        });
        assert!(false_alarms <= most, "{false_alarms} of 100 tables with {rivals} rivals");
    }
}

#[test]
fn a_few_outliers_bear_out_no_table() {
    let mut draws = Draws::new(500, 0);
    let (real, mut x) = (draws.levels(2), draws.normal());
    let rare = Vec::from_iter((0..500).map(|row| f64::from(row < 4)));
    x[..2].fill(12.0);
    let offer = Offer::default().labels("rare", &rare).labels("real", &real);
    assert!(offer.fit(&x).effects().is_empty());
    x.iter_mut().zip(&real).for_each(|(x, real)| *x += real);
    assert_eq!(clear_tables(&offer.fit(&x)), ["real"]);
}

#[test]
fn many_small_groups_are_a_cause() {
    // A thousand schools of three pupils, where the school is 30% of the variance.
    let school = Vec::from_iter((0..3000).map(|row| f64::from(row / 3)));
    let claimed = mean_of(10, |seed| {
        let mut draws = Draws::new(3000, seed);
        let quality = draws.normal();
        let x = draws.around(0.7_f64.sqrt(), |row| 0.3_f64.sqrt() * quality[row / 3]);
        let mut offer = Offer::default().labels("school", &school);
        if seed % 2 == 1 {
            offer = offer.labels("sex", &draws.levels(2)).numbers("age", &draws.normal());
        }
        let found = offer.explain(&x);
        assert_eq!(clear_tables(&found), ["school"]);
        found.cross_validated_share().unwrap()
    });
    // Two schoolmates give the best guess 13.8%.
    close(claimed, 0.138, 0.02);
}

#[test]
fn a_parity_is_one_table_by_its_two_coins() {
    for noise in [0.05, 1.0] {
        let exact = count(50, |seed| {
            let mut draws = Draws::new(1000, seed);
            let coins = [(); 12].map(|()| draws.levels(2));
            let x = draws.around(noise, |row| (coins[3][row] - coins[8][row]).abs());
            let named = coins.iter().zip('a'..);
            let offer = named.fold(Offer::default(), |offer, (coin, name)| {
                offer.labels(&name.to_string(), coin)
            });
            let found = offer.fit(&x);
            let has_own = |coin: &str| tables(&found).contains(&coin.into());
            clear_tables(&found) == ["d*i"] && !has_own("d") && !has_own("i")
        });
        assert!(exact >= 45, "{exact} of 50");
    }
}

#[test]
fn a_third_column_joins_only_if_it_adds() {
    let exact = count(100, |seed| {
        let mut draws = Draws::new(1000, seed);
        let [a, b, size] = [draws.levels(2), draws.levels(2), draws.uniform(6.0)];
        let x = draws.around(0.5, |row| 2.0 * a[row] * b[row] + size[row].sin());
        let found = Offer::default().labels("a", &a).labels("b", &b).numbers("size", &size).fit(&x);
        tables(&found) == ["a", "a*b", "b", "size"]
    });
    assert!(exact >= 92, "{exact} of 100");
}

#[test]
fn a_step_is_one_edge_and_a_slope_one_piece() {
    let exact = count(100, |seed| {
        let mut draws = Draws::new(2000, seed);
        let age = draws.uniform(80.0);
        let x = draws.around(1.0, |row| 2.0 * f64::from(age[row] >= 18.0));
        let found = Offer::default().numbers("age", &age).fit(&x);
        found.effects()[0].bins("age").unwrap().edges() == [18.0]
            && found.effects()[0].range().is_none()
    });
    assert!(exact >= 90, "{exact} of 100");

    let straight = count(100, |seed| {
        let mut draws = Draws::new(300, seed);
        let size = draws.uniform(3.0);
        let found =
            Offer::default().numbers("size", &size).fit(&draws.around(1.0, |row| size[row]));
        found.effects()[0].cells().len() == 1
    });
    assert!(straight >= 85, "{straight} of 100");
}

#[test]
fn an_exact_line_is_one_piece_in_a_long_tail_too() {
    let size = Vec::from_iter(Draws::new(1000, 0).normal().into_iter().map(f64::exp));
    let offer = Offer::default().numbers("size", &size);
    let found = offer.fit(&size);
    assert_eq!(found.effects()[0].cells().len(), 1);
    all_close(&guesses(&found, &offer.table), &size, 1e-5);
}

#[test]
fn smooth_effects_and_their_interaction_are_fitted_well() {
    // Friedman's first simulation, whose signal is 96% of the variance.
    let draw = |rows, seed| {
        let mut draws = Draws::new(rows, seed);
        let u = [(); 10].map(|()| draws.uniform(1.0));
        let x = draws.around(1.0, |row| {
            let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|at| u[at][row]);
            10.0 * (std::f64::consts::PI * a * b).sin()
                + 20.0 * (c - 0.5).powi(2)
                + 10.0 * d
                + 5.0 * e
        });
        let named = u.iter().zip('a'..);
        (named.fold(Offer::default(), |offer, (u, name)| offer.numbers(&name.to_string(), u)), x)
    };
    let (new, new_x) = draw(10_000, 100);
    for (rows, least) in [(300, 0.915), (3000, 0.95)] {
        let (old, x) = draw(rows, 0);
        let found = old.fit(&x);
        assert!(share(&new_x, &guesses(&found, &new.table)) > least, "{found}");
    }
}

#[test]
fn a_column_of_many_levels_does_not_use_up_the_rows() {
    // Alone, the batch explains the most. Four small columns together explain far more.
    let mut draws = Draws::new(3000, 0);
    let (bits, lot) = ([(); 4].map(|()| draws.levels(2)), draws.levels(100));
    let batch =
        Vec::from_iter((0..3000).map(|row| 4.0 * lot[row] + 2.0 * bits[0][row] + bits[1][row]));
    let x = draws.around(0.3, |row| bits.iter().map(|bit| bit[row]).sum());
    let named = bits.iter().zip(["a", "b", "c", "d"]);
    let offer = named.fold(Offer::default().labels("batch", &batch), |offer, (bit, name)| {
        offer.labels(name, bit)
    });
    assert_eq!(offer.fit(&x).left_out(), ["batch"]);
}

#[test]
fn sampling_weights_explain_the_population() {
    // Nine sampled rows in ten come from a stratum that is a tenth of the population.
    let (study, mut random) = (Study::draw(3000, 0), random(1));
    let is_common = Vec::from_iter((0..3000).map(|row| row % 10 == 0));
    let noise = study.table.numbers("noise").unwrap();
    let x = (0..3000).map(|row| match is_common[row] {
        true => study.x[row],
        false => 4.0 * f64::from(noise[row] > 0.5) + random.random_range(0.0..2.0),
    });
    let (x, weights) = (Vec::from_iter(x), is_common.iter().map(|&is| if is { 81.0 } else { 1.0 }));
    let weights = Vec::from_iter(weights);
    assert_eq!(chosen(&study.explain(&x))[0], "noise");
    let found = study.explain(Response::new(&x).sampling_weights(&weights));
    assert_eq!(chosen(&found)[0], "age");
    assert_eq!(found.effects()[0].cells().iter().map(|cell| cell.row_count).sum::<u64>(), 3000);
}

#[test]
fn uneven_sampling_weights_are_no_evidence() {
    let false_alarms = count(40, |seed| {
        let mut draws = Draws::new(3000, seed);
        let weights = Vec::from_iter(draws.normal().into_iter().map(f64::exp));
        let offer =
            Offer::default().labels("town", &draws.levels(30)).numbers("age", &draws.levels(60));
        !offer
            .explain(Response::new(&draws.normal()).sampling_weights(&weights))
            .effects()
            .is_empty()
    });
    assert!(false_alarms <= 2, "{false_alarms} of 40");
}

#[test]
fn a_level_of_few_rows_hides_no_interaction() {
    for seed in 0..10 {
        let mut draws = Draws::new(240, seed);
        let (age, mut shift) = (draws.uniform(6.0), draws.levels(3));
        shift[..3].fill(7.0);
        let x = draws.around(0.8, |row| {
            6.0 * f64::from(age[row] >= 4.0) * (1.0 + f64::from(shift[row] == 1.0))
        });
        let found = Offer::default().numbers("age", &age).labels("shift", &shift).fit(&x);
        assert_eq!(tables(&found), ["age", "age*shift", "shift"]);
    }
}

#[test]
fn eight_rows_can_show_a_plain_effect() {
    let group = [0.0, 1.0].repeat(4);
    let x = Draws::new(8, 0).around(0.1, |row| 10.0 * group[row]);
    let found = Offer::default().labels("group", &group).explain(&x);
    assert!(found.cross_validated_share() > Some(0.99), "{found}");
}

#[test]
fn a_few_outliers_bear_out_no_joint_table() {
    let mut draws = Draws::new(400, 0);
    let [a, b] = [draws.levels(8), draws.levels(8)];
    let mut x = draws.around(1.0, |row| a[row] + b[row]);
    (0..400).filter(|&row| a[row] == 3.0 && b[row] == 4.0).take(3).for_each(|row| x[row] += 25.0);
    assert_eq!(tables(&Offer::default().labels("a", &a).labels("b", &b).fit(&x)), ["a", "b"]);
}

#[test]
fn a_weak_column_that_overlaps_a_chosen_one_is_found_more_often_than_not() {
    let found = count(100, |seed| {
        let mut draws = Draws::new(300, seed);
        let length = draws.normal();
        let width = draws.around(0.6, |row| length[row]);
        let x = draws.around(1.0, |row| length[row] + 0.4 * width[row]);
        Offer::default()
            .numbers("length", &length)
            .numbers("width", &width)
            .fit(&x)
            .left_out()
            .is_empty()
    });
    assert!(found >= 50, "{found} of 100");
}

#[test]
fn one_heavy_weight_does_not_cost_the_sample_its_size() {
    let mut draws = Draws::new(2000, 0);
    let (town, mut weights) = (draws.levels(30), vec![1.0; 2000]);
    weights[0] = 25.0;
    let x = draws.around(1.0, |row| 0.04 * town[row]);
    let found = Offer::default()
        .labels("town", &town)
        .explain(Response::new(&x).sampling_weights(&weights));
    assert!(found.cross_validated_share() > Some(0.05), "{found}");
}

#[test]
fn the_error_of_a_twins_importance_is_large_but_possible() {
    let error = |seed| {
        let mut draws = Draws::new(200, seed);
        let truth = draws.normal();
        let [left, right, x] = [0.02, 0.02, 1.0].map(|noise| draws.around(noise, |row| truth[row]));
        let other = draws.levels(2);
        let x = Vec::from_iter(x.iter().zip(&other).map(|(x, other)| x + other));
        let offer = Offer::default().numbers("left", &left).numbers("right", &right);
        offer.labels("other", &other).explain(&x).effects()[0].standard_error().unwrap()
    };
    let largest = (0..8).map(error).fold(0.0, f64::max);
    assert!((0.3..=0.5).contains(&largest), "{largest}");
}

#[test]
fn a_wavy_curve_gets_no_bins_for_its_own_errors() {
    let mut draws = Draws::new(2000, 0);
    let phase = draws.uniform(60.0);
    let x = draws.around(1.0, |row| 0.5 * phase[row].sin());
    let bins = Offer::default().numbers("phase", &phase).fit(&x).effects()[0].cells().len();
    assert!(bins <= 50, "{bins}");
}
