//! Public data sets. The share is that on test rows, where fold f tests the rows f, f + 5 and so on.

use super::*;

/// A table's response and the columns on offer.
pub struct Data {
    pub csv: Csv,
    response: String,
    names: Vec<String>,
    numeric: Vec<bool>,
}

impl Data {
    /// With no columns named, all the others are on offer, as numbers if they hold nothing else.
    pub fn open(file: &str, response: &str, characters: &str, numbers: &str) -> Self {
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
        Self { csv, response: response.into(), names, numeric }
    }

    pub fn with_last_as_response(file: &str) -> Self {
        Self::open(file, Csv::with_gaps(&format!("{file}.csv")).header.last().unwrap(), "", "")
    }

    pub fn rows(&self, is_taken: impl Fn(usize) -> bool) -> (Offer, Vec<f64>) {
        let rows = (0..self.csv.rows.len())
            .filter(|&row| is_taken(row))
            .map(|row| self.csv.rows[row].clone());
        let (csv, mut table) =
            (Csv { header: self.csv.header.clone(), rows: rows.collect() }, Table::new());
        let seconds = |cell: &String| {
            let start = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0);
            cell.parse::<jiff::civil::DateTime>()
                .ok()
                .map(|time| time.duration_since(start).as_secs())
        };
        for (name, &is_numeric) in self.names.iter().zip(&self.numeric) {
            table = match (
                seconds(
                    &self.csv.rows[0][csv.header.iter().position(|own| own == name).unwrap()]
                        .into(),
                ),
                is_numeric,
            ) {
                (Some(_), false) => table.with_times(name, csv.text(name).iter().map(seconds)),
                (_, true) => table.with_numbers(
                    name,
                    &Vec::from_iter(csv.text(name).iter().map(|cell| cell.parse::<f64>().ok())),
                ),
                (_, false) => table.with_character(csv.character(name)),
            }
            .unwrap();
        }
        (Offer { table, names: self.names.clone() }, csv.numbers(&self.response))
    }

    pub fn explain(&self) -> Explanation {
        let (offer, x) = self.rows(|_| true);
        offer.explain(&x)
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

const OF_PENGUINS: &str = "year bill_length_mm bill_depth_mm flipper_length_mm";

#[test]
fn penguins() {
    let data = Data::open("penguins", "body_mass_g", "species island sex", OF_PENGUINS);
    let (share, claim) = data.share_and_claim();
    assert!(share > 0.85 && (claim - share).abs() < 0.02, "{share}, claimed {claim}");
    let found = data.explain();
    let flipper = found.effects().iter().find(|effect| effect.columns() == ["flipper_length_mm"]);
    assert_eq!(flipper.unwrap().cells().len(), 1, "{found}");
}

#[test]
#[ignore = "needs the public data sets"]
fn weight_and_year_are_clear_in_every_subsample_of_the_cars() {
    let cars = Data::open("cars", "mpg", "origin", OF_CARS);
    for fold in 0..10 {
        let (offer, x) = cars.rows(|row| row % 10 != fold);
        let found = offer.fit(&x);
        assert!(
            ["weight", "year"].iter().all(|name| clear_tables(&found).contains(&name.to_string())),
            "{found}"
        );
    }
}

#[test]
#[ignore = "needs the public data sets"]
fn the_answers_can_be_believed() {
    let houses = Data::open("ames", "price", "", "").explain();
    assert!(
        ["Neighborhood", "Overall_Qual"].iter().all(|name| chosen(&houses).contains(name)),
        "{houses}"
    );

    let riders = Data::open("ridership", "ridership", "", "").explain();
    assert_eq!(riders.effects()[0].columns(), ["date (weekday)"]);
    let by_games = |effect: &&condmean::Effect| effect.columns().concat().contains("_Home");
    assert!(riders.effects().iter().filter(by_games).all(|effect| effect.importance() < 0.001));

    let (offer, x) = Data::open("churn", "churn", "", "").rows(|_| true);
    let found = offer.fit(&x);
    let mut rows = Vec::from_iter(guesses(&found, &offer.table).into_iter().zip(x));
    rows.sort_by(|left, right| left.0.total_cmp(&right.0));
    assert!(0.0 < rows[0].0 && rows[rows.len() - 1].0 < 1.0);
    for tenth in rows.chunks(rows.len().div_ceil(10)) {
        let (guesses, values): (Vec<f64>, Vec<f64>) = tenth.iter().copied().unzip();
        let (rate, deviation) = mean_and_sd(&values);
        close(mean_and_sd(&guesses).0, rate, 3.0 * deviation / (tenth.len() as f64).sqrt());
    }

    let (offer, x) = Data::open("tables/attrition", "Attrition", "", "").rows(|_| true);
    close(guesses(&offer.fit(&x), &offer.table).iter().sum(), 237.0, 1e-6);

    let (offer, x) = Data::open("claims", "claimcst0", "", "").rows(|_| true);
    let explain =
        |seed| Explainer::new().seed(seed).explain(&x, &offer.table, &offer.names).unwrap();
    let expected = super::guesses(&explain(0), &offer.table);
    assert!((1..20).all(|seed| super::guesses(&explain(seed), &offer.table) == expected));
}
