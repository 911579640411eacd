//! Each reason has a next step, for when neither the probe nor its kind has anything more exact to say.

use crate::reason::Reason;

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
        Reason::Overloaded | Reason::ServerError => {
            "The fault is the server's. Use `probe-runner wait` to learn when it is back."
        }
        Reason::HttpStatus => {
            "Check the address, and whatever stands between this machine and the server."
        }
        Reason::TooLarge => {
            "Send less, or use a model with a larger window. `run --find-limit` finds a size that works."
        }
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
