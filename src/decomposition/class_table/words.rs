//! A class table as text.

use std::fmt;

use super::{ClassTable, FittedClass};
use crate::base::real::ratio;
use crate::base::text::{TextTable, exact, figure, grouped, optional, printable, significant};
use crate::resample::units::FEWEST_CLUSTERS;

/// How many classes `Display` puts in words.
const LEADING: usize = 5;

impl ClassTable {
    /// Ends a printout with the largest contributors at `depth`, in words.
    pub(crate) fn write_leading(&self, out: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        let mut leading = self.contributors(depth).map_err(|_| fmt::Error)?;
        leading.retain(|class| class.contribution > 0.0);
        leading.truncate(LEADING);
        if !leading.is_empty() {
            out.write_str("\n\nLargest contributors:")?;
        }
        leading.iter().try_for_each(|class| write!(out, "\n  {}", self.describe(class)))
    }

    /// One of this table's classes in words: `carat ≥ 1.5, clarity VS1: 312 rows, mean 15,200`.
    /// With clusters, the size reads `312 rows in 14 clusters`.
    pub(crate) fn describe(&self, class: &FittedClass<'_>) -> String {
        let size = match class.row_count {
            Some(1) => "1 row".into(),
            Some(rows) => format!("{} rows", grouped(rows as f64, 16)),
            None => format!(
                "size {}",
                grouped(class.size, if class.size.fract() == 0.0 { 16 } else { 3 })
            ),
        };
        let clusters = match class.cluster_count {
            Some(1) => " in 1 cluster".into(),
            Some(count) => format!(" in {} clusters", grouped(count as f64, 16)),
            None => String::new(),
        };
        let mean = grouped(class.mean, 3 + self.shared_digits(class.labels.len()));
        format!("{}: {size}{clusters}, mean {mean}", self.conditions(class))
    }

    /// What the rows of one of this table's classes share: `carat ≥ 1.5, clarity VS1`.
    fn conditions(&self, class: &FittedClass<'_>) -> String {
        let mut conditions = Vec::new();
        for (layer, label) in self.layers.iter().zip(&class.labels) {
            let name = &layer.levels.name;
            let bin = layer.levels.spelt(*label).and_then(|at| layer.levels.interval(at as usize));
            conditions.push(match (bin, label) {
                (Some(bin), _) => bin.condition(name),
                (None, Some("")) => format!("{name} \"\""),
                (None, Some(label)) => format!("{name} {label}"),
                (None, None) => format!("{name} is missing"),
            });
        }
        if conditions.is_empty() { "all".into() } else { printable(&conditions.join(", ")) }
    }

    /// The leading digits that the means at `depth` share, and so need beyond the usual ones.
    fn shared_digits(&self, depth: usize) -> usize {
        let distances = (0..self.class_count(depth))
            .map(|position| self.figures(depth, position).centred_mean.abs());
        ratio(self.whole.mean.abs(), distances.fold(0.0, f64::max))
            .map_or(0.0, f64::log10)
            .clamp(0.0, 10.0) as usize
    }
}

impl fmt::Display for ClassTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let depth = self.layers.len();
        let names = self.names().map(|name| format!("<{name}"));
        let headers = ["size", "mean", "std. dev.", "std. error", "contribution"];
        let headers = headers.into_iter().chain(self.whole.clusters.map(|_| "clusters"));
        let mut grid = TextTable::new(names.chain(headers.map(String::from)));
        let digits = 6 + self.shared_digits(depth);
        for class in self.classes(depth).map_err(|_| fmt::Error)? {
            let labels = class.labels.iter().map(|label| label.unwrap_or("(missing)").into());
            let clusters =
                self.whole.clusters.map(|_| class.cluster_count.unwrap_or(0).to_string());
            let figures = [
                if class.size.fract() == 0.0 { exact(class.size) } else { figure(class.size) },
                significant(class.mean, digits),
                optional(class.standard_deviation),
                optional(class.standard_error),
                figure(class.contribution),
            ];
            grid.row(labels.chain(figures).chain(clusters));
        }
        grid.fmt(out)?;
        if let Some(count) = self.whole.clusters {
            write!(
                out,
                "\nclusters in all: {count}; a standard error needs {FEWEST_CLUSTERS} in its class"
            )?;
        }
        self.write_leading(out, depth)
    }
}
