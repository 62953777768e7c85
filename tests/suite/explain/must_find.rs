//! Effects that a plain call must find, each simulated here.

use condmean::Link;

use super::*;

/// The columns A, B, … of a full factorial design at the levels −1 and 1.
fn factorial(factors: usize) -> (Offer, Vec<Vec<f64>>) {
    let column =
        |bit| Vec::from_iter((0..1 << factors).map(|row| f64::from(2 * (row >> bit & 1) - 1)));
    let columns = Vec::from_iter((0..factors).map(column));
    let named = columns.iter().zip('A'..);
    (
        named.fold(Offer::default(), |offer, (column, name)| {
            offer.numbers(&name.to_string(), column)
        }),
        columns,
    )
}

#[test]
fn four_exact_effects_in_sixteen_rows() {
    let (offer, columns) = factorial(4);
    let found = offer
        .explain(&Vec::from_iter((0..16).map(|row| columns.iter().map(|x| x[row]).sum::<f64>())));
    assert_eq!(tables(&found), ["A", "B", "C", "D"]);
    assert!(found.cross_validated_share() > Some(0.9), "{found}");
}

#[test]
fn a_factorial_with_two_interactions() {
    let (offer, x) = factorial(4);
    let truth = |row: usize| {
        70.0 + 5.0 * x[2][row]
            + 7.0 * x[3][row]
            + x[0][row] * (11.0 - 9.0 * x[2][row] + 8.0 * x[3][row])
    };
    let reached = mean_of(40, |seed| {
        let found = offer.fit(&Draws::new(16, seed).around(2.5, truth));
        share(&Vec::from_iter((0..16).map(truth)), &guesses(&found, &offer.table))
    });
    assert!(reached > 0.95, "{reached}");
}

#[test]
fn a_latin_square() {
    let levels = [(1, 0), (0, 1), (1, 1)]
        .map(|(a, b)| Vec::from_iter((0..25).map(|row| f64::from((a * (row / 5) + b * row) % 5))));
    let offer = Offer::default()
        .labels("row", &levels[0])
        .labels("column", &levels[1])
        .labels("treatment", &levels[2]);
    let truth = Vec::from_iter(
        (0..25).map(|row| 3.0 * levels[0][row] - 2.0 * levels[1][row] + 3.0 * levels[2][row]),
    );
    let reached = mean_of(40, |seed| {
        share(
            &truth,
            &guesses(&offer.fit(&Draws::new(25, seed).around(1.0, |row| truth[row])), &offer.table),
        )
    });
    assert!(reached > 0.95, "{reached}");
}

#[test]
fn two_large_levels_among_many_small_ones() {
    let level = Vec::from_iter(
        (0..2300).map(|row| f64::from(if row < 2000 { row % 2 } else { 2 + (row - 2000) / 3 })),
    );
    let truth =
        Vec::from_iter(level.iter().map(|&level| if level < 2.0 { 5.0 * level } else { 2.5 }));
    let offer = Offer::default().labels("level", &level);
    let reached = mean_of(20, |seed| {
        share(
            &truth,
            &guesses(
                &offer.fit(&Draws::new(2300, seed).around(1.0, |row| truth[row])),
                &offer.table,
            ),
        )
    });
    assert!(reached > 0.98, "{reached}");
}

#[test]
fn the_difference_of_close_columns_is_two_lines() {
    for correlation in [0.99_f64, 0.999, 0.9999] {
        let gap = (2.0 - 2.0 * correlation).sqrt();
        let draw = |seed| {
            let mut draws = Draws::new(500, seed);
            let revenue = draws.around(1.0, |_| 10.0);
            let cost = draws.around(gap, |row| revenue[row]);
            let truth = Vec::from_iter(revenue.iter().zip(&cost).map(|(a, b)| a - b));
            let offer = Offer::default()
                .numbers("revenue", &revenue)
                .numbers("cost", &cost)
                .numbers("age", &draws.normal());
            (offer, draws.around(0.4 * gap, |row| truth[row]), truth)
        };
        let (new, new_x, truth) = draw(100);
        let exact = count(10, |seed| {
            let (offer, x, _) = draw(seed);
            let found = offer.explain(&x);
            let guesses = guesses(&found, &new.table);
            assert!(share(&truth, &guesses) > 0.95, "{found}");
            close(found.cross_validated_share().unwrap(), share(&new_x, &guesses), 0.06);
            clear_tables(&found) == ["cost", "revenue"]
                && found.effects().iter().all(|effect| effect.columns().len() == 1)
        });
        assert!(exact >= 9, "{exact} of 10 at {correlation}");
    }
}

