//! Pictures stay small, keep names as text, and survive degenerate data.

use condmean::{Audit, Character, Features, Lda, SooRanker, plot};

use crate::support::*;

#[track_caller]
fn sound(svg: Result<String, condmean::Error>) -> String {
    let svg = svg.unwrap();
    assert!(svg.starts_with("<svg") && svg.trim_end().ends_with("</svg>") && svg.len() < 400_000);
    assert!(!svg.contains("<b>") && !svg.contains("NaN") && !svg.contains('\0'));
    svg
}

#[test]
fn names_stay_text_and_many_rows_stay_small() {
    let (x, classes) = clouds(100_000, 2, 3, 0);
    let features = Features::from(&x).names(["<b>&", "nul\0"]);
    let labels = Vec::from_iter(classes.iter().map(|&class| ["<b>&", "b", "c"][class]));
    let pair = Vec::from_iter(labels.iter().map(|label| label.min(&"b")));
    let (three, two) = (Lda::fit(&features, &labels).unwrap(), Lda::fit(&features, &pair).unwrap());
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

    let (features, labels) = (Features::row_major(&[0.0, 7.0, 1.0, 7.0, 1.0, 7.0], 2), [0, 1, 1]);
    let separated = Lda::fit(&features, &labels).unwrap();
    sound(plot::boundary(&separated, &features, &labels));
    sound(plot::scores(&separated, &features, &labels));
}
