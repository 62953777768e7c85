//! Text labels that sort as people read them.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::input::meaning::reading_size;

/// A class label from [`Table::labels`](crate::Table::labels): text that sorts numbers and
/// bins by their size, so that 2 comes before 10, and all other text after them.
///
/// It compares equal to its text, and is stored as that. Since it does not sort as `str` does,
/// look it up in a `BTreeMap` by a `Label`, not by a `&str`.
///
/// ```
/// use condmean::{Character, Lda, Table};
///
/// let table = Table::new()
///     .with_numbers("height", &[0.0, 1.0, 4.0, 5.0])?
///     .with_character(Character::new("age", [2, 2, 10, 10])?)?;
/// let lda = Lda::fit(table.features(["height"])?, &table.labels("age")?)?;
/// assert_eq!(lda.classes(), ["2", "10"]);
/// assert_eq!(lda.rule("10")?.to_string(), "1·height > 2.5 → 10");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "String", into = "String"))]
pub struct Label {
    /// Where the text stands in reading order. It depends on the text alone, so labels from
    /// different tables compare.
    size: (i64, i128),
    text: Arc<str>,
}

impl Label {
    /// The text.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self { size: reading_size(text), text: text.into() }
    }
}

impl From<String> for Label {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Label> for String {
    fn from(label: Label) -> Self {
        label.as_str().into()
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Label {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<str> for Label {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

macro_rules! equals_text {
    ($($text:ty),*) => {$(
        impl PartialEq<$text> for Label {
            fn eq(&self, other: &$text) -> bool {
                self.text[..] == other[..]
            }
        }
    )*};
}
equals_text!(str, &str, String);

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.text, out)
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.text, out)
    }
}
