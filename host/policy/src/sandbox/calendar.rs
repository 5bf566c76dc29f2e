use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};
use wasmtime::Result;

use super::wit::calendar::{Host, LocalTime};
use super::{Fault, Guest};
use crate::FailureKind;
use crate::printable::quoted;

/// Never the machine's own, so that a test on a laptop and the controller agree.
static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

impl Host for Guest {
    fn to_local(&mut self, zone: String, at: i64) -> Result<Result<LocalTime, String>> {
        self.charge(zone.len())?;
        Ok(to_local(&zone, at))
    }

    fn to_instant(&mut self, zone: String, local: LocalTime) -> Result<Result<i64, String>> {
        self.charge(zone.len())?;
        Ok(to_instant(&zone, local))
    }

    fn parse_instant(&mut self, text: String) -> Result<Result<i64, String>> {
        self.charge(text.len())?;
        let parsed = text.trim().parse().map(Timestamp::as_second);
        Ok(parsed.map_err(|_| format!("{} is not a time such as 2027-01-04T09:00:00Z", quoted(&text))))
    }
}

/// A time that a guest put in its decision.
pub(super) fn decided_time(seconds: i64) -> Result<Timestamp> {
    Timestamp::from_second(seconds).map_err(|_| {
        let cause = format!("it gave the time {seconds}, which is out of range; use seconds since 1970");
        Fault::new(FailureKind::InvalidDecision, cause).into()
    })
}

fn zone(name: &str) -> Result<TimeZone, String> {
    let zone = ZONES.get(name).ok().filter(|zone| !zone.is_unknown());
    zone.ok_or_else(|| format!("{} is not a time zone; use an IANA name such as Europe/Berlin", quoted(name)))
}

fn to_local(name: &str, at: i64) -> Result<LocalTime, String> {
    let time = zone(name)?.to_datetime(Timestamp::from_second(at).map_err(|error| error.to_string())?);
    Ok(LocalTime {
        year: time.year(),
        month: time.month().unsigned_abs(),
        day: time.day().unsigned_abs(),
        hour: time.hour().unsigned_abs(),
        minute: time.minute().unsigned_abs(),
        second: time.second().unsigned_abs(),
    })
}

fn to_instant(name: &str, local: LocalTime) -> Result<i64, String> {
    let zone = zone(name)?;
    let [month, day, hour, minute, second] =
        [local.month, local.day, local.hour, local.minute, local.second].map(u8::cast_signed);
    let time = DateTime::new(local.year, month, day, hour, minute, second, 0).map_err(|error| error.to_string())?;
    let ambiguous = zone.to_ambiguous_timestamp(time);
    let skipped = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
    let earlier = ambiguous.earlier().map_err(|error| error.to_string())?;
    // Taking the jump itself keeps later wall times later, so no window ends before it starts.
    let jump = skipped.then(|| zone.following(earlier).next()).flatten();
    Ok(jump.map_or(earlier, |jump| jump.timestamp()).as_second())
}
