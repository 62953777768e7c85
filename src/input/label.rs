//! Text labels that sort as people read them.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::input::order::reading_key;

/// A class label from [`Table::labels`](crate::Table::labels): text that sorts numbers and
/// bins by their size, so that 2 comes before 10, and all other text after them.
///
/// It compares equal to its text, and is stored as that.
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
///
/// Since it does not sort as `str` does, a map of labels is searched with a `Label`:
///
/// ```
/// # use condmean::Label;
/// let sizes = std::collections::BTreeMap::from(["2", "10", "33"].map(|age| (Label::from(age), 1)));
/// assert_eq!(sizes.get(&Label::from("10")), Some(&1));
/// ```
///
/// ```compile_fail
/// # use condmean::Label;
/// let sizes = std::collections::BTreeMap::from(["2", "10", "33"].map(|age| (Label::from(age), 1)));
/// assert_eq!(sizes.get("10"), Some(&1));
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "String", into = "String"))]
pub struct Label {
    /// Where the text stands in reading order. It depends on the text alone, so labels from
    /// different tables compare.
    key: (i64, i128),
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
        Self { key: reading_key(text), text: text.into() }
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

/// Lets a `Q` name a class whose label has type `Self`, in calls such as
/// [`Lda::rule`](crate::Lda::rule). `Q` is whatever the label can be borrowed as, or `str` for a
/// [`Label`].
///
/// You need this trait only as a bound in generic code. [`Borrow`] itself cannot serve, since it
/// promises that both forms sort alike.
///
/// ```
/// use condmean::{AsLabel, Error, Label, Roc};
///
/// fn area_for_ill<L: AsLabel<str>>(labels: &[L]) -> Result<f64, Error> {
///     Ok(Roc::new(&[0.2, 0.9], labels, "ill")?.area())
/// }
/// assert_eq!(area_for_ill(&["well", "ill"])?, 1.0);
/// assert_eq!(area_for_ill(&["well", "ill"].map(Label::from))?, 1.0);
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait AsLabel<Q: ?Sized> {
    /// The label in the form by which it is named.
    fn as_label(&self) -> &Q;
}

impl<L: Borrow<Q>, Q: ?Sized> AsLabel<Q> for L {
    fn as_label(&self) -> &Q {
        self.borrow()
    }
}

impl AsLabel<str> for Label {
    fn as_label(&self) -> &str {
        self
    }
}

impl AsRef<str> for Label {
    fn as_ref(&self) -> &str {
        self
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
