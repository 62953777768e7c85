//! Where the pictures of an explanation put their marks. All the data is simulated.

use condmean::{Character, Explainer, Explanation, Link, Table, plot};
use rand::RngExt;

use super::{all_text, attribute, content, elements, pixel, sound};
use crate::support::*;

const BLUE: &str = "#0072B2";
const VERMILION: &str = "#D55E00";
const GREY: &str = "#CDCDCD";

fn labels<L: std::hash::Hash + Eq + std::fmt::Display>(
    name: &str,
    rows: usize,
    label: impl Fn(usize) -> L,
) -> Character {
    Character::new(name, (0..rows).map(label)).unwrap()
}

/// Explains `signal(row)` plus noise from −0.5 to 0.5.
fn explain(table: &Table, names: &[&str], signal: impl Fn(usize) -> f64) -> Explanation {
    let mut random = random(0);
    let value = |row: usize| signal(row) + random.random_range(-0.5..0.5);
    let values = Vec::from_iter((0..table.row_count()).map(value));
    Explainer::new().explain(&values, table, names).unwrap()
}

/// A rectangle's fill, and its left edge, top, width and height.
type Block<'a> = (&'a str, [f64; 4]);

/// The rectangles below the legend that are neither rules nor ticks.
fn blocks(svg: &str) -> Vec<Block<'_>> {
    let blocks = elements(svg, "rect").map(|block| {
        let fill = &block.split_once("fill=\"").unwrap().1[..7];
        (fill, ["x", "y", "width", "height"].map(|name| attribute(block, name)))
    });
    let is_rule =
        |(fill, sizes): &Block| *fill == "#000000" || (*fill == "#EEEEEE" && sizes[3] == 1.0);
    blocks.filter(|block| block.1[1] > 60.0 && !is_rule(block)).collect()
}

/// Where the last text that reads `words` stands.
#[track_caller]
fn position(svg: &str, words: &str) -> [f64; 2] {
    let text = elements(svg, "text").filter(|text| content(text) == words).last();
    let text = text.unwrap_or_else(|| panic!("no `{words}` in: {}", all_text(svg)));
    [attribute(text, "x"), attribute(text, "y")]
}

/// Steps at the doses 10, 20, 50 and 70, a level for gaps, and three sites.
fn doses(rows: usize) -> Explanation {
    let dose = |row: usize| (row % 101 < 100).then_some((row % 101) as f64);
    let table = Table::new().with_numbers("dose", &Vec::from_iter((0..rows).map(dose))).unwrap();
    let table = table.with_character(labels("site", rows, |row| ["x", "y", "z"][row % 3])).unwrap();
    let steps = |dose: f64| [10.0, 20.0, 50.0, 70.0].iter().filter(|&&edge| dose >= edge).count();
    explain(&table, &["dose", "site"], |row| {
        dose(row).map_or(30.0, |dose| 12.0 * steps(dose) as f64) + [0.0, 5.0, 16.0][row % 3]
    })
}

#[test]
fn steps_and_bars_stand_at_their_shifts_on_one_scale() {
    let found = doses(3030);
    let svg = sound(plot::effects(&found));
    let [dose, site] = found.effects() else { panic!("{found}") };
    assert_eq!(dose.bins("dose").unwrap().edges(), [10.0, 20.0, 50.0, 70.0]);
    let (zero, blocks) = (position(&svg, "0")[1], blocks(&svg));
    let per_unit = (position(&svg, "-20")[1] - position(&svg, "+10")[1]) / 30.0;
    let (steps, bars) = blocks.split_at(6);
    for (&(fill, [_, top, _, height]), cell) in steps.iter().zip(dose.cells()) {
        assert_eq!(fill, if cell.shift > 0.0 { VERMILION } else { BLUE });
        close(top + if cell.shift > 0.0 { 0.0 } else { height }, zero - per_unit * cell.shift, 1.5);
    }
    assert_eq!(bars.len(), 3);
    for (&(_, [_, top, width, height]), cell) in bars.iter().zip(site.cells().iter().rev()) {
        close(width, per_unit * cell.shift.abs(), 1.5);
        close(top + height / 2.0, position(&svg, cell.labels[0].as_ref().unwrap())[1], 0.5);
    }
    assert_eq!(bars[2].1[0] + bars[2].1[2], bars[0].1[0], "the bars start from one line");

    // The steps are on the dose's own axis, from 0 to 100, and the gaps are apart.
    let [low, high] = ["10", "70"].map(|edge| position(&svg, edge)[0]);
    let at = |dose: f64| low + (dose - 10.0) / 60.0 * (high - low);
    let lefts = Vec::from_iter(steps[..5].iter().map(|step| step.1[0]));
    all_close(&lefts, &[0.0, 10.0, 20.0, 50.0, 70.0].map(at), 1.5);
    let [left, _, width, _] = steps[5].1;
    assert!(left > at(100.0) + 10.0);
    close(left + width / 2.0, position(&svg, "missing")[0], 1.5);
    assert!(all_text(&svg).contains(&format!("site: {:.1}%", 100.0 * site.importance())));

    assert!(sound(plot::effects(&doses(60_600))).len() < svg.len() * 11 / 10);
}

