//! What all the pictures share: the page, the legend, the axes and the markers.
//!
//! A user's text passes through `printable` on its way into a picture. Plotters escapes the markup
//! in it, but XML also forbids most control characters, even as entities, so those are spelt out.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use textwrap::WordSeparator;
use textwrap::core::Word;
use unicode_width::UnicodeWidthStr;

use crate::base::error::{Error, Result};
use crate::base::text::{exact, printable, round};

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;
pub(super) type Drawn<T = ()> = DrawResult<T, SVGBackend<'static>>;

pub(super) const BLUE: RGBColor = RGBColor(0, 114, 178);
pub(super) const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub(super) const SKY: RGBColor = RGBColor(86, 180, 233);
pub(super) const GREY: RGBColor = RGBColor(205, 205, 205);
const COLOURS: [RGBColor; 7] = [
    BLUE,
    VERMILION,
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    SKY,
    BLACK,
];
const SHAPES: [Shape; 4] = [Shape::Circle, Shape::Triangle, Shape::Square, Shape::Cross];
/// Each class has its own pair of colour and shape.
pub(super) const MOST_CLASSES: usize = COLOURS.len() * SHAPES.len();

pub(super) const WIDTH: u32 = 880;
const FONT: (&str, u32) = ("sans-serif", 17);
/// A generous width of one letter, since the viewer chooses the font.
const LETTER: u32 = 9;
/// The height of a line of text.
pub(super) const LINE: i32 = 17;
/// The pixels that a name may take beside a chart or along an axis.
const NAME_WIDTH: u32 = 36 * LETTER;

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Circle,
    Triangle,
    Square,
    Cross,
    Bar,
    Line,
}

#[derive(Clone, Copy)]
pub(super) struct Marker(pub(super) Shape, pub(super) RGBColor);

impl Marker {
    pub(super) fn of_class(class: usize) -> Self {
        Self(SHAPES[class % SHAPES.len()], COLOURS[class % COLOURS.len()])
    }

    /// Draws the marker at a pixel of the page.
    pub(super) fn draw(
        self,
        page: &Area<'_>,
        (x, y): (i32, i32),
        size: i32,
        opacity: f64,
    ) -> Drawn {
        let colour = self.1.mix(opacity);
        let block = |wide: i32, high: i32| {
            Rectangle::new([(x - wide, y - high), (x + wide, y + high)], colour.filled())
        };
        match self.0 {
            Shape::Circle => page.draw(&Circle::new((x, y), size, colour.filled())),
            Shape::Triangle => page.draw(&TriangleMarker::new((x, y), size + 2, colour.filled())),
            Shape::Cross => page.draw(&Cross::new((x, y), size, colour.stroke_width(2))),
            Shape::Square => page.draw(&block(size, size)),
            Shape::Bar => page.draw(&block(9, 6)),
            Shape::Line => page.draw(&block(9, 1)),
        }
    }
}

/// A user's text in lines of at most `width` pixels. Nothing is cut, since any word of a label may
/// be the one that tells it from another.
pub(super) fn wrapped(text: &str, width: u32) -> Vec<String> {
    fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
        Box::new(line.split_inclusive([' ', '_', '/']).map(Word::from))
    }
    let options = textwrap::Options::new((width / LETTER) as usize);
    let options = options.word_separator(WordSeparator::Custom(words));
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

/// A user's name as the title of an axis, if it fits there. If not, the picture's title holds it.
pub(super) fn axis_title(name: &str) -> Option<String> {
    Some(printable(name)).filter(|name| pixels(name) <= NAME_WIDTH)
}

pub(super) fn pixels(text: &str) -> u32 {
    printable(text).width() as u32 * LETTER
}

pub(super) fn write(page: &Area<'_>, text: &str, at: (i32, i32), anchor: HPos) -> Drawn {
    page.draw_text(&printable(text), &TextStyle::from(FONT).pos(Pos::new(anchor, VPos::Center)), at)
}

pub(super) fn write_bold(page: &Area<'_>, text: &str, at: (i32, i32)) -> Drawn {
    let style = TextStyle::from((FONT.0, FONT.1, FontStyle::Bold));
    page.draw_text(&printable(text), &style.pos(Pos::new(HPos::Left, VPos::Center)), at)
}

