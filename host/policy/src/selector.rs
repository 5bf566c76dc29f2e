use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::printable::quoted;
use crate::{Metadata, syntax};

/// A label selector as kubectl spells it, such as `tier in (gpu, arm), !legacy`. An empty one
/// selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector {
    text: String,
    requirements: Vec<(String, Test)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl Selector {
    pub fn matches(&self, labels: &Metadata) -> bool {
        self.requirements.iter().all(|(key, test)| {
            let value = labels.get(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => value.is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Spacing, pasted no-break spaces included, must not reach a chain's digest.
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if text.is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        let parts = text.split(|c| {
            in_list = c == '(' || (in_list && c != ')');
            c == ',' && !in_list
        });
        let requirements = parts.map(str::trim).map(|part| {
            requirement(part).ok_or_else(|| {
                format!(
                    "{} is not a label requirement; write `key`, `!key`, `key=value`, \
                     `key!=value`, `key in (a, b)` or `key notin (a, b)`, separated by commas",
                    quoted(part)
                )
            })
        });
        Ok(Self { requirements: requirements.collect::<Result<_, _>>()?, text })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

fn requirement(text: &str) -> Option<(String, Test)> {
    let (key, test) = match text.strip_prefix('!') {
        Some(key) => (key.trim(), Test::Absent),
        None => {
            let end = text.find(|c: char| c.is_whitespace() || "=!<>".contains(c));
            let (key, rest) = text.split_at(end.unwrap_or(text.len()));
            (key, test(rest.trim())?)
        }
    };
    syntax::is_key(key).then(|| (key.into(), test))
}

fn test(text: &str) -> Option<Test> {
    let value = |text: &str| syntax::is_label_value(text.trim()).then(|| text.trim().to_owned());
    let list = |text: &str| -> Option<Vec<String>> {
        text.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect()
    };
    Some(if text.is_empty() {
        Test::Present
    } else if let Some(rest) = text.strip_prefix("==").or_else(|| text.strip_prefix('=')) {
        Test::In(vec![value(rest)?])
    } else if let Some(rest) = text.strip_prefix("!=") {
        Test::NotIn(vec![value(rest)?])
    } else if let Some(rest) = text.strip_prefix("in") {
        Test::In(list(rest)?)
    } else if let Some(rest) = text.strip_prefix("notin") {
        Test::NotIn(list(rest)?)
    } else if let Some(rest) = text.strip_prefix('>') {
        Test::Above(rest.trim().parse().ok()?)
    } else {
        Test::Below(text.strip_prefix('<')?.trim().parse().ok()?)
    })
}
