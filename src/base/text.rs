//! Aligned tables and readable numbers for the `Display` implementations.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// What stands for an undefined figure.
pub(crate) const UNDEFINED: &str = "-";

/// Six significant digits.
pub(crate) fn figure(value: f64) -> String {
    significant(value, 6)
}

pub(crate) fn significant(value: f64, digits: usize) -> String {
    let size = value.abs();
    if size == 0.0 {
        "0".into()
    } else if (1e-4..1e9).contains(&size) {
        format!("{value:.*}", (digits as f64 - 1.0 - size.log10().floor()).max(0.0) as usize)
    } else {
        format!("{value:.*e}", digits - 1)
    }
}

/// The shortest text that reads back as the same number.
pub(crate) fn exact(value: f64) -> String {
    if value == 0.0 {
        "0".into()
    } else if (1e-5..1e16).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// `value` rounded to `digits` significant digits.
pub(crate) fn round(value: f64, digits: usize) -> f64 {
    let rounded = format!("{value:.*e}", digits - 1).parse().ok();
    rounded.filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value)
}

/// `value` to at most `digits` significant digits, with commas between the thousands.
pub(crate) fn grouped(value: f64, digits: usize) -> String {
    let mut text = exact(round(value, digits));
    if !text.contains('e') {
        let first_digit = usize::from(text.starts_with('-'));
        let mut end = text.find('.').unwrap_or(text.len());
        while end > first_digit + 3 {
            end -= 3;
            text.insert(end, ',');
        }
    }
    text
}

pub(crate) fn optional(value: Option<f64>) -> String {
    value.map_or(UNDEFINED.into(), figure)
}

pub(crate) fn percent(share: Option<f64>) -> String {
    share.map_or(UNDEFINED.into(), |share| format!("{:.1}%", 100.0 * share))
}

/// A user's text with control characters escaped, so that it cannot break a line or
/// steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for letter in text.chars() {
        // Unicode has line breaks of its own, and marks that reverse the text after them.
        let steers = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if letter.is_control() || steers || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            result.extend(letter.escape_default());
        } else {
            result.push(letter);
        }
    }
    result
}

/// A table under construction. A header that starts with `<` aligns its column left.
pub(crate) struct TextTable {
    left: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl TextTable {
    pub(crate) fn new(headers: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let (left, titles) = headers
            .into_iter()
            .map(|header| match header.as_ref().strip_prefix('<') {
                Some(title) => (true, printable(title)),
                None => (false, printable(header.as_ref())),
            })
            .unzip();
        Self { left, rows: vec![titles] }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|cell| printable(cell.as_ref())).collect());
    }
}

impl fmt::Display for TextTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.left.len()];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
        }
        for (index, row) in self.rows.iter().enumerate() {
            let mut line = String::from(if index == 0 { "" } else { "\n" });
            for ((cell, width), &left) in row.iter().zip(&widths).zip(&self.left) {
                let padding = " ".repeat(width - cell.width());
                line.extend(if left { [cell, &padding, "  "] } else { [&padding, cell, "  "] });
            }
            out.write_str(line.trim_end_matches(' '))?;
        }
        Ok(())
    }
}
