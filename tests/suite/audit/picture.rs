//! Where the picture of a ranking puts its marks.

use condmean::{Audit, ClassTable, Partition, SooRanker, plot};

use crate::support::*;

const BLACK: &str = "#000000";
const VERMILION: &str = "#D55E00";
const SKY: &str = "#56B4E9";

/// The numbers in `attribute` of each `element` that has this colour.
pub fn marks(svg: &str, element: &str, colour: &str, attribute: &str) -> Vec<Vec<f64>> {
    let elements = svg.split('<').filter(|tag| tag.starts_with(element) && tag.contains(colour));
    let numbers = |tag: &str| {
        let value = tag.split(&format!(" {attribute}=\"")).nth(1).unwrap().split('"').next();
        value.unwrap().split([' ', ',']).filter_map(|number| number.parse().ok()).collect()
    };
    elements.map(numbers).collect()
}

/// Reads a share off the horizontal axis, by its ticks.
pub fn share_axis(svg: &str) -> impl Fn(f64) -> f64 + use<> {
    let tick = |label| marks(svg, "text", &format!("\n{label}\n"), "x")[0][0];
    let zero = tick("0%");
    let far = tick("80%");
    move |pixel| 0.8 * (pixel - zero) / (far - zero)
}

#[test]
fn bars_curves_and_the_band_stand_at_their_shares() {
    let survey = Shape::plain(120, &[3, 4, 2]).draw();
    let characters = survey.characters();
    let ranking = SooRanker::new().rank(&survey.x, &characters).unwrap();
    let audit = Audit::new(&survey.x, &characters).unwrap().repeats(50);
    let baseline = audit.shuffle_baseline().unwrap();
    let svg = plot::ranking(&ranking, Some(&baseline)).unwrap();

    let share = share_axis(&svg);
    let terms = ranking.decomposition().terms();
    let shares = |points: &[f64]| Vec::from_iter(points.iter().step_by(2).map(|&x| share(x)));
    let curve = |colour| {
        let lines = marks(&svg, "polyline", colour, "points");
        shares(lines.iter().rfind(|points| points.len() == 2 * terms.len()).unwrap())
    };
    let of_terms =
        |share: fn(&condmean::Term) -> Option<f64>| Vec::from_iter(terms.iter().filter_map(share));
    // Two pixels.
    let slack = 2.0 * (share(1.0) - share(0.0));
    all_close(&curve(BLACK), &of_terms(|term| term.cumulative_share()), slack);
    all_close(&curve(VERMILION), &of_terms(|term| term.held_out_share()), slack);
    // The first bar is the legend's.
    let widths = marks(&svg, "rect", SKY, "width")[1..].concat();
    let bars = Vec::from_iter(widths.iter().map(|&width| share(width) - share(0.0)));
    all_close(&bars, &of_terms(|term| term.share()), slack);

    let bands = baseline.steps.iter().map(|step| step.chance_band);
    let edges = bands.clone().rev().map(|band| band.0).chain(bands.map(|band| band.1));
    let band = shares(&marks(&svg, "polygon", BLACK, "points")[0]);
    all_close(&band, &Vec::from_iter(edges.flat_map(|edge| [edge; 2])), slack);
}

#[test]
fn the_shares_on_new_rows_stand_between_their_errors() {
    let survey = Shape::plain(120, &[3, 4, 2]).draw();
    let characters = survey.characters();
    let ranking = SooRanker::new().rank(&survey.x, &characters).unwrap();
    let audit = Audit::new(&survey.x, &characters).unwrap();
    let check = audit.cross_validate().unwrap();
    let svg = plot::cross_validated_ranking(&ranking, &check, None).unwrap();
    let share = share_axis(&svg);
    let lines = marks(&svg, "polyline", "#0072B2", "points").concat();
    let pairs = check.shares.iter().zip(&check.standard_errors);
    let ends = pairs.flat_map(|(share, error)| [share - error, share + error]);
    let expected = Vec::from_iter(check.shares.iter().copied().chain(ends));
    all_close(&Vec::from_iter(lines.iter().step_by(2).map(|&x| share(x))), &expected, 0.004);

    let shorter = audit.ranker(SooRanker::new().max_steps(1)).cross_validate().unwrap();
    refused(plot::cross_validated_ranking(&ranking, &shorter, None), &["not the ranking's"]);
}

#[test]
fn a_legend_names_standard_errors_only_if_some_are_drawn() {
    let survey = Shape::plain(120, &[3]).draw();
    let characters = survey.characters();
    for count in [9, 10] {
        let clusters = Partition::from_labels((0..120).map(|row| row % count)).unwrap();
        let response = || survey.response().clusters(&clusters);
        let ranking = SooRanker::new().rank(response(), &characters).unwrap();
        let check = Audit::new(response(), &characters).unwrap().cross_validate().unwrap();
        let steps = plot::cross_validated_ranking(&ranking, &check, None).unwrap();
        let classes = plot::classes(&ClassTable::new(response(), &[]).unwrap(), 0).unwrap();
        assert_eq!([steps, classes].map(|svg| svg.contains("standard error")), [count == 10; 2]);
    }
}
