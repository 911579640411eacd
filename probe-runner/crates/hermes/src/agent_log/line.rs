//! A line of the log that belongs to a cron run tells of one event.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use model::time::Millis;

const STAMP_LENGTH: usize = "2027-01-02 06:36:01,123".len();

#[derive(Debug, PartialEq)]
pub struct Line {
    /// The log gives no zone, so this holds only if Hermes's system has ours.
    pub at: Millis,
    /// The agent's session began at this time on Hermes's own clock face. The scheduler's lines have none.
    pub session: Option<DateTime>,
    pub event: Event,
}

#[derive(Debug, PartialEq)]
pub enum Event {
    RunBegan,
    TurnBegan(Callee),
    /// Hermes opens a client for each attempt, so this is no progress.
    Asked(Callee),
    /// Hermes logs this only if the reply had a usage.
    Answered {
        callee: Callee,
        prompt_tokens: u64,
        output_tokens: u64,
    },
    CallEnded,
    CallFailed(Callee),
    FellBack(Callee),
    ToolRan,
    HitIterationLimit,
    Other,
}

/// A line names as much as this of where a call went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Callee {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
}

impl Line {
    /// Gives the job's id too, from a line such as
    /// `2027-01-02 06:36:01,123 INFO [cron_<job>_<date>_<time>] logger: API call …`.
    pub fn parse<'a>(line: &'a str, zone: &TimeZone) -> Option<(&'a str, Self)> {
        let (stamp, rest) = split_stamp(line)?;
        let (job_id, session, event) = match rest.strip_prefix("[cron_") {
            Some(rest) => {
                let (session, rest) = rest.split_once("] ")?;
                let job_id = session.rsplitn(3, '_').nth(2)?;
                let began = DateTime::strptime("_%Y%m%d_%H%M%S", &session[job_id.len()..]).ok();
                let (_logger, message) = rest.split_once(": ")?;
                (job_id, began, Event::of_agent(message))
            }
            None => (job_begun_by(rest)?, None, Event::RunBegan),
        };
        let at = time_of(stamp, zone)?;
        Some((job_id, Self { at, session, event }))
    }
}

/// Tools that run side by side log from threads that name no run. Gives the time of such a line.
pub fn unowned_tool_in(line: &str, zone: &TimeZone) -> Option<Millis> {
    let (stamp, rest) = split_stamp(line)?;
    rest.strip_prefix("agent.tool_executor: ")
        .filter(|message| is_about_tool(message))?;
    time_of(stamp, zone)
}

/// Gives the stamp, and what follows the level.
fn split_stamp(line: &str) -> Option<(&str, &str)> {
    let (stamp, rest) = line.split_at_checked(STAMP_LENGTH)?;
    Some((stamp, rest.trim_start().split_once(' ')?.1))
}

fn time_of(stamp: &str, zone: &TimeZone) -> Option<Millis> {
    Some(
        zone.to_timestamp(stamp.parse().ok()?)
            .ok()?
            .as_millisecond(),
    )
}

fn is_about_tool(message: &str) -> bool {
    message.starts_with("tool ") || message.starts_with("Tool ")
}

fn job_begun_by(text: &str) -> Option<&str> {
    let name_and_id = text.strip_prefix("cron.scheduler: Running job '")?;
    name_and_id.rsplit_once("(ID: ")?.1.strip_suffix(')')
}

impl Event {
    fn of_agent(message: &str) -> Self {
        if let Some(call) = message.strip_prefix("API call #") {
            let count = |name| {
                field(call, name)
                    .and_then(|count| count.parse().ok())
                    .unwrap_or(0)
            };
            return Self::Answered {
                callee: Callee::in_fields(call),
                prompt_tokens: count("in="),
                output_tokens: count("out="),
            };
        }
        if let Some(call) = message.strip_prefix("API call failed") {
            return Self::CallFailed(Callee::in_fields(before(" summary=", call)));
        }
        if let Some(turn) = message.strip_prefix("conversation turn:") {
            return Self::TurnBegan(Callee::in_fields(before(" msg=", turn)));
        }
        if let Some(change) = message.strip_prefix("Fallback activated: ") {
            return Self::FellBack(Callee::after_arrow(change).unwrap_or_default());
        }
        if message.starts_with("Turn ended") && message.contains("reason=max_iterations_reached") {
            return Self::HitIterationLimit;
        }
        if let Some(client) = message.strip_prefix("OpenAI client created") {
            return Self::Asked(Callee::in_fields(client));
        }
        if message.starts_with("OpenAI client closed") {
            return Self::CallEnded;
        }
        if is_about_tool(message) {
            return Self::ToolRan;
        }
        Self::Other
    }
}

