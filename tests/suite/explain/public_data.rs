//! Public data sets. The share is that on test rows, where fold f tests the rows f, f + 5 and so on.

use super::*;

/// A table's response and the columns on offer.
struct Data {
    csv: Csv,
    response: &'static str,
    names: Vec<String>,
    numeric: Vec<bool>,
}

impl Data {
    /// With no columns named, all the others are on offer, as numbers if they hold nothing else.
    fn open(file: &str, response: &'static str, characters: &str, numbers: &str) -> Self {
        let mut csv = Csv::with_gaps(&format!("{file}.csv"));
        let at = csv.header.iter().position(|name| name == response).unwrap();
        csv.rows.retain(|row| !matches!(&row[at], "" | "NA"));
        let kinds = [(characters, false), (numbers, true)];
        let named = kinds.iter().flat_map(|&(all, kind)| {
            all.split_whitespace().map(move |name| (name.to_string(), kind))
        });
        let (mut names, mut numeric): (Vec<String>, Vec<bool>) = named.unzip();
        if names.is_empty() {
            let is_number =
                |cell: &String| matches!(&cell[..], "" | "NA") || cell.parse::<f64>().is_ok();
            names = csv.header.iter().filter(|name| *name != response).cloned().collect();
            numeric = names.iter().map(|name| csv.text(name).iter().all(is_number)).collect();
        }
        Self { csv, response, names, numeric }
    }

    fn rows(&self, is_taken: impl Fn(usize) -> bool) -> (Offer, Vec<f64>) {
        let rows = (0..self.csv.rows.len())
            .filter(|&row| is_taken(row))
            .map(|row| self.csv.rows[row].clone());
        let (csv, mut table) =
            (Csv { header: self.csv.header.clone(), rows: rows.collect() }, Table::new());
        let days = |cell: &String| {
            (cell.parse::<jiff::civil::Date>().unwrap() - jiff::civil::date(1970, 1, 1)).get_days()
        };
        for (name, &is_numeric) in self.names.iter().zip(&self.numeric) {
            table = match (&name[..], is_numeric) {
                ("date", _) => {
                    table.with_dates(name, &Vec::from_iter(csv.text(name).iter().map(days)))
                }
                (_, true) => table.with_numbers(
                    name,
                    &Vec::from_iter(csv.text(name).iter().map(|cell| cell.parse::<f64>().ok())),
                ),
                (_, false) => table.with_character(csv.character(name)),
            }
            .unwrap();
        }
        (Offer { table, names: self.names.clone() }, csv.numbers(self.response))
    }

    fn explain(&self) -> Explanation {
        let (offer, x) = self.rows(|_| true);
        offer.explain(&x)
    }

    /// The test rows' share is at least `least`, and the five fits claim about that.
    fn reaches(&self, least: f64) {
        let (share, claim) = self.share_and_claim();
        let slack = if self.csv.rows.len() > 1000 { 0.015 } else { 0.05 };
        assert!(
            share >= least && (claim - share).abs() <= slack,
            "{}: {share}, claimed {claim}",
            self.response
        );
    }

    fn share_and_claim(&self) -> (f64, f64) {
        let (mut values, mut all_guesses, mut claim) = (Vec::new(), Vec::new(), 0.0);
        for fold in 0..5 {
            let ((old, x), (new, new_x)) =
                (self.rows(|row| row % 5 != fold), self.rows(|row| row % 5 == fold));
            let found = old.explain(&x);
            claim += found.cross_validated_share().unwrap() / 5.0;
            values.extend(new_x);
            all_guesses.extend(guesses(&found, &new.table));
        }
        (share(&values, &all_guesses), claim)
    }
}

const OF_CARS: &str = "cylinders displacement horsepower weight acceleration year";

#[test]
fn penguins() {
    let numbers = "year bill_length_mm bill_depth_mm flipper_length_mm";
    Data::open("penguins", "body_mass_g", "species island sex", numbers).reaches(0.858);
}

#[test]
#[ignore = "needs the public data sets"]
fn small_and_middling_tables() {
    let of_schools = "meals ell mobility avg.ed full enroll";
    for (file, response, characters, numbers, least) in [
        ("schools", "api00", "stype sch.wide awards yr.rnd cname", "", 0.19),
        ("cars", "mpg", "origin", OF_CARS, 0.851),
        (
            "ndvi",
            "NDVIchange",
            "Climatezone Mining",
            "Tempchange Precipitation GDP Popdensity",
            0.925,
        ),
        ("concrete", "compressive_strength", "", "", 0.91),
        ("claims", "claimcst0", "", "", 0.015),
        ("all_schools", "api00", "stype cname dname cds", of_schools, 0.885),
        ("churn", "churn", "", "", 0.305),
        ("california", "median_house_value", "", "", 0.829),
        ("ridership", "ridership", "", "", 0.975),
    ] {
        Data::open(file, response, characters, numbers).reaches(least);
    }
}

/// Three houses that sold for a quarter of their worth are 2% of the variance, and these folds let
/// two of them teach the third. The inner folds seldom do, so the claim is lower by about that much.
#[test]
#[ignore = "needs the public data sets"]
fn houses() {
    let (share, claim) = Data::open("ames", "price", "", "").share_and_claim();
    assert!(share >= 0.905 && (0.88..share).contains(&claim), "{share}, claimed {claim}");
}

#[test]
#[ignore = "needs the public data sets"]
fn diamonds_and_flights() {
    Data::open("diamonds", "price", "cut color clarity", "carat depth table").reaches(0.98);
    Data::open("flights", "arr_delay", "month day hour carrier origin dest flight", "")
        .reaches(0.34);
    Data::open("flights", "arr_delay", "carrier origin month", "dep_delay distance hour")
        .reaches(0.852);
}

#[test]
#[ignore = "needs the public data sets"]
fn weight_leads_in_every_subsample_of_the_cars() {
    let cars = Data::open("cars", "mpg", "origin", OF_CARS);
    for fold in 0..10 {
        let (offer, x) = cars.rows(|row| row % 10 != fold);
        let found = offer.fit(&x);
        assert_eq!(found.effects()[0].columns(), ["weight"]);
        close(found.effects()[0].importance(), 0.7, 0.08);
    }
}

#[test]
#[ignore = "needs the public data sets"]
fn the_answers_can_be_believed() {
    let houses = Data::open("ames", "price", "", "").explain();
    let is_covered =
        |reason| matches!(reason, Some(Reason::Covered { share_alone }) if share_alone > 0.5);
    assert!(houses.reason("Neighborhood").is_none() || is_covered(houses.reason("Neighborhood")));

    let riders = Data::open("ridership", "ridership", "", "").explain();
    assert_eq!(riders.effects()[0].columns(), ["date (weekday)"]);
    assert!(riders.latest_share() > Some(0.94) && riders.reason("Bears_Home").is_some());

    let (offer, x) = Data::open("churn", "churn", "", "").rows(|_| true);
    let found = offer.fit(&x);
    let (guesses, (low, high)) = (guesses(&found, &offer.table), found.limits());
    let lowest = Vec::from_iter((0..x.len()).filter(|&row| guesses[row] == low).map(|row| x[row]));
    assert!(0.0 < low && high < 1.0);
    close(mean_and_sd(&lowest).0, low, 0.002);

    let (offer, x) = Data::open("claims", "claimcst0", "", "").rows(|_| true);
    let explain =
        |seed| Explainer::new().seed(seed).explain(&x, &offer.table, &offer.names).unwrap();
    let expected = super::guesses(&explain(0), &offer.table);
    assert!((1..20).all(|seed| super::guesses(&explain(seed), &offer.table) == expected));
}
