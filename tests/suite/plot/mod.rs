//! Pictures stay small, keep names as text, and survive degenerate data.

#[cfg(feature = "explain")]
mod explanation;

use condmean::{Audit, Character, ClassTable, Features, Lda, Response, SooRanker, plot};

use crate::support::*;

#[track_caller]
fn sound(svg: Result<String, condmean::Error>) -> String {
    let svg = svg.unwrap();
    assert!(svg.starts_with("<svg") && svg.trim_end().ends_with("</svg>") && svg.len() < 400_000);
    assert!(!svg.contains("<b>") && !svg.contains("NaN") && !svg.contains('\0'));
    svg
}

/// The SVG's elements called `tag`, each from its attributes to the next tag.
fn elements<'a>(svg: &'a str, tag: &'a str) -> impl Iterator<Item = &'a str> {
    svg.split('<').filter_map(move |element| element.strip_prefix(tag))
}

fn attribute(element: &str, name: &str) -> f64 {
    let value = element.split_once(&format!(" {name}=\"")).unwrap().1;
    value.split(['"', ',']).next().unwrap().parse().unwrap()
}

fn content(element: &str) -> &str {
    element.split_once('>').unwrap().1.trim()
}

/// All the words, with wrapped lines joined again.
fn all_text(svg: &str) -> String {
    Vec::from_iter(elements(svg, "text").flat_map(|text| content(text).split_whitespace()))
        .join(" ")
}

