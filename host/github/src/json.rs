//! Lenient reading of replies.
//!
//! GitHub's own client matches keys in any case and tolerates missing, null and unknown fields, so
//! the server's exact shapes are unproven. Unlike a derived decoder, this one also has no error
//! text that could quote a token.

use jiff::Timestamp;
use serde_json::{Map, Value};

/// Parses JSON that may start with a byte order mark.
pub(crate) fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(without_bom(bytes)).ok()
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// An integer, also when it is quoted.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// An object in which a field that is null or of another type counts as absent.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(&'a Map<String, Value>);

impl<'a> Object<'a> {
    pub(crate) fn new(value: &'a Value) -> Option<Self> {
        value.as_object().map(Self)
    }

    pub(crate) fn get(self, key: &str) -> Option<&'a Value> {
        let in_any_case = || self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value);
        self.0.get(key).or_else(in_any_case).filter(|value| !value.is_null())
    }

    pub(crate) fn object(self, key: &str) -> Option<Self> {
        Self::new(self.get(key)?)
    }

    pub(crate) fn items(self, key: &str) -> &'a [Value] {
        self.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn integer(self, key: &str) -> Option<i64> {
        integer(self.get(key)?)
    }

    /// Ids start at 1; the server sends 0 for none.
    pub(crate) fn id(self, key: &str) -> Option<i64> {
        self.integer(key).filter(|&id| id > 0)
    }

    pub(crate) fn flag(self, key: &str) -> bool {
        self.get(key).and_then(Value::as_bool).unwrap_or_default()
    }

    /// A string that is not empty.
    pub(crate) fn text(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub(crate) fn string(self, key: &str) -> String {
        self.text(key).unwrap_or_default().to_owned()
    }

    /// The server sends the year 1 for a time that is not set.
    pub(crate) fn time(self, key: &str) -> Option<Timestamp> {
        self.text(key)?.parse().ok().filter(|&time| time > Timestamp::UNIX_EPOCH)
    }

    /// The items of a `{count, value}` list, unless it claims some and shows none.
    pub(crate) fn list(self) -> Option<&'a [Value]> {
        let items = self.items("value");
        (!items.is_empty() || self.integer("count").unwrap_or(0) == 0).then_some(items)
    }
}
