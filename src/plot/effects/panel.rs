//! One effect as a line, steps, bars or a grid. It is laid out before it is drawn, since its height
//! depends on how its labels wrap.

use std::ops::Range;

use plotters::prelude::{BLACK, Color, PathElement, RGBColor, Rectangle};
use plotters::style::text_anchor::HPos;

use super::ruler::Ruler;
use super::scale::{LENGTH, ValueScale, reach};
use super::{MOST_LABELS, has_enough_rows, is_curve};
use crate::base::text::grouped;
use crate::explain::{Effect, Entry, FEWEST_TO_QUOTE, importance_text, squares};
use crate::plot::canvas::{Area, BLUE, Drawn, GREY, LINE, VERMILION, WIDTH};
use crate::plot::canvas::{pixels, wrapped, write, write_bold};

/// The colour of a shift of 0, and of the rules behind the steps.
const FAINT: RGBColor = RGBColor(238, 238, 238);
const LEFT: i32 = 20;
const RIGHT: i32 = WIDTH as i32 / 2 - 20;

/// The depth follows the value's square root, or most interactions would be too faint to see. It
/// stops short of the full colour, on which black figures are hard to read.
fn shade(value: f64, scale: &ValueScale) -> RGBColor {
    let depth = 0.8 * scale.size(value).sqrt();
    let full = hue(value);
    let blend = |faint: u8, full: u8| {
        (f64::from(faint) + depth * (f64::from(full) - f64::from(faint))).round() as u8
    };
    RGBColor(blend(FAINT.0, full.0), blend(FAINT.1, full.1), blend(FAINT.2, full.2))
}

