//! Decides whether a column holds numbers, dates or labels, and reads it as that.

use std::cmp::Reverse;
use std::collections::HashMap;

use condmean::{Character, Table};

use super::cells::{Cell, Cells, folded};
use super::dates::{self, DateOrder, Dates};
use super::numbers::{Amounts, Decimal};
use super::{Outcome, note};

/// Up to this many different values can serve as levels. More are a continuous measurement.
pub const MOST_LEVELS: usize = 20;
/// An `f64` keeps this many digits, and so does a spreadsheet.
const MOST_DIGITS: usize = 15;

/// How to read what a column's own cells leave open.
#[derive(Clone, Copy, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Conventions {
    /// The decimal mark, where a column's cells do not show it, as in 1,420.
    #[arg(long, value_enum, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// The order in dates, where a column's cells do not show it, as in 01/02/2023.
    #[arg(long, value_enum, value_name = "ORDER")]
    dates: Option<DateOrder>,
}

/// A column's value in each row.
pub enum Values {
    Numbers(Vec<Option<f64>>),
    /// Seconds since 1970-01-01 00:00.
    Times(Vec<Option<i64>>),
    Labels(Character),
}

/// A column that has been read.
pub struct Column {
    pub name: String,
    pub values: Values,
    /// Whether `--as-labels` named it.
    pub is_as_written: bool,
    /// The unit and conventions of its cells, which a second file may not show for itself.
    unit: String,
    conventions: Conventions,
    /// What the user should know about how it was read.
    remarks: Vec<String>,
}

/// A column that is still text. An error in reading it names a cell and its line.
pub struct Unread<'a> {
    pub name: &'a str,
    pub cells: Cells<'a>,
    pub is_as_written: bool,
    pub conventions: Conventions,
    pub separator: u8,
}

impl Unread<'_> {
    /// Reads it as the kind that its own cells show.
    ///
    /// It holds numbers or dates if all its different cells do. If only most do, the others are
    /// flaws in a measurement when there are many values, and categories such as `3+` when a
    /// few values recur.
    pub fn read(&self) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let is_most = |count: usize| 2 * count > cells.len();
        let few = MOST_LEVELS.min(cells.iter().map(|cell| cell.count).sum::<usize>() / 2);
        let is_kind = |count: usize| count == cells.len() || (count > few && is_most(count));
        if self.is_as_written || is_most(cells.iter().filter(|c| is_long_code(c.text)).count()) {
            return self.labels(None);
        }
        let amounts = Amounts::new(cells);
        let numbers = amounts.amounts.iter().flatten();
        let count = numbers.filter(|amount| cells.len() > few || !amount.may_be_code).count();
        if !is_kind(count) || dates::is_date_heading(self.name) {
            let dates = Dates::new(self.name, cells);
            if is_kind(dates.0.iter().flatten().count()) {
                return self.times(&dates);
            }
        }
        if is_kind(count) {
            return self.numbers(&amounts, true);
        }
        let mut column = self.labels(None)?;
        if let Some(odd) =
            amounts.amounts.iter().position(Option::is_none).filter(|_| is_most(count))
        {
            column
                .remarks
                .push(format!("read as labels, since {}", cells[odd].fault("is no number")));
        }
        Ok(column)
    }

    /// Reads it as the kind that `first`, a column of another file, has.
    pub fn read_like(mut self, first: &Column) -> Outcome<Column> {
        self.conventions = first.conventions;
        let cells = &self.cells.distinct;
        match &first.values {
            Values::Labels(known) => self.labels(Some(known)),
            Values::Times(_) => self.times(&Dates::new(self.name, cells)),
            Values::Numbers(_) => {
                let amounts = Amounts::new(cells);
                // A bare number is in the first file's unit, but 0.05 could be 5% or 0.05%.
                let is_bare = amounts.unit.is_empty() && first.unit != "%";
                match amounts.amounts.iter().position(Option::is_some) {
                    Some(odd) if amounts.unit != first.unit && !is_bare => {
                        Err(cells[odd].fault("has another unit than the first file").into())
                    }
                    _ => self.numbers(&amounts, true),
                }
            }
        }
    }

    /// Reads it as numbers throughout, as a response or weights must be.
    pub fn read_numbers(&self) -> Outcome<Column> {
        self.numbers(&Amounts::new(&self.cells.distinct), false)
    }

    fn numbers(&self, amounts: &Amounts, words_are_gaps: bool) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let values = amounts.values(self.conventions.decimal, self.separator);
        let (by_row, mut remarks) = self.by_row(&values, words_are_gaps)?;
        // A negative number makes the best example, since it shows how the sign is written.
        let examples =
            cells.iter().zip(&values).filter_map(|(cell, value)| Some((cell, value.ok()?)));
        let formatted = examples.filter(|(cell, value)| !is_plain(cell.text, *value));
        if let Some((cell, value)) = formatted.min_by_key(|(_, value)| *value >= 0.0) {
            remarks.insert(0, format!("read as numbers, such as `{}` as {value}", cell.text));
        }
        let mut column = self.column(Values::Numbers(by_row), remarks);
        column.unit.clone_from(&amounts.unit);
        column.conventions.decimal = amounts.proven_decimal().or(self.conventions.decimal);
        Ok(column)
    }

    fn times(&self, dates: &Dates) -> Outcome<Column> {
        let order = dates.proven_order().or(self.conventions.dates);
        let values = dates.values(order);
        let (by_row, mut remarks) = self.by_row(&values, true)?;
        let times = || values.iter().flatten().copied();
        if let Some((first, last)) = times().min().zip(times().max()) {
            let [first, last] = [first, last].map(dates::show);
            remarks.insert(0, format!("read as dates, from {first} to {last}"));
        }
        let mut column = self.column(Values::Times(by_row), remarks);
        column.conventions.dates = order;
        Ok(column)
    }

    /// Each row's value from those of the different cells, and a remark on any words among them.
    fn by_row<T: Copy>(
        &self,
        values: &[Result<T, &str>],
        words_are_gaps: bool,
    ) -> Outcome<(Vec<Option<T>>, Vec<String>)> {
        let mut words: Vec<&Cell> = Vec::new();
        for (cell, value) in self.cells.distinct.iter().zip(values) {
            match value {
                Ok(_) => {}
                Err(_) if words_are_gaps && cell.is_word() => words.push(cell),
                Err(why) => return Err(cell.fault(why).into()),
            }
        }
        let count: usize = words.iter().map(|word| word.count).sum();
        let remark = |Cell { text, line, .. }: &&Cell| {
            format!("took {count} cells without a digit for gaps, such as `{text}` on line {line}")
        };
        let remarks = Vec::from_iter(words.first().map(remark));
        Ok((self.cells.by_row(|position| values[position].ok()), remarks))
    }

    /// Reads it as labels. Spellings of one label become the one that `known` has, or else the
    /// commonest.
    pub fn labels(&self, known: Option<&Character>) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let meaning = |text: &str| if self.is_as_written { text.into() } else { meaning(text) };
        let mut commonest_first: Vec<&Cell> = cells.iter().collect();
        commonest_first.sort_by_key(|cell| Reverse(cell.count));
        let known: Option<Vec<&str>> = known.map(|known| known.levels().flatten().collect());
        let mut spellings = HashMap::new();
        for &text in known.iter().flatten() {
            spellings.entry(meaning(text)).or_insert(text);
        }
        let unseen =
            commonest_first.iter().filter(|cell| !spellings.contains_key(&meaning(cell.text)));
        let unseen: Vec<&Cell> = unseen.copied().collect();
        for cell in &unseen {
            spellings.entry(meaning(cell.text)).or_insert(cell.text);
        }
        let labels: Vec<&str> = cells.iter().map(|cell| spellings[&meaning(cell.text)]).collect();

        let mut remarks = Vec::new();
        if let (Some(_), Some(Cell { text, line, .. })) = (known, unseen.first()) {
            let count: usize = unseen.iter().map(|cell| cell.count).sum();
            remarks.push(format!("{count} rows have a label that the first file lacks, such as `{text}` on line {line}"));
        }
        let mut respelt = cells.iter().zip(&labels).filter(|(cell, label)| cell.text != **label);
        if let Some((Cell { text, line, .. }, label)) = respelt.next() {
            let others = match respelt.count() {
                0 => String::new(),
                count => format!(", and {count} more spellings likewise"),
            };
            let cure = "--as-labels keeps them apart";
            remarks.push(format!("read `{text}` on line {line} as `{label}`{others} ({cure})"));
        }
        if self.cells.gaps.len() > 1 {
            remarks.push(format!("read each of {:?} as a gap", Vec::from_iter(&self.cells.gaps)));
        }
        let by_row = self.cells.by_row(|position| Some(labels[position]));
        Ok(self.column(Values::Labels(Character::with_missing(self.name, &by_row)?), remarks))
    }

    fn column(&self, values: Values, remarks: Vec<String>) -> Column {
        let Self { name, is_as_written, conventions, .. } = *self;
        Column {
            name: name.into(),
            values,
            is_as_written,
            unit: String::new(),
            conventions,
            remarks,
        }
    }
}

