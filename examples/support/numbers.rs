//! Numbers as spreadsheets show them: `1.420,5`, `5.7%`, `$(220.19)`, `39 mm`, `1.2M`, `13:30`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::cells::Cell;

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^
        (?<outer> [-+(]? ) \ *
        (?<currency> [A-Z]{0,2}\p{Sc} | USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD | Rs\.? | kr\.? )? \ *
        (?<inner> [-+(]? ) \ *
        (?<digits> [.,]?[0-9] (?: [0-9.,'’\ ]*[0-9] )? (?: [eE][-+]?[0-9]+ )? | - )
        (?<close> \)? ) (?<space> \ * )
        (?<unit> [%‰\p{Sc}] | [\p{L}°] [\p{L}/]* (?: m[23] )? \.? | m[23] )?
        (?<end> [-)]? ) $";
    Regex::new(pattern).expect("a valid pattern")
});

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?$")
        .expect("a valid pattern")
});

/// The mark between a number's whole part and its fraction. The other one may group thousands.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

/// One cell, taken apart.
#[derive(Default)]
pub struct Amount<'a> {
    /// Its digits, with their decimal mark and thousands separators.
    digits: Cow<'a, str>,
    /// The power of ten that a suffix such as `K` stands for.
    exponent: i32,
    is_negative: bool,
    is_bracketed: bool,
    /// Whether it is the dash that accountants write for 0.
    is_dash: bool,
    /// Whether categories take this form too: `39mm` is like `4G`, and `1:30` like a dilution.
    pub may_be_code: bool,
    /// A currency, a percent sign or a unit of measure; empty for a bare number.
    unit: String,
}

impl<'a> Amount<'a> {
    pub fn parse(cell: &'a str) -> Option<Self> {
        if cell.parse().is_ok_and(f64::is_finite) {
            let digits = cell.trim_start_matches(['-', '+']).into();
            return Some(Self { digits, is_negative: cell.starts_with('-'), ..Self::default() });
        }
        let cell = cell.nfkc().collect::<String>().replace(['−', '–', '—'], "-");
        let Some(parts) = AMOUNT.captures(&cell) else { return Self::of_clock(&cell) };
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let signs = ["outer", "inner", "close", "end"].map(part).concat();
        let (is_dash, suffix) = (part("digits") == "-", part("unit"));
        let may_be_code = part("space").is_empty() && suffix.starts_with(char::is_alphabetic);
        let is_ordinal =
            may_be_code && matches!(&*suffix.to_lowercase(), "st" | "nd" | "rd" | "th");
        let (exponent, suffix) = match suffix {
            "K" | "k" if may_be_code => (3, ""),
            "M" if may_be_code => (6, ""),
            // Without a currency, `12B` is more often a seat or a flat.
            "B" | "bn" if !part("currency").is_empty() => (9, ""),
            _ => (0, suffix),
        };
        // `1 day` and `2 days` share a unit, but `m` and `ms` do not.
        let singular = suffix.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(suffix);
        let amount = Self {
            digits: if is_dash { "0".into() } else { part("digits").to_owned().into() },
            exponent,
            is_negative: matches!(&*signs, "-" | "()"),
            is_bracketed: signs == "()",
            is_dash,
            may_be_code,
            unit: [part("currency"), singular].concat(),
        };
        let has_value = amount.value(Decimal::Point).or(amount.value(Decimal::Comma)).is_some();
        (matches!(&*signs, "" | "+" | "-" | "()") && !is_ordinal && has_value).then_some(amount)
    }

    /// A time of day or a duration, counted in its first field. `59:30` may be in minutes where
    /// `1:02:03` is in hours, so those two forms count as different units.
    fn of_clock(cell: &str) -> Option<Self> {
        let parts = CLOCK.captures(cell)?;
        let field = |index| parts.get(index).and_then(|part| part.as_str().parse::<f64>().ok());
        let first = match parts.get(4).map(|half| half.as_str().eq_ignore_ascii_case("pm")) {
            Some(is_afternoon) => field(1)? % 12.0 + 12.0 * f64::from(is_afternoon),
            None => field(1)?,
        };
        let value = first + field(2)? / 60.0 + field(3).unwrap_or(0.0) / 3600.0;
        let unit = if field(3).is_some() { "h:mm:ss" } else { "h:mm" }.into();
        Some(Self {
            digits: format!("{value:.8}").into(),
            may_be_code: true,
            unit,
            ..Self::default()
        })
    }

    fn value(&self, decimal: Decimal) -> Option<f64> {
        let mut size: f64 = match self.digits.parse() {
            Ok(size) if decimal == Decimal::Point || self.marks() == 0 => size,
            _ => ungrouped(&self.digits, decimal)?.parse().ok()?,
        };
        if self.exponent > 0 {
            // Multiplying would make 4.1M fall just short of 4,100,000.
            size = format!("{size}e{}", self.exponent).parse().ok()?;
        }
        // Adding 0 turns −0 into 0.
        size.is_finite().then_some(if self.is_negative { -size + 0.0 } else { size })
    }

