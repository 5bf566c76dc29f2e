//! What the commands print. Much of it quotes policies and cluster objects, so no line may carry a
//! control character to the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use paddock_policy::printable;
use serde::Serialize;

const LINE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

/// Lines for standard output.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Report(String);

impl Report {
    pub(crate) fn line(&mut self, text: impl Display) {
        self.0.push_str(printable(&text.to_string(), LINE_BYTES).trim_end());
        self.0.push('\n');
    }

    /// Each line of `text`, indented.
    pub(crate) fn block(&mut self, indent: usize, text: &str) {
        text.lines().for_each(|line| self.line(format_args!("{:indent$}{line}", "")));
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.0.push_str(&other.0);
    }

    /// Prints what has been added since the last time.
    pub(crate) fn print(&mut self) -> Result<()> {
        print(&std::mem::take(&mut self.0))
    }
}

/// A reader that has left, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print(&format!("{}\n", serde_json::to_string_pretty(value)?))
}

/// One line on standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string(), LINE_BYTES));
}

/// YAML that reads back as the same value, with no long text folded.
pub(crate) fn yaml(value: &impl Serialize) -> Result<String> {
    let mut options = serde_saphyr::SerializerOptions::default();
    options.prefer_block_scalars = false;
    options.compact_list_indent = false;
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

/// `1 case`, `2 cases`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Enough of a digest to tell it from others.
pub(crate) fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}

/// Gathers the keys that share a value, in the order of their first appearance.
pub(crate) fn grouped<K, V: PartialEq>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(Vec<K>, V)> {
    let mut groups: Vec<(Vec<K>, V)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(_, known)| *known == value) {
            Some((keys, _)) => keys.push(key),
            None => groups.push((vec![key], value)),
        }
    }
    groups
}