/// The corners of the first line.
fn line(svg: &str) -> Vec<[f64; 2]> {
    let points = elements(svg, "polyline").next().unwrap().split_once("points=\"").unwrap().1;
    let point =
        |text: &str| <[&str; 2]>::from(text.split_once(',').unwrap()).map(|at| at.parse().unwrap());
    points.split_once('"').unwrap().0.split_whitespace().map(point).collect()
}

#[test]
fn a_line_passes_through_the_predictions_on_a_scale_of_shifts_or_of_factors() {
    let mut random = random(0);
    let age = Vec::from_iter((0..2000).map(|row| f64::from(row % 101)));
    let table = Table::new().with_numbers("age", &age).unwrap();
    let hump = |age: &f64| 4.0 - (age - 60.0).abs() / 20.0 + random.random_range(-0.2..0.2);
    let values = Vec::from_iter(age.iter().map(hump));
    for link in [Link::Identity, Link::Log] {
        let found = Explainer::new().link(link).explain(&values, &table, ["age"]).unwrap();
        let svg = sound(plot::effects(&found));
        let share = format!("explain {:.1}% of", 100.0 * found.cross_validated_share().unwrap());
        assert!(svg.contains(&share) && blocks(&svg).is_empty() && line(&svg).len() > 2);
        let rule = |text: &str| match content(text).strip_prefix('×') {
            Some(factor) => (factor.parse::<f64>().unwrap().ln(), attribute(text, "y")),
            None => (content(text).parse().unwrap(), attribute(text, "y")),
        };
        let rules = elements(&svg, "text").filter(|text| text.contains(r#"anchor="end""#));
        let [(lowest, bottom), .., (highest, top)] = Vec::from_iter(rules.map(rule))[..] else {
            panic!("too few rules")
        };
        let [low, high] = ["20", "80"].map(|tick| position(&svg, tick)[0]);
        for [x, y] in line(&svg) {
            let age = Table::new().with_numbers("age", &[20.0 + 60.0 * (x - low) / (high - low)]);
            let guess = found.predict(&age.unwrap()).unwrap()[0].mean;
            let part =
                if link == Link::Log { (guess / found.mean()).ln() } else { guess - found.mean() };
            close(y, bottom + (top - bottom) * (part - lowest) / (highest - lowest), 3.0);
        }
    }
}

#[test]
fn uncertain_effects_are_only_counted() {
    // The noise has the seed 0.
    let mut random = random(1);
    let names = Vec::from_iter((0..20).map(|at| format!("item{at}")));
    let columns = Vec::from_iter(
        names.iter().map(|_| Vec::from_iter((0..200).map(|_| random.random::<f64>()))),
    );
    let table = names
        .iter()
        .zip(&columns)
        .try_fold(Table::new(), |table, (name, x)| table.with_numbers(name, x));
    let found =
        explain(&table.unwrap(), &Vec::from_iter(names.iter().map(|name| &**name)), |row| {
            2.0 * columns[0][row] + columns[1..].iter().map(|x| 0.15 * x[row]).sum::<f64>()
        });
    let text = all_text(&sound(plot::effects(&found)));
    let uncertain = Vec::from_iter(found.effects().iter().filter(|effect| !effect.is_clear()));
    assert!(
        text.contains(&format!("{} uncertain.", uncertain.len())) && text.contains("item0:"),
        "{text}"
    );
    assert!(uncertain.iter().all(|effect| !text.contains(&format!("{}:", effect.columns()[0]))));
}

#[test]
fn a_long_tail_gets_bins_of_equal_width() {
    let size = |row: usize| 10_f64.powi(row as i32 % 8);
    let table = Table::new().with_numbers("size", &Vec::from_iter((0..800).map(size))).unwrap();
    let svg = sound(plot::effects(&explain(&table, &["size"], |row| 5.0 * size(row).log10())));
    let widths = Vec::from_iter(line(&svg).chunks(2).map(|piece| piece[1][0] - piece[0][0]));
    assert!(widths.len() > 4);
    all_close(&widths, &vec![widths[0]; widths.len()], 1.0);
    assert!(svg.contains("equal widths"));
}

#[test]
fn narrow_steps_are_grey_only_where_they_stand_out() {
    // The two wide steps are of middle height, and the others have four rows each.
    let level = |row: usize| if row < 80 { (row / 4) as f64 } else { (7 + 3 * (row % 2)) as f64 };
    let table = Table::new().with_numbers("level", &Vec::from_iter((0..120).map(level))).unwrap();
    let found = explain(&table, &["level"], |row| 20.0 * (level(row).powi(3) % 23.0));
    let cells = found.effects()[0].cells();
    let rows = Vec::from_iter(cells.iter().map(|cell| cell.row_count));
    let is_end = |at: usize| {
        [-1.0, 1.0].iter().any(|way| {
            let further = cells.iter().filter(|cell| way * (cell.shift - cells[at].shift) >= 0.0);
            further.map(|cell| cell.row_count).sum::<u64>() < 10
        })
    };
    let svg = sound(plot::effects(&found));
    let greys = Vec::from_iter(blocks(&svg).iter().map(|step| step.0 == GREY));
    assert_eq!(greys, Vec::from_iter((0..rows.len()).map(is_end)));
    assert!((0..rows.len()).any(|at| rows[at] < 10 && !greys[at]) && greys[0], "{rows:?}");
}

#[test]
fn dates_are_drawn_as_dates() {
    // Twelve years from 2001, with three changes of level and a dip on each 4 July.
    let days = Vec::from_iter(11_323..15_706);
    let date = |row: usize| jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(days[row]);
    let found = explain(&Table::new().with_dates("day", &days).unwrap(), &["day"], |row| {
        let date = date(row).to_string();
        let levels =
            ["2003-05-17", "2007-10-09", "2011-02-03"].iter().filter(|from| *date >= ***from);
        6.0 * levels.count() as f64 - 30.0 * f64::from(date.ends_with("07-04"))
    });
    let svg = sound(plot::effects(&found));
    let above = |tick: &str| {
        let x = position(&svg, tick)[0];
        let holds = |(_, [left, _, width, _]): &Block| (*left..left + width).contains(&x);
        blocks(&svg).into_iter().find(holds).unwrap()
    };
    // An edge's tick is where its step starts, and a named bin's is at its middle.
    let (fill, [left, ..]) = above("2011-02-03");
    assert_eq!((fill, left), (VERMILION, position(&svg, "2011-02-03")[0]));
    let (fill, [_, _, width, height]) = above("Jul 4");
    assert!(fill == BLUE && width >= 1.0 && height > 100.0);
}

#[test]
fn a_small_grid_has_its_figures_in_it() {
    let long =
        |word: &str| format!("the customer said that the parcel was {word} packed when it came");
    let (across, side) = (|row: usize| row % 2, |row: usize| row % 3);
    let table = Table::new()
        .with_character(labels("remark", 600, |row| long(["badly", "well"][across(row)])))
        .and_then(|table| {
            table.with_character(labels("van", 600, |row| ["p", "q", "r"][side(row)]))
        });
    let found = explain(&table.unwrap(), &["remark", "van"], |row| {
        [-1.0, 1.0][across(row)] * [-9.0, 3.0, 6.0][side(row)]
    });
    let svg = sound(plot::effects(&found));
    assert_eq!(found.effects().len(), 1, "{found}");
    let fill = |[x, y]: [f64; 2]| {
        let holds = |&(_, [left, top, width, height]): &Block| {
            (left..left + width).contains(&x) && (top..top + height).contains(&y)
        };
        blocks(&svg).into_iter().find(holds).unwrap().0
    };
    let cell = |letter, van| fill([position(&svg, letter)[0], position(&svg, van)[1]]);
    assert_eq!(
        [cell("A", "p"), cell("B", "p")],
        ["+9", "-9"].map(|shift| fill(position(&svg, shift)))
    );
    assert_eq!(position(&svg, "+9"), [position(&svg, "A")[0], position(&svg, "p")[1]]);
    // The redder a cell, the less blue is in it.
    let blue = |fill: &str| u8::from_str_radix(&fill[5..], 16).unwrap();
    assert!([cell("A", "p"), cell("B", "r"), cell("B", "q"), "#EEEEEE"].map(blue).is_sorted());
    let text = all_text(&svg);
    assert!(text.contains(&format!("A: {} B: {}", long("badly"), long("well"))), "{text}");
}

#[test]
fn cells_of_a_few_rows_neither_lead_nor_set_the_scale() {
    let shop = |row: usize| if row < 5 { 99 } else { row % 20 };
    let table = Table::new().with_character(labels("shop", 2000, shop)).unwrap();
    let svg = sound(plot::effects(&explain(&table, &["shop"], |row| shop(row) as f64)));
    let text = all_text(&svg);
    assert!(text.contains("and 9 more") && !text.contains(" 99 "), "{text}");
    let bars = blocks(&svg);
    assert_eq!((bars.len(), position(&svg, "19")[1]), (12, bars[0].1[1] + 8.0));
    assert!(bars[0].1[2] > 80.0);

    // The largest shifts are all rises, and the falls get half of the bars even so.
    let table = Table::new().with_character(labels("shop", 2000, |row| row % 100)).unwrap();
    let skewed = explain(&table, &["shop"], |row| 50.0 * f64::from(row % 100 < 20));
    let svg = sound(plot::effects(&skewed));
    assert_eq!(blocks(&svg).iter().filter(|bar| bar.0 == BLUE).count(), 6);

    let shop = |row: usize| if row < 5 { 0 } else { 1 + row % 2 };
    let table = Table::new().with_character(labels("shop", 2000, shop)).unwrap();
    let svg = sound(plot::effects(&explain(&table, &["shop"], |row| [99.0, 0.0, 9.0][shop(row)])));
    assert_eq!(Vec::from_iter(blocks(&svg).iter().map(|bar| bar.0)), [VERMILION, BLUE, GREY]);
    assert!(svg.contains("fewer than 10 rows"));

    let table = Table::new().with_character(labels("school", 900, |row| row / 3)).unwrap();
    let svg = sound(plot::effects(&explain(&table, &["school"], |row| (row / 3 % 7) as f64)));
    assert!(all_text(&svg).contains("over 300 cells of few rows") && blocks(&svg).is_empty());
}

#[test]
fn three_columns_are_bars_and_only_six_effects_are_drawn() {
    let names = ["a", "<b>&", "c", "d", "e", "f", "g", "h"];
    let bit = |row: usize, at: usize| (row >> at & 1) as f64;
    let column = |at: usize| labels(names[at], 2048, |row| ["no", "yes"][row >> at & 1]);
    let table = (0..8).try_fold(Table::new(), |table, at| table.with_character(column(at)));
    let found = explain(&table.unwrap(), &names, |row| {
        (0..8).map(|at| bit(row, at)).sum::<f64>() + 40.0 * bit(row, 0) * bit(row, 1) * bit(row, 2)
    });
    let text = all_text(&sound(plot::effects(&found)));
    assert!(
        text.contains(&format!("not drawn: {} more clear", found.effects().len() - 6)),
        "{text}"
    );
    assert_eq!(text.matches('%').count(), 1 + 6);

    let table = (0..3).try_fold(Table::new(), |table, at| table.with_character(column(at)));
    let found = explain(&table.unwrap(), &names[..3], |row| {
        let [a, b, c] = [0, 1, 2].map(|at| 2.0 * bit(row, at) - 1.0);
        2.0 * (a + b + c) + 3.0 * a * b + 9.0 * a * b * c
    });
    let text = all_text(&sound(plot::effects(&found)));
    assert!(text.contains("a = yes &amp; &lt;b&gt;&amp; = yes &amp; c = yes +9"), "{text}");
}

#[test]
fn no_effect_is_said_in_words_and_any_size_is_drawn() {
    let table = Table::new().with_character(labels("side", 40, |row| row % 2)).unwrap();
    let explain = |step: f64| {
        let values = Vec::from_iter((0..40).map(|row| step * f64::from(row % 2)));
        sound(plot::effects(&Explainer::new().explain(&values, &table, ["side"]).unwrap()))
    };
    assert!(explain(0.0).contains("No column is chosen"));
    for step in [1e-100, 1e15, 1e100] {
        assert!(blocks(&explain(step)).iter().map(|bar| bar.1[2] > 80.0).eq([true; 2]));
    }
}

#[cfg(feature = "serde")]
#[test]
fn the_wide_tables_of_format_1_are_drawn() {
    let stored = include_str!("../../fixtures/stored/explanation_1/chain.json");
    let found: Explanation = serde_json::from_str(stored).unwrap();
    let text = all_text(&sound(plot::effects(&found)));
    for effect in found.effects().iter().take(6) {
        assert!(text.contains(&effect.columns().join(" × ")), "{text}");
    }
}

#[test]
fn the_classes_stand_at_their_figures() {
    let found = doses(1010);
    let svg = sound(plot::classes(found.class_table(), 2));
    // The first dot is the legend's.
    let dots = Vec::from_iter(elements(&svg, "circle").skip(1).map(|dot| attribute(dot, "cx")));
    let classes = found.class_table().contributors(2).unwrap();
    all_close(
        &dots,
        &Vec::from_iter(classes[..10].iter().map(|class| pixel(&svg, class.mean))),
        2.0,
    );
}
