//! Time without a clock: hooks get the time as an input, and the host answers for time zones.
//!
//! All but [`Date`] can be fields of settings, written as people write them.
//!
//! | Type | In settings |
//! |---|---|
//! | [`Instant`] | `2027-01-04T09:00:00+01:00` |
//! | [`Duration`] | `90s`, `4m30s`, `2h`, `7d` |
//! | [`Zone`] | `Europe/Berlin` |
//! | [`Weekday`] | `mon`, `Monday` |
//! | [`TimeOfDay`] | `08:30`, `24:00` |

mod calendar;
mod instant;

pub use calendar::{Date, TimeOfDay, Weekday, Zone};
pub use instant::{Duration, Instant};

/// Settings spell these types as `str::parse` reads them.
macro_rules! deserialize_by_parsing {
    ($($type:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.trim().parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

deserialize_by_parsing!(Instant, Duration, Zone, Weekday, TimeOfDay);
