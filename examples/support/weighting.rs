//! The options that say how rows count, and the `Response` that they make.

use std::path::Path;

use condmean::{Character, Response, Table};

use super::Outcome;
use super::sheet::Sheet;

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
pub struct Rows<'a> {
    pub table: Table,
    weighting: &'a Weighting,
    clusters: Option<Character>,
}

impl Weighting {
    /// The columns that these options name.
    fn columns(&self) -> impl Iterator<Item = &str> {
        [&self.weights, &self.frequencies, &self.clusters].into_iter().flatten().map(String::as_str)
    }

    /// Whether rows are held out by their cluster, or with their whole sampling weight.
    pub fn has_groups(&self) -> bool {
        self.clusters.is_some() || self.weights.is_some()
    }

    fn weight_column(&self) -> Option<&str> {
        self.weights.as_deref().or(self.frequencies.as_deref())
    }

    /// Opens `file`, and gives the `listed` columns and those of them to take `as_labels`. If none
    /// are listed, they are all but the response, the weights, the clusters and identifiers.
    pub fn open(
        &self,
        file: Option<&Path>,
        response: Option<&str>,
        listed: &[String],
        as_labels: &[String],
    ) -> Outcome<(Sheet, Vec<String>, Vec<String>)> {
        let taken: Vec<&str> = response.into_iter().chain(self.columns()).collect();
        // What follows a comma and a space may be the end of a name such as `mass, kg`.
        let starts = listed.iter().chain(as_labels).filter(|name| !name.starts_with(' '));
        let wanted: Vec<&str> = taken.iter().copied().chain(starts.map(String::as_str)).collect();
        let sheet = Sheet::open(file, &wanted)?;
        let (as_labels, mut names) = (sheet.rejoin(as_labels)?, sheet.rejoin(listed)?);
        if names.is_empty() {
            names = match self.frequencies {
                Some(_) => sheet.other_columns_of_counts(&taken),
                None => sheet.other_columns(&taken),
            };
        }
        let is_listed = |name: &String| as_labels.iter().any(|own| sheet.is_same_column(own, name));
        let as_labels = names.iter().filter(|name| is_listed(name)).cloned().collect();
        Ok((sheet, names, as_labels))
    }

    /// Adds the weights and clusters to `table`, which has the sheet's rows. It then drops, and
    /// reports, the rows with a gap in those or in a `required` column, such as the response.
    pub fn load(&self, sheet: &Sheet, mut table: Table, required: &[&str]) -> Outcome<Rows<'_>> {
        if let Some(name) = self.weight_column() {
            let weights = sheet.numbers(name)?;
            let is_bad = |w: f64| w < 0.0 || (self.frequencies.is_some() && w.fract() != 0.0);
            if let Some(row) = weights.iter().position(|weight| weight.is_some_and(is_bad)) {
                let rule =
                    "weights are not negative, and frequencies are whole (else use --weights)";
                return Err(format!("{}: {rule}", sheet.place(row, name)).into());
            }
            table = table.with_numbers(name, &weights)?;
        }
        // The clusters' column may be a character too, so it goes under a name of its own.
        const CLUSTERS: &str = "--clusters";
        let mut complete: Vec<&str> = required.to_vec();
        complete.extend(self.weight_column());
        if let Some(name) = &self.clusters {
            table =
                table.with_character(Character::with_missing(CLUSTERS, &sheet.labels(name)?)?)?;
            complete.push(CLUSTERS);
        }
        let table = table.complete_rows(complete)?;
        let required: Vec<&str> = required.iter().copied().chain(self.columns()).collect();
        sheet.report_dropped(table.dropped(), &required)?;
        let clusters = table.characters(self.clusters.as_ref().map(|_| CLUSTERS))?.pop();
        Ok(Rows { table, weighting: self, clusters })
    }
}

impl Rows<'_> {
    /// Each row's sampling weight or frequency, or else 1.
    pub fn weights(&self) -> Outcome<Vec<f64>> {
        let Some(name) = self.weighting.weight_column() else {
            return Ok(vec![1.0; self.table.row_count()]);
        };
        Ok(self.table.numbers(name)?.to_vec())
    }

    /// `values`, one for each of these rows, with the weights and clusters.
    pub fn response<'a>(&'a self, values: &'a [f64]) -> Outcome<Response<'a>> {
        let mut response = Response::new(values);
        if let Some(name) = &self.weighting.weights {
            response = response.sampling_weights(self.table.numbers(name)?);
        }
        if let Some(name) = &self.weighting.frequencies {
            response = response.frequencies(self.table.numbers(name)?);
        }
        if let Some(clusters) = &self.clusters {
            response = response.clusters(clusters.partition());
        }
        Ok(response)
    }
}
