//! The demo's output: bars redrawn in place on a terminal, and plain lines anywhere else.

use std::io::{IsTerminal, Write, stdout};
use std::time::Instant;

use anyhow::Result;

/// With its label and count, a bar fits a narrow terminal. A wrapped line would upset redrawing.
const BAR_WIDTH: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Counts {
    pub waiting: usize,
    pub running: usize,
    pub completed: usize,
    pub interrupted: usize,
    pub starting: usize,
    pub idle: usize,
}

pub(crate) struct View {
    live: bool,
    start: Instant,
    /// What is at the end of the output, unless text has followed it.
    shown: Option<Counts>,
}

impl View {
    pub(crate) fn new() -> Self {
        let capable = std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self { live: capable && stdout().is_terminal(), start: Instant::now(), shown: None }
    }

    pub(crate) fn say(&mut self, text: &str) -> Result<()> {
        self.shown = None;
        Ok(writeln!(stdout(), "{text}")?)
    }

    pub(crate) fn show(&mut self, counts: Counts) -> Result<()> {
        let previous = self.shown.replace(counts);
        if previous == Some(counts) {
            return Ok(());
        }
        let Counts { waiting, running, completed, interrupted, starting, idle } = counts;
        let mut out = stdout().lock();
        if !self.live {
            let seconds = self.start.elapsed().as_secs_f32();
            return Ok(writeln!(
                out,
                "{seconds:6.1} s  jobs: {waiting:2} waiting, {running:2} running, {completed:2} \
                 completed   runners: {starting:2} starting, {idle:2} idle"
            )?);
        }

        let rows = [
            ("Jobs     waiting", waiting),
            ("         running", running),
            ("         completed", completed),
            ("Runners  starting", starting),
            ("         idle", idle),
        ];
        let total = (waiting + running + completed + interrupted).max(BAR_WIDTH);
        if previous.is_some() {
            write!(out, "\x1b[{}F", rows.len())?;
        }
        for (label, count) in rows {
            let bar = "█".repeat((count * BAR_WIDTH).div_ceil(total).min(BAR_WIDTH));
            writeln!(out, "  {label:18} {count:4} {bar}\x1b[K")?;
        }
        Ok(())
    }
}

/// For a command with no live view.
pub(crate) fn say(text: &str) -> Result<()> {
    Ok(writeln!(stdout(), "{text}")?)
}
