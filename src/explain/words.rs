//! One effect in words: a line or two for the report, or its whole table.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::axis::{Axis, Lookup};
use super::calendar::Part;
use super::effect::{Effect, Entry};
use super::explanation::Explanation;
use crate::base::text::{TextTable, figure, grouped, printable};
use crate::input::bins::Bins;

/// A table of up to this many cells is shown whole.
const SHORT: usize = 8;
/// A cell of fewer rows is an anecdote: it stands for no effect, and leads no line.
pub(crate) const FEWEST_TO_QUOTE: u64 = 10;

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

/// The decimal position down to which the response's figures are printed.
#[derive(Clone, Copy)]
pub(crate) struct Digits(f64);

impl Digits {
    /// The highest that is at most a fiftieth of the response's standard deviation.
    pub(crate) fn of(found: &Explanation) -> Self {
        let deviation = found.decomposition().total().sqrt();
        let finest = if deviation > 0.0 { deviation / 50.0 } else { found.mean.abs() / 1e5 };
        Self(finest.log10().floor())
    }

    pub(crate) fn plain(self, value: f64) -> String {
        match value.abs().log10().floor() - self.0 + 1.0 {
            digits if digits >= 1.0 => grouped(value, digits.min(16.0) as usize),
            _ => "0".into(),
        }
    }

    pub(crate) fn signed(self, shift: f64) -> String {
        let text = self.plain(shift);
        if shift > 0.0 && text != "0" { format!("+{text}") } else { text }
    }
}

impl Effect {
    pub(crate) fn title(&self) -> String {
        printable(&self.columns.join(" × "))
    }

    /// In a small table, a twentieth of the rows are worth quoting, down to half the usual number.
    fn fewest_to_quote(&self) -> u64 {
        let rows: u64 = self.entries.iter().map(|entry| entry.rows).sum();
        (rows / 20).clamp(FEWEST_TO_QUOTE / 2, FEWEST_TO_QUOTE)
    }

    /// At most two lines of this `width`, if the labels allow: the whole table if it is short, and
    /// else its outline. Labels name their columns where there is room.
    pub(super) fn summary(&self, digits: Digits, width: usize) -> Vec<String> {
        let lines = |items: Vec<String>| {
            let mut lines = Vec::from_iter(flow(&items, width).iter().map(|line| line.join(", ")));
            lines.iter_mut().rev().skip(1).for_each(|line| line.push(','));
            lines
        };
        let fits = |lines: &Vec<String>| {
            lines.len() <= 2 && lines.iter().all(|line| line.width() <= width)
        };
        let whole = [true, false].into_iter().filter(|_| self.entries.len() <= SHORT);
        let whole = whole.map(|is_named| self.every_cell(digits, is_named));
        let named = (self.axes.len() > 1).then(|| self.outline(digits, true));
        whole
            .chain(named)
            .map(lines)
            .find(fits)
            .unwrap_or_else(|| lines(self.outline(digits, false)))
    }