#[test]
fn one_label_of_two_hundred_stands_out() {
    let mut label = Vec::from_iter((0..20_000).map(|row| f64::from(1 + row % 199)));
    label[..20].fill(0.0);
    let offer = Offer::default().labels("label", &label);
    for seed in 0..10 {
        let found =
            offer.fit(&Draws::new(20_000, seed).around(1.0, |row| 3.0 * f64::from(row < 20)));
        assert!(guesses(&found, &offer.table)[0] > 2.0, "{found}");
    }
}

#[test]
fn numbered_products_are_explained_as_their_labels_are() {
    let mut draws = Draws::new(6000, 0);
    let (product, worth) = (draws.levels(600), draws.normal());
    let x = draws.around(0.5, |row| worth[product[row] as usize]);
    let [numbered, labelled] = [
        Offer::default().numbers("product", &product),
        Offer::default().labels("product", &product),
    ];
    let shares =
        [numbered, labelled].map(|offer| offer.explain(&x).cross_validated_share().unwrap());
    close(shares[0], shares[1], 0.01);
    assert!(shares[0] > 0.75);
}

#[test]
fn a_line_holds_in_a_long_tail_and_goes_on_beyond_it() {
    let draw = |seed| {
        let mut draws = Draws::new(500, seed);
        let staff = Vec::from_iter(draws.normal().iter().map(|z| (3.0 + 1.3 * z).exp()));
        let truth = Vec::from_iter(staff.iter().map(|staff| 10.0 * staff));
        let x = Vec::from_iter(
            draws.normal().iter().zip(&truth).map(|(z, truth)| truth * (1.0 + 0.15 * z).max(0.1)),
        );
        (Offer::default().numbers("staff", &staff).labels("sector", &draws.levels(3)), x, truth)
    };
    let reached = mean_of(20, |seed| {
        let ((offer, x, _), (new, _, truth)) = (draw(seed), draw(seed + 100));
        share(&truth, &guesses(&offer.fit(&x), &new.table))
    });
    assert!(reached > 0.97, "{reached}");

    let far = Offer::default().numbers("size", &[80.0, 150.0, 300.0]).table;
    let goes_on = count(20, |seed| {
        let mut draws = Draws::new(400, seed);
        let size = Vec::from_iter(draws.uniform(80.0).iter().map(|size| 40.0 + size));
        let found =
            Offer::default().numbers("size", &size).fit(&draws.around(15.0, |row| 3.0 * size[row]));
        assert_eq!(found.beyond_range(&far).unwrap(), [false, true, true]);
        (guesses(&found, &far)[2] - 900.0).abs() < 45.0
    });
    assert!(goes_on >= 18, "{goes_on} of 20");
}

#[test]
fn factors_that_multiply_need_no_joint_table() {
    let exact = count(10, |seed| {
        let mut draws = Draws::new(3000, seed);
        let ([store, day, promotion, season], size) =
            ([20, 7, 2, 4].map(|count| draws.levels(count)), draws.normal());
        let truth = |row: usize| {
            (5.0 + size[store[row] as usize]
                + 0.1 * day[row]
                + 0.4 * promotion[row]
                + 0.15 * season[row])
                .exp()
        };
        let x = Vec::from_iter(
            draws.around(0.1, |_| 1.0).iter().zip(0..).map(|(luck, row)| luck * truth(row)),
        );
        let offer = Offer::default()
            .labels("store", &store)
            .labels("day", &day)
            .labels("promotion", &promotion)
            .labels("season", &season);
        let found = offer.fit(&x);
        assert_eq!(found.link(), Link::Log);
        assert!(
            share(&Vec::from_iter((0..3000).map(truth)), &guesses(&found, &offer.table)) > 0.995,
            "{found}"
        );
        found.effects().len() == 4
    });
    assert!(exact >= 9, "{exact} of 10");
}

