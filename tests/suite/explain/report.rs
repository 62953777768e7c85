//! What the printout says.

use super::*;

#[test]
fn each_column_left_out_has_its_reason() {
    let mut draws = Draws::new(30_000, 0);
    let [store, tiny, noise] = [draws.levels(8), draws.levels(2), draws.levels(3)];
    let manager = Vec::from_iter(store.iter().map(|store| 7.0 - store));
    let x = draws.around(0.3, |row| store[row] + 0.03 * tiny[row]);
    let id = Vec::from_iter((0..30_000).map(f64::from));
    let offer =
        Offer::default().labels("id", &id).labels("store", &store).labels("manager", &manager);
    let found = offer.labels("tiny", &tiny).labels("noise", &noise).fit(&x);
    assert_eq!(found.left_out(), ["id", "manager", "tiny", "noise"]);
    assert_eq!(found.reason("store"), None);
    let expected = "Left out
  covered by the effects (share alone): manager (98.3%)
  too small to list: tiny
  no clear effect: noise
  identifiers: id";
    assert!(found.to_string().ends_with(expected), "{found}");
}

#[test]
fn a_line_says_which_way_and_how_far() {
    let mut draws = Draws::new(2000, 0);
    let [weight, speed] = [draws.uniform(10.0), draws.uniform(2.0)];
    let x = draws.around(0.5, |row| 50.0 - weight[row] + 4.0 * (speed[row] - 1.0).powi(2));
    let text = Offer::default()
        .numbers("speed", &speed)
        .numbers("weight", &weight)
        .explain(&x)
        .to_string();
    let line = |name: &str| text.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(line("A guess").contains("the mean, 46."), "{text}");
    assert!(line("weight").contains("% ± ") && line("weight").contains("falls from +4."), "{text}");
    assert!(
        line("speed").contains("lowest -1.") && line("speed").contains("highest +2."),
        "{text}"
    );
    assert!(text.find("\nweight") < text.find("\nspeed"));
}

#[test]
fn whole_numbers_read_as_whole_numbers() {
    let mut draws = Draws::new(2000, 0);
    let [quality, failures] = [draws.levels(10), draws.levels(2)];
    let x = draws.around(0.2, |row| 2.0 * f64::from(quality[row] == 5.0) + failures[row]);
    let text = Offer::default()
        .numbers("quality", &quality)
        .numbers("failures", &failures)
        .fit(&x)
        .to_string();
    assert!(text.contains("quality = 5: +1.") && text.contains("failures ≥ 1: +0."), "{text}");
}

#[test]
fn no_cell_of_a_handful_of_rows_leads_a_line() {
    let mut draws = Draws::new(1000, 0);
    let mut town = draws.levels(20);
    town[..4].fill(99.0);
    let found = Offer::default().labels("town", &town).fit(&draws.around(1.0, |row| town[row]));
    assert!(found.to_string().contains("(19)") && !found.to_string().contains("(99)"), "{found}");
    assert!(found.effects()[0].to_string().lines().last().unwrap().starts_with("99"));
}

#[test]
fn many_effects_and_columns_fit_a_screen() {
    let mut draws = Draws::new(2000, 0);
    let columns = Vec::from_iter((0..300).map(|_| draws.levels(10)));
    let x = draws.around(1.0, |row| {
        columns[..40].iter().map(|column| column[row]).sum::<f64>()
            + columns[0][row] * columns[1][row]
    });
    let named = columns.iter().enumerate();
    let offer = named.fold(Offer::default(), |offer, (at, column)| {
        offer.numbers(&format!("answer to\nitem {at}"), column)
    });
    let text = offer.fit(&x).to_string();
    assert!(
        text.lines().count() <= 40 && text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert!(text.contains(r"answer to\nitem 0 × answer to\nitem 1"), "{text}");
}

#[test]
fn thin_bins_at_the_ends_are_quoted_together() {
    let size = Vec::from_iter((0..200).map(f64::from));
    let found = Offer::default().numbers("size", &size).fit(&size);
    assert!(found.effects()[0].cells().iter().all(|cell| cell.row_count < 10));
    let text = found.to_string();
    assert!(
        text.contains("rises from -9") && text.contains("(< 1") && text.contains("(≥ 18"),
        "{text}"
    );
}

#[test]
fn a_row_that_hides_every_effect_is_named() {
    let group = [0.0, 1.0, 2.0].repeat(100);
    let mut x = Draws::new(300, 0).around(1.0, |row| 2.0 * group[row]);
    let offer = Offer::default().labels("group", &group);
    assert!(!offer.fit(&x).to_string().contains("Row index"));
    x[17] = 200.0;
    assert!(offer.fit(&x).to_string().contains("Row index 17 alone holds 9"));
}

#[test]
fn a_real_label_is_not_taken_for_the_rare_ones() {
    let label =
        |row: usize| if row < 60 { ["a", "(other)"][row % 2].into() } else { row.to_string() };
    let table = Table::new().with_character(Character::new("brand", (0..90).map(label)).unwrap());
    let x = Draws::new(90, 0).around(0.1, |row| if row < 60 { (row % 2) as f64 } else { 5.0 });
    let found = Explainer::new().explain(&x, &table.unwrap(), ["brand"]).unwrap();
    assert!(
        found.to_string().contains("(other): -1") && found.to_string().contains("(other)*: +3"),
        "{found}"
    );
    assert_eq!(found.class_table().classes(1).unwrap().len(), 3);
}
