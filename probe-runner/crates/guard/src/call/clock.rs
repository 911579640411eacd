//! Only output moves an attempt's clock, which starts before the connection does.

use std::time::Duration;

use model::text::human;
use probes::llm::reply::Reply;
use tokio::time::{Instant, timeout_at};

/// A silence of this share of its limit shows trouble, even if the client's own timeout cuts it short.
const TROUBLING_SHARE: u32 = 4;

pub struct Clock {
    started: Instant,
    first_output: Duration,
    next_output: Duration,
    end: Instant,
    last_output: Option<Instant>,
    progress: usize,
    /// Silence means nothing while a reply comes whole, or once its finish reason has come.
    minds_silence: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    Silence,
    End,
}

impl Clock {
    pub fn start(first_output: Duration, next_output: Duration, time_left: Duration) -> Self {
        let started = Instant::now();
        Self {
            started,
            first_output,
            next_output,
            end: started + time_left,
            last_output: None,
            progress: 0,
            minds_silence: true,
        }
    }

    pub fn ignore_silence(&mut self) {
        self.minds_silence = false;
    }

    pub fn postpone_end(&mut self, end: Instant) {
        self.end = end;
    }

    pub fn note(&mut self, reply: &Reply) {
        let progress = reply.progress();
        let is_output = match self.last_output {
            None => reply.has_output(),
            Some(_) => progress > self.progress,
        };
        if is_output {
            self.last_output = Some(Instant::now());
            self.progress = progress;
        }
        if reply.has_ended() {
            self.ignore_silence();
        }
    }

    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Result<T, Alarm> {
        let (at, alarm) = self.next_alarm();
        // A timeout never fires on work that is always ready, as a flood of keep-alives is.
        if Instant::now() >= at {
            return Err(alarm);
        }
        timeout_at(at, work).await.map_err(|_| alarm)
    }

    pub fn is_output_flowing(&self) -> bool {
        let has_been_mostly_silent = self.silence() > self.started.elapsed() / 2;
        self.last_output.is_some() && !has_been_mostly_silent && !self.silence_shows_trouble()
    }

    /// Says whether running out of time now shows anything about the provider's health.
    pub fn silence_shows_trouble(&self) -> bool {
        self.silence() >= self.longest_silence() / TROUBLING_SHARE
    }

    pub fn has_reached_silence_limit(&self) -> bool {
        self.silence() >= self.longest_silence()
    }

    pub fn describe(&self, alarm: Alarm) -> String {
        let limit = human::duration(self.longest_silence());
        let waited = human::duration(self.started.elapsed());
        match (alarm, self.last_output) {
            (Alarm::Silence, None) => format!("no output in {limit}"),
            (Alarm::Silence, Some(_)) => format!("its output stopped for {limit}"),
            (Alarm::End, None) => format!("no output in the {waited} that the call had left"),
            (Alarm::End, Some(_)) => {
                format!("the answer was not whole after the {waited} that the call had left")
            }
        }
    }

    fn next_alarm(&self) -> (Instant, Alarm) {
        let stall = self.silent_since() + self.longest_silence();
        if self.minds_silence && stall < self.end {
            (stall, Alarm::Silence)
        } else {
            (self.end, Alarm::End)
        }
    }

    fn silent_since(&self) -> Instant {
        self.last_output.unwrap_or(self.started)
    }

    fn silence(&self) -> Duration {
        self.silent_since().elapsed()
    }

    fn longest_silence(&self) -> Duration {
        match self.last_output {
            None => self.first_output,
            Some(_) => self.next_output,
        }
    }
}
