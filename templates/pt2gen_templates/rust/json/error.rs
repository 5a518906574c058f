use std::fmt::{self, Display};

use serde::{de, ser};

use super::MAX_DEPTH;

/// Data or a value does not fit the schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    kind: Kind,
    message: String,
    /// From the fault out to the root, as the error unwinds.
    steps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// No variant of an untagged union could do better.
    Fatal,
    WrongType,
    /// A field or variant that the schema lacks. Only its object knows its name.
    Unknown,
    Other,
}

impl Error {
    /// The place of the fault, such as `$.graph.nodes[3].target`.
    pub fn path(&self) -> String {
        let steps = self.0.steps.iter().rev().map(String::as_str);
        std::iter::once("$").chain(steps).collect()
    }

    /// What is wrong there.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    #[cold]
    pub(super) fn new(kind: Kind, expected: impl Display, found: impl Display) -> Self {
        Self::saying(kind, format!("expected {expected}, found {found}"))
    }

    fn saying(kind: Kind, message: String) -> Self {
        Self(Box::new(Fault {
            kind,
            message,
            steps: Vec::new(),
        }))
    }

    pub(super) fn too_deep() -> Self {
        let expected = format!("nesting of at most {MAX_DEPTH} levels");
        Self::new(Kind::Fatal, expected, "deeper nesting")
    }

    pub(super) fn kind(&self) -> Kind {
        self.0.kind
    }

    pub(super) fn depth(&self) -> usize {
        self.0.steps.len()
    }

    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.0.steps.push(format!("[{index}]"));
        self
    }

    pub(super) fn at_key(mut self, key: &str) -> Self {
        self.0.steps.push(format!("[{}]", quoted(key)));
        self
    }

    pub(super) fn at_field(mut self, name: &str) -> Self {
        let is_word = name.chars().all(|c| c == '_' || c.is_alphanumeric());
        if !is_word || !name.starts_with(|c: char| !c.is_numeric()) {
            return self.at_key(name);
        }
        self.0.steps.push(format!(".{name}"));
        self
    }
}

/// Text from a file as a JSON string: short, and with nothing that could steer a terminal.
pub(super) fn quoted(text: &str) -> String {
    let mut shown: String = text.chars().take(200).collect();
    if shown.len() < text.len() {
        shown.push_str("...");
    }
    let json = super::dumps(&shown).unwrap_or_default();
    String::from_utf8_lossy(&json).into_owned()
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path(), self.message())
    }
}

impl std::error::Error for Error {}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::saying(Kind::Other, message.to_string())
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::saying(Kind::Other, message.to_string())
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Unit => "null".to_owned(),
            de::Unexpected::Seq => "an array".to_owned(),
            de::Unexpected::Map => "an object".to_owned(),
            de::Unexpected::Str(text) => format!("string {}", quoted(text)),
            other => other.to_string(),
        };
        Self::new(Kind::WrongType, expected, found)
    }

    fn unknown_variant(name: &str, _: &'static [&'static str]) -> Self {
        let found = format!("unknown value {}", quoted(name));
        Self::new(Kind::Other, "a member of the enum", found)
    }
}
