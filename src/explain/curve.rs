//! The course of an effect along a number: its corners, turns and spikes, and those in words.

use super::axis::Axis;
use super::calendar::Part;
use super::digits::Digits;
use super::effect::{Effect, Entry};
use super::link::Link;
use super::product::Factor;
use crate::base::sorting::sorted_by;
use crate::base::text::{grouped, printable};

/// A curve turns where it goes back by this part of its whole height. Less is a ripple.
const LEAST_TURN: f64 = 0.05;
/// Among many turns, only a change by this part of the height is worth its words.
const LEAST_TO_STAND_OUT: f64 = 0.2;
/// A spike is at most this part of the range wide, such as three days of a year. It is compared
/// with the effect twice as far away, so that the days around a holiday do not hide it.
const WIDEST_SPIKE: f64 = 0.01;

/// Of more labels than this, only the lowest and the highest slope are given.
const MOST_SLOPES: usize = 8;

/// One end of a straight piece: its number, and the effect's part there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Corner {
    pub(crate) number: f64,
    pub(crate) part: f64,
}

impl Effect {
    /// The part of a cell at one of its numbers.
    pub(crate) fn part_within(&self, entry: &Entry, number: f64) -> f64 {
        let level = entry.levels[0] as usize;
        entry.part + self.slopes.as_ref().map_or(0.0, |slopes| slopes.rise(level, number))
    }

    /// The lowest and the highest number that a cell was fitted to, with its parts there.
    pub(crate) fn corners(&self, entry: &Entry) -> Option<[Corner; 2]> {
        let [axis] = &self.axes[..] else { return None };
        let span = axis.spans.get(entry.levels[0] as usize)?;
        Some(span.map(|number| Corner { number, part: self.part_within(entry, number) }))
    }

    /// The narrow cells of few rows, such as holidays, that stand out on both sides. Each comes with
    /// its tip, and the sharpest is first.
    pub(crate) fn spikes(&self) -> Vec<(&Entry, Corner)> {
        let pieces = self.present().filter_map(|entry| Some((entry, self.corners(entry)?)));
        let pieces = Vec::from_iter(pieces);
        let all = Vec::from_iter(pieces.iter().flat_map(|&(_, corners)| corners));
        let [first, _, .., last] = all[..] else { return vec![] };
        let widest = WIDEST_SPIKE * last.number - WIDEST_SPIKE * first.number;
        let (least, rows) = (LEAST_TO_STAND_OUT * height(&all), self.row_count());
        let is_cycle = !matches!(self.axes[0].part, Part::Value | Part::Trend);
        let part_near = |&(entry, [from, to]): &(&Entry, [Corner; 2]), number: f64| {
            self.part_within(entry, number.max(from.number).min(to.number))
        };
        let mut spikes = Vec::new();
        for &(entry, [from, to]) in &pieces {
            if to.number - from.number > widest || entry.rows > rows / 10 {
                continue;
            }
            let (before, after) = (from.number - 2.0 * widest, to.number + 2.0 * widest);
            let sides = [
                pieces
                    .iter()
                    .rfind(|piece| piece.1[0].number < before)
                    .map(|piece| part_near(piece, before)),
                pieces
                    .iter()
                    .find(|piece| piece.1[1].number > after)
                    .map(|piece| part_near(piece, after)),
            ];
            // The steep end of a curve is no spike.
            if sides.contains(&None) && !is_cycle && from != to {
                continue;
            }
            let [low, high] = extremes(&[from, to]);
            for (tip, way) in [(low, -1.0), (high, 1.0)] {
                let rises = sides.iter().flatten().map(|side| way * (tip.part - side));
                let size = rises.reduce(f64::min).filter(|&size| size > least);
                spikes.extend(size.map(|size| (entry, tip, size)));
            }
        }
        // Where most rows would be in spikes, the effect is just jagged.
        if spikes.iter().map(|spike| spike.0.rows).sum::<u64>() >= rows / 2 {
            return vec![];
        }
        let spikes = sorted_by(spikes, |left, right| right.2.total_cmp(&left.2));
        spikes.into_iter().map(|(entry, tip, _)| (entry, tip)).collect()
    }

    pub(super) fn quote(&self, corner: Corner, digits: Digits) -> String {
        let number = self.axes[0].part.rounded_text(corner.number);
        format!("{} at {number}", self.height(corner.part, digits))
    }

    /// The pieces of `entries` in words: a line as its rate, and a curve by its ends and turns.
    pub(super) fn course(&self, entries: &[&Entry], digits: Digits) -> Vec<String> {
        let corners = entries.iter().filter_map(|entry| self.corners(entry)).flatten();
        let corners = Vec::from_iter(corners);
        let quote = |corner: Corner| self.quote(corner, digits);
        if corners.is_empty() {
            return vec![];
        }
        if let (&[from, to], Some((_, slope))) = (&corners[..], self.line_of(entries[0])) {
            let (step, words) = self.axes[0].part.step_within(to.number - from.number);
            let rate = format!("{} for each {words}", self.rate(slope * step, digits));
            return vec![rate, format!("from {} to {}", quote(from), quote(to))];
        }
        let (mut path, least) = (turns(&corners), LEAST_TURN * height(&corners));
        let has_swings = path.len() > 4;
        match path[..] {
            [from, to] => path = vec![from, knee(&corners), to],
            _ if has_swings => path = outline(&path),
            _ => {}
        }
        path.dedup();
        let way = |from: Corner, to: Corner| match to.part - from.part {
            rise if rise > least => "rises",
            rise if rise < -least => "falls",
            _ => "is about level",
        };
        let mut items = match path[..] {
            [from, knee, to] if way(from, knee) == way(knee, to) => vec![
                format!("{} from {}", way(from, to), quote(from)),
                format!("through {}", quote(knee)),
                format!("to {}", quote(to)),
            ],
            [from, next, ..] => {
                let first = format!("{} from {} to {}", way(from, next), quote(from), quote(next));
                let then =
                    |leg: &[Corner]| format!("then {} to {}", way(leg[0], leg[1]), quote(leg[1]));
                std::iter::once(first).chain(path[1..].windows(2).map(then)).collect()
            }
            _ => path.into_iter().map(quote).collect(),
        };
        items.extend(has_swings.then(|| "with ups and downs".into()));
        items
    }

