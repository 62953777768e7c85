//! An explanation and its effects in words.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::axis::{Axis, Lookup};
use super::calendar::Part;
use super::effect::{Effect, Entry};
use super::explanation::Explanation;
use super::reason::Reason;
use crate::base::text::{Grid, figure, grouped, percent, printable};
use crate::input::bins::Bins;

/// The report keeps to this many letters in a line, unless a name alone is longer.
const WIDTH: usize = 100;
/// It describes this many effects, and sums up the rest.
const MOST_EFFECTS: usize = 12;
/// A table of up to this many cells is shown whole.
const SHORT: usize = 8;
/// A cell of fewer rows is an anecdote: it stands for no effect, and leads no line.
pub(crate) const FEWEST_TO_QUOTE: u64 = 10;

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_shares(out)?;
        if let Some((row, share)) = self.dominant_row {
            let share = percent(Some(share));
            write!(
                out,
                "\nRow index {row} alone holds {share} of the variance, which can hide real effects."
            )?;
        }
        let digits = Digits::of(self);
        let mean = digits.plain(self.mean);
        if self.effects.is_empty() {
            write!(out, "\n\nNo column is chosen, so every guess is the mean, {mean}.")?;
        } else {
            let [low, high] = [self.limits.0, self.limits.1].map(|limit| digits.plain(limit));
            write!(
                out,
                "\n\nA guess is the mean, {mean}, plus a shift from each effect, kept within {low} and {high}."
            )?;
            self.write_effects(out, digits)?;
        }
        self.write_left_out(out)
    }
}

impl Explanation {
    fn write_shares(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = match self.decomposition().cluster_count() {
            Some(count) => format!("cross-validated over {} clusters", grouped(count as f64, 16)),
            None => "cross-validated".into(),
        };
        out.write_str("Explained on new rows: ")?;
        let share = percent(self.share);
        match (self.share, self.standard_error) {
            (Some(_), Some(error)) => {
                // Rounded down to 0, it would claim certainty.
                write!(
                    out,
                    "{share} ({method}, standard error {})",
                    percent(Some(error.max(0.001)))
                )
            }
            (Some(_), None) => write!(out, "{share} ({method}, too few for a standard error)"),
            _ if self.decomposition().total() == 0.0 => {
                out.write_str("undefined, as the response is constant")
            }
            _ if self.decomposition().cluster_count().is_some() => {
                out.write_str("unknown, as 1 cluster gives no folds")
            }
            _ => out.write_str("unknown, as summaries give no folds"),
        }?;
        match &self.on_latest_rows {
            Some((date, share)) => write!(
                out,
                "\nOn the latest fifth by {}: {} of its own variance, from a fit to the earlier rows",
                printable(date),
                percent(Some(*share))
            ),
            None => Ok(()),
        }
    }

    fn write_effects(&self, out: &mut fmt::Formatter<'_>, digits: Digits) -> fmt::Result {
        let (listed, others) = self.effects.split_at(self.effects.len().min(MOST_EFFECTS));
        // A name too long for its column gets a line to itself.
        let widths = listed.iter().map(|effect| effect.title().width());
        let column = widths.filter(|&width| width <= WIDTH / 4).fold("effect".len(), usize::max);
        let indent = column + "  importance   ".len();
        write!(out, "\n\n{:column$}  importance   shift", "effect")?;
        for effect in listed {
            let title = effect.title();
            match column.checked_sub(title.width()) {
                Some(padding) => write!(out, "\n{title}{:padding$}", "")?,
                None => write!(out, "\n{title}\n{:column$}", "")?,
            }
            let error = effect
                .standard_error
                .filter(|_| listed.len() > 1)
                .map_or(String::new(), |error| format!("± {:.1}", 100.0 * error));
            let lines = effect.summary(digits, WIDTH - indent).join(&format!("\n{:indent$}", ""));
            write!(out, "{:>7} {error:6} {lines}", percent(Some(effect.importance)))?;
        }
        if !others.is_empty() {
            let together = percent(Some(others.iter().map(Effect::importance).sum()));
            let heading = format!("{} more, with {together} in all:", others.len());
            write_list(out, "\n", &heading, others.iter().map(Effect::title).collect())?;
        }
        Ok(())
    }

    fn write_left_out(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.left_out.is_empty() {
            return Ok(());
        }
        out.write_str("\n\nLeft out")?;
        let mut columns = Vec::from_iter(self.reasons.iter().zip(&self.left_out));
        columns.sort_by(|left, right| right.0.partial_cmp(left.0).expect("finite shares"));
        let heading = |reason: &Option<Reason>| match reason {
            Some(Reason::OverLimit) => "for the limit on columns:",
            Some(Reason::Covered { .. }) => "covered by the effects (share alone):",
            Some(Reason::TooSmall) => "too small to list:",
            Some(Reason::NoClearEffect) => "no clear effect:",
            Some(Reason::Identifier) => "identifiers:",
            None => "no reason was stored:",
        };
        for alike in columns.chunk_by(|left, right| heading(left.0) == heading(right.0)) {
            let item = |(reason, name): &(&Option<Reason>, &String)| match reason {
                Some(Reason::Covered { share_alone }) => {
                    format!("{} ({})", printable(name), percent(Some(*share_alone)))
                }
                _ => printable(name),
            };
            write_list(out, "\n  ", heading(alike[0].0), alike.iter().map(item).collect())?;
        }
        Ok(())
    }
}

/// Writes as many `items` as fit two lines, and counts the rest.
fn write_list(
    out: &mut fmt::Formatter<'_>,
    start: &str,
    heading: &str,
    mut items: Vec<String>,
) -> fmt::Result {
    items[0] = format!("{heading} {}", items[0]);
    let lines = flow(&items, WIDTH - " and 1,000 more".len() - 4);
    let shown = &lines[..lines.len().min(2)];
    write!(
        out,
        "{start}{}",
        Vec::from_iter(shown.iter().map(|line| line.join(", "))).join(&format!(",{start}  "))
    )?;
    match items.len() - shown.iter().map(|line| line.len()).sum::<usize>() {
        0 => Ok(()),
        more => write!(out, " and {} more", grouped(more as f64, 16)),
    }
}

/// Divides `items` into lines that are at most `width` wide, with a comma after each item.
pub(crate) fn flow(items: &[String], width: usize) -> Vec<&[String]> {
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
    fn summary(&self, digits: Digits, width: usize) -> Vec<String> {
        let lines = |items: Vec<String>| {
            let lines = flow(&items, width).into_iter().map(|line| line.join(", "));
            Vec::from_iter(Vec::from_iter(lines).join(",\n").lines().map(String::from))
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
        let mut grid = Grid::new(names.chain(["rows", "shift"].map(String::from)));
        for cell in self.cells() {
            let labels = cell.labels.into_iter().map(|label| label.unwrap_or("(missing)".into()));
            grid.row(labels.chain([cell.row_count.to_string(), figure(cell.shift)]));
        }
        grid.fmt(out)
    }
}
