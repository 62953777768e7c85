//! The scale that all the panels share. It measures values, which under a link are logarithms of factors.

use std::ops::Range;

use super::{has_enough_rows, is_curve};
use crate::base::error::Result;
use crate::base::text::grouped;
use crate::explain::{Digits, Effect, Entry, FEWEST_TO_QUOTE, Link};
use crate::plot::canvas::{span, ticks};

/// The pixels that the scale takes, upwards for curves and across for bars.
pub(super) const LENGTH: i32 = 190;
const MOST_RULES: usize = 7;

pub(super) struct ValueScale {
    range: Range<f64>,
    link: Link,
    pub(super) digits: Digits,
}

impl ValueScale {
    pub(super) fn new(effects: &[&Effect], link: Link, digits: Digits) -> Result<Self> {
        let range = span(effects.iter().flat_map(|effect| reach(effect)).chain([0.0]))?;
        Ok(Self { range, link, digits })
    }

    /// The pixels from its low end. A value beyond an end stops there.
    pub(super) fn pixel(&self, value: f64) -> i32 {
        let share = (value - self.range.start) / (self.range.end - self.range.start);
        (share.clamp(0.0, 1.0) * f64::from(LENGTH)).round() as i32
    }

    /// The size of a value beside the largest, from 0 to 1.
    pub(super) fn size(&self, value: f64) -> f64 {
        (value.abs() / self.range.end.max(-self.range.start)).min(1.0)
    }

    /// The values at round shifts or factors, with their labels.
    pub(super) fn rules(&self) -> Vec<(f64, String)> {
        let Range { start, end } = self.range;
        if self.link == Link::Identity {
            let label =
                |tick: f64| format!("{}{}", if tick > 0.0 { "+" } else { "" }, grouped(tick, 9));
            return ticks(start..end, MOST_RULES)
                .into_iter()
                .map(|tick| (tick, label(tick)))
                .collect();
        }
        // Evenly spaced factors would crowd at the top of a wide scale, so there they are powers.
        let powers = |base: f64| {
            let exponents = ticks(start / base.ln()..end / base.ln(), MOST_RULES).into_iter();
            exponents.filter(|exponent| exponent.fract() == 0.0).map(|at| base.powf(at)).collect()
        };
        let factors: Vec<f64> = match (end - start).exp() {
            ..5.0 => ticks(start.exp()..end.exp(), MOST_RULES),
            ..1000.0 => powers(2.0),
            _ => powers(10.0),
        };
        factors
            .into_iter()
            .map(|factor| (factor.ln(), format!("×{}", grouped(factor, 9))))
            .collect()
    }
}

/// The values that the scale must hold. Without two cells of enough rows, no single cell is
/// trusted with that, and twice the typical value stands for them all.
///
/// Narrow steps bear each other out, so the scale also holds all of them but the few highest and
/// lowest rows. A line is held whole, or it would seem to turn at the edge.
pub(super) fn reach(effect: &Effect) -> Vec<f64> {
    let large = effect.entries.iter().filter(has_enough_rows);
    let mut values = Vec::from_iter(large.map(|cell| cell.value));
    if effect.slopes.is_some() {
        values.extend(effect.ends_of_pieces([f64::MIN, f64::MAX]).iter().map(|knot| knot.value));
    } else if is_curve(effect) {
        let mut rising = Vec::from_iter(&effect.entries);
        rising.sort_by(|left, right| left.value.total_cmp(&right.value));
        values.extend(value_after_few_rows(rising.iter().copied()));
        values.extend(value_after_few_rows(rising.iter().copied().rev()));
    }
    if effect.slopes.is_none() && effect.entries.iter().filter(has_enough_rows).count() < 2 {
        values.extend([-2.0, 2.0].map(|times| times * effect.typical(|cell| cell.value)));
    }
    values
}

fn value_after_few_rows<'a>(mut cells: impl Iterator<Item = &'a Entry>) -> Option<f64> {
    let mut rows = 0_u64;
    let cell = cells.find(|cell| {
        rows = rows.saturating_add(cell.rows);
        rows >= FEWEST_TO_QUOTE
    });
    cell.map(|cell| cell.value)
}
