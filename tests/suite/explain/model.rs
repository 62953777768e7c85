//! The tables that are shown are the model that predicts.

use std::collections::BTreeMap;

use condmean::{ClassTable, Effect, EffectCell, Link, SooRanker};

use super::*;

/// Simulated rows with an effect of three columns, two of which go together.
fn three_way(rows: usize) -> (Offer, Vec<f64>) {
    let mut draws = Draws::new(rows, 0);
    let [a, b, noise] = [draws.levels(3), draws.levels(2), draws.uniform(1.0)];
    let size = Vec::from_iter(noise.iter().zip(&a).map(|(noise, a)| noise + a / 8.0));
    let x = draws.around(0.3, |row| 3.0 * a[row] * b[row] * size[row]);
    (Offer::default().labels("a", &a).labels("b", &b).numbers("size", &size), x)
}

/// A row's part from the effect's public figures alone, as its documentation says, and how much of
/// that comes from beyond the range.
pub fn part_by_hand(effect: &Effect, table: &Table, row: usize) -> [f64; 2] {
    let number = |name: &str| table.numbers(name).unwrap()[row];
    let holds = |cell: &EffectCell, (at, name): (usize, &String)| match effect.bins(name) {
        None => {
            table.character(name).unwrap().labels().nth(row).unwrap() == cell.labels[at].as_deref()
        }
        Some(bins) => {
            let label = cell.labels[at].as_deref().unwrap();
            let bin = |value: f64| {
                bins.character(name, &[value]).unwrap().labels().next().flatten().map(String::from)
            };
            let own = bin(number(name));
            label == "present"
                || own.as_deref() == Some(label)
                || label.parse().is_ok_and(|value| bin(value) == own)
        }
    };
    let cells = effect.cells();
    let Some(cell) = cells
        .iter()
        .find(|cell| effect.columns().iter().enumerate().all(|column| holds(cell, column)))
    else {
        return [0.0; 2];
    };
    let base = cell.factor.map_or(cell.shift, f64::ln);
    if let (None, Some([low, high]), Some(centre)) = (effect.range(), effect.reach(), cell.centre) {
        let distance = |name: &String| effect.origin(name).map(|origin| number(name) - origin);
        let x: f64 = effect.columns().iter().filter_map(distance).product();
        return [base + cell.slope * (x.clamp(low, high) - centre), 0.0];
    }
    let Some(([low, high], centre)) = effect.range().zip(cell.centre) else { return [base, 0.0] };
    let x = number(&effect.columns()[0]);
    let [first, last] = effect.reach().unwrap();
    let beyond =
        effect.slopes_beyond()[usize::from(x > high)] * (x.clamp(first, last) - x.clamp(low, high));
    [base + cell.slope * (x.clamp(low, high) - centre) + beyond, beyond]
}

#[test]
fn a_prediction_can_be_worked_out_from_the_effects_under_each_link() {
    let (offer, x) = three_way(4000);
    let far = Vec::from_iter((0..120).map(|row| f64::from(row - 30) / 40.0));
    let new = Offer::default()
        .labels("a", &[0.0, 1.0, 2.0].repeat(40))
        .labels("b", &[0.0, 1.0].repeat(60))
        .numbers("size", &far)
        .table;
    let responses: [fn(f64) -> f64; 3] = [|x| x, |x| (x / 3.0).exp(), |x| f64::from(x > 0.3)];
    for (link, response) in [Link::Identity, Link::Log, Link::Logit].into_iter().zip(responses) {
        let x = Vec::from_iter(x.iter().copied().map(response));
        let found = Explainer::new().link(link).explain(&x, &offer.table, &offer.names).unwrap();
        assert!(link == Link::Logit || tables(&found).contains(&"a*b*size".into()));
        let (mean, (low, high)) = (found.mean(), found.limits());
        let by_hand = |row: usize| {
            let parts = found.effects().iter().map(|effect| part_by_hand(effect, &new, row));
            let [sum, beyond] = parts.fold([0.0; 2], |all, own| [all[0] + own[0], all[1] + own[1]]);
            let guess = match (link, found.highest_fitted_guess()) {
                (Link::Logit, _) => 1.0 / (1.0 + (1.0 - mean) / mean / sum.exp()),
                (_, Some(top)) => {
                    let rise = beyond.max(0.0);
                    (mean * (sum - rise).exp()).min(top) * (1.0 + rise)
                }
                _ => mean + sum,
            };
            guess.clamp(low, high)
        };
        let guessed = guesses(&found, &new);
        all_close(&Vec::from_iter((0..120).map(by_hand)), &guessed, 1e-9);
        all_close(
            &found.contributions(&new).unwrap().column_sum().add_scalar(mean),
            &guessed,
            1e-9,
        );

        // Over the fitted rows, the guesses add up to the total, and a shift is a mean contribution.
        close(mean, mean_and_sd(&x).0, 1e-12);
        close(mean_and_sd(&guesses(&found, &offer.table)).0, mean, 1e-9);
        let contributions = found.contributions(&offer.table).unwrap();
        let at = found.effects().iter().position(|effect| effect.columns() == ["b"]).unwrap();
        let is_first = offer.table.character("b").unwrap().labels().map(|label| label == Some("0"));
        let of_first = Vec::from_iter(
            is_first.zip(contributions.column(at).iter()).filter(|pair| pair.0).map(|pair| *pair.1),
        );
        close(mean_and_sd(&of_first).0, found.effects()[at].cells()[0].shift, 1e-9);
    }
}

