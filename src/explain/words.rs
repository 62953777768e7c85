//! One effect in words: a few items for the report, or its whole table.
//!
//! Every figure is one that the model holds: a coefficient, a cell's shift or factor, or a curve's value.

use std::fmt;

use super::axis::Axis;
use super::calendar::Field;
use super::coefficient::Coefficient;
use super::digits::Digits;
use super::effect::{Effect, Entry};
use super::link::Link;
use crate::base::text::{TextTable, figure, grouped, printable};

/// A table of up to this many cells is shown whole.
const SHORT: usize = 8;
/// A cell of fewer rows is an anecdote, and is quoted only with its number of rows.
pub(crate) const FEWEST_TO_QUOTE: u64 = 10;

impl Effect {
    pub(crate) fn title(&self) -> String {
        printable(&self.columns.join(" × "))
    }

    /// The root mean square over the rows of a figure of their cells.
    pub(crate) fn typical(&self, figure: fn(&Entry) -> f64) -> f64 {
        let squares = self.entries.iter().map(|entry| entry.rows as f64 * figure(entry).powi(2));
        (squares.sum::<f64>() / self.entries.iter().map(|entry| entry.rows as f64).sum::<f64>())
            .sqrt()
    }

    /// Whether it is of one factor, whose order says nothing.
    pub(crate) fn is_unordered(&self) -> bool {
        matches!(&self.axes[..], [axis] if axis.field == Field::Value && axis.bins().is_none())
    }

    /// What the report says of it: its coefficients or slopes, and then its knots or cells, unless those say no more.
    pub(super) fn summary(&self, digits: Digits) -> Vec<String> {
        let mut items = [self.slopes_in_words(digits), self.coefficients_in_words(digits)].concat();
        let is_missing = |entry: &&Entry| {
            self.axes.len() == 1 && self.axes[0].label(entry.levels[0] as usize).is_none()
        };
        let (missing, mut cells): (Vec<&Entry>, Vec<&Entry>) =
            self.entries.iter().partition(is_missing);
        let item = |entry: &Entry| {
            let rows = if entry.rows < FEWEST_TO_QUOTE {
                format!(" (n = {})", entry.rows)
            } else {
                String::new()
            };
            let factor = if self.link == Link::Identity {
                String::new()
            } else {
                format!(" ({})", digits.factor(entry.value))
            };
            format!("{}{rows}: {}{factor}", self.words(entry), digits.signed(entry.shift))
        };
        let is_all_said = match &self.product {
            Some(product) => !product.has_steps,
            None => {
                !items.is_empty() && cells.len() <= items.len() + usize::from(self.slopes.is_none())
            }
        };
        if is_all_said {
            // The coefficients or the slopes are the whole effect.
        } else if self.slopes.is_some() {
            items.extend(self.knots_in_words(digits));
        } else if cells.len() <= SHORT {
            if self.is_unordered() {
                cells.sort_by(|left, right| left.value.total_cmp(&right.value));
            }
            items.extend(cells.into_iter().map(item));
        } else {
            items.push(format!("{} cells", grouped(cells.len() as f64, 16)));
            // The extremes are sought among the cells that are large, or that hold much of the effect.
            let all: f64 = self.entries.iter().map(squares).sum();
            let is_telling =
                |entry: &Entry| entry.rows >= FEWEST_TO_QUOTE || 4.0 * squares(entry) > all;
            for (way, sign) in [("lowest", -1.0), ("highest", 1.0)] {
                let key = |entry: &Entry| {
                    (is_telling(entry) && sign * entry.value > 0.0, sign * entry.value)
                };
                let extreme = cells
                    .iter()
                    .copied()
                    .reduce(|best, next| if key(next) > key(best) { next } else { best });
                items.extend(extreme.map(|entry| format!("{way} {}", item(entry))));
            }
        }
        // A date's cycles leave its missing values to its trend.
        items.extend(missing.into_iter().filter(|_| !self.axes[0].field.is_cycle()).map(item));
        items
    }

