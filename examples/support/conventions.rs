//! Cells that can be read in several ways, such as `1,420` and `01/02/2023`.
//!
//! Each cell is read in every way, and the way that fits the most cells of its column is taken. If
//! two ways fit as many and give different values, an option has to decide.

use jiff::civil::Date;

/// How to read what a column's own cells leave open.
#[derive(Clone, Copy, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Conventions {
    /// The decimal mark, where a column's cells do not show it, as in 1,420.
    #[arg(long, value_enum, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The order in dates, where a column's cells do not show it, as in 01/02/2023.
    #[arg(long, value_enum, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
    /// The earliest year that one of two digits can mean [default: 1970].
    #[arg(long, value_name = "YEAR", value_parser = 1000..9900)]
    pub first_year: Option<i64>,
    /// The day from which a column of dates counts days: 1899-12-30 in a spreadsheet.
    #[arg(long, value_name = "DATE")]
    pub day_zero: Option<Date>,
}

/// The mark between a number's whole part and its fraction. The other one may group thousands.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

/// Which field of a date comes first.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[allow(clippy::enum_variant_names, reason = "they are the option's values")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

/// A cell's value in each way of reading it, in the order of the ways' declaration.
pub type Readings = [Option<f64>; 3];

/// Each cell's value. Of the ways that fit the most cells, the `preferred` one is taken. A cell
/// without a value gets one of the three messages.
pub fn settle<Way: clap::ValueEnum + Copy + PartialEq>(
    cells: &[Readings],
    preferred: Option<Way>,
    [unreadable, in_another_way, ambiguous]: [&'static str; 3],
) -> Vec<Result<f64, &'static str>> {
    let ways = Way::value_variants();
    let fitting = |way: usize| cells.iter().filter(|cell| cell[way].is_some()).count();
    let most = (0..ways.len()).map(fitting).max();
    let mut best = Vec::from_iter((0..ways.len()).filter(|&way| Some(fitting(way)) == most));
    if let Some(&way) = best.iter().find(|&&way| Some(ways[way]) == preferred) {
        best = vec![way];
    }
    let value = |cell: &Readings| match cell[best[0]] {
        _ if *cell == [None; 3] => Err(unreadable),
        _ if best.iter().any(|&way| cell[way].is_none()) => Err(in_another_way),
        Some(value) if best.iter().all(|&way| cell[way] == Some(value)) => Ok(value),
        _ => Err(ambiguous),
    };
    cells.iter().map(value).collect()
}
