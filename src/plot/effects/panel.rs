//! One effect as steps, bars or a grid. It is laid out before it is drawn, since its height
//! depends on how its labels wrap.

use std::ops::Range;

use plotters::prelude::{BLACK, Color, RGBColor, Rectangle};
use plotters::style::text_anchor::HPos;

use super::ruler::Ruler;
use super::{MOST_LABELS, has_enough_rows, is_curve, reach, squares, typical_shift};
use crate::base::text::{grouped, percent};
use crate::explain::{Digits, Effect, Entry, FEWEST_TO_QUOTE};
use crate::plot::canvas::{Area, BLUE, Drawn, GREY, LINE, VERMILION, WIDTH};
use crate::plot::canvas::{pixels, ticks, wrapped, write, write_bold};

/// The colour of a shift of 0, and of the rules behind the steps.
const FAINT: RGBColor = RGBColor(238, 238, 238);
/// The pixels that the scale takes, upwards for steps and across for bars.
const LENGTH: i32 = 190;
const LEFT: i32 = 20;
const RIGHT: i32 = WIDTH as i32 / 2 - 20;

/// The scale that all the panels share.
pub(super) struct ShiftScale {
    pub(super) range: Range<f64>,
    pub(super) digits: Digits,
}

impl ShiftScale {
    /// The pixels from its low end. A shift beyond an end stops there.
    fn pixel(&self, shift: f64) -> i32 {
        let share = (shift - self.range.start) / (self.range.end - self.range.start);
        (share.clamp(0.0, 1.0) * f64::from(LENGTH)).round() as i32
    }

    /// The depth follows the shift's square root, or most joint effects would be too faint to see.
    fn shade(&self, shift: f64) -> RGBColor {
        let depth = (shift.abs() / self.range.end.max(-self.range.start)).sqrt().min(1.0);
        let blend = |faint: u8, full: u8| {
            (f64::from(faint) + depth * (f64::from(full) - f64::from(faint))).round() as u8
        };
        let full = hue(shift);
        RGBColor(blend(FAINT.0, full.0), blend(FAINT.1, full.1), blend(FAINT.2, full.2))
    }
}

fn hue(shift: f64) -> RGBColor {
    if shift > 0.0 { VERMILION } else { BLUE }
}

