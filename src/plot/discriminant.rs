//! Pictures of a discriminant.

use std::fmt::Display;

use plotters::prelude::BLACK;

use super::canvas::{Area, Chart, ChartAxis, Drawn, MOST_CLASSES, Marker, Shape};
use super::canvas::{axis_title, chart, line, mark, render, row_height, rows_chart, span};
use super::histograms::Histogram;
use crate::base::error::{Error, Result, check_limit};
use crate::lda::{Features, Lda};

/// A scatter plot shows about this many rows, and at least a hundred of each class.
const SHOWN_ROWS: usize = 2000;

/// The rows of positive frequency in each class.
fn members<L: Ord>(lda: &Lda<L>, features: &Features<'_>, labels: &[L]) -> Result<Vec<Vec<usize>>> {
    check_limit("classes in a picture", lda.classes().len() as f64, MOST_CLASSES as f64)?;
    let mut members = vec![Vec::new(); lda.classes().len()];
    let classes = lda.class_indexes(features, labels)?.into_iter().enumerate();
    for (row, class) in classes.filter(|&(row, _)| features.frequency(row) > 0.0) {
        members[class].push(row);
    }
    if members.iter().all(Vec::is_empty) {
        return Err(Error::NoRows { column: "features".into() });
    }
    Ok(members)
}

/// Each class's distribution of `weights`·x, scaled to its own peak, with the cutoff if
/// there are two classes.
///
/// # Errors
/// More than 28 classes, no rows, or as for [`Lda::confusion`].
///
/// ```
/// use condmean::{Features, Lda, plot};
///
/// let rows = [[0.0, 1.0], [1.0, 3.0], [4.0, 2.0], [5.0, 1.0]];
/// let features = Features::row_major(rows.as_flattened(), 2);
/// let labels = ["a", "a", "b", "b"];
/// let lda = Lda::fit(&features, &labels)?;
/// assert!(plot::scores(&lda, &features, &labels)?.contains("cutoff"));
/// assert!(plot::boundary(&lda, &features, &labels)?.contains("after rotation"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn scores<'a, L: Ord + Display>(
    lda: &Lda<L>,
    features: impl Into<Features<'a>>,
    labels: &[L],
) -> Result<String> {
    let features = lda.arrange(features.into())?;
    let members = members(lda, &features, labels)?;
    let scores = lda.scores(&features)?;
    let range = span(members.iter().flatten().map(|&row| scores[row]).chain(lda.cutoff()))?;
    let x = ChartAxis::new("score on the leading axis (weights · x)", range.clone());
    let names: Vec<String> = lda.classes().iter().map(L::to_string).collect();
    let legend = Vec::from_iter(
        lda.positive_class()
            .map(|class| (Marker(Shape::Line, BLACK), format!("cutoff: above it, {class}"))),
    );
    render(
        "Scores of each class",
        &legend,
        70 + (row_height(&names).max(36) * names.len() as u32).max(300),
        |page, body| {
            let mut chart = rows_chart(page, body, &x, &names)?;
            for (class, rows) in members.iter().enumerate() {
                let counted = rows.iter().map(|&row| (scores[row], features.frequency(row)));
                let bars =
                    Histogram::new(range.clone(), Histogram::bins_for(scores.len()), counted);
                bars.draw(
                    &mut chart,
                    -1.0 - class as f64,
                    0.9 / bars.tallest(),
                    Marker::of_class(class).1,
                )?;
            }
            lda.cutoff().map_or(Ok(()), |cutoff| mark(&mut chart, cutoff, BLACK))
        },
    )
}

/// The rows on the first two discriminant axes. Of many rows, an even sample is drawn, and
/// the title says so. A row with a frequency is one point.
///
/// # Errors
/// The model has one axis, or as for [`scores`].
///
/// ```
/// use condmean::{Features, Lda, plot};
///
/// let rows = [[0.0, 1.0], [1.0, 3.0], [4.0, 2.0], [5.0, 1.0], [2.0, 8.0], [3.0, 8.0]];
/// let features = Features::row_major(rows.as_flattened(), 2);
/// let labels = [1, 1, 2, 2, 3, 3];
/// assert!(plot::axes(&Lda::fit(&features, &labels)?, &features, &labels)?.contains("axis 2"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn axes<'a, L: Ord + Display>(
    lda: &Lda<L>,
    features: impl Into<Features<'a>>,
    labels: &[L],
) -> Result<String> {
    let features = lda.arrange(features.into())?;
    let members = members(lda, &features, labels)?;
    let scores = lda.transform(&features, 2)?;
    let cloud = Cloud::new(&members, |row| (scores[(row, 0)], scores[(row, 1)]));
    let shares = lda.eigenvalue_shares();
    let (x, y) = cloud.axes(
        [0, 1].map(|at| format!("axis {} ({:.1}% of the separation)", at + 1, 100.0 * shares[at])),
    )?;
    render(&cloud.title("The first two discriminant axes"), &legend(lda), 520, |page, body| {
        cloud.draw(page, &chart(body, &x, &y)?)
    })
}