#[test]
fn one_event_in_a_thousand_shows_its_cause() {
    for seed in 0..10 {
        let mut draws = Draws::new(50_000, seed);
        let (risk, luck) = (draws.normal(), draws.uniform(1.0));
        let chance = |row: usize| 1.0 / (1.0 + (7.75 - 1.3 * risk[row]).exp());
        let x = Vec::from_iter((0..50_000).map(|row| f64::from(luck[row] < chance(row))));
        let offer = Offer::default().numbers("risk", &risk).labels("kind", &draws.levels(5));
        let found = offer.fit(&x);
        assert_eq!(clear_tables(&found), ["risk"]);
        let guesses = guesses(&found, &offer.table);
        close(guesses.iter().sum(), x.iter().sum(), 1e-6);
        assert!(share(&Vec::from_iter((0..50_000).map(chance)), &guesses) > 0.5, "{found}");
    }
}

#[test]
fn a_trait_of_the_clusters_that_is_measured_with_error() {
    let clusters = Partition::from_labels((0..4000).map(|row| row / 20)).unwrap();
    let draw = |seed| {
        let mut draws = Draws::new(4000, seed);
        let [of_cluster, luck] = [draws.normal(), draws.normal()];
        let measured = draws.around(0.4, |row| of_cluster[row / 20]);
        (
            Offer::default().numbers("measured", &measured),
            draws.around(0.7, |row| of_cluster[row / 20] + 0.5 * luck[row / 20]),
        )
    };
    for seed in 0..5 {
        let ((offer, x), (new, new_x)) = (draw(seed), draw(seed + 100));
        let found = [offer.explain(Response::new(&x).clusters(&clusters)), offer.fit(&x)];
        let [with, without] = found.map(|found| share(&new_x, &guesses(&found, &new.table)));
        assert!(with > 0.3 && with > without - 0.02, "{with} against {without}");
    }
}

#[test]
fn a_mistyped_row_is_set_aside_and_named() {
    let Study { mut x, table } = Study::draw(500, 0);
    let explain = |x: &[f64]| Explainer::new().explain(x, &table, NAMES).unwrap();
    let clean = explain(&x);
    x[17] = 1000.0 * x[17].abs().max(1.0);
    let found = explain(&x);
    assert_eq!((found.row_set_aside(), clear_tables(&found)), (Some(17), clear_tables(&clean)));
    assert!(
        found.to_string().contains("Row index 17 alone holds 9")
            && found.to_string().contains("set aside")
    );
    close(found.cross_validated_share().unwrap(), clean.cross_validated_share().unwrap(), 0.02);

    // A giant that its column accounts for is no mistake.
    let size = Vec::from_iter((0..100).map(|row| if row == 3 { 5000.0 } else { f64::from(row) }));
    let x = Draws::new(100, 0).around(5.0, |row| 2.0 * size[row]);
    assert_eq!(Offer::default().numbers("size", &size).explain(&x).row_set_aside(), None);
}

#[test]
fn noise_that_is_entered_three_times_explains_nothing() {
    let claimed = mean_of(10, |seed| {
        let mut draws = Draws::new(200, seed);
        let [a, b, group, x] = [draws.normal(), draws.normal(), draws.levels(25), draws.normal()]
            .map(|column| column.repeat(3));
        let found =
            Offer::default().numbers("a", &a).numbers("b", &b).labels("group", &group).explain(&x);
        assert!(found.copied_rows() == 400 && found.to_string().contains("400 rows are copies"));
        found.cross_validated_share().unwrap()
    });
    assert!(claimed < 0.01, "{claimed}");
}

#[test]
fn a_constant_an_identifier_and_the_order_of_the_clusters_change_nothing() {
    let mut draws = Draws::new(600, 0);
    let [a, b, kind, of_cluster] =
        [draws.normal(), draws.normal(), draws.levels(4), draws.normal()];
    let x = draws
        .around(1.0, |row| a[row].sin() + 0.1 * b[row] + 0.3 * kind[row] + of_cluster[row / 20]);
    let explain = |rows: &[usize], more: bool| {
        let take = |column: &[f64]| Vec::from_iter(rows.iter().map(|&row| column[row]));
        let mut offer = Offer::default()
            .numbers("a", &take(&a))
            .numbers("b", &take(&b))
            .labels("kind", &take(&kind));
        if more {
            offer = offer
                .numbers("one", &[1.0; 600])
                .labels("id", &Vec::from_iter((0..600).map(f64::from)));
        }
        let clusters = Partition::from_labels(rows.iter().map(|row| row / 20)).unwrap();
        (offer.explain(Response::new(&take(&x)).clusters(&clusters)), offer.table)
    };
    let (found, table) = explain(&Vec::from_iter(0..600), false);
    let (other, _) =
        explain(&Vec::from_iter((0..600).map(|row| row / 20 * 7 % 30 * 20 + row % 20)), true);
    all_close(&guesses(&other, &table), &guesses(&found, &table), 1e-7);
    assert_eq!(clear_tables(&other), clear_tables(&found));
}

