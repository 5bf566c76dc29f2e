//! Reads YAML as people save it, with errors that name the file, the line and the cause.

use std::fmt;
use std::path::Path;

use serde::de::DeserializeOwned;
pub use serde_saphyr::Spanned;

use crate::{files, limits, printable};

/// Displayed as `file:line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub file: String,
    /// Line and column, from 1.
    pub position: Option<(u64, u64)>,
    pub cause: String,
}

impl Error {
    fn new(file: &str, position: Option<(u64, u64)>, cause: &str) -> Self {
        Self { file: printable(file, 500), position, cause: printable(cause, 600) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// Reads a file of one document; see [`parse`].
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let file = path.display().to_string();
    let bytes = files::read_bounded(path, limits::YAML_BYTES)
        .map_err(|error| Error::new(&file, None, &format!("cannot be read: {error}")))?;
    parse(&file, &bytes)
}

/// Parses one document, which is `None` if it is empty or only comments. `file` is for messages.
pub fn parse<T: DeserializeOwned>(file: &str, bytes: &[u8]) -> Result<Option<T>, Error> {
    // Read as several, because that passes over the empty document after a closing `---`.
    let mut documents = parse_all(file, bytes, limits::YAML_BYTES)?.into_iter();
    let first = documents.next().map(|document| document.value);
    match documents.next().map(|second| second.referenced) {
        Some(at) => {
            Err(Error::new(file, Some((at.line(), at.column())), "this is a second document; keep one in a file"))
        }
        None => Ok(first),
    }
}

/// Parses the documents that are not empty, from at most `limit` bytes.
pub fn parse_all<T: DeserializeOwned>(file: &str, bytes: &[u8], limit: usize) -> Result<Vec<Spanned<T>>, Error> {
    if bytes.len() > limit {
        return Err(Error::new(file, None, &format!("the file is over the limit of {}", limits::size(limit))));
    }
    let text = decode(file, bytes)?;
    let mut options = serde_saphyr::Options::default();
    // As in YAML 1.2, so that `no` and `on` stay words.
    options.strict_booleans = true;
    options.with_snippet = false;
    if let Some(budget) = &mut options.budget {
        (budget.max_documents, budget.max_nodes, budget.max_events) = (limit / 64, limit / 4, limit);
    }
    serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| explain(file, &text, &error))
}

fn explain(file: &str, text: &str, error: &serde_saphyr::Error) -> Error {
    let position = error.location().map(|at| (at.line(), at.column()));
    let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    // Text pasted from a web page has these, and they look like the space that YAML wants.
    let last_line = position.map_or(0, |(line, _)| line);
    let pasted = |line: &str| line.trim_start_matches([' ', '-']).starts_with('\u{a0}') || line.contains(":\u{a0}");
    match (1..=last_line).zip(text.lines()).find(|(_, line)| pasted(line)) {
        Some((line, _)) => {
            Error::new(file, position, &format!("{cause}; line {line} has a no-break space, so retype its spaces"))
        }
        None => Error::new(file, position, cause),
    }
}

/// UTF-8 with or without a byte order mark, or UTF-16 with one, as Windows tools write it.
fn decode(file: &str, bytes: &[u8]) -> Result<String, Error> {
    let refuse = |position| Error::new(file, position, "the file is not UTF-8 text; save it as UTF-8");
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| rest.is_empty()).ok_or_else(|| refuse(None))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(str::to_owned).map_err(|error| {
            let lines = rest[..error.valid_up_to()].split(|byte| *byte == b'\n');
            let column = lines.clone().next_back().map_or(0, <[u8]>::len) + 1;
            refuse(Some((lines.count() as u64, column as u64)))
        }),
    }
}