    /// For a joint effect with slopes: what it adds to one number's slope for each label of the other
    /// column, or at each end of the other number.
    pub(crate) fn slopes_in_words(&self, digits: Digits) -> Vec<String> {
        let Some(product) = &self.product else { return vec![] };
        // Labels have no spans, and the bins of a flag each hold one number.
        let is_wide = |axis: &Axis| axis.spans.iter().any(|[low, high]| low < high);
        let (own, other) =
            if is_wide(&self.axes[0]) || product.factors[1].is_none() { (0, 1) } else { (1, 0) };
        let (number, by) = (&self.axes[own], &self.axes[other]);
        let ends = |axis: &Axis| [axis.spans[0][0], axis.spans[axis.spans.len() - 1][1]];
        let [low, high] = ends(number);
        let (step, words) = number.part.step_within(high - low);

        let sloped = self
            .entries
            .iter()
            .filter_map(|entry| Some((entry.levels[other], self.line_of(entry)?.1)));
        let mut sloped = sorted_by(sloped.collect(), |left, right| {
            left.1.total_cmp(&right.1).then(left.0.cmp(&right.0))
        });
        sloped.dedup();
        if sloped.len() > MOST_SLOPES {
            sloped.drain(1..sloped.len() - 1);
        }
        let cases = match (product.factors[other], &sloped[..]) {
            (Some(Factor { origin, .. }), [(_, slope), ..]) => {
                ends(by).map(|end| (slope * (end - origin), by.part.rounded_text(end))).into()
            }
            _ => Vec::from_iter(sloped.iter().map(|&(level, slope)| {
                (slope, by.label(level as usize).unwrap_or("missing".into()))
            })),
        };
        let item = |(at, (slope, value)): (usize, &(f64, String))| {
            let rate = self.rate(slope * step, digits);
            match at {
                0 => format!("{rate} extra if {} = {value}", by.name()),
                _ if by.bins().is_some() => format!("{rate} if {} = {value}", by.name()),
                _ => format!("{rate} if {value}"),
            }
        };
        let items = std::iter::once(format!("for each {words} of {}", number.name()))
            .chain(cases.iter().enumerate().map(item));
        items.map(|item| printable(&item)).collect()
    }

    /// The `rise` of a part over one step, as a shift or a factor.
    fn rate(&self, rise: f64, digits: Digits) -> String {
        match self.link {
            Link::Identity => format!("{}{}", if rise > 0.0 { "+" } else { "" }, grouped(rise, 3)),
            _ => digits.rate(rise),
        }
    }
}

/// The lowest and the highest of some `corners`.
fn extremes(corners: &[Corner]) -> [Corner; 2] {
    let widen = |[low, high]: [Corner; 2], &next: &Corner| {
        [
            if next.part < low.part { next } else { low },
            if next.part > high.part { next } else { high },
        ]
    };
    corners.iter().fold([corners[0]; 2], widen)
}

fn height(corners: &[Corner]) -> f64 {
    let [low, high] = extremes(corners);
    high.part - low.part
}

/// The first of some `corners`, each peak and trough that is more than a ripple, and the last.
fn turns(corners: &[Corner]) -> Vec<Corner> {
    let least = LEAST_TURN * height(corners);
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

/// Of many `turns`, the lowest and the highest in their order, and each end that is well away from
/// the nearer of those.
fn outline(turns: &[Corner]) -> Vec<Corner> {
    let [low, high] = extremes(turns);
    let [early, late] = if low.number < high.number { [low, high] } else { [high, low] };
    let if_away = |end: Corner, from: Corner| {
        ((end.part - from.part).abs() > LEAST_TO_STAND_OUT * height(turns)).then_some(end)
    };
    let [first, last] = [if_away(turns[0], early), if_away(turns[turns.len() - 1], late)];
    [first, Some(early), Some(late), last].into_iter().flatten().collect()
}

/// The corner that is furthest from the chord between the ends, which shows how a curve bends.
fn knee(corners: &[Corner]) -> Corner {
    let (from, to) = (corners[0], corners[corners.len() - 1]);
    let distance = |corner: &Corner| {
        let share =
            (corner.number / 2.0 - from.number / 2.0) / (to.number / 2.0 - from.number / 2.0);
        (corner.part - from.part - share * (to.part - from.part)).abs()
    };
    let furthest = corners.iter().max_by(|left, right| distance(left).total_cmp(&distance(right)));
    *furthest.expect("a corner")
}
