//! One lookup table of an explanation.

use super::axis::Axis;
use super::coefficient::Coefficient;
use super::fitted::Fit;
use super::link::Link;
use super::problem::Problem;
use super::product::Product;
use super::simplify::table::FittedTable;
use super::slopes::Slopes;
use super::totals::{tabulate, times};
use crate::base::error::Result;
use crate::input::bins::Bins;
use crate::input::codes::Codes;
use crate::input::partition::Partition;
use crate::input::table::Table;

/// One term of an [`Explanation`](crate::Explanation), as a lookup table. It has a cell for each level of
/// a factor, for each straight piece of a number, or for each combination of two or three columns' levels.
///
/// Its value in a row is on the scale of the [`Link`]:
///
/// value = base + slope·(x − centre)
///
/// The base is the cell's `shift`, or under a link the logarithm of its `factor`. A row that falls in
/// no cell has the value 0. What x is depends on the effect, and it is held within the [`reach`](Self::reach):
///
/// - In an effect of one number, x is that number. Outside its [`range`](Self::range), the effect goes
///   on from the nearer end at one of the [`slopes_beyond`](Self::slopes_beyond).
/// - In an interaction, x is the product of its numbers' distances from their
///   [`origin`](Self::origin). So a slope can differ between levels, or change with another number.
///
/// An interaction holds what effects of fewer columns cannot, or what the chance imbalance of its cells
/// would give them. One without slopes averages 0 along each of its columns. `Display` prints every cell.
///
/// ```
/// use condmean::{Explainer, Table};
///
/// let grams: Vec<f64> = (0..100).map(f64::from).collect();
/// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
/// let table = Table::new().with_numbers("grams", &grams)?;
/// let found = Explainer::new().explain(&postage, &table, ["grams"])?;
///
/// let effect = &found.effects()[0];
/// assert_eq!((effect.columns(), effect.importance()), (&["grams".to_string()][..], 1.0));
/// assert_eq!(effect.bins("grams").unwrap().edges(), [20.0]);
/// let light = &effect.cells()[0];
/// assert_eq!((light.labels[0].as_deref(), light.row_count), (Some("< 20"), 20));
/// assert!((found.mean() + light.shift - 1.0).abs() < 1e-9);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(into = "super::stored::format_3::Effect"))]
pub struct Effect {
    /// The axes' names.
    pub(super) columns: Vec<String>,
    pub(super) importance: f64,
    pub(super) standard_error: Option<f64>,
    pub(super) is_clear: bool,
    pub(crate) link: Link,
    pub(crate) axes: Vec<Axis>,
    /// Sorted by their levels.
    pub(crate) entries: Vec<Entry>,
    pub(crate) slopes: Option<Slopes>,
    /// Its cells are the entries.
    pub(super) product: Option<Product>,
    pub(super) is_control: bool,
    /// On the scale of the link.
    pub(super) coefficients: Vec<Coefficient>,
    /// The 5th and the 95th percentile of its number. A cycle has no thin ends, and so no such range.
    pub(super) central_range: Option<[f64; 2]>,
}

/// A cell as it is looked up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    /// Its level along each axis.
    pub(crate) levels: Vec<u32>,
    pub(crate) rows: u64,
    /// Its rows' mean contribution.
    pub(crate) shift: f64,
    /// Their mean value, on the scale of the link.
    pub(crate) value: f64,
}

/// One cell of an [`Effect`], which has an example.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct EffectCell {
    /// Its label in each of the effect's columns; `None` is the missing level.
    ///
    /// A bin reads `< 3.2`, `[3.2, 4.1)` or `≥ 4.1`, and an inner one of whole numbers or of dates
    /// `5 to 7`. One that held a single number reads as that. `(other)` stands for all the labels
    /// that were rare or never seen.
    pub labels: Vec<Option<String>>,
    /// Its rows, each counted with its frequency but not with its sampling weight.
    pub row_count: u64,
    /// The mean of what it adds to its rows' predictions, in the response's units.
    pub shift: f64,
    /// What it multiplies the prediction by under a log link, or the odds under a logit link.
    pub factor: Option<f64>,
    /// For a cell that has a slope, the mean x of its rows, at which the shift or the factor holds.
    pub centre: Option<f64>,
    /// The rise of its value for each unit of x. Dates count in seconds.
    pub slope: f64,
}

