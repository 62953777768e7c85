//! One effect in words: a line or two for the report, or its whole table.
//!
//! Every figure is one that the model holds: a cell's shift, factor or slope, or the height of a
//! curve at a number that it was fitted to.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::calendar::Part;
use super::digits::Digits;
use super::effect::{Effect, Entry};
use super::link::Link;
use crate::base::sorting::sorted_by;
use crate::base::text::{TextTable, figure, grouped, percent, printable};

/// A table of up to this many cells is shown whole.
const SHORT: usize = 8;
/// A cell of fewer rows is an anecdote: it stands for no effect, and leads no line.
pub(crate) const FEWEST_TO_QUOTE: u64 = 10;
/// So many spikes are named, and the rest are counted.
const MOST_SPIKES: usize = 4;

/// Divides `items` into lines that are at most `width` wide, with a comma after each item.
pub(super) fn flow(items: &[String], width: usize) -> Vec<&[String]> {
    let (mut lines, mut start, mut used) = (Vec::new(), 0, 0);
    for (at, item) in items.iter().enumerate() {
        if at > start && used + item.width() + 1 > width {
            lines.push(&items[start..at]);
            (start, used) = (at, 0);
        }
        used += item.width() + 2;
    }
    lines.push(&items[start..]);
    lines
}

impl Effect {
    /// Its columns, where the parts of one date share its name: `day (weekday × hour)`.
    pub(crate) fn title(&self) -> String {
        let name = |axes: &[Axis]| {
            let part = |axis: &Axis| match axis.part {
                Part::Trend => "trend".into(),
                part => part.name("").trim_matches([' ', '(', ')']).to_string(),
            };
            match axes {
                [axis] => axis.name(),
                _ => format!(
                    "{} ({})",
                    axes[0].source,
                    Vec::from_iter(axes.iter().map(part)).join(" × ")
                ),
            }
        };
        let of_sources = self.axes.chunk_by(|left, right| left.source == right.source);
        printable(&Vec::from_iter(of_sources.map(name)).join(" × "))
    }

    pub(super) fn row_count(&self) -> u64 {
        self.entries.iter().map(|entry| entry.rows).sum()
    }

    /// The root mean square over the rows of a figure of their cells.
    pub(crate) fn typical(&self, figure: fn(&Entry) -> f64) -> f64 {
        let squares = self.entries.iter().map(|entry| entry.rows as f64 * figure(entry).powi(2));
        (squares.sum::<f64>() / self.row_count().max(1) as f64).sqrt()
    }

    /// In a small table, a twentieth of the rows are worth quoting, down to half the usual number.
    fn fewest_to_quote(&self) -> u64 {
        (self.row_count() / 20).clamp(FEWEST_TO_QUOTE / 2, FEWEST_TO_QUOTE)
    }

    /// The cell of the rows with a gap, in an effect of one column.
    fn gap(&self) -> Option<&Entry> {
        let [axis] = &self.axes[..] else { return None };
        self.entries.iter().find(|entry| axis.label(entry.levels[0] as usize).is_none())
    }

    /// The cells but for the [`gap`](Self::gap).
    pub(crate) fn present(&self) -> impl Iterator<Item = &Entry> + Clone {
        let gap = self.gap().map(|gap| &gap.levels);
        self.entries.iter().filter(move |entry| Some(&entry.levels) != gap)
    }