/// For two classes and two features: the rows with the boundary between the classes, and
/// the same [rotated](Lda::rotate) so that the discriminant lies along the horizontal. Rows are sampled as
/// in [`axes`], and [`scores`] has an example.
///
/// # Errors
/// Other than two classes and two features, or as for [`scores`].
pub fn boundary<'a, L: Ord + Display>(
    lda: &Lda<L>,
    features: impl Into<Features<'a>>,
    labels: &[L],
) -> Result<String> {
    let (Some(cutoff), &[a, b]) = (lda.cutoff(), lda.weights().as_slice()) else {
        let reason = "it needs two classes and two features";
        return Err(Error::Unsupported { what: "a picture of the boundary", reason });
    };
    let features = lda.arrange(features.into())?;
    let members = members(lda, &features, labels)?;
    let values = features.checked_rows(0..labels.len())?;
    let plain = Cloud::new(&members, |row| (values[2 * row], values[2 * row + 1]));
    let rotated = lda.rotate(&features)?;
    let rotated = Cloud::new(&members, |row| (rotated[(row, 0)], rotated[(row, 1)]));
    let names = lda.feature_names();
    let mut title = plain.title("Before and after rotation");
    let (x, y) = plain.axes([("x", &names[0]), ("y", &names[1])].map(|(letter, name)| {
        axis_title(name).unwrap_or_else(|| {
            title += &format!("; {letter} is {name}");
            letter.into()
        })
    }))?;
    let (mut along, across) = rotated.axes(["weights · x".into(), "across the weights".into()])?;
    along.range = along.range.start.min(cutoff)..along.range.end.max(cutoff);

    // Where the line a·x + b·y = cutoff meets the frame.
    let sides = [x.range.start, x.range.end].map(|at| (at, (cutoff - a * at) / b));
    let ends = [y.range.start, y.range.end].map(|at| ((cutoff - b * at) / a, at));
    let sides = sides.into_iter().filter(|point| y.range.contains(&point.1));
    let crossings = sides.chain(ends.into_iter().filter(|point| x.range.contains(&point.0)));
    let mut legend = legend(lda);
    legend.push((Marker(Shape::Line, BLACK), "boundary".into()));
    render(&title, &legend, 420, |page, body| {
        let (left, right) = body.split_horizontally(body.dim_in_pixel().0 / 2);
        let mut before = chart(&left, &x, &y)?;
        let mut after = chart(&right, &along, &across)?;
        plain.draw(page, &before)?;
        rotated.draw(page, &after)?;
        line(&mut before, crossings, BLACK)?;
        mark(&mut after, cutoff, BLACK)
    })
}

fn legend<L: Display>(lda: &Lda<L>) -> Vec<(Marker, String)> {
    let entry = |(class, name): (usize, &L)| (Marker::of_class(class), name.to_string());
    lda.classes().iter().enumerate().map(entry).collect()
}

/// The points to draw, each with its class.
struct Cloud {
    points: Vec<(usize, (f64, f64))>,
    rows: usize,
}

impl Cloud {
    fn new(members: &[Vec<usize>], point: impl Fn(usize) -> (f64, f64)) -> Self {
        let rows: usize = members.iter().map(Vec::len).sum();
        let mut shown = Vec::new();
        for (class, members) in members.iter().enumerate() {
            let count = (members.len() * SHOWN_ROWS / rows).max(100).min(members.len());
            shown.extend(
                (0..count).map(|at| {
                    (at * SHOWN_ROWS / count, class, members[at * members.len() / count])
                }),
            );
        }
        // Interleaved, so that no class covers the others.
        shown.sort_unstable();
        Self {
            points: shown.into_iter().map(|(_, class, row)| (class, point(row))).collect(),
            rows,
        }
    }

    fn title(&self, title: &str) -> String {
        let shown = self.points.len();
        let rows = self.rows;
        if shown < rows { format!("{title} ({shown} of {rows} rows)") } else { title.into() }
    }

    fn axes(&self, [x, y]: [String; 2]) -> Result<(ChartAxis, ChartAxis)> {
        let points = || self.points.iter().map(|&(_, point)| point);
        Ok((
            ChartAxis::new(x, span(points().map(|point| point.0))?),
            ChartAxis::new(y, span(points().map(|point| point.1))?),
        ))
    }

    fn draw(&self, page: &Area<'_>, chart: &Chart<'_, '_>) -> Drawn {
        let draw = |(class, point): &(usize, _)| {
            Marker::of_class(*class).draw(page, chart.backend_coord(point), 3, 0.6)
        };
        self.points.iter().try_for_each(draw)
    }
}