/// The value and the pixel of each tick on the horizontal axis.
fn ticks(svg: &str) -> Vec<(f64, f64)> {
    let tick = |element: &str| {
        let text = content(element);
        let value = match text.strip_suffix('%') {
            Some(percent) => percent.parse::<f64>().ok()? / 100.0,
            None => text.parse().ok()?,
        };
        Some((value, attribute(element, "x")))
    };
    elements(svg, "text")
        .filter(|text| text.contains(r#"anchor="middle""#))
        .filter_map(tick)
        .collect()
}

/// The pixel at which the ticks put a value.
fn pixel(svg: &str, value: f64) -> f64 {
    let [(low, left), .., (high, right)] = ticks(svg)[..] else { panic!("too few ticks") };
    left + (value - low) / (high - low) * (right - left)
}

/// The left edge, right edge and height of each sky-blue bar below the legend.
fn bars(svg: &str) -> Vec<[f64; 3]> {
    let sizes = |bar| ["x", "y", "width", "height"].map(|name| attribute(bar, name));
    let bars = elements(svg, "rect").filter(|bar| bar.contains("#56B4E9")).map(sizes);
    bars.filter(|&[_, y, _, high]| y + high > 100.0)
        .map(|[x, _, wide, high]| [x, x + wide, high])
        .collect()
}

#[test]
fn a_histogram_puts_each_weight_over_its_value() {
    let response =
        Response::new(&[2.0, 3.0, 9.0, 3.0, 5.0]).frequencies(&[1.0, 1.0, 2.0, 3.0, 0.0]);
    let svg = sound(plot::histogram(response, "x"));
    let bars = bars(&svg);
    assert_eq!(bars.len(), 3);
    for (&[left, right, height], (value, weight)) in
        bars.iter().zip([(2.0, 1.0), (3.0, 4.0), (9.0, 2.0)])
    {
        all_close(&[left, right], &[pixel(&svg, value - 0.5), pixel(&svg, value + 0.5)], 2.5);
        close(height, bars[1][2] * weight / 4.0, 1.5);
    }
}

#[test]
fn the_subsets_picture_marks_the_ranking_among_the_random_sets() {
    // The first character leaves 20% of the variance, and the second 80%.
    let characters = characters(&[vec![0, 0, 1, 1], vec![0, 1, 0, 1]]);
    let audit = Audit::new(&[0.0, 1.0, 2.0, 3.0], &characters).unwrap().repeats(9);
    let subsets = audit.random_subsets(1).unwrap();
    let svg = sound(plot::random_subsets(&subsets));
    let mark = elements(&svg, "polyline").find(|line| line.contains("#D55E00")).unwrap();
    close(attribute(mark, "points"), pixel(&svg, 0.2), 1.5);
    let [first, second] = bars(&svg)[..] else { panic!("two bars were expected") };
    assert!((first[0]..first[1]).contains(&pixel(&svg, 0.2)));
    assert!((second[0]..second[1]).contains(&pixel(&svg, 0.8)));
    let best = subsets.remainders.iter().filter(|&&remainder| remainder < 0.5).count();
    close(first[2] / (first[2] + second[2]), best as f64 / 9.0, 0.01);
}

#[test]
fn an_axis_of_any_size_has_ticks() {
    let spans = [(0.0, 3e-19), (0.0, 1e300), (-1e-290, 1e-290), (1.7e9, 1.7e9 + 0.5), (-0.5, -0.1)];
    for (low, high) in spans {
        let svg = sound(plot::histogram(&[low, high], "x"));
        assert!((3..=11).contains(&ticks(&svg).len()), "{:?}", ticks(&svg));
        for (bar, value) in bars(&svg).iter().zip([low, high]) {
            assert!((bar[0]..bar[1]).contains(&pixel(&svg, value)), "{value} is not in {bar:?}");
        }
    }
}

#[test]
fn names_stay_text_and_many_rows_stay_small() {
    let (x, classes) = clouds(100_000, 2, 3, 0);
    let features = Features::from(&x).names(["<b>&", "nul\0"]);
    let labels = Vec::from_iter(classes.iter().map(|&class| ["<b>&", "b", "c"][class]));
    let pair = Vec::from_iter(labels.iter().map(|label| label.min(&"b")));
    let three = Lda::fit(&features, &labels).unwrap();
    let two = Lda::fit(&features, &pair).unwrap();
    let ranking = SooRanker::new()
        .rank(&x.as_slice()[..100_000], &[Character::new("<b>&", &labels).unwrap()]);
    for svg in [
        plot::scores(&three, &features, &labels),
        plot::axes(&three, &features, &labels),
        plot::boundary(&two, &features, &pair),
        plot::histogram(x.as_slice(), "<b>&"),
        plot::ranking(&ranking.unwrap(), None),
    ] {
        assert!(sound(svg).contains("&lt;b&gt;&amp;"));
    }
    refused(plot::boundary(&three, &features, &labels), &["two classes"]);
    refused(plot::axes(&two, &features, &pair), &["axes"]);
}

#[test]
fn no_picture_cuts_a_long_name() {
    let long = |word: &str| {
        format!(
            "the customer said that on the whole the parcel was {word} packed when it came at last"
        )
    };
    let words = ["well", "badly"];
    let (x, classes) = clouds(200, 2, 2, 0);
    let labels = Vec::from_iter(classes.iter().map(|&class| long(words[class])));
    let values = &x.as_slice()[..200];
    let features = Features::from(&x).names(words.map(long));
    let characters = words.map(|word| Character::new(long(word), &classes).unwrap());
    let ranking = SooRanker::new().rank(values, &characters).unwrap();
    let table = ClassTable::new(values, &[Character::new("remark", &labels).unwrap()]).unwrap();
    let lda = Lda::fit(&features, &labels).unwrap();
    for svg in [
        plot::ranking(&ranking, None),
        plot::classes(&table, 1),
        plot::scores(&lda, &features, &labels),
        plot::boundary(&Lda::fit(&features, &classes).unwrap(), &features, &classes),
        plot::histogram(values, &words.map(long).join(", ")),
    ] {
        let text = all_text(&sound(svg));
        assert!(words.iter().all(|word| text.contains(&long(word))), "{text}");
    }
}

#[test]
fn degenerate_data_is_drawn_or_refused() {
    for values in [[0.1, 0.1], [5.0, 5.0], [1e16, 1e16 + 2.0], [1e-300, 2e-300], [-1e299, 1e299]] {
        sound(plot::histogram(&values, "x"));
    }
    refused(plot::histogram(&[1.0, f64::NAN], "x"), &["row index 1"]);
    refused(plot::histogram(&[-f64::MAX, f64::MAX], "x"), &["overflows"]);

    let survey = Shape::plain(200, &[2; 70]).draw();
    let characters = survey.characters();
    let rank = |steps| SooRanker::new().max_steps(steps).rank(&survey.x, &characters).unwrap();
    assert!(sound(plot::ranking(&rank(70), None)).contains("first 60 of 70"));
    sound(plot::ranking(&rank(0), None));
    let audit = Audit::new(&survey.x, &characters).unwrap().repeats(5);
    sound(plot::random_subsets(&audit.random_subsets(70).unwrap()));
    let baseline = audit.ranker(SooRanker::new().max_steps(1)).shuffle_baseline().unwrap();
    assert!(sound(plot::ranking(&rank(1), Some(&baseline))).contains("by chance"));
    refused(plot::ranking(&rank(2), Some(&baseline)), &["baseline"]);

    let features = Features::row_major(&[0.0, 7.0, 1.0, 7.0, 1.0, 7.0], 2);
    let labels = [0, 1, 1];
    let separated = Lda::fit(&features, &labels).unwrap();
    sound(plot::boundary(&separated, &features, &labels));
    sound(plot::scores(&separated, &features, &labels));
}