    /// The cells of few rows come last, and say so.
    fn every_cell(&self, digits: Digits, is_named: bool) -> Vec<String> {
        let fewest = self.fewest_to_quote();
        let item = |entry: &Entry| {
            let rows = match entry.rows {
                1 => " (1 row)".into(),
                rows if rows < fewest => format!(" ({rows} rows)"),
                _ => String::new(),
            };
            format!("{}: {}{rows}", self.words(entry, is_named), digits.signed(entry.shift))
        };
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|entry| entry.rows < fewest);
        entries.into_iter().map(item).collect()
    }

    /// The ends of a steady rise or fall, or else the lowest and the highest of the larger cells.
    fn outline(&self, digits: Digits, is_named: bool) -> Vec<String> {
        let fewest = self.fewest_to_quote();
        let pooled = self.with_thin_bins_pooled(fewest);
        let effect = pooled.as_ref().unwrap_or(self);
        let mut large = Vec::from_iter(effect.entries.iter().filter(|entry| entry.rows >= fewest));
        let quote = |entry: &Entry| {
            format!("{} ({})", digits.signed(entry.shift), effect.words(entry, is_named))
        };
        if pooled.is_some() {
            let is_gap = |entry: &&Entry| effect.axes[0].label(entry.levels[0] as usize).is_none();
            let (gaps, bins): (Vec<&Entry>, Vec<&Entry>) = large.iter().copied().partition(is_gap);
            if let [first, .., last] = bins[..]
                && is_steady(&bins)
            {
                let way = if last.shift > first.shift { "rises" } else { "falls" };
                let trend = format!("{way} from {} to {}", quote(first), quote(last));
                let gaps = gaps.iter().map(|gap| format!("missing: {}", digits.signed(gap.shift)));
                return std::iter::once(trend).chain(gaps).collect();
            }
        }
        large.sort_by(|left, right| left.shift.total_cmp(&right.shift));
        if let [lowest, .., highest] = large[..] {
            return vec![
                format!("lowest {}", quote(lowest)),
                format!("highest {}", quote(highest)),
            ];
        }
        let cells = || self.entries.iter().map(|entry| (entry.rows as f64, entry.shift));
        let squares: f64 = cells().map(|(rows, shift)| rows * shift * shift).sum();
        let typical = digits.plain((squares / cells().map(|(rows, _)| rows).sum::<f64>()).sqrt());
        vec![format!(
            "about ±{typical}, over {} cells of few rows",
            grouped(self.entries.len() as f64, 16)
        )]
    }

    /// An effect of one numeric column, with each bin of few rows joined to its neighbours. Its
    /// tails can then be quoted.
    fn with_thin_bins_pooled(&self, fewest: u64) -> Option<Self> {
        let [axis @ Axis { lookup: Lookup::Bins { bins, is_whole }, .. }] = &self.axes[..] else {
            return None;
        };
        let is_bin = |entry: &Entry| entry.levels[0] as usize <= bins.edges().len();
        let mut rows_left: u64 =
            self.entries.iter().filter(|entry| is_bin(entry)).map(|entry| entry.rows).sum();
        let (mut edges, mut entries) = (Vec::new(), Vec::<Entry>::new());
        for entry in &self.entries {
            match entries.last_mut() {
                Some(last) if is_bin(entry) && last.rows.min(rows_left) < fewest => {
                    last.rows += entry.rows;
                    last.shift += (entry.shift - last.shift) * entry.rows as f64 / last.rows as f64;
                }
                last => {
                    edges.extend(
                        last.filter(|_| is_bin(entry))
                            .map(|_| bins.edges()[entry.levels[0] as usize - 1]),
                    );
                    let level = edges.len() as u32 + u32::from(!is_bin(entry));
                    entries.push(Entry { levels: vec![level], ..*entry });
                }
            }
            rows_left = rows_left.saturating_sub(entry.rows);
        }
        let lookup = Lookup::Bins { bins: Bins::from_edges(&edges).ok()?, is_whole: *is_whole };
        Some(Self::new(vec![Axis { lookup, ..axis.clone() }], entries))
    }

    /// A cell in words. If `is_named`, a label that does not speak for itself names its column.
    pub(crate) fn words(&self, entry: &Entry, is_named: bool) -> String {
        let word = |(axis, &level): (&Axis, &u32)| {
            let name = match axis.part {
                Part::Value if self.axes.len() == 1 && axis.bins().is_none() => None,
                Part::Value | Part::Trend => Some(axis.source.as_str()),
                Part::Hour => Some("hour"),
                Part::Weekday | Part::DayOfYear => None,
            };
            // An interval's brackets would be hard to read inside the report's own.
            let plain = |label: String| match axis.bins() {
                Some(_) => label.replace(['[', ')'], "").replace(", ", " to "),
                None => label,
            };
            match (name.filter(|_| is_named), axis.label(level as usize).map(plain)) {
                (None, None) => "missing".into(),
                (Some(name), None) => format!("{name} missing"),
                (None, Some(label)) if label.is_empty() => "\"\"".into(),
                (None, Some(label)) => label,
                (Some(name), Some(label)) if axis.is_single(level as usize) => {
                    format!("{name} = {label}")
                }
                (Some(name), Some(label)) => format!("{name} {label}"),
            }
        };
        printable(&Vec::from_iter(self.axes.iter().zip(&entry.levels).map(word)).join(" & "))
    }
}

/// Whether the shifts go one way: they never turn back by over a fifth of their whole change.
fn is_steady(bins: &[&Entry]) -> bool {
    let change = bins[bins.len() - 1].shift - bins[0].shift;
    let mut furthest = 0.0_f64;
    bins.iter().all(|bin| {
        let progress = (bin.shift - bins[0].shift) / change;
        furthest = furthest.max(progress);
        furthest - progress < 0.2
    })
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.columns.iter().map(|name| format!("<{name}"));
        let mut grid = TextTable::new(names.chain(["rows", "shift"].map(String::from)));
        for cell in self.cells() {
            let labels = cell.labels.into_iter().map(|label| label.unwrap_or("(missing)".into()));
            grid.row(labels.chain([cell.row_count.to_string(), figure(cell.shift)]));
        }
        grid.fmt(out)
    }
}
