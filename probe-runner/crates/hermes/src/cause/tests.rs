use model::reason::Reason;

use super::{local, of_error, provider};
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
