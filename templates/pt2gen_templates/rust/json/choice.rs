//! How the reader finds the variant of a tagged or untagged union.
//!
//! serde's own forms of these copy the value into a buffer, which loses paths and takes
//! exponential time when they nest. Here the reader goes back in the text instead. It shows
//! the union a sequence: first which variant to read, then the value to read it from.

use std::collections::HashMap;

use serde::de::{DeserializeSeed, Error as _, IntoDeserializer, SeqAccess, Visitor};

use super::error::{quoted, Error, Kind};
use super::reader::Reader;

/// The variant that each untagged union took, by its offset and name.
pub type Choices = HashMap<(usize, &'static str), usize>;

/// A value that fits no variant counts as this many unknown fields.
const WHOLLY_UNKNOWN: usize = 1000;

pub fn tagged<'de, V: Visitor<'de>>(
    reader: &mut Reader<'de>,
    tag: &'static str,
    visitor: V,
) -> Result<V::Value, Error> {
    if reader.scanner.peek() != b'{' {
        return Err(reader.mismatch(&visitor));
    }
    let start = reader.scanner.offset;
    reader.scanner.offset = match reader.scanner.members()?.get(tag) {
        Some(&offset) => offset,
        None => return Err(Error::missing_field(tag)),
    };
    if reader.scanner.peek() != b'"' {
        return Err(reader.mismatch(&"the name of a variant").at_field(tag));
    }
    let name = reader.scanner.string()?;
    (reader.scanner.offset, reader.hidden_tag) = (start, Some(tag));
    let value = visitor.visit_seq(NameAndValue(Some(&name), reader));
    reader.hidden_tag = None;
    value.map_err(|error| match error.kind() {
        Kind::Unknown => {
            let found = format!("unknown variant {}", quoted(&name));
            Error::new(Kind::Other, "the name of a variant", found).at_field(tag)
        }
        _ => error,
    })
}

struct NameAndValue<'a, 'de>(Option<&'a str>, &'a mut Reader<'de>);

impl<'de> SeqAccess<'de> for NameAndValue<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Error>
    where
        T: DeserializeSeed<'de>,
    {
        match self.0.take() {
            Some(name) => seed.deserialize(name.into_deserializer()).map(Some),
            None => seed.deserialize(&mut *self.1).map(Some),
        }
    }
}

/// `union` is the union's name and those of its variants, with spaces between.
pub fn untagged<'de, V: Visitor<'de>>(
    reader: &mut Reader<'de>,
    union: &'static str,
    visitor: V,
) -> Result<V::Value, Error> {
    reader.scanner.peek();
    let start = reader.scanner.offset;
    reader.scanner.skip(0)?;
    let was_looking_ahead = std::mem::replace(&mut reader.looks_ahead, true);
    let chosen = reader.choices.get(&(start, union)).copied();
    let mut attempts = Attempts {
        start: (start, reader.depth, reader.unknown_parts),
        count: union.matches(' ').count(),
        next: Some(chosen.unwrap_or(0)),
        is_last: chosen.is_some(),
        is_announced: false,
        best: (Fit::OtherType, 0),
        reader,
    };
    let value = visitor.visit_seq(&mut attempts);
    let chosen = chosen.unwrap_or(attempts.best.1);
    reader.looks_ahead = was_looking_ahead;
    // Only a union inside another is read twice.
    if was_looking_ahead {
        reader.choices.insert((start, union), chosen);
    } else {
        reader.choices = Choices::new();
    }
    value.map_err(|error| match (error.kind(), error.depth()) {
        (Kind::WrongType, 0) => {
            let (name, variants) = union.split_once(' ').unwrap_or_default();
            reader.scanner.offset = start;
            reader.mismatch(&format!("{name} ({})", variants.replace(' ', " or ")).as_str())
        }
        _ => error,
    })
}

/// How well a variant fits, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Skipping(usize),
    /// The deeper and later its first fault, the likelier a variant was meant.
    FaultAt(std::cmp::Reverse<(usize, usize)>),
    OtherType,
}

struct Attempts<'a, 'de> {
    reader: &'a mut Reader<'de>,
    /// The reader's offset, depth and count of unknown parts.
    start: (usize, usize, usize),
    /// The number of variants, and so the index of the unknown one.
    count: usize,
    next: Option<usize>,
    is_last: bool,
    is_announced: bool,
    best: (Fit, usize),
}

impl Attempts<'_, '_> {
    fn rewind(&mut self) {
        let reader = &mut *self.reader;
        (reader.scanner.offset, reader.depth, reader.unknown_parts) = self.start;
    }

    fn plan_after(&mut self, index: usize, error: Option<&Error>) {
        if index == self.count {
            self.reader.unknown_parts = self.start.2 + WHOLLY_UNKNOWN;
        }
        let fit = match error {
            None => Fit::Skipping(self.reader.unknown_parts - self.start.2),
            Some(error) if (error.kind(), error.depth()) == (Kind::WrongType, 0) => Fit::OtherType,
            Some(error) => {
                let place = (error.depth(), self.reader.scanner.offset);
                Fit::FaultAt(std::cmp::Reverse(place))
            }
        };
        if self.is_last {
            self.next = None;
            return;
        }
        self.best = self.best.min((fit, index));
        self.next = if fit == Fit::Skipping(0) || error.map(Error::kind) == Some(Kind::Fatal) {
            self.best.1 = index;
            None
        } else if index + 1 < self.count {
            Some(index + 1)
        } else {
            if self.reader.skips_unknown && !matches!(self.best.0, Fit::Skipping(_)) {
                self.best.1 = self.count;
            }
            self.is_last = true;
            Some(self.best.1).filter(|&best| best != index)
        };
    }
}

impl<'de> SeqAccess<'de> for Attempts<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Error>
    where
        T: DeserializeSeed<'de>,
    {
        self.is_announced = !self.is_announced;
        match self.next {
            None => Ok(None),
            Some(index) if self.is_announced => {
                seed.deserialize(index.into_deserializer()).map(Some)
            }
            Some(index) => {
                self.rewind();
                let value = seed.deserialize(&mut *self.reader);
                self.plan_after(index, value.as_ref().err());
                value.map(Some)
            }
        }
    }
}