    fn marks(&self) -> usize {
        self.digits.matches(['.', ',']).count()
    }

    /// The decimal mark, if it is a number under only one of the two.
    fn proven_decimal(&self) -> Option<Decimal> {
        match (self.value(Decimal::Point), self.value(Decimal::Comma)) {
            (Some(_), None) => Some(Decimal::Point),
            (None, Some(_)) => Some(Decimal::Comma),
            _ => None,
        }
    }
}

/// The digits with a decimal point and no thousands separators, if those are where they belong.
fn ungrouped(digits: &str, decimal: Decimal) -> Option<String> {
    let (whole, fraction) = digits.split_once(decimal.mark()).unwrap_or((digits, "0"));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '’']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // India's inner groups have two digits: 1,23,456.
        let is_grouped = matches!(first.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3)
            && middle.iter().all(|group| matches!(group.len(), 2 | 3))
            && last.len() == 3;
        is_grouped.then_some(())?;
    }
    Some(format!("{}.{fraction}", groups.concat()))
}

/// A column's different cells as amounts of one unit.
pub struct Amounts<'a> {
    /// The unit that most of them have.
    pub unit: String,
    /// `None` for a cell that is no amount of that unit.
    pub amounts: Vec<Option<Amount<'a>>>,
}

impl<'a> Amounts<'a> {
    pub fn new(cells: &[Cell<'a>]) -> Self {
        let mut amounts: Vec<_> = cells.iter().map(|cell| Amount::parse(cell.text)).collect();
        let mut counts = BTreeMap::new();
        for amount in amounts.iter().flatten().filter(|amount| amount.digits != "0") {
            *counts.entry(&amount.unit).or_insert(0) += 1;
        }
        let commonest = counts.into_iter().rev().max_by_key(|(_, count)| *count);
        let first = amounts.iter().flatten().next().map(|amount| &amount.unit);
        let unit = commonest.map(|(unit, _)| unit).or(first).cloned().unwrap_or_default();
        // A bare dash is 0 only in accounts. Elsewhere it is the usual mark of a gap.
        let has_brackets = amounts.iter().flatten().any(|amount| amount.is_bracketed);
        let fits = |amount: &Amount| match (amount.unit.is_empty(), amount.is_dash) {
            (true, true) => has_brackets,
            (true, false) => unit.is_empty() || amount.digits == "0",
            (false, _) => amount.unit == unit,
        };
        amounts.iter_mut().for_each(|amount| *amount = amount.take().filter(fits));
        Self { unit, amounts }
    }

    /// The decimal mark that some cell proves.
    pub fn proven_decimal(&self) -> Option<Decimal> {
        self.amounts.iter().flatten().find_map(Amount::proven_decimal)
    }

    /// Each cell's number, or what is wrong with it. The `given` mark and the file's `separator`
    /// matter only to a cell such as `1,420`, which is a number under either mark.
    pub fn values(&self, given: Option<Decimal>, separator: u8) -> Vec<Result<f64, &'static str>> {
        let amounts = || self.amounts.iter().flatten();
        // Files with decimal commas are separated by semicolons, so elsewhere a point is decimal.
        let decimal =
            self.proven_decimal().or(given).or((separator != b';').then_some(Decimal::Point));
        // Dollars, pounds and comma-separated files go with thousands commas, unless the column
        // has a number such as 3750 that lacks one.
        let lacks_comma = |amount: &Amount| {
            amount.digits.bytes().take_while(u8::is_ascii_digit).count() > "999".len()
        };
        let has_thousands_commas = decimal == Some(Decimal::Point)
            && (separator == b',' || matches!(&*self.unit, "$" | "£"))
            && !amounts().any(lacks_comma);
        let groups_thousands =
            given.is_some() || has_thousands_commas || amounts().any(|amount| amount.marks() > 1);
        let value = |amount: &Option<Amount>| {
            let amount = amount.as_ref().ok_or(if self.unit.is_empty() {
                "is not a number (a missing value is blank or NA)"
            } else {
                "is not a number in the unit of the other cells"
            })?;
            let is_settled = groups_thousands
                || amount.marks() == 0
                || decimal.is_some_and(|decimal| amount.digits.contains(decimal.mark()));
            if !is_settled && amount.proven_decimal().is_none() {
                return Err("could hold a decimal mark or a thousands separator; \
                            add --decimal point or --decimal comma");
            }
            let value = amount.value(decimal.unwrap_or(Decimal::Point));
            value.ok_or("has another decimal mark than the cells above it")
        };
        self.amounts.iter().map(value).collect()
    }
}
