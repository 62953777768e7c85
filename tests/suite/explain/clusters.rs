//! A column that varies within clusters is judged within them, and any other by the clusters.

use super::*;

fn explain(offer: &Offer, x: &[f64], cluster_of: impl Fn(usize) -> usize) -> Explanation {
    let clusters = Partition::from_labels((0..x.len()).map(cluster_of)).unwrap();
    offer.explain(Response::new(x).clusters(&clusters))
}

#[test]
fn what_only_names_a_cluster_explains_nothing() {
    let false_alarms = count(60, |seed| {
        let mut draws = Draws::new(300, seed);
        let [dose, of_cluster, altitude] = [draws.levels(5), draws.normal(), draws.normal()];
        let x = draws.around(1.0, |row| dose[row] + 1.5 * of_cluster[row / 20]);
        let altitude = Vec::from_iter((0..300).map(|row| altitude[row / 20]));
        let offer = Offer::default().numbers("dose", &dose).numbers("altitude", &altitude);
        assert!(offer.fit(&x).left_out().is_empty());
        let found = explain(&offer, &x, |row| row / 20);
        assert_eq!(found.effects()[0].columns(), ["dose"]);
        found.left_out().is_empty()
    });
    assert!(false_alarms <= 6, "{false_alarms} of 60");
}

#[test]
fn an_effect_of_the_clusters_is_found_despite_a_mistyped_row() {
    let mut draws = Draws::new(2000, 0);
    let (of_cluster, mut treated) =
        (draws.normal(), Vec::from_iter((0..2000).map(|row| f64::from(row / 50 % 2))));
    let x = draws.around(1.0, |row| 2.0 * treated[row] + of_cluster[row / 50]);
    treated[7] = 1.0;
    let found = explain(&Offer::default().labels("treated", &treated), &x, |row| row / 50);
    let cells = found.effects()[0].cells();
    let mean = |arm: f64| {
        mean_and_sd(&Vec::from_iter((0..2000).filter(|&row| treated[row] == arm).map(|row| x[row])))
            .0
    };
    close(cells[1].shift - cells[0].shift, mean(1.0) - mean(0.0), 0.15);
    assert!(found.to_string().contains("over 40 clusters, standard error"), "{found}");
}

#[test]
fn a_weak_effect_within_very_different_clusters_is_found() {
    let mut draws = Draws::new(1200, 0);
    let (of_cluster, dose) = (draws.normal(), draws.levels(2));
    let x = draws.around(1.0, |row| 0.6 * dose[row] + 10.0 * of_cluster[row / 40]);
    let offer = Offer::default().labels("dose", &dose);
    let cells = explain(&offer, &x, |row| row / 40).effects()[0].cells();
    close(cells[1].shift - cells[0].shift, 0.6, 0.15);
}

#[test]
fn one_large_cluster_or_only_two_hide_nothing() {
    let mut draws = Draws::new(1000, 0);
    let size = draws.uniform(1.0);
    // The signal's variance is twice the noise's.
    let x = draws.around(1.0, |row| 24_f64.sqrt() * size[row]);
    let offer = Offer::default().numbers("size", &size);
    let designs: [fn(usize) -> usize; 2] = [|row| row.saturating_sub(790) / 10, |row| row % 2];
    for (design, has_error) in designs.into_iter().zip([true, false]) {
        let found = explain(&offer, &x, design);
        close(found.cross_validated_share().unwrap(), 0.67, 0.04);
        assert_eq!(
            [found.standard_error().is_some(), found.effects()[0].standard_error().is_some()],
            [has_error; 2]
        );
        assert_eq!(found.to_string().contains("2 clusters, too few"), !has_error);
    }
    let found = explain(&offer, &x, |_| 0);
    assert!(found.effects().len() == 1 && found.to_string().contains("1 cluster gives no folds"));
}

#[test]
fn rows_with_frequencies_that_are_each_a_cluster_give_the_rows_written_out() {
    for copies in [1, 4] {
        let counts = [1.0, 3.0, 3.0, 1.0, 3.0, 1.0].repeat(copies);
        let size = Vec::from_iter((0..counts.len()).map(|row| row as f64));
        let x = Vec::from_iter(
            (0..counts.len())
                .map(|row| [1.0, 2.0, 3.0, 5.0, 7.0, 8.0][row % 6] + (row / 6 * 9) as f64),
        );
        let (offer, alone) =
            (Offer::default().numbers("size", &size), Partition::discrete(x.len()).unwrap());
        let found = offer.explain(Response::new(&x).frequencies(&counts).clusters(&alone));

        let rows = Vec::from_iter((0..x.len()).flat_map(|row| vec![row; counts[row] as usize]));
        let [size, x] =
            [&size, &x].map(|column| Vec::from_iter(rows.iter().map(|&row| column[row])));
        let written = explain(&Offer::default().numbers("size", &size), &x, |row| rows[row]);
        all_close(&guesses(&found, &offer.table), &guesses(&written, &offer.table), 1e-6);
        all_close(&found.cross_validated_share(), &written.cross_validated_share(), 1e-6);
        assert!(copies == 1 || found.cross_validated_share() > Some(0.8), "{found}");
    }
}

#[test]
fn noise_that_drifts_within_clusters_explains_nothing() {
    let false_alarms = count(40, |seed| {
        let mut draws = Draws::new(400, seed);
        let mut walks = || {
            let mut steps = draws.normal();
            (1..400).filter(|row| row % 20 != 0).for_each(|row| steps[row] += steps[row - 1]);
            steps
        };
        let (x, drift) = (walks(), walks());
        !explain(&Offer::default().numbers("drift", &drift), &x, |row| row / 20)
            .effects()
            .is_empty()
    });
    assert!(false_alarms <= 2, "{false_alarms} of 40");
}

#[test]
fn a_few_clusters_show_a_plain_effect_and_seldom_a_false_one() {
    let arm = Vec::from_iter((0..160).map(|row| f64::from(row / 20 % 2)));
    let site = Vec::from_iter((0..160).map(|row| f64::from(row / 20)));
    let false_alarms = count(100, |seed| {
        let mut draws = Draws::new(160, seed);
        let [of_site, dose] = [draws.normal(), draws.levels(2)];
        let x = draws.around(1.0, |row| 3.0 * dose[row] + of_site[row / 20]);
        let found =
            explain(&Offer::default().labels("dose", &dose).labels("arm", &arm), &x, |row| {
                row / 20
            });
        clear_tables(&found) != ["dose"]
    });
    assert!(false_alarms <= 5, "{false_alarms} of 100");

    let mut draws = Draws::new(160, 0);
    let of_site = draws.normal();
    let x = draws.around(1.0, |row| 10.0 * arm[row] + of_site[row / 20]);
    let found =
        explain(&Offer::default().labels("arm", &arm).labels("site", &site), &x, |row| row / 20);
    assert!(found.cross_validated_share() > Some(0.85), "{found}");
    assert_eq!(found.reason("site"), Some(Reason::Identifier));
}
