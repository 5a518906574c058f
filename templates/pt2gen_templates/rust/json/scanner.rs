//! The tokens of JSON as Python writes it.
//!
//! serde_json's parser cannot serve here. It refuses a bare `NaN` or `Infinity`, reads `-0`
//! and long integers as floats, and cannot go back to try another variant.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::error::{quoted, Error, Kind};

/// Deeper than any value may be, so that the error for a value can have a path.
const MAX_SKIPPED_DEPTH: usize = 1000;
const MAX_DIGITS: usize = 4300;

pub enum Scalar<'de> {
    Null,
    Bool(bool),
    Integer(&'de str),
    Float(&'de str),
    Text(Cow<'de, str>),
}

/// An object's keys, each with the offset of its last value.
pub type Members<'de> = IndexMap<Cow<'de, str>, usize>;

pub struct Scanner<'de> {
    text: &'de str,
    pub offset: usize,
    /// Where each skipped array or object ends, so that nesting does not rescan it.
    ends: HashMap<usize, usize>,
}

impl<'de> Scanner<'de> {
    pub fn new(data: &'de [u8]) -> Result<Self, Error> {
        let text = std::str::from_utf8(data).map_err(|error| {
            let found = match data {
                [b'P', b'K', 3, 4, ..] => "a zip archive; pass the JSON inside it".to_owned(),
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16 or UTF-32".to_owned(),
                _ => format!("a bad byte at offset {}", error.valid_up_to()),
            };
            Error::new(Kind::Fatal, "UTF-8 text", found)
        })?;
        Ok(Self {
            text: text.strip_prefix('\u{feff}').unwrap_or(text),
            offset: 0,
            ends: HashMap::new(),
        })
    }

    /// The next byte that is not white space, or 0 at the end.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        while matches!(self.byte(), b' ' | b'\n' | b'\r' | b'\t') {
            self.offset += 1;
        }
        self.byte()
    }

    pub fn end(&mut self) -> Result<(), Error> {
        self.peek();
        if self.offset < self.text.len() {
            return Err(self.unexpected("the end of the text"));
        }
        Ok(())
    }

    /// Steps to the next item of an array or object, or else past its closing bracket.
    #[inline]
    pub fn has_item(&mut self, is_first: bool, close: u8) -> Result<bool, Error> {
        if is_first {
            self.offset += 1;
        }
        let next = self.peek();
        if next == close || (next == b',' && !is_first) {
            self.offset += 1;
        } else if !is_first {
            return Err(self.unexpected("a comma or a closing bracket"));
        }
        Ok(next != close)
    }

    #[inline]
    pub fn key(&mut self) -> Result<Cow<'de, str>, Error> {
        if self.peek() != b'"' {
            return Err(self.unexpected("a key in double quotes"));
        }
        let key = self.string()?;
        if self.peek() != b':' {
            return Err(self.unexpected("a colon"));
        }
        self.offset += 1;
        Ok(key)
    }

    #[inline]
    pub fn scalar(&mut self) -> Result<Scalar<'de>, Error> {
        match self.peek() {
            b'"' => self.string().map(Scalar::Text),
            b'n' if self.eat("null") => Ok(Scalar::Null),
            b't' if self.eat("true") => Ok(Scalar::Bool(true)),
            b'f' if self.eat("false") => Ok(Scalar::Bool(false)),
            b'N' if self.eat("NaN") => Ok(Scalar::Float("NaN")),
            b'I' if self.eat("Infinity") => Ok(Scalar::Float("Infinity")),
            b'-' if self.eat("-Infinity") => Ok(Scalar::Float("-Infinity")),
            _ => self.number(),
        }
    }

    /// Passes over the object at hand.
    pub fn members(&mut self) -> Result<Members<'de>, Error> {
        let mut members = Members::new();
        while self.has_item(members.is_empty(), b'}')? {
            members.insert(self.key()?, self.offset);
            self.skip(0)?;
        }
        Ok(members)
    }

    /// Counts the items of the array at hand, and stays before it.
    pub fn length(&mut self) -> Result<usize, Error> {
        let (start, mut length) = (self.offset, 0);
        while self.has_item(length == 0, b']')? {
            self.skip(0)?;
            length += 1;
        }
        self.offset = start;
        Ok(length)
    }

    /// Passes over a value, and checks its syntax.
    pub fn skip(&mut self, depth: usize) -> Result<(), Error> {
        let close = match self.peek() {
            b'[' => b']',
            b'{' => b'}',
            _ => return self.scalar().map(drop),
        };
        let start = self.offset;
        if let Some(&end) = self.ends.get(&start) {
            self.offset = end;
            return Ok(());
        }
        if depth > MAX_SKIPPED_DEPTH {
            return Err(Error::too_deep());
        }
        while self.has_item(self.offset == start, close)? {
            if close == b'}' {
                self.key()?;
            }
            self.skip(depth + 1)?;
        }
        if self.offset - start > 64 {
            self.ends.insert(start, self.offset);
        }
        Ok(())
    }

    #[inline]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.offset).copied().unwrap_or(0)
    }

    #[inline]
    fn eat(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.offset..].starts_with(word.as_bytes());
        if found {
            self.offset += word.len();
        }
        found
    }

    #[inline]
    pub fn string(&mut self) -> Result<Cow<'de, str>, Error> {
        let start = self.offset + 1;
        let rest = &self.text.as_bytes()[start..];
        let is_special = |&byte: &u8| byte == b'"' || byte == b'\\' || byte < b' ';
        match rest.iter().position(is_special) {
            Some(length) if rest[length] == b'"' => {
                self.offset = start + length + 1;
                Ok(Cow::Borrowed(&self.text[start..start + length]))
            }
            _ => self.escaped_string().map(Cow::Owned),
        }
    }

    fn escaped_string(&mut self) -> Result<String, Error> {
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.offset..]).into_iter();
        match strings.next() {
            Some(Ok(text)) => {
                self.offset += strings.byte_offset();
                Ok(text)
            }
            _ => Err(self.unexpected("a closed string with valid escapes and whole surrogates")),
        }
    }

    fn number(&mut self) -> Result<Scalar<'de>, Error> {
        let start = self.offset;
        self.eat("-");
        if !self.eat("0") && self.digits()? > MAX_DIGITS && !b".eE".contains(&self.byte()) {
            self.offset = start;
            return Err(self.unexpected("a shorter integer"));
        }
        let whole = self.offset;
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            self.offset += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits()?;
        }
        let text = &self.text[start..self.offset];
        if self.offset == whole {
            Ok(Scalar::Integer(text))
        } else {
            Ok(Scalar::Float(text))
        }
    }

    #[inline]
    fn digits(&mut self) -> Result<usize, Error> {
        let start = self.offset;
        while self.byte().is_ascii_digit() {
            self.offset += 1;
        }
        match self.offset - start {
            0 => Err(self.unexpected("a JSON value")),
            count => Ok(count),
        }
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> Error {
        let (before, rest) = self.text.split_at(self.offset);
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let found = match rest {
            "" => "the end of the text".to_owned(),
            _ => quoted(&rest.chars().take(20).collect::<String>()),
        };
        let found = format!("{found} at line {line}, column {column}");
        Error::new(Kind::Fatal, expected, found)
    }
}