#[test]
fn the_folds_run_the_fit_that_is_returned() {
    // With a cluster to a fold, the share can be rebuilt from fits that leave each one out.
    let mut draws = Draws::new(400, 0);
    let (size, kind) = (draws.around(0.7, |row| (row / 50) as f64 / 4.0), draws.levels(3));
    let x = Vec::from_iter(
        draws
            .around(0.2, |row| size[row].tanh() + size[row] * kind[row] / 3.0)
            .into_iter()
            .map(f64::exp),
    );
    let offer = Offer::default().numbers("size", &size).labels("kind", &kind);
    let clusters = Partition::from_labels((0..400).map(|row| row / 50)).unwrap();
    let explainer = Explainer::new().link(Link::Log);
    let explain = |counts: &[f64]| {
        explainer
            .explain(
                Response::new(&x).frequencies(counts).clusters(&clusters),
                &offer.table,
                &offer.names,
            )
            .unwrap()
    };
    let without = |cluster: usize| {
        let found = explain(&Vec::from_iter((0..400).map(|row| f64::from(row / 50 != cluster))));
        guesses(&found, &offer.table)[50 * cluster..][..50].to_vec()
    };
    let rebuilt = share(&x, &Vec::from_iter((0..8).flat_map(without)));
    // The grid of a column's points is laid over all the rows, which moves the figure a little.
    close(explain(&[1.0; 400]).cross_validated_share().unwrap(), rebuilt, 0.02);
}

#[test]
fn a_table_holds_nothing_that_one_of_fewer_columns_could() {
    let (offer, x) = three_way(4000);
    let found = offer.fit(&x);
    assert!(tables(&found).contains(&"a*b*size".into()));
    let has_product = |effect: &&Effect| effect.origin("size").is_some();
    for effect in found.effects().iter().filter(|effect| !has_product(effect)) {
        for summed_over in 0..effect.columns().len() {
            let mut margin = BTreeMap::<_, [f64; 2]>::new();
            for mut cell in effect.cells() {
                cell.labels.remove(summed_over);
                let [rows, sum] = margin.entry(cell.labels).or_default();
                (*rows, *sum) =
                    (*rows + cell.row_count as f64, *sum + cell.row_count as f64 * cell.shift);
            }
            margin.values().for_each(|[rows, sum]| close(sum / rows, 0.0, 1e-5));
        }
    }
}

#[test]
fn importances_are_the_variances_of_the_shifts_in_order() {
    let study = Study::draw(800, 0);
    let found = study.explain(&study.x);
    let parts = found.contributions(&study.table).unwrap();
    let importances = Vec::from_iter(found.effects().iter().map(|effect| effect.importance()));
    all_close(
        &importances,
        &Vec::from_iter(parts.column_iter().map(|all| all.norm_squared() / parts.norm_squared())),
        1e-12,
    );
    assert!(importances.is_sorted_by(|left, right| left >= right));
    close(found.importances().iter().sum(), 1.0, 1e-12);
}

#[test]
fn the_papers_view_is_a_ranking_of_the_chosen_columns() {
    let study = Study::draw(800, 0);
    let found = study.explain(&study.x);
    let character = |name: &str| match found.bins(name) {
        Some(bins) => bins.character(name, &study.table.numbers_with_gaps(name).unwrap()).unwrap(),
        None => study.table.character(name).unwrap().clone(),
    };
    let characters = Vec::from_iter(chosen(&found).into_iter().map(character));
    let ranking = SooRanker::new().rank(&study.x, &characters).unwrap();
    assert!(ranking.order().is_sorted() && found.decomposition().anova().is_err());
    same_parts(found.decomposition(), ranking.decomposition(), 1e-12);

    let depth = found.leading_depth();
    assert_eq!(found.class_table(), &ClassTable::new(&study.x, &characters[..depth]).unwrap());
    let classes = |depth: usize| found.decomposition().terms()[depth - 1].class_count();
    assert!(classes(depth).pow(2) <= 800 && classes(depth + 1).pow(2) > 800);
}

#[test]
fn predictions_are_possible_values() {
    // Even rows that were all 0, or all 1, are not said to be certain.
    let dose = Vec::from_iter((0..200).map(f64::from));
    let offer = Offer::default().numbers("dose", &dose);
    let found = offer.fit(&Vec::from_iter(dose.iter().map(|&dose| f64::from(dose >= 100.0))));
    let rates = guesses(&found, &offer.table);
    assert!(found.link() == Link::Logit && rates[0] < 0.05 && rates[199] > 0.95, "{found}");
    assert!(rates.iter().all(|rate| (1e-9..1.0 - 1e-9).contains(rate)), "{found}");

    let far = Offer::default().numbers("dose", &[-1e6, 1e300]).table;
    assert_eq!(guesses(&offer.fit(&dose), &far)[0], 0.0);
    let growing = Draws::new(200, 0).around(0.1, |row| (2.0 + dose[row] / 50.0).exp());
    let found = Explainer::new().link(Link::Log).explain(&growing, &offer.table, ["dose"]).unwrap();
    assert!(found.cross_validated_share() > Some(0.999), "{found}");
    let twice_as_far = guesses(&found, &Offer::default().numbers("dose", &[400.0]).table)[0];
    assert!((2.0..6.0).contains(&(twice_as_far / growing[199])), "{twice_as_far}\n{found}");
    assert!(guesses(&found, &far)[1].is_finite());

    refused(
        Explainer::new().link(Link::Logit).explain(&dose, &offer.table, ["dose"]),
        &["logit", "row index 2"],
    );
}
