//! One effect in words: a line or two for the report, or its whole table.
//!
//! Every figure is one that the model holds: a cell's shift, factor or slope, or the height of a
//! curve at one of its ends or knots.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::calendar::Part;
use super::digits::{Digits, times};
use super::effect::{Effect, Entry};
use super::link::Link;
use crate::base::sorting::sorted_by;
use crate::base::text::{TextTable, figure, grouped, percent, printable};

/// A table of up to this many cells is shown whole.
const SHORT: usize = 8;
/// A cell of fewer rows is an anecdote: it stands for no effect, and leads no line.
pub(crate) const FEWEST_TO_QUOTE: u64 = 10;
/// A curve turns where it goes back by this part of its whole height. Less is a ripple.
const LEAST_TURN: f64 = 0.1;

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

/// One end of a straight piece: its number, and the effect's part there.
#[derive(Clone, Copy)]
pub(crate) struct Corner {
    pub(crate) number: f64,
    pub(crate) part: f64,
}

impl Effect {
    pub(crate) fn title(&self) -> String {
        printable(&self.columns.join(" × "))
    }

    fn row_count(&self) -> u64 {
        self.entries.iter().map(|entry| entry.rows).sum()
    }

    /// In a small table, a twentieth of the rows are worth quoting, down to half the usual number.
    fn fewest_to_quote(&self) -> u64 {
        (self.row_count() / 20).clamp(FEWEST_TO_QUOTE / 2, FEWEST_TO_QUOTE)
    }

    /// The cell of the rows with a gap, in an effect of one column.
    pub(crate) fn gap(&self) -> Option<&Entry> {
        let [axis] = &self.axes[..] else { return None };
        self.entries.iter().find(|entry| axis.label(entry.levels[0] as usize).is_none())
    }

    /// The cells but for the [`gap`](Self::gap).
    pub(crate) fn present(&self) -> impl Iterator<Item = &Entry> + Clone {
        let gap = self.gap().map(|gap| &gap.levels);
        self.entries.iter().filter(move |entry| Some(&entry.levels) != gap)
    }

    /// Both ends of each piece of an effect with slopes.
    pub(crate) fn corners(&self) -> Vec<[Corner; 2]> {
        let (Some(slopes), Some(bins)) = (&self.slopes, self.axes[0].bins()) else { return vec![] };
        let ends = |entry: &Entry| {
            let (level, [low, high]) = (entry.levels[0] as usize, slopes.range);
            let bin = bins.interval(level);
            let corner =
                |number: f64| Corner { number, part: entry.part + slopes.rise(level, number) };
            [bin.low.max(low), bin.high.min(high)].map(corner)
        };
        self.present().map(ends).collect()
    }

    /// At most two lines of this `width`, if the labels allow, and one more for a gap.
    pub(super) fn summary(&self, digits: Digits, width: usize) -> Vec<String> {
        let lines = |items: &[String]| {
            let mut lines = Vec::from_iter(flow(items, width).iter().map(|line| line.join(", ")));
            lines.iter_mut().rev().skip(1).for_each(|line| line.push(','));
            lines
        };
        let fits = |items: &Vec<String>| {
            let lines = lines(items);
            lines.len() <= 2 && lines.iter().all(|line| line.width() <= width)
        };
        // Labels name their columns where there is room.
        let is_short = self.present().count() <= SHORT;
        let mut forms = match self.slopes {
            Some(_) => vec![self.curve(digits)],
            None if is_short => vec![self.every_cell(digits, true), self.every_cell(digits, false)],
            None => vec![],
        };
        if self.slopes.is_none() {
            forms
                .extend([self.extremes(digits, self.axes.len() > 1), self.extremes(digits, false)]);
        }
        let mut items =
            forms.iter().find(|items| fits(items)).or(forms.last()).cloned().unwrap_or_default();
        if let Some(gap) = self.gap() {
            let rows = match gap.rows < self.fewest_to_quote() {
                true => counted(gap.rows),
                false => format!(
                    "{} of the rows",
                    percent(Some(gap.rows as f64 / self.row_count() as f64))
                ),
            };
            let item = format!("missing ({rows}): {}", self.amount(gap, digits));
            let leads = 2.0 * squares(gap) > self.entries.iter().map(squares).sum();
            items.insert(if leads { 0 } else { items.len() }, item);
        }
        lines(&items)
    }

    /// A cell's shift, and under a link its factor too.
    pub(crate) fn amount(&self, entry: &Entry, digits: Digits) -> String {
        match self.link {
            Link::Identity => digits.signed(entry.shift),
            _ => format!("{} ({})", digits.signed(entry.shift), times(entry.part)),
        }
    }

    /// A part as a shift, or under a link as a factor.
    pub(crate) fn height(&self, part: f64, digits: Digits) -> String {
        if self.link == Link::Identity { digits.signed(part) } else { times(part) }
    }

    /// Cells of few rows say so, and come last unless they are in the order of numbers.
    fn every_cell(&self, digits: Digits, is_named: bool) -> Vec<String> {
        let fewest = self.fewest_to_quote();
        // Where all the cells are small, it is the table that is.
        let has_large = self.present().any(|entry| entry.rows >= fewest);
        let item = |entry: &Entry| {
            let mut words = self.words(entry, is_named);
            if has_large && entry.rows < fewest {
                words += &format!(" ({})", counted(entry.rows));
            }
            format!("{words}: {}", self.amount(entry, digits))
        };
        let entries = Vec::from_iter(self.present());
        let is_small =
            |entry: &&Entry| has_large && entry.rows < fewest && self.axes[0].bins().is_none();
        let entries = sorted_by(entries, |left, right| is_small(left).cmp(&is_small(right)));
        entries.into_iter().map(item).collect()
    }

