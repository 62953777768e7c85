//! An effect along a number, in a few figures: a line's slope, a curve's knots, or the slopes of a product.

use super::axis::Axis;
use super::digits::Digits;
use super::effect::{Effect, Entry};
use super::link::Link;
use super::product::Scaling;
use super::simplify::pieces::{Point, by_need};
use crate::base::text::{grouped, printable};

/// A curve is listed by at most this many knots.
const MOST_KNOTS: usize = 6;
/// Of more levels than this, only the lowest and the highest slope are given.
const MOST_SLOPES: usize = 8;

/// A number, and the effect's value there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Knot {
    pub(crate) number: f64,
    pub(crate) value: f64,
}

impl Effect {
    /// The value of a cell at one of its numbers.
    pub(crate) fn value_within(&self, entry: &Entry, number: f64) -> f64 {
        let level = entry.levels[0] as usize;
        entry.value + self.slopes.as_ref().map_or(0.0, |slopes| slopes.rise(level, number))
    }

    /// The knots at both ends of each piece, as far as it lies `within` two numbers.
    pub(crate) fn ends_of_pieces(&self, [low, high]: [f64; 2]) -> Vec<Knot> {
        let mut knots = Vec::new();
        for entry in self.entries.iter().filter(|_| self.axes.len() == 1) {
            if let Some(&[from, to]) = self.axes[0].spans.get(entry.levels[0] as usize)
                && from <= high
                && low <= to
            {
                let knot = |number: f64| Knot { number, value: self.value_within(entry, number) };
                knots.extend([from.max(low), to.min(high)].map(knot));
            }
        }
        knots
    }

    /// The few knots that outline a curve between its 5th and 95th percentiles, in order.
    pub(crate) fn outline(&self) -> Vec<Knot> {
        let all = self.ends_of_pieces(self.central_range.unwrap_or([f64::MIN, f64::MAX]));
        let Some(last) = all.len().checked_sub(1) else { return all };
        let point = |(index, knot): (usize, &Knot)| Point {
            index,
            x: knot.number / 2.0,
            y: knot.value,
            weight: 1.0,
            spread: 0.0,
            stretch: 0,
        };
        let mut chosen = by_need(&Vec::from_iter(all.iter().enumerate().map(point)), &|at| {
            at == 0 || at == last
        });
        chosen.truncate(MOST_KNOTS - 2);
        chosen.extend([0, last]);
        chosen.sort_unstable();
        // The end of one piece and the start of the next are one knot, unless the effect jumps there.
        let least = self.typical(|entry| entry.value) / 4.0;
        chosen.dedup_by(|next, at| {
            *next <= *at + 1 && *at % 2 == 1 && (all[*next].value - all[*at].value).abs() < least
        });
        let mut knots = Vec::from_iter(chosen.into_iter().map(|at| all[at]));
        knots.dedup();
        knots
    }

    /// A line's slope, if it is one, and then the knots of its outline.
    pub(super) fn knots_in_words(&self, digits: Digits) -> Vec<String> {
        let axis = &self.axes[0];
        let mut items = Vec::new();
        if let Some((_, slope)) = self.line_of(&self.entries[0]).filter(|_| axis.spans.len() == 1) {
            let (step, words) = axis.step();
            items.push(format!("{} for each {words}", self.rate(slope * step, digits)));
        }
        for Knot { number, value } in self.outline() {
            items.push(format!(
                "{} at {}",
                self.height(value, digits),
                axis.field.rounded_text(number)
            ));
        }
        items
    }

    /// For an interaction with slopes: what it adds to one number's slope in each level of the other
    /// column, or at each end of the other number.
    pub(crate) fn slopes_in_words(&self, digits: Digits) -> Vec<String> {
        let Some(product) = &self.product else { return vec![] };
        // A factor has no spans, and the bins of a flag each hold one number.
        let is_wide = |axis: &Axis| axis.spans.iter().any(|[low, high]| low < high);
        let other = usize::from(is_wide(&self.axes[0]) || product.scalings[1].is_none());
        let number = &self.axes[1 - other];
        let by = &self.axes[other];
        let (step, words) = number.step();

        let slope_of = |entry: &Entry| Some((entry.levels[other], self.line_of(entry)?.1));
        let mut sloped = Vec::from_iter(self.entries.iter().filter_map(slope_of));
        sloped.sort_by(|left, right| left.1.total_cmp(&right.1).then(left.0.cmp(&right.0)));
        sloped.dedup();
        if sloped.len() > MOST_SLOPES {
            sloped.drain(1..sloped.len() - 1);
        }
        let cases = match (product.scalings[other], &sloped[..]) {
            (Some(Scaling { origin, .. }), [(_, slope), ..]) => {
                by.ends().map(|end| (slope * (end - origin), by.field.rounded_text(end))).into()
            }
            _ => Vec::from_iter(sloped.iter().map(|&(level, slope)| {
                (slope, by.label(level as usize).unwrap_or("missing".into()))
            })),
        };
        let mut items = vec![format!("for each {words} of {}", number.name())];
        for (slope, value) in cases {
            items.push(format!(
                "{} extra if {} = {value}",
                self.rate(slope * step, digits),
                by.name()
            ));
        }
        items.iter().map(|item| printable(item)).collect()
    }

    /// A `rise` on the scale of the link, as a shift or a factor.
    pub(super) fn rate(&self, rise: f64, digits: Digits) -> String {
        match self.link {
            Link::Identity => format!("{}{}", if rise > 0.0 { "+" } else { "" }, grouped(rise, 4)),
            _ => digits.rate(rise),
        }
    }
}