impl Callee {
    fn in_fields(fields: &str) -> Self {
        let text = |name| field(fields, name).map(str::to_owned);
        Self {
            provider: text("provider="),
            model: text("model="),
            base_url: text("base_url="),
        }
    }

    /// Reads `OLD → NEW (PROVIDER)`.
    fn after_arrow(change: &str) -> Option<Self> {
        let (_, new) = change.split_once(" → ")?;
        let (model, provider) = new.trim_end().strip_suffix(')')?.rsplit_once(" (")?;
        Some(Self {
            provider: Some(provider.to_owned()),
            model: Some(model.to_owned()),
            base_url: None,
        })
    }
}

/// What follows such a label is the provider's or the user's own text, and could hold anything.
fn before<'a>(label: &str, text: &'a str) -> &'a str {
    text.split_once(label).map_or(text, |(fields, _)| fields)
}

fn field<'a>(fields: &'a str, name: &str) -> Option<&'a str> {
    fields
        .split(' ')
        .find_map(|field| field.strip_prefix(name))
        .filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINE: &str = "1970-01-01 00:00:01,500 INFO [cron_a_b_19700101_080001] \
                        agent.conversation_loop: API call #1: model=m provider=custom in=1000 out=5";

    fn callee(provider: &str, model: &str) -> Callee {
        Callee {
            provider: Some(provider.into()),
            model: Some(model.into()),
            base_url: None,
        }
    }

    #[test]
    fn a_call_gives_its_job_session_time_and_size() {
        let line = Line {
            at: 1500,
            session: "1970-01-01T08:00:01".parse().ok(),
            event: Event::Answered {
                callee: callee("custom", "m"),
                prompt_tokens: 1000,
                output_tokens: 5,
            },
        };
        assert_eq!(Line::parse(LINE, &TimeZone::UTC), Some(("a_b", line)));
    }

    #[test]
    fn each_message_has_its_event() {
        #[rustfmt::skip]
        let cases = [
            ("API call failed (attempt 1/3) provider=p model=m summary=base_url=x", Event::CallFailed(callee("p", "m"))),
            ("conversation turn: session=s model=m provider=p msg='base_url=x'", Event::TurnBegan(callee("p", "m"))),
            ("Fallback activated: old → new (spare)", Event::FellBack(callee("spare", "new"))),
            ("Turn ended: reason=max_iterations_reached(6/6) model=m", Event::HitIterationLimit),
            ("Turn ended: reason=text_response(finish_reason=stop)", Event::Other),
            ("tool terminal completed (0.06s, 45 chars)", Event::ToolRan),
            ("Tool terminal returned error (0.06s): no", Event::ToolRan),
            ("OpenAI client created (chat_completion_request, shared=False) provider=p model=m", Event::Asked(callee("p", "m"))),
            ("OpenAI client closed (request_complete, shared=False)", Event::CallEnded),
        ];
        for (message, event) in cases {
            assert_eq!(Event::of_agent(message), event, "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn a_damaged_line_counts_only_if_it_still_names_a_run(
            at in 0..LINE.len(),
            cut in 0..30usize,
            noise in "\\PC{0,6}",
        ) {
            let before = &LINE[..at];
            let after = LINE.get(at + cut..).unwrap_or_default();
            let line = format!("{before}{noise}{after}");
            prop_assert!(Line::parse(&line, &TimeZone::UTC).is_none() || line.contains("[cron_"));
        }
    }
}