fn tick_text(tick: f64) -> String {
    format!("{}{}", if tick > 0.0 { "+" } else { "" }, grouped(tick, 9))
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> i32 {
    texts.map(|text| pixels(text) as i32).max().unwrap_or(0)
}

#[derive(Default)]
pub(super) struct Panel {
    heading: Vec<String>,
    blocks: Vec<(Range<i32>, Range<i32>, RGBColor)>,
    texts: Vec<(String, (i32, i32), HPos)>,
    /// Where the next part goes.
    bottom: i32,
}

impl Panel {
    pub(super) fn new(effect: &Effect, scale: &ShiftScale) -> Self {
        let heading = format!("{}: {}", effect.title(), percent(Some(effect.importance())));
        let heading = wrapped(&heading, (RIGHT - LEFT) as u32);
        let mut panel =
            Self { bottom: 26 + LINE * heading.len() as i32, heading, ..Self::default() };
        match &effect.axes[..] {
            _ if is_curve(effect) => panel.add_steps(effect, scale),
            [_, _] if effect.entries.iter().filter(has_enough_rows).count() > 1 => {
                panel.add_grid(effect, scale)
            }
            _ => panel.add_bars(effect, scale),
        }
        panel
    }

    fn add_steps(&mut self, effect: &Effect, scale: &ShiftScale) {
        let rules = ticks(scale.range.clone(), 7);
        let texts = Vec::from_iter(rules.iter().copied().map(tick_text));
        let (left, floor) = (LEFT + widest(texts.iter()), self.bottom + LENGTH);
        let y = |shift: f64| floor - scale.pixel(shift);
        for (rule, text) in rules.into_iter().zip(texts) {
            self.blocks.push((left..RIGHT, y(rule)..y(rule) + 1, FAINT));
            self.texts.push((text, (left - 6, y(rule)), HPos::Right));
        }
        let ruler = Ruler::of_bins(effect, 0, RIGHT - left, |text| pixels(text) as i32 + 10);
        let trusted = reach(effect);
        for cell in &effect.entries {
            let Some(x) = &ruler.stretches[cell.levels[0] as usize] else { continue };
            // A single day must show among years.
            let x = left + x.start..left + x.end.max(x.start + 1);
            let stands_out = trusted.iter().all(|&shift| shift < cell.shift)
                || trusted.iter().all(|&shift| shift > cell.shift);
            let colour = if stands_out { GREY } else { hue(cell.shift) };
            self.blocks.push((x, y(0.0)..y(cell.shift), colour));
        }
        self.blocks.push((left..RIGHT, y(0.0)..y(0.0) + 1, BLACK));
        self.bottom = floor;
        self.add_ticks(left, ruler.ticks);
        self.add_notes(ruler.note);
    }

    fn add_bars(&mut self, effect: &Effect, scale: &ShiftScale) {
        let (mut cells, small): (Vec<&Entry>, Vec<&Entry>) =
            effect.entries.iter().partition(has_enough_rows);
        let count = effect.entries.len();
        if count <= MOST_LABELS {
            cells.extend(small);
        } else {
            cells.sort_by(|left, right| squares(right).total_cmp(&squares(left)));
            // Rises and falls take turns, or a skewed effect would show only one side.
            let (rises, falls): (Vec<&Entry>, Vec<&Entry>) =
                cells.iter().partition(|cell| cell.shift > 0.0);
            let turn = |at: usize| [rises.get(at), falls.get(at)];
            cells = (0..MOST_LABELS).flat_map(turn).flatten().copied().collect();
            cells.truncate(MOST_LABELS);
            cells.sort_by(|left, right| right.shift.total_cmp(&left.shift));
        }
        let figures = Vec::from_iter(cells.iter().map(|cell| scale.digits.signed(cell.shift)));
        let (left, top) = (RIGHT - widest(figures.iter()) - LENGTH, self.bottom);
        let x = |shift: f64| left + scale.pixel(shift);
        let words_end = x(cells.iter().map(|cell| cell.shift).fold(0.0, f64::min)) - 8;
        for (cell, figure) in cells.iter().zip(figures) {
            // A condition such as `age < 18` stays on one line.
            let bind =
                |words: String, sign: &str| words.replace(sign, &sign.replace(' ', "\u{a0}"));
            let words = [" < ", " ≥ ", " = "].into_iter().fold(effect.words(cell, true), bind);
            let lines = wrapped(&words, (words_end - LEFT).max(LENGTH / 2) as u32);
            let height = LINE * lines.len() as i32 + 5;
            let middle = self.bottom + height / 2;
            let colour = if has_enough_rows(cell) { hue(cell.shift) } else { GREY };
            self.add_label(lines, (words_end, middle));
            self.blocks.push((x(0.0)..x(cell.shift), middle - 8..middle + 8, colour));
            self.texts.push((figure, (RIGHT, middle), HPos::Right));
            self.bottom += height;
        }
        self.blocks.push((x(0.0)..x(0.0) + 1, top..self.bottom, BLACK));
        let more = grouped((count - cells.len()) as f64, 16);
        self.add_notes((cells.len() < count).then(|| match cells.len() {
            0 | 1 => {
                let typical = scale.digits.plain(typical_shift(effect));
                format!("about ±{typical}, over {more} cells of few rows each")
            }
            _ => format!("and {more} more"),
        }));
    }

    fn add_grid(&mut self, effect: &Effect, scale: &ShiftScale) {
        // Labels read best down the side, so numbers go across, or else the fewer labels.
        let suits_side =
            |at: usize| (effect.axes[at].bins().is_none(), effect.axes[at].level_count());
        let are_numbers = effect.axes.iter().all(|axis| axis.bins().is_some());
        let (across, up) =
            if !are_numbers && suits_side(0) > suits_side(1) { (1, 0) } else { (0, 1) };
        let ruler = |at: usize, length: i32, room: fn(&str) -> i32| match effect.axes[at].bins() {
            Some(_) => Ruler::of_bins(effect, at, length, room),
            None => Ruler::of_labels(effect, at, length),
        };
        let mut side = ruler(up, LENGTH, |_| LINE + 5);
        let left = LEFT + widest(side.ticks.iter().map(|tick| &tick.1)).min(LENGTH);
        let lines = |text: &str| wrapped(text, LENGTH as u32);
        let most_lines = side.ticks.iter().map(|tick| lines(&tick.1).len()).max().unwrap_or(1);
        let height = (40 * side.level_count() as i32).min(LENGTH);
        let height = height.max((LINE * most_lines as i32 + 5) * side.ticks.len() as i32);
        side = ruler(up, height, |_| LINE + 5);
        let mut foot = ruler(across, RIGHT - left, |text| pixels(text) as i32 + 10);
        // Numbers rise up the side, and labels are listed down it.
        let top = self.bottom;
        let y = |pixel: i32| if are_numbers { top + height - pixel } else { top + pixel };
        let mut extremes = 0.0_f64..0.0;
        for cell in effect.entries.iter().filter(has_enough_rows) {
            let stretch =
                |ruler: &Ruler, at: usize| ruler.stretches[cell.levels[at] as usize].clone();
            let Some((x, rise)) = stretch(&foot, across).zip(stretch(&side, up)) else { continue };
            let (x, rise) = (left + x.start..left + x.end, y(rise.start)..y(rise.end));
            self.blocks.push((x, rise, scale.shade(cell.shift)));
            extremes = extremes.start.min(cell.shift)..extremes.end.max(cell.shift);
        }
        for (pixel, text) in &side.ticks {
            self.add_label(lines(text), (left - 6, y(*pixel)));
        }
        self.bottom += height;

        // Labels too wide for their columns are lettered, and spelt out below.
        let mut notes = vec![format!("across: {}", effect.columns()[across])];
        let room = (RIGHT - left) / foot.ticks.len().max(1) as i32;
        if effect.axes[across].bins().is_none()
            && widest(foot.ticks.iter().map(|tick| &tick.1)) > room
        {
            for ((_, text), letter) in foot.ticks.iter_mut().zip('A'..) {
                notes.push(format!("{letter}: {}", std::mem::replace(text, letter.into())));
            }
        }
        let is_full = self.blocks.len() == foot.level_count() * side.level_count();
        notes.extend((!is_full).then(|| format!("blank: fewer than {FEWEST_TO_QUOTE} rows")));
        self.add_ticks(left, foot.ticks);
        self.add_notes(notes.into_iter().chain(foot.note).chain(side.note));
        self.add_key(extremes, scale);
    }

    /// Swatches for the lowest of a grid's `shifts`, for 0 and for the highest.
    fn add_key(&mut self, shifts: Range<f64>, scale: &ShiftScale) {
        let mut shown = vec![shifts.start, 0.0, shifts.end];
        shown.dedup_by_key(|shift| scale.digits.signed(*shift));
        let (mut left, middle) = (LEFT, self.bottom + LINE);
        for shift in shown {
            let text = scale.digits.signed(shift);
            self.blocks.push((left..left + 16, middle - 8..middle + 8, scale.shade(shift)));
            self.texts.push((text.clone(), (left + 20, middle), HPos::Left));
            left += 36 + pixels(&text) as i32;
        }
        self.bottom = middle + 8;
    }

    fn add_ticks(&mut self, left: i32, ticks: Vec<(i32, String)>) {
        for (pixel, text) in ticks {
            let x = left + pixel;
            self.blocks.push((x..x + 1, self.bottom..self.bottom + 5, BLACK));
            self.texts.push((text, (x, self.bottom + 15), HPos::Center));
        }
        self.bottom += LINE + 5;
    }

    fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        for line in notes.into_iter().flat_map(|note| wrapped(&note, (RIGHT - LEFT) as u32)) {
            self.texts.push((line, (LEFT, self.bottom + 13), HPos::Left));
            self.bottom += LINE;
        }
    }

    /// Lines that end at `x`, and are centred on `y`.
    fn add_label(&mut self, lines: Vec<String>, (x, y): (i32, i32)) {
        let heights = (y - LINE * (lines.len() as i32 - 1) / 2..).step_by(LINE as usize);
        self.texts
            .extend(lines.into_iter().zip(heights).map(|(line, y)| (line, (x, y), HPos::Right)));
    }

    pub(super) fn has_grey_marks(&self) -> bool {
        self.blocks.iter().any(|block| block.2 == GREY)
    }

    pub(super) fn height(&self) -> i32 {
        self.bottom + 16
    }

    pub(super) fn draw(&self, area: &Area<'_>) -> Drawn {
        for (line, y) in self.heading.iter().zip((20..).step_by(LINE as usize)) {
            write_bold(area, line, (LEFT, y))?;
        }
        for (x, y, colour) in &self.blocks {
            let corners = [
                (x.start.min(x.end), y.start.min(y.end)),
                (x.start.max(x.end), y.start.max(y.end)),
            ];
            area.draw(&Rectangle::new(corners, colour.filled()))?;
        }
        self.texts.iter().try_for_each(|(text, at, anchor)| write(area, text, *at, *anchor))
    }
}
