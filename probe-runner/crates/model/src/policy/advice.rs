//! Each reason has a next step, for when neither the probe nor its kind has anything more exact to say.

use crate::kind::Kind;
use crate::reason::Reason;
use crate::record::Record;
use crate::text::escape::shell_line;

/// Advice calls us this where it gives a command.
const PROGRAM: &str = "probe-runner";

/// Makes the commands in a record's advice work as typed, and adds the one that takes its reader further.
/// `own_flags` choose the configuration and the history that the run had.
pub fn complete(record: &mut Record, is_runnable_by_name: bool, own_flags: &[String]) {
    let follow_up = follow_up(record, is_runnable_by_name);
    let Some(advice) = &mut record.advice else {
        return;
    };
    if let Some(follow_up) = follow_up {
        advice.insert_str(
            advice.find('\n').unwrap_or(advice.len()),
            &format!(" {follow_up}"),
        );
    }
    if !own_flags.is_empty() {
        let flags = shell_line(own_flags.iter().map(String::as_str));
        for opening in ["`", ": "] {
            *advice = advice.replace(
                &format!("{opening}{PROGRAM} "),
                &format!("{opening}{PROGRAM} {flags} "),
            );
        }
    }
}

fn follow_up(record: &Record, is_runnable_by_name: bool) -> Option<String> {
    let command = |words: &[&str]| format!("`{PROGRAM} {}`", shell_line(words.iter().copied()));
    let has_output = !record.output.stdout.is_empty() || !record.output.stderr.is_empty();
    if record.kind == Kind::JOB && has_output {
        return Some(format!(
            "{} has the end of its output.",
            command(&["show", &record.id])
        ));
    }
    if !is_runnable_by_name {
        return None;
    }
    let name = record.probe.as_str();
    let wait = || format!("{} ends when it is back.", command(&["wait", name]));
    let is_llm = record.kind == Kind::LLM;
    match record.reason {
        Reason::Overloaded | Reason::ServerError => Some(wait()),
        Reason::Deadline | Reason::Cut | Reason::Empty if is_llm => Some(wait()),
        Reason::TooLarge if is_llm => Some(format!(
            "{} finds a size that works.",
            command(&["run", name, "--find-limit"])
        )),
        Reason::Config if is_llm && !record.attempts.is_empty() => Some(format!(
            "{} shows what is sent where.",
            command(&["run", name, "--dry-run"])
        )),
        _ => None,
    }
}

pub fn for_reason(reason: Reason) -> Option<&'static str> {
    let advice = match reason {
        Reason::Ok
        | Reason::Interrupted
        | Reason::Overlap
        | Reason::Blocked
        | Reason::Lost
        | Reason::Unfamiliar(_) => return None,
        Reason::Fallback => "The first provider did not serve. Probe it by itself to see why.",
        Reason::Unverified => {
            "Nothing shows that the input was read. Check that the answer is the model's and not a gateway's."
        }
        Reason::Leaked => "Make it wait for the processes that it starts.",
        Reason::Flaky | Reason::Slow => {
            "Nothing to do unless it repeats: see `probe-runner history --summary`."
        }
        Reason::Deadline => {
            "It was killed at its deadline. Find what it was waiting for, or give it longer."
        }
        Reason::Stuck => "It is alive but doing nothing. Look at its log, then restart it.",
        Reason::ExitCode => "Read its output for the cause.",
        Reason::Signal => {
            "Something else killed it, or it crashed. KILL often means that memory ran out."
        }
        Reason::Connect => {
            "Check the address, that the server is up, and whether a proxy is needed."
        }
        Reason::Tls => {
            "Check the server's certificate and this machine's clock. For a private CA, set ca_file."
        }
        Reason::Auth => {
            "The key was rejected. Check that it is current and belongs to this provider."
        }
        Reason::Overloaded | Reason::ServerError => "The fault is the server's.",
        Reason::HttpStatus => {
            "Check the address, and whatever stands between this machine and the server."
        }
        Reason::TooLarge => "Send less, or use a model with a larger window.",
        Reason::Refused => {
            "The provider's content filter refused the request. Sending it again will not help."
        }
        Reason::Cut => {
            "The connection broke. If it repeats, suspect a proxy or a gateway's time limit."
        }
        Reason::Protocol => "Check that the address leads to the service that you expect.",
        Reason::ContainerDown => "Start the container: see `docker ps -a`.",
        Reason::RateLimit => "Send less for a while; the limit clears by itself.",
        Reason::Quota => {
            "The account is out of credit or allowance. Top it up, or wait for its reset."
        }
        Reason::Banned => "Keep the jobs that use it paused.",
        Reason::Empty => "It reported success but produced nothing. Treat it as down.",
        Reason::Truncated => {
            "The server drops input without saying so. Raise its context window, or send less."
        }
        Reason::Expectation => "It reported success without doing its work. Read its output.",
        Reason::Zombie => "It died without finishing. Start it again.",
        Reason::Stale => "It has not reported in time. Check that it is still scheduled.",
        Reason::Config => "Fix the set-up; nothing is known about the target.",
        Reason::DockerUnavailable => {
            "Start Docker, or set DOCKER_HOST. Nothing is known about the container."
        }
        Reason::SessionExpired => "Log in again, then probe again.",
        Reason::ProbeError => "The probe broke, so nothing is known about the target.",
        Reason::Slept => "Run it again now that the machine is awake.",
        Reason::Offline => "This machine has no network. Nothing is known about the target.",
    };
    Some(advice)
}