#[test]
fn a_line_within_labels_that_goes_the_other_way_between_them() {
    for (rows, departments) in [(100, 5), (3000, 5), (1000, 16), (3000, 40), (4000, 200)] {
        let exact = count(10, |seed| {
            let mut draws = Draws::new(rows, seed);
            let department = draws.levels(departments);
            let age = draws.around(1.0, |row| 15.0 * department[row] / f64::from(departments));
            let x =
                draws.around(1.0, |row| 25.0 * department[row] / f64::from(departments) - age[row]);
            let found =
                Offer::default().labels("department", &department).numbers("age", &age).fit(&x);
            let line =
                found.effects().iter().find(|effect| effect.columns() == ["age"]).unwrap().cells();
            clear_tables(&found) == ["age", "department"]
                && line.len() <= 2
                && line.iter().all(|piece| (piece.slope + 1.0).abs() < 0.3)
        });
        assert!(exact >= 9, "{exact} of 10 tables of {rows} rows and {departments} departments");
    }
}

#[test]
fn the_bands_of_a_number_add_nothing_to_its_line() {
    let false_alarms = count(40, |seed| {
        let mut draws = Draws::new(500, seed);
        let age = draws.uniform(50.0);
        let band = Vec::from_iter(age.iter().map(|age| (age / 10.0).floor()));
        let x = draws.around(5.0, |row| age[row]);
        clear_tables(&Offer::default().labels("band", &band).numbers("age", &age).fit(&x))
            != ["age"]
    });
    assert!(false_alarms <= 2, "{false_alarms} of 40");
}

#[test]
fn a_giant_on_the_line_hides_nothing() {
    let missed = count(100, |seed| {
        let mut draws = Draws::new(200, seed);
        let size = Vec::from_iter(draws.normal().iter().map(|z| (2.0 * z).exp()));
        let x = Vec::from_iter(
            draws.around(0.1, |_| 1.0).iter().zip(&size).map(|(luck, size)| 10.0 * size * luck),
        );
        Offer::default().numbers("size", &size).fit(&x).effects().is_empty()
    });
    assert!(missed <= 2, "{missed} of 100");
}

#[test]
fn one_label_of_sixty_stands_out_and_the_others_stay_level() {
    let label = Vec::from_iter((0..1200).map(|row| f64::from(row % 60)));
    let (offer, truth) = (Offer::default().labels("label", &label), |row: usize| {
        2.0 * f64::from(row.is_multiple_of(60))
    });
    let reached = mean_of(20, |seed| {
        let found = offer.fit(&Draws::new(1200, seed).around(1.0, truth));
        share(&Vec::from_iter((0..1200).map(truth)), &guesses(&found, &offer.table))
    });
    // Shrinking all the labels alike could reach 0.57.
    assert!(reached > 0.9, "{reached}");
}

#[test]
fn small_effects_that_add_seldom_get_a_log_link() {
    let logs = count(100, |seed| {
        let mut draws = Draws::new(300, seed);
        let (a, b) = (draws.levels(2), draws.levels(2));
        let x = draws.around(1.0, |row| 20.0 + a[row] + b[row]);
        Offer::default().labels("a", &a).labels("b", &b).fit(&x).link() == Link::Log
    });
    assert!(logs <= 10, "{logs}");
}

#[test]
fn an_exact_effect_leaves_no_effects_of_rounding() {
    let mut draws = Draws::new(500, 0);
    let (kind, other, size) = (draws.levels(7), draws.levels(5), draws.uniform(1.0));
    let offer =
        Offer::default().labels("kind", &kind).labels("other", &other).numbers("size", &size);
    let found = offer.explain(&Vec::from_iter(kind.iter().map(|kind| (kind * 0.7).sin())));
    assert_eq!(tables(&found), ["kind"]);
    assert!(found.cross_validated_share() > Some(1.0 - 1e-9));
}

