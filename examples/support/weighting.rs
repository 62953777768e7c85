//! The options that say how rows count, and the `Response` that they make.

use condmean::{Character, Response, Table};

use super::Outcome;
use super::column::{Column, Values};
use super::selection::Selection;
use super::sheet::Sheet;

// Either column may be among those to analyse too, so each goes into the table under a name of its own.
const WEIGHTS: &str = "--weights";
const CLUSTERS: &str = "--clusters";

// Flatten this into an example's options. A doc comment here would replace their help text.
#[derive(clap::Args)]
pub struct Weighting {
    /// A column of sampling weights.
    #[arg(long, value_name = "COLUMN", conflicts_with = "frequencies")]
    weights: Option<String>,
    /// A column that says how many times each row counts.
    #[arg(long, value_name = "COLUMN")]
    frequencies: Option<String>,
    /// A column that groups rows which are not independent, such as a country's years.
    #[arg(long, value_name = "COLUMN")]
    clusters: Option<String>,
}

/// The complete rows of a file, with their weights and clusters.
pub struct Rows {
    pub table: Table,
    has_frequencies: bool,
}

impl Weighting {
    fn weight_column(&self) -> Option<&str> {
        self.weights.as_deref().or(self.frequencies.as_deref())
    }

    /// The `listed` columns, or else all but the response, the weights and the clusters.
    pub fn selection<'a>(
        &'a self,
        response: Option<&'a str>,
        listed: &'a [String],
    ) -> Selection<'a> {
        let taken = [response, self.weight_column(), self.clusters.as_deref()];
        Selection {
            taken: taken.into_iter().flatten().collect(),
            listed,
            has_frequencies: self.frequencies.is_some(),
            objection: |_| None,
        }
    }

    /// Adds the weights and clusters to `table`, which has the sheet's rows. It then drops, and
    /// reports, the rows with a missing value in those or in a `required` column, such as the response.
    pub fn load(&self, sheet: &Sheet, mut table: Table, required: &[&Column]) -> Outcome<Rows> {
        let has_frequencies = self.frequencies.is_some();
        let weights =
            self.weight_column().map(|name| sheet.read(name, |c| c.read_numbers())).transpose()?;
        if let Some(Column { name, values: Values::Numbers(weights), .. }) = &weights {
            let is_bad = |w: f64| w < 0.0 || (has_frequencies && w.fract() != 0.0);
            if let Some(row) = weights.iter().position(|weight| weight.is_some_and(is_bad)) {
                let rule =
                    "weights are not negative, and frequencies are whole (else use --weights)";
                return Err(format!("{}: {rule}", sheet.locate(row, name)).into());
            }
            table = table.with_numbers(WEIGHTS, weights)?;
        }
        let clusters = self.clusters.as_ref().map(|name| sheet.labels(name)).transpose()?;
        if let Some(Column { values: Values::Labels(clusters), .. }) = &clusters {
            table = table.with_character(Character::with_missing(CLUSTERS, clusters.labels())?)?;
        }
        let required = required.iter().copied().chain(&weights).chain(&clusters);
        let table = sheet.complete_rows(table, required)?;
        Ok(Rows { table, has_frequencies })
    }
}

impl Rows {
    /// Each row's sampling weight or frequency, or else 1.
    pub fn weights(&self) -> Vec<f64> {
        self.table.numbers(WEIGHTS).map_or(vec![1.0; self.table.row_count()], <[f64]>::to_vec)
    }

    /// `values`, one for each of these rows, with the weights and clusters.
    pub fn response<'a>(&'a self, values: &'a [f64]) -> Outcome<Response<'a>> {
        let mut response = Response::new(values);
        if self.has_frequencies {
            response = response.frequencies(self.table.numbers(WEIGHTS)?);
        } else if let Ok(weights) = self.table.numbers(WEIGHTS) {
            response = response.sampling_weights(weights);
        }
        if let Ok(clusters) = self.table.character(CLUSTERS) {
            response = response.clusters(clusters.partition());
        }
        Ok(response)
    }
}