impl Effect {
    /// One of the tables of a `fit` to all the rows, with its columns in the order given.
    pub(super) fn from_fit(
        table: &FittedTable,
        importance: f64,
        fit: &Fit,
        problem: &Problem<'_>,
    ) -> Result<Self> {
        let mut positions = Vec::from_iter(0..table.columns.len());
        positions.sort_by_key(|&at| table.columns[at]);
        let axis = |&at: &usize| Axis::new(&problem.columns[table.columns[at]], &table.axes[at]);
        let axes: Vec<Axis> = positions.iter().map(axis).collect::<Result<_>>()?;

        let sample = &problem.sample;
        let link = fit.inverse.link;
        let row_counts = sample.row_counts(&table.cell_of_row);
        let mut shifts = table.values.clone();
        if link != Link::Identity {
            let contributions = times(&table.values_of_rows(problem), &fit.chords);
            shifts = tabulate(&table.cell_of_row, &sample.weights, &contributions).means();
        }
        let entry = |cell: usize| Entry {
            levels: positions.iter().map(|&at| table.cells.0[at].get(cell) as u32).collect(),
            rows: row_counts[cell].round() as u64,
            shift: shifts[cell],
            value: table.values[cell],
        };
        let mut cells = Vec::from_iter((0..shifts.len()).map(|cell| (cell, entry(cell))));
        cells.retain(|(_, entry)| entry.rows > 0);
        cells.sort_by(|left, right| left.1.levels.cmp(&right.1.levels));
        let product = table.product.as_ref().map(|product| Product {
            scalings: positions.iter().map(|&at| product.scalings[at]).collect(),
            of_cells: cells.iter().map(|&(cell, _)| product.of_cells[cell]).collect(),
            ..*product
        });
        let entries = cells.into_iter().map(|(_, entry)| entry).collect();
        let column = &problem.columns[table.columns[0]];
        let grid = column.grid().filter(|_| axes.len() == 1 && !column.field.is_cycle());
        Ok(Self {
            columns: axes.iter().map(Axis::name).collect(),
            importance,
            standard_error: None,
            is_control: column.is_control && axes.len() == 1,
            coefficients: table.coefficients.clone(),
            central_range: grid
                .map(|grid| [grid.percentiles[0], grid.percentiles[2]])
                .filter(|[low, high]| low < high),
            is_clear: table.is_clear,
            link,
            slopes: table.slopes.clone(),
            product,
            axes,
            entries,
        })
    }

    /// The names of its columns, in the order that they were given in.
    ///
    /// For a column of dates called `day`, the trend is `day`, and the cycles are `day (weekday)`,
    /// `day (day of month)`, `day (day of year)` or `day (month)`, and `day (hour)`.
    #[must_use]
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Its share of the fitted effects' variance: the mean square of its contributions over the rows, divided
    /// by the sum of that over all the effects.
    ///
    /// This is no Shapley share. It takes no account of how the columns go together, so two effects that
    /// cancel are both important.
    #[must_use]
    pub fn importance(&self) -> f64 {
        self.importance
    }

    /// For a [control](crate::Explainer::start_with), its slope or its levels' differences from the first one,
    /// with 95% intervals. [`Coefficient`] has an example.
    ///
    /// It is empty for other effects, for a factor of over 64 levels, and for a day or an hour of a cycle.
    #[must_use]
    pub fn coefficients(&self) -> Vec<Coefficient> {
        let rescaled =
            |figure: f64| if self.link == Link::Identity { figure } else { figure.exp() };
        self.coefficients.iter().map(|coefficient| coefficient.map(&rescaled)).collect()
    }

    /// The standard error of the importance, by a jackknife over the folds. `None` where the
    /// [share](crate::Explanation::standard_error) has none.
    #[must_use]
    pub fn standard_error(&self) -> Option<f64> {
        self.standard_error
    }

    /// Whether its Bayes factor, under a sandwich variance, exceeds 2k²(m + 2): a Bonferroni bound for m
    /// candidates of k columns. An effect that is not clear is only likelier than not. It improves the
    /// predictions on average, but another sample may well not show it.
    #[must_use]
    pub fn is_clear(&self) -> bool {
        self.is_clear
    }

    /// For an effect of one number that has slopes, the lowest and the highest that it was fitted to.
    #[must_use]
    pub fn range(&self) -> Option<[f64; 2]> {
        Some(self.slopes.as_ref()?.range)
    }

