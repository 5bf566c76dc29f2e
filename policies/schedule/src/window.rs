use std::fmt;
use std::ops::Range;

use paddock_sdk::prelude::*;
use paddock_sdk::time::{TimeOfDay, Weekday, Zone};

/// A stretch of wall-clock time that recurs each week.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Window {
    /// The days on which it opens. Without the setting, all.
    days: Option<Vec<Weekday>>,
    /// Both are midnight by default. A window whose `to` is not after its `from` closes next day.
    #[serde(default)]
    from: TimeOfDay,
    #[serde(default)]
    to: TimeOfDay,
    pub(crate) runners: Option<u32>,
}

impl Window {
    pub(crate) fn check(&self, counted: bool) -> Result<(), &'static str> {
        if self.days.as_ref().is_some_and(Vec::is_empty) {
            Err("`days` is empty; list some, or remove it for every day")
        } else if self.from.hour() == 24 {
            Err("a window cannot open at 24:00; use 00:00 of the next day")
        } else if counted && self.runners.is_none() {
            Err("say how many `runners` to keep spare")
        } else if !counted && self.runners.is_some() {
            Err("`runners` belongs in a window under `spare`")
        } else {
            Ok(())
        }
    }

    /// The occurrence that is open at `now`, or else the next one.
    pub(crate) fn next(&self, zone: &Zone, now: Instant) -> Result<Range<Instant>, Error> {
        let (today, _) = zone.local(now)?;
        // Yesterday's may still be open, and daylight saving can skip next week's altogether.
        let dates = (-1..=14).map(|days| today.plus_days(days));
        for date in dates.filter(|date| self.days.as_ref().is_none_or(|days| days.contains(&date.weekday()))) {
            let closes_on = date.plus_days((self.to <= self.from).into());
            let span = zone.instant(date, self.from)?..zone.instant(closes_on, self.to)?;
            if span.end > now && !span.is_empty() {
                return Ok(span);
            }
        }
        Err(format!("the window {self} does not open in the next two weeks").into())
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.from, self.to)
    }
}
