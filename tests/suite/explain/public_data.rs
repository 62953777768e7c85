//! The share on test rows of public data sets, where fold f tests the rows f, f + 5 and so on.

use super::*;

/// The share on the test rows, and the mean of the shares that the five searches claim.
fn tested(file: &str, response: &str, characters: &str, numbers: &str) -> (f64, f64) {
    let mut csv = Csv::with_gaps(file);
    let at = csv.header.iter().position(|name| name == response).unwrap();
    csv.rows.retain(|row| !matches!(&row[at], "" | "NA"));
    let read = |is_taken: &dyn Fn(usize) -> bool| {
        let rows =
            (0..csv.rows.len()).filter(|&row| is_taken(row)).map(|row| csv.rows[row].clone());
        let (csv, mut table) =
            (Csv { header: csv.header.clone(), rows: rows.collect() }, Table::new());
        for name in characters.split_whitespace() {
            table = table.with_character(csv.character(name)).unwrap();
        }
        for name in numbers.split_whitespace() {
            let cells = Vec::from_iter(csv.text(name).iter().map(|cell| cell.parse::<f64>().ok()));
            table = table.with_numbers(name, &cells).unwrap();
        }
        (csv.numbers(response), table)
    };
    let (mut values, mut all_guesses, mut claim) = (Vec::new(), Vec::new(), 0.0);
    for fold in 0..5 {
        let ((x, old), (new_x, new)) = (read(&|row| row % 5 != fold), read(&|row| row % 5 == fold));
        let names = characters.split_whitespace().chain(numbers.split_whitespace());
        let found = Explainer::new().explain(&x, &old, names).unwrap();
        claim += found.cross_validated_share().unwrap() / 5.0;
        values.extend(new_x);
        all_guesses.extend(guesses(&found, &new));
    }
    (share(&values, &all_guesses), claim)
}

#[test]
fn penguins() {
    let numbers = "year bill_length_mm bill_depth_mm flipper_length_mm";
    let (share, claim) = tested("penguins.csv", "body_mass_g", "species island sex", numbers);
    assert!(share >= 0.811 && (claim - share).abs() <= 0.03, "{share}, claimed {claim}");
}

#[test]
#[ignore = "needs the public data sets"]
fn schools_plants_diamonds_and_flights() {
    for (file, response, characters, numbers, least, slack) in [
        ("schools", "api00", "stype sch.wide awards yr.rnd cname", "", 0.126, 0.03),
        (
            "ndvi",
            "NDVIchange",
            "Climatezone Mining",
            "Tempchange Precipitation GDP Popdensity",
            0.892,
            0.03,
        ),
        (
            "all_schools",
            "api00",
            "stype cname dname cds",
            "meals ell mobility avg.ed full enroll",
            0.813,
            0.015,
        ),
        ("diamonds", "price", "cut color clarity", "carat depth table", 0.967, 0.015),
        ("flights", "arr_delay", "month day hour carrier origin dest flight", "", 0.239, 0.015),
        ("flights", "arr_delay", "carrier origin month", "dep_delay distance hour", 0.831, 0.015),
    ] {
        let (share, claim) = tested(&format!("{file}.csv"), response, characters, numbers);
        assert!(
            share >= least && (claim - share).abs() <= slack,
            "{file}: {share}, claimed {claim}"
        );
    }
}