    /// Two or three lines of this `width`, if the labels allow, and more for spikes and a gap.
    pub(super) fn summary(&self, digits: Digits, width: usize) -> Vec<String> {
        let lines = |items: &[String]| {
            let mut lines = Vec::from_iter(flow(items, width).iter().map(|line| line.join(", ")));
            lines.iter_mut().rev().skip(1).for_each(|line| line.push(','));
            lines
        };
        let fits = |(items, most): &&(Vec<String>, usize)| {
            let lines = lines(items);
            lines.len() <= *most && lines.iter().all(|line| line.width() <= width)
        };
        if self.product.as_ref().is_some_and(|product| !product.has_steps) {
            return lines(&self.slopes_in_words(digits));
        }
        let is_short = self.slopes.is_none() && self.present().count() <= SHORT;
        let spikes = if is_short { vec![] } else { self.spikes() };
        let others = Vec::from_iter(
            self.present().filter(|entry| spikes.iter().all(|spike| spike.0 != *entry)),
        );
        // The first form that fits its number of lines is taken. Labels name their columns where there is room.
        let mut forms = Vec::new();
        if is_short {
            let amount = |entry: &Entry| self.amount(entry, digits);
            forms.extend([true, false].map(|is_named| (self.every_cell(&amount, is_named), 2)));
            forms.push((self.every_cell(&|entry| self.height(entry.part, digits), false), 3));
        }
        match self.slopes {
            Some(_) => forms.push((self.course(&others, digits), 3)),
            None => forms.extend(
                [self.axes.len() > 1, false]
                    .map(|is_named| (self.extremes(&others, digits, is_named), 2)),
            ),
        }
        let mut items = forms.iter().find(fits).or(forms.last()).expect("a form").0.clone();
        for (&(_, tip), at) in spikes.iter().zip(0..MOST_SPIKES) {
            items.push(format!("{}{}", if at == 0 { "but " } else { "" }, self.quote(tip, digits)));
        }
        if spikes.len() > MOST_SPIKES {
            items.push(format!("and {} more", spikes.len() - MOST_SPIKES));
        }
        if let Some(gap) = self.gap() {
            let rows = match gap.rows < self.fewest_to_quote() {
                true => counted(gap.rows),
                false => format!(
                    "{} of the rows",
                    percent(Some(gap.rows as f64 / self.row_count() as f64))
                ),
            };
            let item = format!("missing ({rows}): {}", self.amount(gap, digits));
            if self.holds_most(gap) {
                items.insert(0, item);
            } else if gap.rows >= FEWEST_TO_QUOTE / 2 {
                items.push(item);
            }
        }
        lines(&[self.slopes_in_words(digits), items].concat())
    }

    /// Whether a cell has over half of the sum of squared parts. The rows of a straight piece are
    /// taken to be spread evenly along it.
    fn holds_most(&self, cell: &Entry) -> bool {
        let squares = |entry: &Entry| {
            let rise = self.corners(entry).map_or(0.0, |[from, to]| to.part - from.part);
            entry.rows as f64 * (entry.part.powi(2) + rise.powi(2) / 12.0)
        };
        2.0 * squares(cell) > self.entries.iter().map(squares).sum()
    }

    /// A cell's shift, and under a link its factor too.
    fn amount(&self, entry: &Entry, digits: Digits) -> String {
        match self.link {
            Link::Identity => digits.signed(entry.shift),
            _ => format!("{} ({})", digits.signed(entry.shift), digits.factor(entry.part)),
        }
    }

    /// A part as a shift, or under a link as a factor.
    pub(crate) fn height(&self, part: f64, digits: Digits) -> String {
        if self.link == Link::Identity { digits.signed(part) } else { digits.factor(part) }
    }

    /// Whether it is of one column of labels, whose order says nothing.
    pub(crate) fn is_unordered(&self) -> bool {
        matches!(&self.axes[..], [axis] if axis.part == Part::Value && axis.bins().is_none())
    }

