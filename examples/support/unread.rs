//! Decides whether a column's text holds numbers, dates or labels, and reads it as that.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use condmean::Character;

use super::Outcome;
use super::cells::{Cell, Cells, folded};
use super::column::{Column, MOST_LEVELS, Values};
use super::conventions::{Conventions, Decimal, Readings, settle};
use super::dates;
use super::numbers::Amount;

/// An `f64` keeps this many digits, and so does a spreadsheet.
const MOST_DIGITS: usize = 15;

/// A column that is still text. An error in reading it names a cell and its line.
pub struct Unread<'a> {
    pub name: &'a str,
    pub cells: Cells<'a>,
    pub is_as_written: bool,
    pub conventions: Conventions,
    pub separator: u8,
    /// What the user should know about how it was read.
    pub remarks: Vec<String>,
}

impl<'a> Unread<'a> {
    /// Reads it as the kind that its own cells show.
    ///
    /// It holds numbers or dates if all its different cells do. If only most do, the others are
    /// flaws in a measurement when there are many values, and categories such as `3+` when a
    /// few values recur.
    pub fn read(mut self) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let all = |holds: fn(&str) -> bool| cells.iter().all(|cell| holds(cell.text));
        let is_most = |count: usize| 2 * count > cells.len();
        let few = MOST_LEVELS.min(cells.iter().map(|cell| cell.count).sum::<usize>() / 2);
        let is_kind = |count: usize| count == cells.len() || (count > few && is_most(count));
        let has_codes = is_most(cells.iter().filter(|cell| is_long_code(cell.text)).count());
        if self.is_as_written || has_codes || all(dates::is_season) {
            return self.labels(None);
        }
        let (unit, amounts) = self.amounts();
        let is_number = |amount: &&Amount| cells.len() > few || !amount.may_be_code;
        let numbers = amounts.iter().flatten().filter(is_number).count();
        if !is_kind(numbers) || self.has_date_heading() {
            let dates = self.dates();
            if is_kind(dates.iter().filter(|date| **date != [None; 3]).count()) {
                return self.times(&dates);
            } else if all(|text| dates::day_count(text).is_some()) {
                let cure = "add --day-zero 1899-12-30 for a spreadsheet's, or 1970-01-01";
                self.remarks.push(format!("read as plain numbers; if they count days, {cure}"));
            }
        }
        if is_kind(numbers) {
            return self.numbers(unit, &amounts, true);
        } else if let Some(odd) = amounts.iter().position(Option::is_none)
            && is_most(numbers)
        {
            self.remarks
                .push(format!("read as labels, since {}", cells[odd].fault("is no number")));
        }
        self.labels(None)
    }

    /// Reads it as the kind that `first`, a column of another file, has.
    pub fn read_like(mut self, first: &Column) -> Outcome<Column> {
        self.conventions = first.conventions;
        match &first.values {
            Values::Labels(known) => self.labels(Some(known)),
            Values::Times(_) => {
                let dates = self.dates();
                self.times(&dates)
            }
            Values::Numbers(_) => {
                let (unit, amounts) = self.amounts();
                // A bare number is in the first file's unit, but 0.05 could be 5% or 0.05%.
                let fits = unit == first.unit || (unit.is_empty() && first.unit != "%");
                if let Some(odd) = amounts.iter().position(Option::is_some).filter(|_| !fits) {
                    let cell = &self.cells.distinct[odd];
                    return Err(cell.fault("has another unit than the first file").into());
                }
                self.numbers(unit, &amounts, true)
            }
        }
    }

    /// Reads it as numbers throughout, as weights must be.
    pub fn read_numbers(self) -> Outcome<Column> {
        let (unit, amounts) = self.amounts();
        self.numbers(unit, &amounts, false)
    }

    /// Reads it as numbers, or as 0 and 1 if it holds two words, as `No` and `Yes` or `0_no` and
    /// `1_yes`. A cell such as `10²` is no word, and `5 kg` beside `6 kg` is a number.
    pub fn read_response(mut self) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let words = BTreeMap::from_iter(cells.iter().rev().map(|c| (folded(c.text), c.text)));
        let is_word = |text: &&str| text.contains(char::is_alphabetic) || !has_digit(text);
        let (zero, one) = match Vec::from_iter(words.into_values())[..] {
            [zero, one]
                if [zero, one].iter().all(is_word)
                    && self.amounts().1.iter().any(Option::is_none) =>
            {
                (zero, one)
            }
            _ => return self.read_numbers(),
        };
        self.remarks
            .push(format!("read `{one}` as 1 and `{zero}` as 0: a mean is the rate of `{one}`"));
        let values = self.cells.by_row(|at| Some((folded(cells[at].text) == folded(one)).into()));
        Ok(self.column(Values::Numbers(values), String::new()))
    }

    /// The commonest unit, and each cell that is an amount of it. A bare 0 is one of any unit.
    fn amounts(&self) -> (String, Vec<Option<Amount>>) {
        let amounts = Vec::from_iter(self.cells.distinct.iter().map(|c| Amount::parse(c.text)));
        let has_unit = |amount: &Amount| !amount.unit.is_empty() || amount.readings[0] != Some(0.0);
        let mut counts = BTreeMap::new();
        for amount in amounts.iter().flatten().filter(|amount| has_unit(amount)) {
            *counts.entry(&amount.unit).or_insert(0) += 1;
        }
        let commonest = counts.into_iter().rev().max_by_key(|(_, count)| *count);
        let unit = commonest.map_or(String::new(), |(unit, _)| unit.clone());
        let fits = |amount: &Amount| amount.unit == unit || !has_unit(amount);
        let amounts = amounts.into_iter().map(|amount| amount.filter(fits)).collect();
        (unit, amounts)
    }

    fn numbers(
        mut self,
        unit: String,
        amounts: &[Option<Amount>],
        words_are_missing: bool,
    ) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let readings = amounts.iter().map(|a| a.as_ref().map_or([None; 3], |a| a.readings));
        let readings = Vec::from_iter(readings);
        // Dollars and pounds have a decimal point. So has `1.420`, except between semicolons.
        let stated =
            self.conventions.decimal.or(matches!(&*unit, "$" | "£").then_some(Decimal::Point));
        let usual = (self.separator != b';').then_some(Decimal::Point);
        let faults = [
            "is not a number, or not in the unit of the others (a missing value is blank or NA)",
            "has another decimal mark than other cells",
            "could hold a decimal mark or a thousands separator; add --decimal point or comma",
        ];
        let mut values = settle(&readings, stated.or(usual), faults);
        // A lone mark may be a decimal one that was typed out of habit, so it is taken to group
        // thousands only if a cell such as `1,420.5` shows that the column does so.
        if stated.is_none() && cells.iter().all(|cell| cell.text.matches(['.', ',']).count() < 2) {
            for (value, readings) in values.iter_mut().zip(&readings) {
                if value.is_ok_and(|value| readings.iter().flatten().any(|r| r.abs() < value.abs()))
                {
                    *value = Err(faults[2]);
                }
            }
        }
        // A negative number makes the best example, since it shows how the sign is written.
        let examples =
            cells.iter().zip(&values).filter_map(|(c, value)| Some((c.text, value.ok()?)));
        let formatted =
            examples.filter(|(text, value)| text.replace(',', ".").parse() != Ok(*value));
        if let Some((text, value)) = formatted.min_by_key(|(_, value)| *value >= 0.0) {
            self.remarks.push(format!("read as numbers, such as `{text}` as {value}"));
        }
        let by_row = self.by_row(&values, words_are_missing)?;
        Ok(self.column(Values::Numbers(by_row), unit))
    }

    /// Whether bare numbers may be dates, as under `order_date` or `DateKey`.
    fn has_date_heading(&self) -> bool {
        let mut words = self.name.split(|letter: char| !letter.is_alphabetic());
        words.any(|word| word.eq_ignore_ascii_case("date"))
            || self.name.contains("Date")
            || self.name.eq_ignore_ascii_case("day")
    }

    fn dates(&self) -> Vec<Readings> {
        let takes_numbers = self.has_date_heading();
        let read = |cell: &Cell| {
            let number =
                dates::parse_number(cell.text, &self.conventions).filter(|_| takes_numbers);
            dates::parse(cell.text, &self.conventions).unwrap_or([number; 3])
        };
        self.cells.distinct.iter().map(read).collect()
    }

    fn times(mut self, dates: &[Readings]) -> Outcome<Column> {
        let faults = [
            "is not a date",
            "has its day and month in another order than other cells",
            "can be read in several orders; add --dates month-first, day-first or year-first",
        ];
        let values = settle(dates, self.conventions.dates, faults);
        let times = || (0..values.len()).filter_map(|at| Some((values[at].ok()? as i64, at)));
        if let Some(((first, _), (last, at))) = times().min().zip(times().max()) {
            let [first, last] = [first, last].map(dates::show);
            let text = self.cells.distinct[at].text;
            let has_century = text.contains(&last[..4]) || dates::day_count(text).is_some();
            let cure = if has_century { "" } else { " (--first-year moves the century)" };
            self.remarks.push(format!("read as dates, from {first} to {last}{cure}"));
        }
        let seconds = self
            .by_row(&values, true)?
            .into_iter()
            .map(|time| time.map(|time| time as i64))
            .collect();
        Ok(self.column(Values::Times(seconds), String::new()))
    }

    /// Each row's value from those of the different cells, with a remark on any words among them.
    fn by_row(
        &mut self,
        values: &[Result<f64, &str>],
        words_are_missing: bool,
    ) -> Outcome<Vec<Option<f64>>> {
        let mut words = Vec::new();
        for (cell, value) in self.cells.distinct.iter().zip(values) {
            let Err(fault) = value else { continue };
            if !words_are_missing || has_digit(cell.text) {
                let count = self.cells.by_row(|at| values[at].err()).iter().flatten().count();
                let fault = cell.fault(fault);
                return Err(format!(
                    "{fault}. Unreadable cells: {count}; correct them, or leave them blank"
                )
                .into());
            }
            words.push(cell);
        }
        self.remarks.extend(some_cells(words, "without a digit for missing values"));
        Ok(self.cells.by_row(|at| values[at].ok()))
    }

    /// Reads it as labels. Spellings of one label become the one that `known` has, or else the
    /// commonest.
    pub fn labels(mut self, known: Option<&Character>) -> Outcome<Column> {
        let cells = &self.cells.distinct;
        let mut commonest_first = Vec::from_iter(cells);
        commonest_first.sort_by_key(|cell| Reverse(cell.count));
        let levels = Vec::from_iter(known.iter().flat_map(|known| known.levels().flatten()));
        let texts = || levels.iter().copied().chain(commonest_first.iter().map(|cell| cell.text));
        // pandas writes 1 as `1.0` in a column that has missing values.
        let meaning = |text: &str| {
            folded(text.strip_suffix(".0").filter(|w| w.parse::<i64>().is_ok()).unwrap_or(text))
        };
        let mut spellings = HashMap::new();
        for text in texts() {
            spellings.entry(meaning(text)).or_insert(text);
        }
        // Labels that differ in nothing else, as the genotypes `AA`, `Aa` and `aa`, are meant to.
        let is_exact = self.is_as_written || spellings.len() == 1;
        let label =
            |cell: &Cell<'a>| if is_exact { cell.text } else { spellings[&meaning(cell.text)] };
        let labels = Vec::from_iter(cells.iter().map(label));

        let mut respelt = cells.iter().zip(&labels).filter(|(cell, label)| cell.text != **label);
        if let Some((Cell { text, line, .. }, label)) = respelt.next() {
            let count = 1 + respelt.count();
            self.remarks.push(format!(
                "read `{text}` on line {line} as `{label}` (spellings merged: {count}; --as-labels keeps them apart)"
            ));
        }
        if known.is_some() {
            let levels = HashSet::<&&str>::from_iter(&levels);
            let unseen = cells.iter().zip(&labels).filter(|(_, label)| !levels.contains(label));
            self.remarks.extend(some_cells(
                unseen.map(|(cell, _)| cell).collect(),
                "for labels that the first file lacks",
            ));
        }
        if self.cells.missing.len() > 1 {
            self.remarks
                .push(format!("read each of {:?} as missing", Vec::from_iter(&self.cells.missing)));
        }
        let character =
            Character::with_missing(self.name, self.cells.by_row(|at| Some(labels[at])))?;
        Ok(self.column(Values::Labels(character), String::new()))
    }

    fn column(self, values: Values, unit: String) -> Column {
        let Self { name, is_as_written, conventions, remarks, .. } = self;
        Column { name: name.into(), values, is_as_written, unit, conventions, remarks }
    }
}

/// A remark that counts the rows of `cells`, if there are any, and shows one.
fn some_cells(cells: Vec<&Cell>, taken_for: &str) -> Option<String> {
    let Cell { text, line, .. } = cells.first()?;
    let count: usize = cells.iter().map(|cell| cell.count).sum();
    Some(format!("took {count} cells {taken_for}, such as `{text}` on line {line}"))
}

fn has_digit(text: &str) -> bool {
    text.contains(char::is_numeric)
}

fn is_long_code(text: &str) -> bool {
    text.len() > MOST_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit())
}
