//! What the operators' commands print, and the durations that they take.

use std::{
    io::{self, ErrorKind, Write},
    time::Duration,
};

use anyhow::{Context, Result};

/// Gives whether anyone still reads. A reader that has left, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<bool> {
    let mut stdout = io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

/// Tenants choose much of this text. A closed pipe is no reason to stop halfway.
pub(crate) fn say(line: &str) {
    writeln!(io::stdout(), "{}", paddock_policy::printable(line, 2000)).ok();
}

/// Says nothing if there are no items.
pub(crate) fn list<'a>(heading: &str, items: impl IntoIterator<Item = &'a String>) {
    for (position, item) in items.into_iter().enumerate() {
        if position == 0 {
            say(heading);
        }
        say(&format!("  {item}"));
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = text.trim().parse::<jiff::SignedDuration>().ok().filter(|duration| duration.is_positive());
    duration.map(|duration| duration.unsigned_abs()).ok_or("give a duration with its unit, such as 90s or 1h30m")
}