    /// Labels go from the lowest to the highest. Cells of few rows say so, and come last unless they
    /// are in the order of numbers.
    fn every_cell(&self, amount: &dyn Fn(&Entry) -> String, is_named: bool) -> Vec<String> {
        let fewest = self.fewest_to_quote();
        // Where all the cells are small, it is the table that is.
        let has_large = self.present().any(|entry| entry.rows >= fewest);
        let is_small = |entry: &Entry| has_large && entry.rows < fewest;
        let item = |entry: &Entry| {
            let mut words = self.words(entry, is_named);
            if is_small(entry) {
                words += &format!(" ({})", counted(entry.rows));
            }
            format!("{words}: {}", amount(entry))
        };
        let mut entries = Vec::from_iter(self.present());
        if self.is_unordered() {
            entries = sorted_by(entries, |left, right| left.part.total_cmp(&right.part));
        }
        if self.axes[0].bins().is_none() {
            entries = sorted_by(entries, |left, right| is_small(left).cmp(&is_small(right)));
        }
        entries.into_iter().map(item).collect()
    }

    /// The lowest and the highest of the larger `cells`, or of those that hold most of the effect.
    fn extremes(&self, cells: &[&Entry], digits: Digits, is_named: bool) -> Vec<String> {
        let (fewest, all) = (self.fewest_to_quote(), self.entries.iter().map(squares).sum::<f64>());
        let is_large = |entry: &&Entry| entry.rows >= fewest || 2.0 * squares(entry) > all;
        let large = Vec::from_iter(cells.iter().copied().filter(is_large));
        let large = sorted_by(large, |left, right| left.part.total_cmp(&right.part));
        let quote = |entry: &Entry| {
            format!("{}: {}", self.words(entry, is_named), self.amount(entry, digits))
        };
        match large[..] {
            [lowest, .., highest] => {
                match [lowest, highest].map(|entry| self.amount(entry, digits)) {
                    [low, high] if low == high => vec![format!("mostly {low}")],
                    _ => vec![
                        format!("lowest {}", quote(lowest)),
                        format!("highest {}", quote(highest)),
                    ],
                }
            }
            [only] if cells.len() == 1 => vec![quote(only)],
            _ => vec![self.spread(digits)],
        }
    }

    /// All that can be said of many cells of few rows.
    pub(crate) fn spread(&self, digits: Digits) -> String {
        let typical = digits.plain(self.typical(|entry| entry.shift));
        format!(
            "about ±{typical}, over {} cells of few rows",
            grouped(self.entries.len() as f64, 16)
        )
    }

    /// A cell in words. If `is_named`, a label that does not speak for itself names its column.
    pub(crate) fn words(&self, entry: &Entry, is_named: bool) -> String {
        let word = |(axis, &level): (&Axis, &u32)| {
            let name = match axis.part {
                Part::Value if self.axes.len() == 1 && axis.bins().is_none() => None,
                Part::Value | Part::Trend => Some(axis.source.as_str()),
                Part::Hour | Part::TimeOfDay => Some("hour"),
                Part::DayOfMonth => Some("day"),
                Part::Weekday | Part::Month | Part::DayOfYear => None,
            };
            match (name.filter(|_| is_named), axis.label(level as usize)) {
                (None, None) => "missing".into(),
                (Some(name), None) => format!("{name} missing"),
                (None, Some(label)) if label.is_empty() => "\"\"".into(),
                (None, Some(label)) => label,
                (Some(name), Some(label)) => axis
                    .condition(level as usize, name)
                    .unwrap_or_else(|| format!("{name} = {label}")),
            }
        };
        printable(&Vec::from_iter(self.axes.iter().zip(&entry.levels).map(word)).join(" & "))
    }
}

/// The sum of squares that a cell accounts for, by which the most telling ones are chosen.
pub(crate) fn squares(cell: &Entry) -> f64 {
    cell.rows as f64 * cell.shift * cell.shift
}

fn counted(rows: u64) -> String {
    format!("{rows} row{}", if rows == 1 { "" } else { "s" })
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (has_factors, has_slopes) = (self.link != Link::Identity, self.reach().is_some());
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
        match &Vec::from_iter(self.columns.iter().filter_map(distance))[..] {
            [] => Ok(()),
            distances => {
                write!(out, "\nThe centres and slopes are those of {}.", distances.join(" × "))
            }
        }
    }
}