    /// The lowest and the highest of the larger cells, or of those that hold most of the effect.
    fn extremes(&self, digits: Digits, is_named: bool) -> Vec<String> {
        let (fewest, all) = (self.fewest_to_quote(), self.entries.iter().map(squares).sum::<f64>());
        let large = Vec::from_iter(
            self.present().filter(|entry| entry.rows >= fewest || 2.0 * squares(entry) > all),
        );
        let large = sorted_by(large, |left, right| left.part.total_cmp(&right.part));
        let quote = |entry: &Entry| {
            format!("{}: {}", self.words(entry, is_named), self.amount(entry, digits))
        };
        if let [lowest, .., highest] = large[..] {
            return vec![
                format!("lowest {}", quote(lowest)),
                format!("highest {}", quote(highest)),
            ];
        }
        let typical = digits.plain((all / self.row_count() as f64).sqrt());
        vec![format!(
            "about ±{typical}, over {} cells of few rows",
            grouped(self.entries.len() as f64, 16)
        )]
    }

    /// A line as its rate, and a curve by its ends and the turns between them.
    fn curve(&self, digits: Digits) -> Vec<String> {
        let (corners, part) = (self.corners(), self.axes[0].part);
        let quote = |corner: Corner| {
            format!("{} at {}", self.height(corner.part, digits), part.rounded_text(corner.number))
        };
        let way = |from: Corner, to: Corner| if to.part > from.part { "rises" } else { "falls" };
        if let ([[from, to]], Some((_, slope))) =
            (&corners[..], self.present().find_map(|entry| self.line_of(entry)))
        {
            return vec![
                self.rate(slope, to.number - from.number),
                format!("from {} to {}", quote(*from), quote(*to)),
            ];
        }
        match turns(corners.as_flattened())[..] {
            [from, to] => vec![
                format!("{} from {}", way(from, to), quote(from)),
                self.halfway(&corners, digits),
                format!("to {}", quote(to)),
            ],
            [from, turn, to] => vec![
                format!("{} from {} to {}", way(from, turn), quote(from), quote(turn)),
                format!("then {} to {}", way(turn, to), quote(to)),
            ],
            ref all => {
                let by_height = |left: &Corner, right: &Corner| left.part.total_cmp(&right.part);
                let ends =
                    [all.iter().copied().min_by(by_height), all.iter().copied().max_by(by_height)];
                let ends = ["lowest", "highest"].into_iter().zip(ends.into_iter().flatten());
                let ends = ends.map(|(word, corner)| format!("{word} {}", quote(corner)));
                std::iter::once(format!("turns {} times", all.len() - 2)).chain(ends).collect()
            }
        }
    }

    /// The inner corner that is furthest from the chord between the ends, which shows how a curve bends.
    fn halfway(&self, corners: &[[Corner; 2]], digits: Digits) -> String {
        let all = corners.as_flattened();
        let (from, to) = (all[0], all[all.len() - 1]);
        let share = |corner: &Corner| {
            (corner.number / 2.0 - from.number / 2.0) / (to.number / 2.0 - from.number / 2.0)
        };
        let distance = |corner: &Corner| {
            (corner.part - from.part - share(corner) * (to.part - from.part)).abs()
        };
        let inner = all[1..all.len() - 1]
            .iter()
            .max_by(|left, right| distance(left).total_cmp(&distance(right)));
        let inner = inner.expect("two pieces");
        format!(
            "through {} at {}",
            self.height(inner.part, digits),
            self.axes[0].part.rounded_text(inner.number)
        )
    }

    /// A `slope` for a round step of the column, which is a small part of its `width`.
    fn rate(&self, slope: f64, width: f64) -> String {
        let (step, words) = self.axes[0].part.step_within(width);
        match self.link {
            Link::Identity => format!(
                "{}{} for each {words}",
                if slope > 0.0 { "+" } else { "" },
                grouped(slope * step, 3)
            ),
            _ => format!("{} for each {words}", times(slope * step)),
        }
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

/// The first of some `corners`, each peak and trough that is more than a ripple, and the last.
fn turns(corners: &[Corner]) -> Vec<Corner> {
    let heights = || corners.iter().map(|corner| corner.part);
    let least =
        LEAST_TURN * (heights().fold(f64::MIN, f64::max) - heights().fold(f64::MAX, f64::min));
    let (mut turns, mut furthest, mut way) = (vec![corners[0]], corners[0], 0.0);
    for &corner in corners {
        let change = corner.part - furthest.part;
        if change * way > 0.0 {
            furthest = corner;
        } else if change.abs() > least {
            turns.extend((way != 0.0).then_some(furthest));
            (furthest, way) = (corner, change.signum());
        }
    }
    turns.push(corners[corners.len() - 1]);
    turns
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (has_factors, has_slopes) = (self.link != Link::Identity, self.slopes.is_some());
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
        table.fmt(out)
    }
}
