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
  identifiers, or labels that hardly repeat: id";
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
    assert!(line("A prediction").contains("the mean, 46."), "{text}");
    assert!(!text.contains('±') && line("weight").contains("  -0.99"), "{text}");
    // The knots run from the 5th percentile, through the trough, to the 95th.
    let knots = regex::Regex::new(
        r"\nspeed +\S+  \+[12]\S* at 0\.[01].* -1\S* at [01](?s:.*)\+[12]\S* at 1\.[89]\d*$",
    );
    assert!(knots.unwrap().is_match(&text), "{text}");
    assert!(text.find("\nweight") < text.find("\nspeed"));
}

#[test]
fn a_curve_with_ripples_is_listed_by_a_few_knots() {
    let week = Vec::from_iter((0..2000).map(|row| f64::from(row / 10)));
    let x = Draws::new(2000, 0).around(0.2, |row| week[row] / 20.0 + (week[row] / 2.0).sin() - 5.0);
    let text = Offer::default().numbers("week", &week).fit(&x).to_string();
    assert!(text.matches(" at ").count() == 6 && text.contains(" at 10,"), "{text}");
}

#[test]
fn the_highest_and_the_lowest_spike_of_a_long_table_are_named() {
    let day = Vec::from_iter((0..4000).map(|row| f64::from(row % 200)));
    let spikes = [(20.0, 9.0), (60.0, -8.0), (110.0, 7.0), (150.0, 6.0)];
    let spike =
        |row: usize| spikes.iter().find(|spike| spike.0 == day[row]).map_or(0.0, |spike| spike.1);
    let text = Offer::default()
        .numbers("day", &day)
        .fit(&Draws::new(4000, 0).around(0.2, spike))
        .to_string();
    assert!(text.contains("day = 20: +8.") && text.contains("day = 60: -8."), "{text}");
}

#[test]
fn a_single_missing_value_says_that_it_is_one() {
    let size = Vec::from_iter((0..300).map(|row| (row > 0).then_some(f64::from(row))));
    let x = Draws::new(300, 0).around(10.0, |row| size[row].unwrap_or(100.0));
    let found =
        Explainer::new().explain(&x, &Table::new().with_numbers("size", &size).unwrap(), ["size"]);
    let text = found.unwrap().to_string();
    assert!(text.contains("for each 1 more") && text.contains("missing (n = 1)"), "{text}");
}

#[test]
fn effects_that_cancel_say_so() {
    let mut draws = Draws::new(400, 0);
    let [start, gain, other] = [(); 3].map(|()| draws.normal());
    let end = Vec::from_iter(start.iter().zip(&gain).map(|(start, gain)| start + 0.01 * gain));
    let offer =
        Offer::default().numbers("start", &start).numbers("end", &end).numbers("other", &other);
    let text = offer.fit(&draws.around(0.3, |row| gain[row] + other[row])).to_string();
    assert!(text.contains("mostly cancel") && text.contains("<0.1%"), "{text}");
    let text = offer.fit(&draws.around(0.3, |row| start[row] + other[row])).to_string();
    assert!(!text.contains("cancel"), "{text}");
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
    assert!(text.contains("quality = 5: +1.") && text.contains("failures = 1: +0."), "{text}");
}

#[test]
fn no_cell_of_a_handful_of_rows_leads_a_line() {
    let mut draws = Draws::new(1000, 0);
    let mut town = draws.levels(20);
    town[..4].fill(30.0);
    let found = Offer::default().labels("town", &town).fit(&draws.around(1.0, |row| town[row]));
    assert!(
        found.to_string().contains("highest 19: ") && !found.to_string().contains("30 ("),
        "{found}"
    );
    assert!(found.effects()[0].to_string().lines().last().unwrap().starts_with("30"));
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
fn a_link_gives_factors_and_a_rate_its_area() {
    let mut draws = Draws::new(4000, 0);
    let [member, age, luck] = [draws.levels(2), draws.uniform(40.0), draws.uniform(1.0)];
    let odds = |row: usize| (2.0 + member[row] + age[row] / 20.0).exp();
    let stays =
        Vec::from_iter((0..4000).map(|row| f64::from(luck[row] < odds(row) / (1.0 + odds(row)))));
    let found = Offer::default().numbers("union", &member).numbers("age", &age).explain(&stays);
    let (text, union) =
        (found.to_string(), found.effects().iter().find(|effect| effect.columns() == ["union"]));
    let factor = union.unwrap().cells()[1].factor.unwrap();
    for words in [
        format!("the mean, {:.3}, with its odds", found.mean()),
        format!("(×{factor:.2})"),
        format!("AUC on new rows: {:.3}", found.cross_validated_area().unwrap()),
        "union = 1: +0.01".into(),
        "×1.0".into(),
    ] {
        assert!(text.contains(&words), "{words}\n{text}");
    }
}

#[test]
fn a_figure_is_rounded_and_not_cut() {
    let x = Vec::from_iter((0..100).map(|row| 0.96 + f64::from(row % 2 * 2 - 1) * 60.0));
    assert!(Offer::default().fit(&x).to_string().contains("the mean, 0.96."));
}

#[test]
fn missing_values_show_their_effect() {
    let mut draws = Draws::new(1000, 0);
    let answers = Vec::from_iter(
        draws
            .levels(5)
            .into_iter()
            .zip(0..)
            .map(|(answer, row)| (row % 100 >= 43).then_some(answer)),
    );
    let x = draws.around(1.0, |row| answers[row].map_or(3.0, |answer| answer / 4.0));
    let found = Explainer::new().explain(
        &x,
        &Table::new().with_numbers("divorce", &answers).unwrap(),
        ["divorce"],
    );
    let text = found.unwrap().to_string();
    assert!(text.contains("missing: +1."), "{text}");
}

#[test]
fn uncertain_effects_have_their_figures_and_few_rows_rule_nothing_out() {
    let mut draws = Draws::new(60, 0);
    let columns = [(); 6].map(|()| draws.normal());
    let offer = columns
        .iter()
        .zip('a'..)
        .fold(Offer::default(), |offer, (x, name)| offer.numbers(&name.to_string(), x));
    let has_both = count(20, |seed| {
        let x = Draws::new(60, seed + 1)
            .around(1.0, |row| 2.0 * columns[0][row] + 0.25 * (columns[1][row] + columns[2][row]));
        let (found, text) = (offer.fit(&x), offer.fit(&x).to_string());
        let uncertain = found.effects().iter().filter(|effect| !effect.is_clear()).count();
        assert_eq!(text.matches("%  uncertain, ").count(), uncertain, "{text}");
        assert!(!text.contains("no clear effect:"), "{text}");
        uncertain > 0 && text.contains("the rows are too few to rule out ")
    });
    assert!(has_both >= 5, "{has_both} of 20");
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

#[test]
fn a_number_that_matters_only_by_being_missing_mostly_gets_no_slope() {
    let flat = count(20, |seed| {
        let mut draws = Draws::new(5000, seed);
        let size = draws.uniform(1.0).into_iter().map(|size| (size < 0.7).then_some(size));
        let size = Vec::from_iter(size);
        let x = draws.around(1.0, |row| 5.0 * f64::from(size[row].is_none()));
        let table = Table::new().with_numbers("size", &size).unwrap();
        Explainer::new().explain(&x, &table, ["size"]).unwrap().effects()[0].range().is_none()
    });
    assert!(flat >= 10, "{flat} of 20");
}
