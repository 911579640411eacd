//! Only an article shows that there is no ban, and only one code shows that there is.

use model::finding::Finding;
use model::reason::Reason;
use serde_json::Number;

use super::report::{ScriptError, ScriptReport};

const ACCEPTED: i64 = 0;
const INVALID_ARGUMENTS: i64 = 200_002;
const INVALID_SESSION: i64 = 200_003;
const FREQUENCY_CONTROL: i64 = 200_013;
const INVALID_TOKEN: i64 = 200_040;

const PASSED_ADVICE: &str = "Run `probe-runner preflight JOB` before you re-enable the job.";
const EMPTY_ADVICE: &str = "Keep the job paused: it would fetch nothing. If that account has no articles, try another with --fakeid.";
const BANNED_ADVICE: &str = "Keep the job paused. Waiting may not lift this, as WeChat may have closed the endpoint, and a renewed cookie alone proves nothing: only a pass from this probe does.";
const LOG_IN_ADVICE: &str = "Log in again in we-mp-rss, then run `probe-runner wechat-ban`. A renewed cookie alone proves nothing: keep the job paused until this probe passes.";
const FAKEID_ADVICE: &str =
    "Keep the job paused, and give the --fakeid of an account that still exists.";
const UNKNOWN_CODE_ADVICE: &str = "Keep the job paused: this is neither a pass nor a known ban.";
const UNANSWERED_ADVICE: &str = "Keep the job paused: nothing is known about a ban.";

pub fn judge(report: &ScriptReport, exit_code: i32) -> Finding {
    if let Some(code) = report.ret.as_ref().and_then(Number::as_i64) {
        return from_code(code, report);
    }
    match report.error {
        Some(error) => from_error(error, report),
        None => from_exit_code(exit_code),
    }
}

fn from_code(code: i64, report: &ScriptReport) -> Finding {
    let said = match report.message.as_deref() {
        None | Some("") => code.to_string(),
        Some(message) => format!("{code} {message}"),
    };
    match code {
        ACCEPTED if report.articles > Some(0) => {
            Finding::new(Reason::Ok, "WeChat returned an article").advise(PASSED_ADVICE)
        }
        ACCEPTED => {
            let summary = "WeChat accepted the request but returned no article";
            Finding::new(Reason::Empty, summary).advise(EMPTY_ADVICE)
        }
        FREQUENCY_CONTROL => {
            let summary = format!("WeChat refused the article list ({said})");
            Finding::new(Reason::Banned, summary).advise(BANNED_ADVICE)
        }
        INVALID_SESSION | INVALID_TOKEN => {
            let summary =
                format!("the login has expired ({said}), so nothing is known about a ban");
            Finding::new(Reason::SessionExpired, summary).advise(LOG_IN_ADVICE)
        }
        INVALID_ARGUMENTS => {
            let summary =
                format!("WeChat rejected the fakeid ({said}), so nothing is known about a ban");
            Finding::new(Reason::Config, summary).advise(FAKEID_ADVICE)
        }
        _ => {
            let summary = format!("WeChat answered with a code that we do not know ({said})");
            Finding::new(Reason::ProbeError, summary).advise(UNKNOWN_CODE_ADVICE)
        }
    }
}

fn from_error(error: ScriptError, report: &ScriptReport) -> Finding {
    let cause = report.cause.as_deref().unwrap_or_default();
    let unanswered = |reason, what: &str| {
        Finding::new(reason, format!("{what} ({cause})")).advise(UNANSWERED_ADVICE)
    };
    match error {
        ScriptError::NoLogin => {
            let summary = "we-mp-rss is not logged in, so no request was sent";
            Finding::new(Reason::SessionExpired, summary).advise(LOG_IN_ADVICE)
        }
        ScriptError::NoFeed => {
            let summary = "found no feed in /app/data/*.db to take a fakeid from";
            Finding::new(Reason::Config, summary).advise("Give one with --fakeid.")
        }
        ScriptError::Tls => unanswered(Reason::Tls, "WeChat's certificate was not accepted"),
        ScriptError::Offline => unanswered(Reason::Offline, "the container has no route to WeChat"),
        ScriptError::Connect => {
            unanswered(Reason::Connect, "the container cannot connect to WeChat")
        }
        ScriptError::Cut => unanswered(Reason::Cut, "WeChat's reply was cut off"),
        ScriptError::Status => unanswered(
            Reason::HttpStatus,
            "WeChat did not answer with its usual reply",
        ),
        ScriptError::Shape => unanswered(
            Reason::Protocol,
            "WeChat's reply has no readable result code",
        ),
        ScriptError::Broke => {
            let phase = report.phase.as_deref().unwrap_or("starting");
            unanswered(
                Reason::ProbeError,
                &format!("the probe broke while {phase}"),
            )
        }
    }
}

fn from_exit_code(exit_code: i32) -> Finding {
    // A shell exits with these when it cannot run or cannot find a program.
    if matches!(exit_code, 126 | 127) {
        let summary = "found no Python with `requests` in the container";
        return Finding::new(Reason::Config, summary)
            .advise("Name the app's interpreter with --python.");
    }
    let summary = format!("the probe in the container exited with code {exit_code} and no result");
    Finding::new(Reason::ProbeError, summary)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn finding(line: &Value) -> Finding {
        judge(&ScriptReport::parse(line.to_string().as_bytes()), 0)
    }

    #[test]
    fn each_of_wechats_codes_has_its_reason() {
        for (ret, articles, reason) in [
            (0, 1, Reason::Ok),
            (0, 0, Reason::Empty),
            (200_013, 0, Reason::Banned),
            (200_013, 1, Reason::Banned),
            (200_003, 0, Reason::SessionExpired),
            (200_040, 0, Reason::SessionExpired),
            (200_002, 0, Reason::Config),
            (200_001, 0, Reason::ProbeError),
            (-1, 0, Reason::ProbeError),
        ] {
            let line = json!({"ret": ret, "articles": articles, "message": ""});
            assert_eq!(finding(&line).reason, reason, "{line}");
        }
    }

    #[test]
    fn each_of_the_scripts_errors_has_its_reason() {
        for (error, reason) in [
            ("no-login", Reason::SessionExpired),
            ("no-feed", Reason::Config),
            ("tls", Reason::Tls),
            ("offline", Reason::Offline),
            ("connect", Reason::Connect),
            ("cut", Reason::Cut),
            ("status", Reason::HttpStatus),
            ("shape", Reason::Protocol),
            ("broke", Reason::ProbeError),
            ("unheard-of", Reason::ProbeError),
        ] {
            assert_eq!(finding(&json!({"error": error})).reason, reason, "{error}");
        }
    }

    #[test]
    fn a_script_that_says_nothing_never_passes() {
        for (exit_code, reason) in [
            (0, Reason::ProbeError),
            (1, Reason::ProbeError),
            (126, Reason::Config),
            (127, Reason::Config),
        ] {
            let finding = judge(&ScriptReport::default(), exit_code);
            assert_eq!(finding.reason, reason, "{exit_code}");
        }
    }

    #[test]
    fn a_summary_quotes_what_was_said() {
        for (line, summary) in [
            (
                json!({"ret": 200_013, "message": "freq control"}),
                "WeChat refused the article list (200013 freq control)",
            ),
            (
                json!({"ret": 200_013, "message": ""}),
                "WeChat refused the article list (200013)",
            ),
            (
                json!({"error": "broke", "kind": "OSError", "phase": "waiting for WeChat"}),
                "the probe broke while waiting for WeChat (OSError)",
            ),
        ] {
            assert_eq!(finding(&line).summary, summary);
        }
    }
}
