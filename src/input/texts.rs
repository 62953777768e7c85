//! The labels of a character's levels, end to end in one buffer.

use std::ops::Range;

/// A list of strings, of which one may be missing. It takes two allocations, however many they are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Texts<Buffer = String> {
    buffer: Buffer,
    ends: Vec<usize>,
    missing: Option<usize>,
}

impl<Buffer> Texts<Buffer> {
    #[inline]
    fn range(&self, at: usize) -> Option<Range<usize>> {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
        (self.missing != Some(at)).then(|| start..self.ends[at])
    }
}

impl Texts<Vec<u8>> {
    pub(super) fn push(&mut self, text: Option<&[u8]>) {
        debug_assert!(text.is_some() || self.missing.is_none());
        match text {
            Some(text) => self.buffer.extend_from_slice(text),
            None => self.missing = Some(self.ends.len()),
        }
        self.ends.push(self.buffer.len());
    }

    #[inline]
    pub(super) fn bytes(&self, at: usize) -> Option<&[u8]> {
        self.range(at).map(|range| &self.buffer[range])
    }

    /// The same as text, for bytes that came from strings.
    pub(crate) fn decoded(self) -> Texts {
        let buffer = String::from_utf8(self.buffer).expect("whole strings were joined");
        Texts { buffer, ends: self.ends, missing: self.missing }
    }
}

impl Texts {
    pub(super) fn get(&self, at: usize) -> Option<&str> {
        self.range(at).map(|range| &self.buffer[range])
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Texts {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(labels: I) -> Self {
        let mut texts = Texts::default();
        for label in labels {
            texts.push(label.as_ref().map(|label| label.as_ref().as_bytes()));
        }
        texts.decoded()
    }
}
