//! What the text of one cell means.

use unicode_normalization::UnicodeNormalization;

/// How R, pandas, SAS, SPSS, databases and spreadsheets write a missing value.
const GAPS: [&str; 13] =
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N", ".", "?", "#N/A"];
/// Thousands separators that are never a decimal mark.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub fn is_gap(cell: &str) -> bool {
    let is_formula_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
    GAPS.contains(&cell) || is_formula_error
}

/// The text without what people vary unawares: case, spacing, a final dot, letter forms.
pub fn folded(cell: &str) -> String {
    let plain = cell.nfkc().collect::<String>().to_lowercase();
    plain.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The number in a cell whose decimal mark is `decimal`; the other mark may group thousands.
pub fn number(cell: &str, decimal: char) -> Option<f64> {
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let mut groups = whole.split(|mark| matches!(mark, '.' | ',') || SPACERS.contains(&mark));
    let mut digits = groups.next()?.replace('−', "-");
    for group in groups {
        (group.len() == 3 && !matches!(&*digits, "" | "0" | "-" | "-0")).then_some(())?;
        digits += group;
    }
    if !fraction.is_empty() {
        digits.extend([".", fraction]);
    }
    digits.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The decimal mark of a cell that is a number under only one of the two.
pub fn proven_mark(cell: &str) -> Option<char> {
    match (number(cell, '.'), number(cell, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// Whether a cell such as `1,420` is a different number under each mark.
pub fn is_ambiguous(cell: &str) -> bool {
    number(cell, '.').zip(number(cell, ',')).is_some_and(|(point, comma)| point != comma)
}

/// Also true of `$3,750` and `39 mm`: formatting must not turn numbers into labels unseen.
pub fn looks_numeric(cell: &str) -> bool {
    let bare = cell.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let bare = bare.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    number(bare, '.').or_else(|| number(bare, ',')).is_some()
}
