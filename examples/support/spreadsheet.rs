//! Writes CSV files whose text stays text in a spreadsheet.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Text that a spreadsheet would run as a formula, or turn into something else.
static CONVERTED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi) ^ \s* (?:
          [-+=@＝＋－＠'\#]
        | (?: true | false ) \s* $
        # Numbers, dates and times, such as 007, 1E5, 3-4, 10:30 pm and the gene SEPT2.
        | [\p{Sc}(.,\s]* \d (?: [-+\d.,:/%)\s\p{Sc}et] | [ap]m )* $
        | [-\d./\s]* (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [a-z]* [-\d.,/\s]* \d $
        | \d [-\d./\s]* (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [a-z]* $ )";
    Regex::new(pattern).expect("a valid pattern")
});

/// One cell to write.
pub struct Field(String);

impl From<f64> for Field {
    fn from(number: f64) -> Self {
        Self(number.to_string())
    }
}

impl From<&str> for Field {
    /// An apostrophe goes before text that would be converted. A small whole number such as
    /// `2007` needs none, since it shows the same either way.
    fn from(text: &str) -> Self {
        let is_whole = text.parse::<u32>().is_ok_and(|whole| whole.to_string() == text);
        Self(if CONVERTED.is_match(text) && !is_whole { format!("'{text}") } else { text.into() })
    }
}

impl From<String> for Field {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

/// The text of `rows`, of which the first is the header.
pub fn csv_text(rows: impl IntoIterator<Item = Vec<Field>>) -> String {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(|field| field.0)).expect("rows of one length");
    }
    String::from_utf8(writer.into_inner().expect("room in memory")).expect("text")
}

/// Writes `rows` to a file. An error names it.
pub fn write_csv(path: &Path, rows: impl IntoIterator<Item = Vec<Field>>) -> Result<(), String> {
    // Without a byte-order mark, Excel does not take the file for UTF-8.
    let text = format!("\u{feff}{}", csv_text(rows));
    std::fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()))
}
