//! The picture of a ranking.

use plotters::prelude::{BLACK, Color, Polygon, Rectangle};

use super::canvas::{Axis, GREY, Marker, SKY, Shape, VERMILION, label, line, render, rows_chart};
use crate::audit::Baseline;
use crate::decomposition::term::Term;
use crate::engine::Objective;
use crate::error::{Error, Result};
use crate::soo::ranking::Ranking;

const MOST_STEPS: usize = 60;

/// A bar for each term's share, with the cumulative and held-out curves and, given a
/// `baseline`, the band from the 5th to the 95th percentile of what chance reaches.
///
/// At most 60 steps are drawn. A held-out share below −50% sits at that edge.
/// The [module](super) has an example.
///
/// # Errors
/// The baseline is of another ranking, or the response is constant.
pub fn ranking(ranking: &Ranking, baseline: Option<&Baseline>) -> Result<String> {
    let all = ranking.decomposition().terms();
    if ranking.decomposition().total() == 0.0 {
        let reason = "the response is constant, so no share is defined";
        return Err(Error::Unsupported { what: "a picture of the ranking", reason });
    }
    if baseline.is_some_and(|chance| {
        !chance.steps.iter().map(|step| step.name.as_str()).eq(all.iter().map(Term::name))
    }) {
        return Err(Error::invalid("baseline", "its steps are not the ranking's"));
    }
    let terms = &all[..all.len().min(MOST_STEPS)];
    let place = |(step, share): (usize, f64)| (share.max(-0.5), -0.5 - step as f64);
    let curve = |share: fn(&Term) -> Option<f64>| {
        Vec::from_iter(terms.iter().filter_map(share).enumerate().map(place))
    };
    let curves = [
        (Marker(Shape::Circle, BLACK), "cumulative", curve(Term::cumulative_share)),
        (Marker(Shape::Triangle, VERMILION), "held out", curve(Term::held_out_share)),
    ];
    let chance = baseline.map_or(&[][..], |baseline| &baseline.steps[..terms.len()]);
    // A single step needs some height to make a band.
    let reach = if terms.len() == 1 { 0.35 } else { 0.0 };
    let edge = |share: fn((f64, f64)) -> f64| {
        let points = chance.iter().map(move |step| share(step.chance_band)).enumerate().map(place);
        points.flat_map(move |(x, y)| [(x, y + reach), (x, y - reach)])
    };
    let mut band: Vec<_> = edge(|band| band.0).collect();
    band.reverse();
    band.extend(edge(|band| band.1));

    let mut legend = vec![(Marker(Shape::Bar, SKY), "term".to_string())];
    legend.extend(curves.iter().map(|(marker, name, _)| (*marker, name.to_string())));
    if let Some(baseline) = baseline {
        let share =
            if baseline.objective == Objective::HeldOut { "held out" } else { "cumulative" };
        legend.push((Marker(Shape::Bar, GREY), format!("{share} by chance (5% to 95%)")));
    }
    let least = curves[1].2.iter().chain(&band).map(|point| point.0 - 0.02).fold(0.0, f64::min);
    let x = Axis { is_share: true, ..Axis::new("share of the variance", least..1.02) };
    let names: Vec<String> = terms.iter().map(|term| label(term.name())).collect();
    let mut title = "What explains the variance, step by step".to_string();
    if terms.len() < all.len() {
        title += &format!(" (first {MOST_STEPS} of {})", all.len());
    }
    render(&title, &legend, 70 + 24 * terms.len().max(6) as u32, |page, body| {
        let mut chart = rows_chart(page, body, &x, &names)?;
        let bar = |(share, y): (f64, f64)| {
            Rectangle::new([(0.0, y - 0.35), (share, y + 0.35)], SKY.filled())
        };
        chart.draw_series(curve(Term::share).into_iter().map(bar))?;
        chart.draw_series([Polygon::new(band, BLACK.mix(0.2))])?;
        for (marker, _, points) in &curves {
            line(&mut chart, points.iter().copied(), marker.1)?;
            points
                .iter()
                .try_for_each(|point| marker.draw(page, chart.backend_coord(point), 4, 1.0))?;
        }
        Ok(())
    })
}