fn hue(value: f64) -> RGBColor {
    if value > 0.0 { VERMILION } else { BLUE }
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> i32 {
    texts.map(|text| pixels(text) as i32).max().unwrap_or(0)
}

#[derive(Default)]
pub(super) struct Panel {
    heading: Vec<String>,
    blocks: Vec<(Range<i32>, Range<i32>, RGBColor)>,
    line: Vec<(i32, i32)>,
    texts: Vec<(String, (i32, i32), HPos)>,
    /// Where the next piece goes.
    bottom: i32,
}

impl Panel {
    pub(super) fn new(effect: &Effect, scale: &ValueScale) -> Self {
        let heading = format!("{}: {}", effect.title(), importance_text(effect.importance()));
        let heading = wrapped(&heading, (RIGHT - LEFT) as u32);
        let mut panel =
            Self { bottom: 26 + LINE * heading.len() as i32, heading, ..Self::default() };
        match &effect.axes[..] {
            _ if is_curve(effect) => panel.add_curve(effect, scale),
            [_, _] if effect.entries.iter().filter(has_enough_rows).count() > 1 => {
                panel.add_grid(effect, scale)
            }
            _ => panel.add_bars(effect, scale),
        }
        let slopes = effect.slopes_in_words(scale.digits);
        panel.add_notes((!slopes.is_empty()).then(|| slopes.join(", ")));
        panel
    }

    fn add_curve(&mut self, effect: &Effect, scale: &ValueScale) {
        let rules = scale.rules();
        let left = LEFT + widest(rules.iter().map(|rule| &rule.1));
        let floor = self.bottom + LENGTH;
        let y = |value: f64| floor - scale.pixel(value);
        for (rule, text) in rules {
            self.blocks.push((left..RIGHT, y(rule)..y(rule) + 1, FAINT));
            self.texts.push((text, (left - 6, y(rule)), HPos::Right));
        }
        let ruler = Ruler::of_bins(effect, 0, RIGHT - left, |text| pixels(text) as i32 + 10);
        let trusted = reach(effect);
        let lowest = trusted.iter().copied().fold(f64::MAX, f64::min);
        let highest = trusted.iter().copied().fold(f64::MIN, f64::max);
        let bins = effect.axes[0].bins().expect("a numeric column");
        for cell in &effect.entries {
            let level = cell.levels[0] as usize;
            let Some(x) = &ruler.stretches[level] else { continue };
            if let Some([low, high]) = effect.range().filter(|_| level <= bins.edges().len()) {
                let bin = bins.interval(level);
                let ends = [(x.start, bin.low.max(low)), (x.end, bin.high.min(high))];
                self.line.extend(
                    ends.map(|(x, number)| (left + x, y(effect.value_within(cell, number)))),
                );
                continue;
            }
            // A single day must show among years.
            let x = left + x.start..left + x.end.max(x.start + 1);
            let stands_out = cell.value < lowest || cell.value > highest;
            let colour = if stands_out { GREY } else { hue(cell.value) };
            self.blocks.push((x, y(0.0)..y(cell.value), colour));
        }
        self.blocks.push((left..RIGHT, y(0.0)..y(0.0) + 1, BLACK));
        self.bottom = floor;
        self.add_ticks(left, ruler.ticks);
        self.add_notes(ruler.note);
    }

    fn add_bars(&mut self, effect: &Effect, scale: &ValueScale) {
        let (mut cells, small): (Vec<&Entry>, Vec<&Entry>) =
            effect.entries.iter().partition(has_enough_rows);
        let count = effect.entries.len();
        let falling = |left: &&Entry, right: &&Entry| right.value.total_cmp(&left.value);
        if count <= MOST_LABELS {
            if effect.is_unordered() {
                cells.sort_by(falling);
            }
            cells.extend(small);
        } else {
            cells.sort_by(|left, right| squares(right).total_cmp(&squares(left)));
            // Rises and falls take turns, or a skewed effect would show only one side.
            let (rises, falls): (Vec<&Entry>, Vec<&Entry>) =
                cells.iter().partition(|cell| cell.value > 0.0);
            let turn = |at: usize| [rises.get(at), falls.get(at)];
            let in_turns = (0..MOST_LABELS).flat_map(turn).flatten().copied();
            cells = in_turns.take(MOST_LABELS).collect();
            cells.sort_by(falling);
        }
        let figures =
            Vec::from_iter(cells.iter().map(|cell| effect.height(cell.value, scale.digits)));
        let left = RIGHT - widest(figures.iter()) - LENGTH;
        let top = self.bottom;
        let x = |value: f64| left + scale.pixel(value);
        let words_end = x(cells.iter().map(|cell| cell.value).fold(0.0, f64::min)) - 8;
        for (cell, figure) in cells.iter().zip(figures) {
            // A condition such as `age < 18` stays on one line.
            let bind =
                |words: String, sign: &str| words.replace(sign, &sign.replace(' ', "\u{a0}"));
            let words = [" < ", " ≥ ", " = "].into_iter().fold(effect.words(cell), bind);
            let lines = wrapped(&words, (words_end - LEFT).max(LENGTH / 2) as u32);
            let height = LINE * lines.len() as i32 + 5;
            let middle = self.bottom + height / 2;
            let colour = if has_enough_rows(cell) { hue(cell.value) } else { GREY };
            self.add_label(lines, (words_end, middle));
            self.blocks.push((x(0.0)..x(cell.value), middle - 8..middle + 8, colour));
            self.texts.push((figure, (RIGHT, middle), HPos::Right));
            self.bottom += height;
        }
        self.blocks.push((x(0.0)..x(0.0) + 1, top..self.bottom, BLACK));
        let more = grouped((count - cells.len()) as f64, 16);
        self.add_notes((cells.len() < count).then(|| match cells.len() {
            0 | 1 => {
                let typical = scale.digits.plain(effect.typical(|cell| cell.shift));
                format!("about ±{typical}, over {} cells of few rows", grouped(count as f64, 16))
            }
            _ => format!("and {more} more"),
        }));
    }

    fn add_grid(&mut self, effect: &Effect, scale: &ValueScale) {
        // Labels read best down the side, so numbers go across, or else the fewer labels.
        let suits_side =
            |at: usize| (effect.axes[at].bins().is_none(), effect.axes[at].level_count());
        let are_numbers = effect.axes.iter().all(|axis| axis.bins().is_some());
        let across = usize::from(!are_numbers && suits_side(0) > suits_side(1));
        let up = 1 - across;
        let ruler = |at: usize, length: i32, room: fn(&str) -> i32| match effect.axes[at].bins() {
            Some(_) => Ruler::of_bins(effect, at, length, room),
            None => Ruler::of_labels(effect, at, length),
        };
        let mut side = ruler(up, LENGTH, |_| LINE + 5);
        let left = LEFT + widest(side.ticks.iter().map(|tick| &tick.1)).min(LENGTH);
        let lines = |text: &str| wrapped(text, LENGTH as u32);
        let most_lines = side.ticks.iter().map(|tick| lines(&tick.1).len()).max().unwrap_or(1);
        let levels = side.level_count() as i32;
        let height = (40 * levels).min(LENGTH).max((LINE + 5) * levels.min(MOST_LABELS as i32));
        let height = height.max((LINE * most_lines as i32 + 5) * side.ticks.len() as i32);
        side = ruler(up, height, |_| LINE + 5);
        let mut foot = ruler(across, RIGHT - left, |text| pixels(text) as i32 + 10);
        // Numbers rise up the side, and labels are listed down it.
        let top = self.bottom;
        let y = |pixel: i32| if are_numbers { top + height - pixel } else { top + pixel };
        let mut extremes = 0.0_f64..0.0;
        let mut figures = Vec::new();
        let mut all_fit = true;
        for cell in effect.entries.iter().filter(has_enough_rows) {
            let stretch =
                |ruler: &Ruler, at: usize| ruler.stretches[cell.levels[at] as usize].clone();
            let Some((x, rise)) = stretch(&foot, across).zip(stretch(&side, up)) else { continue };
            let x = left + x.start..left + x.end;
            let rise = y(rise.start)..y(rise.end);
            let figure = effect.height(cell.value, scale.digits);
            all_fit &=
                pixels(&figure) as i32 <= x.end - x.start && (rise.end - rise.start).abs() >= LINE;
            let middle = (x.start.midpoint(x.end), rise.start.midpoint(rise.end));
            figures.push((figure, middle, HPos::Center));
            self.blocks.push((x, rise, shade(cell.value, scale)));
            extremes = extremes.start.min(cell.value)..extremes.end.max(cell.value);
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
        if all_fit { self.texts.extend(figures) } else { self.add_key(effect, extremes, scale) }
    }

    /// Swatches for the lowest of a grid's `values`, for 0 and for the highest.
    fn add_key(&mut self, effect: &Effect, values: Range<f64>, scale: &ValueScale) {
        let mut shown = vec![values.start, 0.0, values.end];
        shown.dedup_by_key(|value| effect.height(*value, scale.digits));
        let mut left = LEFT;
        let middle = self.bottom + LINE;
        for value in shown {
            let text = effect.height(value, scale.digits);
            self.blocks.push((left..left + 16, middle - 8..middle + 8, shade(value, scale)));
            self.texts.push((text.clone(), (left + 20, middle), HPos::Left));
            left += 36 + pixels(&text) as i32;
        }
        self.bottom = middle + 8;
    }

    fn add_ticks(&mut self, left: i32, ticks: Vec<(i32, String)>) {
        for (pixel, text) in ticks {
            let x = left + pixel;
            self.blocks.push((x..x + 1, self.bottom..self.bottom + 5, BLACK));
            // A wide label at an end moves in, or it would leave the panel.
            let half = pixels(&text) as i32 / 2;
            let x = x.min(RIGHT + LEFT - half).max(half);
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
        if !self.line.is_empty() {
            area.draw(&PathElement::new(&self.line[..], BLUE.stroke_width(2)))?;
        }
        self.texts.iter().try_for_each(|(text, at, anchor)| write(area, text, *at, *anchor))
    }
}