/// Writes `lines` downwards, with the first at `(x, y)`.
pub(super) fn write_lines(
    page: &Area<'_>,
    lines: &[String],
    (x, y): (i32, i32),
    anchor: HPos,
) -> Drawn {
    lines.iter().zip(0..).try_for_each(|(line, at)| write(page, line, (x, y + LINE * at), anchor))
}

/// A page with a title and a legend, and `height` pixels below them for `draw(page, body)`.
pub(super) fn render(
    title: &str,
    legend: &[(Marker, String)],
    height: u32,
    draw: impl FnOnce(&Area<'_>, &Area<'_>) -> Drawn,
) -> Result<String> {
    let title = wrapped(title, (WIDTH - 40) * 7 / 8);
    // The legend flows above the chart, where it can hide nothing.
    let mut top = 16 + 24 * title.len() as i32;
    let mut entries = Vec::new();
    let mut x = 20;
    let mut y = top + 12;
    for (marker, text) in legend {
        let lines = wrapped(text, WIDTH - 46);
        let width = lines.iter().map(|line| pixels(line)).max().unwrap_or(0);
        if x + 26 + width > WIDTH {
            x = 20;
            y = top + 8;
        }
        top = top.max(y + LINE * lines.len() as i32 - 3);
        entries.push((marker, lines, (x as i32, y)));
        x += 40 + width;
    }
    let mut svg = String::new();
    let paint = |svg: &mut String| -> Drawn {
        let page = SVGBackend::with_string(svg, (WIDTH, top as u32 + height)).into_drawing_area();
        page.fill(&WHITE)?;
        for (line, at) in title.iter().zip(0..) {
            page.draw_text(line, &(FONT.0, 22).into(), (20, 14 + 24 * at))?;
        }
        for (marker, lines, (x, y)) in entries {
            marker.draw(&page, (x + 9, y), 5, 1.0)?;
            write_lines(&page, &lines, (x + 24, y), HPos::Left)?;
        }
        draw(&page, &page.split_vertically(top).1)?;
        page.present()
    };
    paint(&mut svg).map_err(|error| Error::invalid("picture", error.to_string()))?;
    Ok(svg)
}

/// A range that holds `values` with a margin, and is wide enough for distinct ticks.
pub(super) fn span(values: impl IntoIterator<Item = f64>) -> Result<Range<f64>> {
    let values = values.into_iter().map(|value| if value.is_nan() { f64::INFINITY } else { value });
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
    let size = low.abs().max(high.abs());
    if size > 1e300 {
        return Err(Error::Overflow { what: "the picture's axis".into() });
    }
    let margin = if low == high {
        0.5_f64.max(0.1 * size)
    } else {
        (0.04 * (high - low)).max(1e-11 * size).max(1e-300)
    };
    Ok(low - margin..high + margin)
}

/// A linear scale with ticks of its own. Plotters finds ticks with an absolute epsilon, so it
/// gives none on a tiny range, and on some ranges it never ends.
pub(super) struct Scale(Range<f64>);

impl Ranged for Scale {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, pixels)
    }

    /// The multiples of the finest step, 1, 2 or 5 times a power of ten, that gives few enough.
    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let Range { start, end } = self.range();
        let most = hint.max_num_points() as f64;
        let power = 10_f64.powf(((end - start) / most).log10().floor());
        let multiples = |step: f64| {
            let first = (start / step).ceil();
            let count = (end / step).floor() - first + 1.0;
            let ticks = (0..count as usize).map(|at| (first + at as f64) * step);
            (step.is_finite() && count <= most).then(|| ticks.collect())
        };
        [1.0, 2.0, 5.0, 10.0, 20.0]
            .iter()
            .find_map(|size| multiples(size * power))
            .unwrap_or_default()
    }

    fn range(&self) -> Range<f64> {
        self.0.clone()
    }
}

/// At most `most` round numbers within `range`.
pub(super) fn ticks(range: Range<f64>, most: usize) -> Vec<f64> {
    Scale(range).key_points(most)
}

