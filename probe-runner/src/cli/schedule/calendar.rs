//! An interval as times on the clock, which is all that cron knows, and all that a sleeping machine catches up on.

use std::time::Duration;

const MINUTES_A_DAY: u64 = 1440;
const MINUTES_A_WEEK: u64 = 7 * MINUTES_A_DAY;
/// A laptop is likely to be open by then.
const DAILY_HOUR: u64 = 9;

pub enum Calendar {
    EveryMinutes(u64),
    EveryHours { hours: u64, minute: u64 },
    Daily { hour: u64, minute: u64 },
    Mondays { hour: u64, minute: u64 },
}

impl Calendar {
    /// `None` unless `every` is a divisor of an hour or a day, or a week. `minute` is for those of an hour or more.
    pub fn of(every: Duration, minute: u64) -> Option<Self> {
        let minutes = every.as_secs() / 60;
        match minutes {
            _ if every != Duration::from_mins(minutes) => None,
            MINUTES_A_DAY => Some(Self::Daily {
                hour: DAILY_HOUR,
                minute,
            }),
            MINUTES_A_WEEK => Some(Self::Mondays {
                hour: DAILY_HOUR,
                minute,
            }),
            1..60 if 60u64.is_multiple_of(minutes) => Some(Self::EveryMinutes(minutes)),
            60.. if minutes.is_multiple_of(60) && MINUTES_A_DAY.is_multiple_of(minutes) => {
                Some(Self::EveryHours {
                    hours: minutes / 60,
                    minute,
                })
            }
            _ => None,
        }
    }

    /// The longest interval that has a calendar and divides `every`.
    pub fn longest_within(every: Duration) -> Option<Duration> {
        let whole_hours = (60..=MINUTES_A_DAY).step_by(60);
        let candidates = (1..60)
            .chain(whole_hours)
            .chain([MINUTES_A_WEEK])
            .map(Duration::from_mins);
        let dividing = candidates.filter(|part| every.as_nanos().is_multiple_of(part.as_nanos()));
        dividing.filter(|part| Self::of(*part, 0).is_some()).max()
    }

    pub fn for_cron(&self) -> String {
        match *self {
            Self::EveryMinutes(1) => "* * * * *".to_owned(),
            Self::EveryMinutes(minutes) => format!("*/{minutes} * * * *"),
            Self::EveryHours { hours: 1, minute } => format!("{minute} * * * *"),
            Self::EveryHours { hours, minute } => format!("{minute} */{hours} * * *"),
            Self::Daily { hour, minute } => format!("{minute} {hour} * * *"),
            Self::Mondays { hour, minute } => format!("{minute} {hour} * * 1"),
        }
    }

    pub fn for_systemd(&self) -> String {
        match *self {
            Self::EveryMinutes(minutes) => format!("*:00/{minutes}"),
            Self::EveryHours { hours, minute } => format!("00/{hours}:{minute:02}"),
            Self::Daily { hour, minute } => format!("{hour:02}:{minute:02}"),
            Self::Mondays { hour, minute } => format!("Mon {hour:02}:{minute:02}"),
        }
    }

    /// launchd has no steps, so each time is listed with its keys.
    pub fn for_launchd(&self) -> Vec<Vec<(&'static str, u64)>> {
        match *self {
            Self::EveryMinutes(minutes) => (0..60)
                .step_by(minutes as usize)
                .map(|minute| vec![("Minute", minute)])
                .collect(),
            Self::EveryHours { hours: 1, minute } => vec![vec![("Minute", minute)]],
            Self::EveryHours { hours, minute } => (0..24)
                .step_by(hours as usize)
                .map(|hour| vec![("Hour", hour), ("Minute", minute)])
                .collect(),
            Self::Daily { hour, minute } => vec![vec![("Hour", hour), ("Minute", minute)]],
            Self::Mondays { hour, minute } => {
                vec![vec![("Weekday", 1), ("Hour", hour), ("Minute", minute)]]
            }
        }
    }
}
