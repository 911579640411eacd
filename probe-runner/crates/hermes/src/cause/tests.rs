use model::reason::Reason;

use super::{local, of_answer, of_error, provider};
use crate::cron::job::JobMode;

#[test]
fn an_idle_run_is_the_providers_fault_only_if_it_waited_for_the_model() {
    let idle = "TimeoutError: Cron job 'quota 429' idle for 23s (limit 20s) — last activity: ";
    #[rustfmt::skip]
    let cases = [
        ("waiting for non-streaming API response", provider(Reason::Deadline)),
        ("initializing", local(Reason::Stuck)),
        ("executing tool: stream_logs", local(Reason::Stuck)),
    ];
    for (activity, expected) in cases {
        let error = format!("{idle}{activity}");
        assert_eq!(of_error(&error, JobMode::Agent), expected, "{error}");
    }
}

#[test]
fn a_providers_errors_have_their_reasons() {
    #[rustfmt::skip]
    let cases = [
        ("RuntimeError: Request timed out.", Reason::Deadline),
        ("RuntimeError: Connection error.", Reason::Connect),
        ("RuntimeError: HTTP 429: slow down", Reason::RateLimit),
        ("RuntimeError: HTTP 401: Insufficient balance", Reason::Quota),
        ("RuntimeError: HTTP 500: oops", Reason::ServerError),
        ("RuntimeError: Invalid API response after 3 retries: upstream server error (502, 1s)", Reason::Protocol),
        ("RuntimeError: Invalid API response after 3 retries: response time 12.8s", Reason::Protocol),
        ("RuntimeError: Unterminated string starting at: line 1 column 9 (char 8)", Reason::Cut),
        ("RuntimeError: vars() argument must have __dict__ attribute", Reason::Protocol),
        ("RuntimeError: [Errno 32] Broken pipe", Reason::Cut),
        ("RuntimeError: Hermes can't reach the model provider. Check the network.", Reason::Connect),
        ("InternalServerError: Error code: 500 - oops", Reason::ServerError),
        ("RuntimeError: Context length exceeded (144 tokens). Cannot compress further.", Reason::TooLarge),
        ("Agent completed but produced empty response (model error, timeout, or misconfiguration)", Reason::Empty),
    ];
    for (error, reason) in cases {
        assert_eq!(of_error(error, JobMode::Agent), provider(reason), "{error}");
    }
}

#[test]
fn local_errors_are_not_blamed_on_the_provider() {
    #[rustfmt::skip]
    let cases = [
        ("Script exited with code 3\nstderr:\nHTTP 429: rate limit, last activity: API response", Reason::ExitCode),
        ("Script timed out after 3s: /x.py", Reason::Deadline),
        ("Script not found: /x.py", Reason::Config),
        ("Interrupted by gateway shutdown before the run finished", Reason::Zombie),
        ("RuntimeError: Cron job 'a' has no model configured", Reason::Config),
        ("OSError: [Errno 122] Disk quota exceeded", Reason::ExitCode),
        ("RuntimeError: No usable credentials found for provider 'deepseek'", Reason::Config),
        ("unknown failure", Reason::ExitCode),
        ("The feed answered HTTP 429: rate limit, so I fetched nothing.", Reason::ExitCode),
        ("Connection error while fetching the feed", Reason::ExitCode),
        ("[CRON_FAILURE] HTTP 503 from the feed", Reason::ExitCode),
        ("[blocked_config] no key for deepseek", Reason::Config),
        ("Interrupted by shutdown before terminal completion", Reason::Zombie),
    ];
    for (error, reason) in cases {
        assert_eq!(of_error(error, JobMode::Agent), local(reason), "{error}");
    }
}

#[test]
fn a_status_that_a_script_job_quotes_is_not_the_providers() {
    let cause = of_error("RuntimeError: HTTP 429: slow down", JobMode::Script);
    assert_eq!(cause, local(Reason::ExitCode));
}

#[test]
fn an_answer_is_an_error_only_if_it_starts_as_one() {
    #[rustfmt::skip]
    let cases = [
        ("API call failed after 3 retries: HTTP 429: slow down", Some(provider(Reason::RateLimit))),
        ("API call failed after 3 retries: Request timed out.", Some(provider(Reason::Deadline))),
        ("HTTP 503: overloaded", Some(provider(Reason::Overloaded))),
        ("[CRON_FAILURE] the feed gave HTTP 429", Some(local(Reason::ExitCode))),
        ("I apologize, but I encountered an error while processing", Some(local(Reason::ExitCode))),
        ("HTTP 404: pages seen today\n- /a\n- /b", None),
        ("Yesterday an API call failed after 3 retries.", None),
    ];
    for (answer, expected) in cases {
        assert_eq!(of_answer(answer), expected, "{answer}");
    }
}