/// One axis of a chart.
pub(super) struct ChartAxis {
    pub(super) title: String,
    pub(super) range: Range<f64>,
    pub(super) is_share: bool,
}

impl ChartAxis {
    pub(super) fn new(title: impl Into<String>, range: Range<f64>) -> Self {
        Self { title: title.into(), range, is_share: false }
    }

    fn tick(&self, value: f64) -> String {
        let is_zero = value.abs() < 1e-9 * (self.range.end - self.range.start);
        let value = if is_zero { 0.0 } else { value };
        if self.is_share {
            format!("{}%", exact(round(100.0 * value, 9)))
        } else {
            exact(round(value, 13))
        }
    }

    /// The pixels of the widest tick label.
    fn tick_pixels(&self) -> u32 {
        let ticks = ticks(self.range.clone(), 10);
        ticks.into_iter().map(|tick| pixels(&self.tick(tick))).max().unwrap_or(0)
    }
}

/// A chart with two numeric axes.
pub(super) fn chart<'a, 'b>(
    area: &'a Area<'b>,
    x: &ChartAxis,
    y: &ChartAxis,
) -> Drawn<Chart<'a, 'b>> {
    frame(area, x, y, 34 + y.tick_pixels(), 10)
}

/// The height that a row of a [`rows_chart`] needs for the longest of `names`.
pub(super) fn row_height(names: &[String]) -> u32 {
    let lines = names.iter().map(|name| wrapped(name, NAME_WIDTH).len()).max().unwrap_or(1);
    LINE as u32 * lines as u32 + 7
}

/// A chart with one named row for each of `names`: row k spans y from −k − 1 to −k.
pub(super) fn rows_chart<'a, 'b>(
    page: &Area<'_>,
    area: &'a Area<'b>,
    x: &ChartAxis,
    names: &[String],
) -> Drawn<Chart<'a, 'b>> {
    let names = Vec::from_iter(names.iter().map(|name| wrapped(name, NAME_WIDTH)));
    let widest = names.iter().flatten().map(|line| pixels(line)).max().unwrap_or(0);
    let chart =
        frame(area, x, &ChartAxis::new("", -(names.len().max(1) as f64)..0.0), 12 + widest, 0)?;
    for (row, lines) in names.iter().enumerate() {
        let (left, middle) = chart.backend_coord(&(x.range.start, -0.5 - row as f64));
        let first = middle - LINE * (lines.len() as i32 - 1) / 2;
        write_lines(page, lines, (left - 8, first), HPos::Right)?;
    }
    Ok(chart)
}

fn frame<'a, 'b>(
    area: &'a Area<'b>,
    x: &ChartAxis,
    y: &ChartAxis,
    left: u32,
    y_ticks: usize,
) -> Drawn<Chart<'a, 'b>> {
    let tick = x.tick_pixels();
    let mut chart = ChartBuilder::on(area)
        .margin(10)
        .margin_right(12 + tick / 2)
        .x_label_area_size(48)
        .y_label_area_size(left)
        .build_cartesian_2d(Scale(x.range.clone()), Scale(y.range.clone()))?;
    let x_ticks = (chart.plotting_area().dim_in_pixel().0 / (tick + 12)).clamp(3, 11);
    chart
        .configure_mesh()
        .x_labels(x_ticks as usize)
        .y_labels(y_ticks)
        .x_label_formatter(&|&value| x.tick(value))
        .y_label_formatter(&|&value| y.tick(value))
        .x_desc(printable(&x.title))
        .y_desc(printable(&y.title))
        .label_style(FONT)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;
    Ok(chart)
}

pub(super) fn line(
    chart: &mut Chart<'_, '_>,
    points: impl IntoIterator<Item = (f64, f64)>,
    colour: RGBColor,
) -> Drawn {
    chart.draw_series([PathElement::new(Vec::from_iter(points), colour.stroke_width(2))]).map(drop)
}

/// A vertical line across the chart.
pub(super) fn mark(chart: &mut Chart<'_, '_>, x: f64, colour: RGBColor) -> Drawn {
    let Range { start, end } = chart.y_range();
    line(chart, [(x, start), (x, end)], colour)
}
