use std::fmt;
use std::str::FromStr;

use super::Instant;
use crate::Error;
use crate::bindings::wit::calendar as host;

const DAY: i64 = 86_400;

/// A time zone that the host knows, by its IANA name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(String);

impl Zone {
    /// Coordinated Universal Time.
    pub fn utc() -> Self {
        Self("UTC".into())
    }

    /// What the zone's calendars and clocks show at an instant, to the minute.
    pub fn local(&self, at: Instant) -> Result<(Date, TimeOfDay), Error> {
        let local = host::to_local(&self.0, at.unix())?;
        let time = TimeOfDay(u16::from(local.hour) * 60 + u16::from(local.minute));
        Ok((Date::new(local.year, local.month, local.day)?, time))
    }

    /// The first instant at which the zone's clocks show this time or a later one. A time that
    /// daylight saving skips gives the moment of the jump; one that it repeats, its first pass.
    pub fn instant(&self, date: Date, time: TimeOfDay) -> Result<Instant, Error> {
        // Through UTC, which carries 24:00 over to the next day.
        let seconds = date.0.saturating_mul(DAY).saturating_add(i64::from(time.0) * 60);
        Ok(Instant::from_unix(host::to_instant(&self.0, host::to_local("UTC", seconds)?)?))
    }
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        host::to_local(name, 0)?;
        Ok(Self(name.into()))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A day in the calendar, in no particular zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(i64);

impl Date {
    /// Months and days count from 1. A date that does not exist is an error.
    pub fn new(year: i16, month: u8, day: u8) -> Result<Self, Error> {
        let midnight = host::LocalTime { year, month, day, hour: 0, minute: 0, second: 0 };
        Ok(Self(host::to_instant("UTC", midnight)?.div_euclid(DAY)))
    }

    /// The year, month and day.
    pub fn parts(self) -> Result<(i16, u8, u8), Error> {
        let local = host::to_local("UTC", self.0.saturating_mul(DAY))?;
        Ok((local.year, local.month, local.day))
    }

    /// The date this many days later, or earlier if negative.
    #[must_use]
    pub fn plus_days(self, days: i64) -> Self {
        Self(self.0.saturating_add(days))
    }

    /// The day of the week.
    pub fn weekday(self) -> Weekday {
        // Day 0, 1970-01-01, was a Thursday.
        WEEK[(self.0.rem_euclid(7) as usize + 3) % 7].0
    }
}

/// A day of the week. Parses from its English name or the first three letters, in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Weekday {
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

const WEEK: [(Weekday, &str); 7] = [
    (Weekday::Monday, "monday"),
    (Weekday::Tuesday, "tuesday"),
    (Weekday::Wednesday, "wednesday"),
    (Weekday::Thursday, "thursday"),
    (Weekday::Friday, "friday"),
    (Weekday::Saturday, "saturday"),
    (Weekday::Sunday, "sunday"),
];

impl FromStr for Weekday {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower_case = text.to_ascii_lowercase();
        let day = WEEK.into_iter().find(|(_, name)| text.len() >= 3 && name.starts_with(&lower_case));
        day.map(|(day, _)| day).ok_or_else(|| format!("`{text}` is not a day; list each one, as in [mon, tue]").into())
    }
}

/// A time on the wall clock, to the minute, from `00:00` to `24:00`.
///
/// ```
/// # use paddock_sdk::time::TimeOfDay;
/// assert_eq!("8:30".parse::<TimeOfDay>().unwrap().to_string(), "08:30");
/// assert!("24:01".parse::<TimeOfDay>().is_err());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeOfDay(u16);

impl TimeOfDay {
    /// The hour, from 0 to 24.
    pub fn hour(self) -> u16 {
        self.0 / 60
    }

    /// The minute of the hour.
    pub fn minute(self) -> u16 {
        self.0 % 60
    }
}

impl FromStr for TimeOfDay {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text.split_once(':').filter(|(_, minute)| minute.len() == 2);
        match parts.map(|(hour, minute)| (hour.parse::<u16>(), minute.parse::<u16>())) {
            Some((Ok(hour @ 0..24), Ok(minute @ 0..60)) | (Ok(hour @ 24), Ok(minute @ 0))) => {
                Ok(Self(hour * 60 + minute))
            }
            _ => Err(format!("`{text}` is not a time of day such as 08:30").into()),
        }
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.hour(), self.minute())
    }
}
