//! Time that the machine spent asleep does not age a heartbeat or an output.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use model::sleep_log::SleepLog;
use model::text::human;

#[derive(Clone, Copy)]
pub struct Age {
    pub awake: Duration,
    asleep: Duration,
}

impl Age {
    /// A time in the future has no age.
    pub fn of(time: Timestamp, sleep_log: &SleepLog) -> Self {
        let whole = Duration::try_from(Timestamp::now().duration_since(time)).unwrap_or_default();
        let asleep = sleep_log.asleep_since(time.as_millisecond()).min(whole);
        Self {
            awake: whole.saturating_sub(asleep),
            asleep,
        }
    }
}

impl fmt::Display for Age {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} old", human::duration(self.awake))?;
        if !self.asleep.is_zero() {
            let asleep = human::duration(self.asleep);
            write!(formatter, " (not counting {asleep} asleep)")?;
        }
        Ok(())
    }
}
