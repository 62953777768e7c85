//! Numbers as spreadsheets show them: `1.420,5`, `5.7%`, `$(220.19)`, `39 mm`.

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
    is_negative: bool,
    is_bracketed: bool,
    /// Whether it is the dash that accountants write for 0.
    is_dash: bool,
    /// Whether letters touch its digits, as they do in `39mm` but also in `4G`.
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
        let parts = AMOUNT.captures(&cell)?;
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let signs = ["outer", "inner", "close", "end"].map(part).concat();
        let (is_dash, suffix) = (part("digits") == "-", part("unit"));
        let may_be_code = part("space").is_empty() && suffix.starts_with(char::is_alphabetic);
        let is_ordinal =
            may_be_code && matches!(&*suffix.to_lowercase(), "st" | "nd" | "rd" | "th");
        // `1 day` and `2 days` share a unit, but `m` and `ms` do not.
        let singular = suffix.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(suffix);
        let amount = Self {
            digits: if is_dash { "0".into() } else { part("digits").to_owned().into() },
            is_negative: matches!(&*signs, "-" | "()"),
            is_bracketed: signs == "()",
            is_dash,
            may_be_code,
            unit: [part("currency"), singular].concat(),
        };
        let has_value = amount.value(Decimal::Point).or(amount.value(Decimal::Comma)).is_some();
        (matches!(&*signs, "" | "+" | "-" | "()") && !is_ordinal && has_value).then_some(amount)
    }

    fn value(&self, decimal: Decimal) -> Option<f64> {
        let (whole, fraction) =
            self.digits.split_once(decimal.mark()).unwrap_or((&self.digits, ""));
        let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '’']).collect();
        if let [first, middle @ .., last] = &groups[..] {
            // India's inner groups have two digits: 1,23,456.
            let is_grouped = matches!(first.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3)
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && (last.len() == 3 && !last.contains(['e', 'E']));
            is_grouped.then_some(())?;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        let size: f64 = (groups.concat() + point + fraction).parse().ok()?;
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
