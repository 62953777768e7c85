//! Rows that are noisier than the others are no effect.

use super::*;

fn has_clear_joint_effect(found: &Explanation) -> bool {
    clear_tables(found).iter().any(|table| table.contains('*'))
}

#[test]
fn a_small_noisy_group_seldom_gets_an_interaction() {
    for (rows, runs) in [(800, 200), (4000, 100)] {
        let invented = count(runs, |seed| {
            let mut draws = Draws::new(rows, seed);
            let (size, noise, luck) = (draws.uniform(10.0), draws.normal(), draws.normal());
            let group = Vec::from_iter((0..rows).map(|row| f64::from(row % 20 == 0)));
            let value =
                |row: usize| size[row] + 4.0 * group[row] + (1.0 + 4.0 * group[row]) * luck[row];
            let offer = Offer::default()
                .numbers("size", &size)
                .labels("group", &group)
                .numbers("noise", &noise);
            has_clear_joint_effect(
                &offer.labels("kind", &draws.levels(4)).fit(&Vec::from_iter((0..rows).map(value))),
            )
        });
        println!("{invented} of {runs} tables of {rows} rows");
        assert!(10 * invented <= runs as usize, "{invented} of {runs}");
    }
}

#[test]
fn noise_that_grows_with_a_long_tailed_number_costs_little_more_than_it_costs_a_line() {
    let (mut ours, mut of_line) = (0.0, 0.0);
    for seed in 0..20 {
        let mut draws = Draws::new(4000, seed);
        let (size, luck) =
            (Vec::from_iter(draws.normal().into_iter().map(f64::exp)), draws.normal());
        let noise = Vec::from_iter(size.iter().zip(luck).map(|(size, luck)| size * luck));
        let offer = Offer::default().numbers("size", &size);
        let found =
            offer.fit(&Vec::from_iter(size.iter().zip(&noise).map(|(size, noise)| size + noise)));
        ours += 1.0 - share(&size, &guesses(&found, &offer.table));
        // Least squares is off by the regression of the noise on the size.
        let (mean, deviation) = mean_and_sd(&size);
        let covariance =
            size.iter().zip(&noise).map(|(size, noise)| (size - mean) * noise).sum::<f64>()
                / 4000.0;
        of_line +=
            (covariance / deviation.powi(2)).powi(2) + (mean_and_sd(&noise).0 / deviation).powi(2);
    }
    assert!(ours < 3.0 * of_line, "{ours}, {of_line}");
}

#[test]
fn slopes_that_differ_by_chance_between_clusters_are_no_interaction() {
    let clusters = Partition::from_labels((0..800).map(|row| row / 40)).unwrap();
    let invented = count(20, |seed| {
        let mut draws = Draws::new(800, seed);
        let (dose, of_cluster, slopes) = (draws.uniform(10.0), draws.normal(), draws.normal());
        let age = Vec::from_iter((0..800).map(|row| of_cluster[row / 40]));
        let x = draws
            .around(2.0, |row| 2.0 * age[row] + (dose[row] - 5.0) * (1.0 + slopes[row / 40] / 2.0));
        let offer = Offer::default().numbers("dose", &dose).numbers("age", &age);
        has_clear_joint_effect(&offer.explain(Response::new(&x).clusters(&clusters)))
    });
    assert!(invented <= 1, "{invented}");
}