fn is_long_code(text: &str) -> bool {
    text.len() > MOST_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` shows `value` with no more than a decimal point or comma.
fn is_plain(text: &str, value: f64) -> bool {
    text.parse() == Ok(value) || text.replace(',', ".").parse() == Ok(value)
}

/// What all spellings of a label share: `Male` and `male` are one label, as are `1` and `1.0`.
fn meaning(label: &str) -> String {
    let is_exact = label.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS;
    // Codes such as `007` and `1E5` are not the numbers that they look like.
    let is_code =
        label.contains(char::is_alphabetic) || matches!(label.as_bytes(), [b'0', b'0'..=b'9', ..]);
    match label.parse::<f64>() {
        Ok(value) if is_exact && !is_code => (value + 0.0).to_string(),
        _ => folded(label),
    }
}

impl Column {
    /// Says in one line how it was read, unless that is plain.
    pub fn reported(self) -> Self {
        if !self.remarks.is_empty() {
            note(&format!("{}: {}", self.name, self.remarks.join("; ")));
        }
        self
    }

    /// The rows in which it has a gap.
    pub fn gaps(&self) -> Vec<usize> {
        fn rows<T>(values: impl Iterator<Item = Option<T>>) -> Vec<usize> {
            values.enumerate().filter(|(_, value)| value.is_none()).map(|(row, _)| row).collect()
        }
        match &self.values {
            Values::Numbers(numbers) => rows(numbers.iter().copied()),
            Values::Times(times) => rows(times.iter().copied()),
            Values::Labels(character) => rows(character.labels()),
        }
    }

    pub fn add_to(&self, table: Table) -> Outcome<Table> {
        Ok(match &self.values {
            Values::Numbers(numbers) => table.with_numbers(&self.name, numbers)?,
            Values::Times(seconds) => table.with_times(&self.name, seconds)?,
            Values::Labels(character) => table.with_character(character.clone())?,
        })
    }
}

/// A table of these columns.
pub fn table_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Outcome<Table> {
    columns.into_iter().try_fold(Table::new(), |table, column| column.add_to(table))
}
