//! Wall-clock time is counted as the store keeps it, in milliseconds since the epoch.

use std::time::Duration;

use jiff::Timestamp;

pub type Millis = i64;

pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);

/// A few of these can be added to a time without overflow.
const LONGEST: Millis = Millis::MAX / 4;

pub fn millis(duration: Duration) -> Millis {
    Millis::try_from(duration.as_millis()).map_or(LONGEST, |millis| millis.min(LONGEST))
}

/// A negative length counts as zero.
pub fn duration(length: Millis) -> Duration {
    Duration::from_millis(length.max(0).unsigned_abs())
}

/// It is zero if `later` is not later, as after the clock was set back.
pub fn between(earlier: Millis, later: Millis) -> Duration {
    duration(later.saturating_sub(earlier))
}

/// It does not matter which time is the earlier.
pub fn distance(one: Millis, other: Millis) -> Duration {
    Duration::from_millis(one.abs_diff(other))
}

/// A time beyond the calendar becomes the nearer end of it.
pub fn timestamp(time: Millis) -> Timestamp {
    let nearer_end = if time < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    };
    Timestamp::from_millisecond(time).unwrap_or(nearer_end)
}

/// A time that is RFC 3339 in JSON, always with three decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct Time(pub Millis);

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", timestamp(self.0)))
    }
}

impl<'de> serde::Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Timestamp::deserialize(deserializer).map(|time| Self(time.as_millisecond()))
    }
}