    /// A control's slope or its first few contrasts, each with its interval.
    fn coefficients_in_words(&self, digits: Digits) -> Vec<String> {
        let item = |Coefficient { level, baseline, estimate, interval }: &Coefficient| {
            let (step, words) = match level.as_ref().zip(baseline.as_ref()) {
                Some((level, baseline)) => (1.0, printable(&format!("{level} over {baseline}"))),
                None => {
                    let (step, words) = self.axes[0].step();
                    (step, format!("each {words}"))
                }
            };
            let [size, low, high] = [*estimate, interval[0], interval[1]]
                .map(|figure| self.rate(figure * step, digits));
            format!("{size} for {words} (95%: {low} to {high})")
        };
        let mut items = Vec::from_iter(self.coefficients.iter().take(SHORT).map(item));
        if self.coefficients.len() > SHORT {
            items.push(format!("and {} more", self.coefficients.len() - SHORT));
        }
        items
    }

    /// A value as a shift, or under a link as a factor.
    pub(crate) fn height(&self, value: f64, digits: Digits) -> String {
        if self.link == Link::Identity { digits.signed(value) } else { digits.factor(value) }
    }

    /// A cell in words. In an interaction, a label as short as `Yes` or `2` names its column.
    pub(crate) fn words(&self, entry: &Entry) -> String {
        let word = |(axis, &level): (&Axis, &u32)| {
            let name = match axis.field {
                Field::Hour | Field::TimeOfDay => "hour",
                Field::DayOfMonth => "day",
                _ => &axis.source,
            };
            match axis.label(level as usize) {
                None if self.axes.len() == 1 => "missing".into(),
                None => format!("{name} missing"),
                Some(label) => match axis.condition(level as usize, name) {
                    Some(condition) if axis.field != Field::DayOfYear => condition,
                    _ if label.len() > 3 || (self.axes.len() == 1 && !label.is_empty()) => label,
                    _ => format!("{name} = {label}"),
                },
            }
        };
        printable(&Vec::from_iter(self.axes.iter().zip(&entry.levels).map(word)).join(" & "))
    }
}

/// The sum of squares that a cell accounts for, by which the most telling ones are chosen.
pub(crate) fn squares(cell: &Entry) -> f64 {
    cell.rows as f64 * cell.shift * cell.shift
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_factors = self.link != Link::Identity;
        let has_slopes = self.reach().is_some();
        let shown = [true, true, has_factors, has_slopes, has_slopes];
        let kept = |texts: [String; 5]| {
            texts.into_iter().zip(shown).filter_map(|(text, is)| is.then_some(text))
        };
        let names = self.columns.iter().map(|name| format!("<{name}"));
        let mut table = TextTable::new(
            names.chain(kept(["rows", "shift", "factor", "centre", "slope"].map(String::from))),
        );
        for cell in self.cells() {
            let labels = cell.labels.into_iter().map(|label| label.unwrap_or("(missing)".into()));
            let [factor, centre] =
                [cell.factor, cell.centre].map(|value| value.map_or(String::new(), figure));
            let slope = cell.centre.map_or(String::new(), |_| figure(cell.slope));
            table.row(labels.chain(kept([
                cell.row_count.to_string(),
                figure(cell.shift),
                factor,
                centre,
                slope,
            ])));
        }
        table.fmt(out)?;
        let distance = |name: &String| {
            let origin = self.origin(name)?;
            Some(format!(
                "({} {} {})",
                printable(name),
                if origin < 0.0 { "+" } else { "-" },
                figure(origin.abs())
            ))
        };
        let distances = Vec::from_iter(self.columns.iter().filter_map(distance)).join(" × ");
        if !distances.is_empty() {
            write!(out, "\nThe centres and slopes are those of {distances}.")?;
        }
        Ok(())
    }
}
