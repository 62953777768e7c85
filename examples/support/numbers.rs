//! Numbers as spreadsheets show them: `1.420,5`, `5.7%`, `$(220.19)`, `39 mm`.

use std::sync::LazyLock;

use regex::Regex;

use super::cells::plain;
use super::conventions::Readings;

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^
        (?<outer> [-+(]? ) \ *
        (?<currency> [A-Z]{0,2}\p{Sc} | USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD | Rs\.? | kr\.? )? \ *
        (?<inner> [-+(]? ) \ *
        (?<digits> [.,]?[0-9] (?: [0-9.,'’\ ]*[0-9] )? | - ) (?<exponent> [eE][-+]?[0-9]+ )?
        (?<close> \)? ) (?<space> \ * )
        (?<unit> [%‰\p{Sc}] | [\p{L}°℃℉] [\p{L}/²³]* \.? | [a-z/]* m[23] )?
        (?<end> [-)]? ) $";
    Regex::new(pattern).expect("a valid pattern")
});

/// One cell, taken apart.
pub struct Amount {
    /// Its value under a decimal point, and under a decimal comma.
    pub readings: Readings,
    /// A currency, a percent sign or a unit of measure; empty for a bare number.
    pub unit: String,
    /// Whether categories take this form too: `39mm` is like `4G`.
    pub may_be_code: bool,
}

impl Amount {
    pub fn parse(cell: &str) -> Option<Self> {
        // Most cells are bare numbers, which need no pattern.
        if let Some(value) = cell.parse().ok().filter(|value: &f64| value.is_finite()) {
            let value = value + 0.0;
            let under_comma = match cell.split_once('.') {
                None => Some(value),
                Some((_, decimals)) if decimals.len() != 3 => None,
                Some(_) => readings("", cell.trim_start_matches(['-', '+']), "")[1],
            };
            let readings = [Some(value), under_comma.map(|size| size.copysign(value)), None];
            return Self::new(readings, String::new(), false);
        }
        let cell = plain(cell);
        let parts = AMOUNT.captures(&cell)?;
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let sign = match &*["outer", "inner", "close", "end"].map(part).concat() {
            "" | "+" => "",
            "-" | "()" => "-",
            _ => return None,
        };
        let suffix = Some(part("unit")).filter(|unit| !["st", "nd", "rd", "th"].contains(unit))?;
        // `1 day` and `2 days` share a unit, but `m` and `ms` do not.
        let singular = suffix.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(suffix);
        let unit = [part("currency"), singular].concat();
        // Accountants write a dash for 0. With no unit it is more often a missing value.
        let digits = match part("digits") {
            "-" if unit.is_empty() => return None,
            "-" => "0",
            digits => digits,
        };
        let may_be_code = part("space").is_empty() && suffix.starts_with(char::is_alphabetic);
        Self::new(readings(sign, digits, part("exponent")), unit, may_be_code)
    }

    fn new(readings: Readings, unit: String, may_be_code: bool) -> Option<Self> {
        (readings != [None; 3]).then_some(Self { readings, unit, may_be_code })
    }
}

/// The value of `digits` under each decimal mark, if any thousands separators are then in place.
fn readings(sign: &str, digits: &str, exponent: &str) -> Readings {
    let under = |mark: char| {
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, "0"));
        let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '’']).collect();
        if let [first, middle @ .., last] = &groups[..] {
            // India's inner groups have two digits: 1,23,456.
            let is_grouped = matches!(first.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3)
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && last.len() == 3;
            is_grouped.then_some(())?;
        }
        let value: f64 = [sign, &groups.concat(), ".", fraction, exponent].concat().parse().ok()?;
        // Adding 0 turns −0 into 0.
        value.is_finite().then_some(value + 0.0)
    };
    [under('.'), under(','), None]
}