#[test]
fn a_flag_of_one_wild_row_is_no_effect() {
    let mut x = Draws::new(200, 0).normal();
    x[0] = 12.0;
    let flag = Vec::from_iter((0..200).map(|row| f64::from(row == 0)));
    assert!(Offer::default().numbers("flag", &flag).fit(&x).effects().is_empty());
}

#[test]
fn a_limit_of_one_column_takes_the_best_summary() {
    let mut draws = Draws::new(1000, 0);
    let items = [(); 6].map(|()| draws.normal());
    let [mock, x] =
        [(); 2].map(|()| draws.around(1.0, |row| items.iter().map(|item| item[row]).sum()));
    let offer = items
        .iter()
        .zip('a'..)
        .fold(Offer::default(), |offer, (item, name)| offer.numbers(&name.to_string(), item));
    let offer = offer.numbers("mock", &mock);
    assert_eq!(
        tables(&Explainer::new().max_columns(1).explain(&x, &offer.table, &offer.names).unwrap()),
        ["mock"]
    );
}

#[test]
fn subjects_that_are_measured_twice_keep_their_share() {
    let mut draws = Draws::new(400, 0);
    let (own, subject) = (draws.normal(), Vec::from_iter((0..400).map(|row| f64::from(row / 2))));
    let after = [0.0, 1.0].repeat(200);
    let x = draws.around(1.0, |row| 5.0 * own[row / 2] + 3.0 * after[row]);
    let found = Offer::default().labels("subject", &subject).numbers("after", &after).explain(&x);
    assert_eq!(clear_tables(&found), ["after", "subject"]);
    assert!(found.cross_validated_share() > Some(0.88), "{found}");
}

#[test]
fn a_mistyped_number_goes_only_so_far_and_its_row_is_named() {
    let mut draws = Draws::new(300, 0);
    let mut height = draws.around(10.0, |_| 170.0);
    let x = draws.around(1.0, |row| 0.2 * height[row]);
    let clean = Offer::default().numbers("height", &height);
    height[7] *= 10.0;
    let found = Offer::default().numbers("height", &height).explain(&x);
    assert!(share(&x, &guesses(&found, &clean.table)) > 0.75, "{found}");
    assert!(found.cross_validated_share() > Some(-2.0), "{found}");
    let remark =
        "Row index 7 alone has most of the error: check its cells. Without it the share is ";
    assert!(
        ["7", "8"].iter().any(|tens| found.to_string().contains(&format!("{remark}{tens}"))),
        "{found}"
    );
    assert!(!clean.explain(&x).to_string().contains("Row index"));
}

#[test]
fn bands_made_from_a_number_get_no_effect_that_the_number_takes_back() {
    // No point of a grid ends at 31.37, so some rows lie astride that cut.
    for (is_whole, bands, width) in
        [(true, 2.0, 30.0), (false, 2.0, 30.0), (true, 4.0, 30.0), (false, 2.0, 31.37)]
    {
        let is_credited = |seed, signal: &dyn Fn(f64) -> f64| {
            let mut draws = Draws::new(2000, seed);
            let age = if is_whole { draws.levels(100) } else { draws.uniform(100.0) };
            let band = Vec::from_iter(age.iter().map(|age| (age / width).floor().min(bands - 1.0)));
            let x = draws.around(0.5, |row| signal(age[row]));
            let found = Offer::default().numbers("age", &age).labels("band", &band).fit(&x);
            clear_tables(&found).contains(&"band".into())
        };
        let step_elsewhere = |age: f64| 2.0 * f64::from(age >= 20.0);
        let step_on_a_hump = |age: f64| f64::from(age >= width) - (age / 50.0 - 1.0).powi(2);
        let [invented, found] = [&step_elsewhere as &dyn Fn(f64) -> f64, &step_on_a_hump]
            .map(|signal| count(20, |seed| is_credited(seed, signal)));
        println!("{is_whole} {bands}: {invented} {found}");
        // A step at 30 is the same model whichever column carries it, but the bands mostly should.
        assert!(invented <= 2 && found > 10, "{invented} invented and {found} found, of 20");
    }
}
