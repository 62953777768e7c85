//! The tables that are shown are the model that predicts.

use std::collections::BTreeMap;

use condmean::{ClassTable, SooRanker};

use super::*;

/// Simulated rows with an effect of three columns, two of which go together.
fn three_way(rows: usize) -> (Offer, Vec<f64>) {
    let mut draws = Draws::new(rows, 0);
    let [a, b, noise] = [draws.levels(3), draws.levels(2), draws.uniform(1.0)];
    let size = Vec::from_iter(noise.iter().zip(&a).map(|(noise, a)| noise + a / 8.0));
    let x = draws.around(0.3, |row| 3.0 * a[row] * b[row] * size[row]);
    (Offer::default().labels("a", &a).labels("b", &b).numbers("size", &size), x)
}

#[test]
fn a_guess_can_be_worked_out_from_the_cells() {
    let (offer, x) = three_way(4000);
    let found = offer.fit(&x);
    assert!(tables(&found).contains(&"a*b*size".into()));
    let (parts, guesses) =
        (found.contributions(&offer.table).unwrap(), guesses(&found, &offer.table));
    for (effect, shifts) in found.effects().iter().zip(parts.column_iter()) {
        let character = |name: &String| match effect.bins(name) {
            Some(bins) => bins.character(name, offer.table.numbers(name).unwrap()).unwrap(),
            None => offer.table.character(name).unwrap().clone(),
        };
        let characters = Vec::from_iter(effect.columns().iter().map(character));
        let labels = Vec::from_iter(characters.iter().map(|all| Vec::from_iter(all.labels())));
        let mut counted = BTreeMap::new();
        for (row, &shift) in shifts.iter().enumerate() {
            let key = Vec::from_iter(labels.iter().map(|all| all[row].map(String::from)));
            counted.entry(key).or_insert((0, shift)).0 += 1;
        }
        let cells =
            effect.cells().into_iter().map(|cell| (cell.labels, (cell.row_count, cell.shift)));
        assert_eq!(counted, cells.collect());
    }
    let (low, high) = found.limits();
    all_close(
        &Vec::from_iter(parts.row_iter().map(|row| (found.mean() + row.sum()).clamp(low, high))),
        &guesses,
        1e-12,
    );
    close(found.mean(), mean_and_sd(&x).0, 1e-12);
}

#[test]
fn a_table_holds_nothing_that_one_of_fewer_columns_could() {
    let (offer, x) = three_way(4000);
    for effect in offer.fit(&x).effects() {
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
fn the_lowest_guess_of_a_rate_is_that_of_its_rows() {
    // Simulated risks that multiply, so a sum of shifts overshoots at both ends.
    let draw = |seed| {
        let mut draws = Draws::new(6000, seed);
        let (risks, luck) = ([(); 6].map(|()| draws.normal()), draws.uniform(1.0));
        let odds = |row: usize| (risks.iter().map(|risk| risk[row]).sum::<f64>() - 1.0).exp();
        let x = Vec::from_iter(
            (0..6000).map(|row| f64::from(luck[row] < odds(row) / (1.0 + odds(row)))),
        );
        let named = risks.iter().zip(["a", "b", "c", "d", "e", "f"]);
        (named.fold(Offer::default(), |offer, (risk, name)| offer.numbers(name, risk)), x)
    };
    let ((old, x), (new, new_x)) = (draw(0), draw(1));
    let found = old.fit(&x);
    let (guesses, (low, high)) = (guesses(&found, &new.table), found.limits());
    assert!(0.0 < low && high < 1.0);
    for limit in [low, high] {
        let rows =
            Vec::from_iter((0..6000).filter(|&row| guesses[row] == limit).map(|row| new_x[row]));
        assert!(rows.len() > 100);
        close(mean_and_sd(&rows).0, limit, 0.03);
    }

    // Even rows that were all 0 are not said to be certain.
    let dose = Vec::from_iter((0..200).map(f64::from));
    let offer = Offer::default()
        .numbers("dose", &dose)
        .labels("odd", &Vec::from_iter(dose.iter().map(|dose| dose % 2.0)));
    let is_ill = |row: u32| row >= 100 && (row % 2 == 1 || row.is_multiple_of(8));
    assert!(
        offer.fit(&Vec::from_iter((0..200).map(|row| f64::from(is_ill(row))))).limits().0 > 1e-3
    );
}