    /// For a numeric column of an interaction that has slopes, the number from which it is measured.
    /// That effect's x is the product of its numeric columns' distances from their origins.
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// let width: Vec<f64> = (0..400).map(|row| f64::from(row % 20)).collect();
    /// let height: Vec<f64> = (0..400).map(|row| f64::from(row / 20 - 5)).collect();
    /// let area: Vec<f64> = width.iter().zip(&height).map(|(width, height)| width * height).collect();
    /// let table = Table::new().with_numbers("width", &width)?.with_numbers("height", &height)?;
    /// let found = Explainer::new().explain(&area, &table, ["width", "height"])?;
    ///
    /// // Beside two lines, it holds 1 × (width − 9.5) × (height − 4.5).
    /// let product = found.effects().iter().find(|effect| effect.columns().len() == 2).unwrap();
    /// assert!((product.origin("width").unwrap() - 9.5).abs() < 1e-9);
    /// assert!(product.cells().iter().all(|cell| (cell.slope - 1.0).abs() < 1e-4));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn origin(&self, column: &str) -> Option<f64> {
        let at = self.columns.iter().position(|name| name == column)?;
        Some(self.product.as_ref()?.scalings[at]?.origin)
    }

    /// The slopes below and above its [`range`](Self::range). A line goes on as it is, and a date's trend at
    /// its overall rate. The end of another curve goes on no more steeply than the curve does as a whole, and not at all if it has turned.
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// let size: Vec<f64> = (50..150).map(f64::from).collect();
    /// let price: Vec<f64> = size.iter().map(|size| 3.0 * size - 200.0).collect();
    /// let found = Explainer::new().explain(&price, &Table::new().with_numbers("size", &size)?, ["size"])?;
    /// let line = &found.effects()[0];
    /// assert!(line.is_clear() && line.range() == Some([50.0, 149.0]) && line.cells().len() == 1);
    /// assert!((line.cells()[0].slope - 3.0).abs() < 1e-6 && (line.slopes_beyond()[1] - 3.0).abs() < 1e-6);
    /// assert!(line.reach().unwrap()[1] > 1e6);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn slopes_beyond(&self) -> [f64; 2] {
        self.slopes
            .as_ref()
            .map_or([0.0; 2], |slopes| slopes.beyond.map(|slope| slopes.per_unit(slope)))
    }

    /// The values of x beyond which an effect with slopes goes no further. They lie z/9 times the width
    /// of the fitted ones outside those, where z is the effect's size in standard errors. So a sharp
    /// line goes on for long, and a mistyped number cannot carry a faint one far. Under a log link, z² is at
    /// most twice the log Bayes factor, which is small if a few rows carry the effect.
    #[must_use]
    pub fn reach(&self) -> Option<[f64; 2]> {
        let of_product =
            self.product.as_ref().map(|product| product.reach.map(|end| product.in_units(end)));
        of_product.or(self.slopes.as_ref().map(|slopes| slopes.reach))
    }

    /// How this table cuts one of its numeric columns. A date's edges are seconds since 1970.
    #[must_use]
    pub fn bins(&self, column: &str) -> Option<&Bins> {
        self.axis(column)?.bins()
    }

    /// Every cell that had rows, in the order of its labels.
    #[must_use]
    pub fn cells(&self) -> Vec<EffectCell> {
        let cell = |entry: &Entry| {
            let label = |(axis, &level): (&Axis, &u32)| axis.label(level as usize);
            let labels = self.axes.iter().zip(&entry.levels).map(label).collect();
            let (centre, slope) = self.line_of(entry).unzip();
            EffectCell {
                labels,
                row_count: entry.rows,
                shift: entry.shift,
                factor: (self.link != Link::Identity).then(|| entry.value.exp().min(f64::MAX)),
                centre,
                slope: slope.unwrap_or(0.0),
            }
        };
        self.entries.iter().map(cell).collect()
    }

    /// The centre of a cell that has a slope, and its slope for each unit.
    pub(super) fn line_of(&self, entry: &Entry) -> Option<(f64, f64)> {
        if let Some(product) = &self.product {
            let (centre, slope) = product.of_cells[self.find(&entry.levels)?];
            let is_present = |(axis, &level): (&Axis, &u32)| {
                axis.bins().is_none_or(|bins| level as usize <= bins.edges().len())
            };
            let line = (product.in_units(centre), product.per_unit(slope));
            return self.axes.iter().zip(&entry.levels).all(is_present).then_some(line);
        }
        let slopes = self.slopes.as_ref()?;
        let &(centre, slope) = slopes.of_bins.get(entry.levels[0] as usize)?;
        Some((centre, slopes.per_unit(slope)))
    }

    pub(super) fn axis(&self, column: &str) -> Option<&Axis> {
        Some(&self.axes[self.columns.iter().position(|name| name == column)?])
    }

    /// The position of the entry with these `levels`.
    pub(crate) fn find(&self, levels: &[u32]) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.levels[..].cmp(levels)).ok()
    }

    /// Its value in each row of `table`. Rows with the same levels are looked up once.
    pub(super) fn values(&self, table: &Table) -> Result<Vec<f64>> {
        let along: Vec<Codes> =
            self.axes.iter().map(|axis| axis.row_levels(table)).collect::<Result<_>>()?;
        let (classes, cells) = if let [levels] = &along[..] {
            (
                levels.clone(),
                Vec::from_iter((0..levels.levels as u32).map(|level| self.find(&[level]))),
            )
        } else {
            let first = Partition::from_codes(along[0].clone());
            let classes = along[1..].iter().fold(first, |classes, next| classes.refined_by(next));
            let cell =
                |row| self.find(&Vec::from_iter(along.iter().map(|levels| levels.get(row) as u32)));
            (classes.codes.clone(), classes.first_rows().map(cell).collect())
        };
        let base = |cell: &Option<usize>| cell.map_or(0.0, |at| self.entries[at].value);
        let mut values = classes.spread(&Vec::from_iter(cells.iter().map(base)));
        if let Some(slopes) = &self.slopes {
            slopes.add_rises(&mut values, &classes, &self.axes[0].numbers(table)?);
        }
        if let Some(product) = &self.product {
            let numeric = self.axes.iter().filter(|axis| axis.bins().is_some());
            let numbers: Vec<_> = numeric.map(|axis| axis.numbers(table)).collect::<Result<_>>()?;
            product.add_rises(&mut values, |row| cells[classes.get(row)], &numbers);
        }
        Ok(values)
    }
}
