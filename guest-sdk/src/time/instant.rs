use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use crate::Error;
use crate::bindings::wit::calendar as host;

/// A point in time, to the second. Parses from RFC 3339, and displays as that in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(i64);

impl Instant {
    /// From seconds since 1970-01-01T00:00:00Z.
    pub const fn from_unix(seconds: i64) -> Self {
        Self(seconds)
    }

    /// Seconds since 1970-01-01T00:00:00Z.
    pub const fn unix(self) -> i64 {
        self.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(duration.0))
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(duration.0))
    }
}

impl FromStr for Instant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(host::parse_instant(text)?))
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match host::to_local("UTC", self.0) {
            Ok(host::LocalTime { year, month, day, hour, minute, second }) => {
                write!(f, "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
            }
            Err(_) => write!(f, "{} s after 1970", self.0),
        }
    }
}

/// A length of time, to the second.
///
/// ```
/// # use paddock_sdk::time::Duration;
/// assert_eq!("4m30s".parse::<Duration>().unwrap().as_secs(), 270);
/// assert_eq!(Duration::from_mins(90).to_string(), "1h30m");
/// assert!("270".parse::<Duration>().is_err());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(u64);

const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];

impl Duration {
    /// This many seconds.
    pub const fn from_secs(seconds: u64) -> Self {
        Self(seconds)
    }

    /// This many minutes.
    pub const fn from_mins(minutes: u64) -> Self {
        Self(minutes.saturating_mul(60))
    }

    /// This many hours.
    pub const fn from_hours(hours: u64) -> Self {
        Self(hours.saturating_mul(3_600))
    }

    /// In seconds.
    pub const fn as_secs(self) -> u64 {
        self.0
    }
}

impl FromStr for Duration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let add = |total: u64, part: &str| {
            let (count, size) = UNITS.into_iter().find_map(|(unit, size)| Some((part.strip_suffix(unit)?, size)))?;
            count.trim().parse::<u64>().ok()?.checked_mul(size)?.checked_add(total)
        };
        let seconds = text.split_inclusive(|c: char| c.is_ascii_alphabetic()).try_fold(0, add);
        let seconds = seconds.filter(|_| !text.is_empty());
        seconds.map(Self).ok_or_else(|| format!("`{text}` is not a duration such as 90s, 4m30s or 2h").into())
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        for (unit, size) in UNITS {
            if rest >= size || (size == 1 && self.0 == 0) {
                write!(f, "{}{unit}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}
