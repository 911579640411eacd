//! The next step for each reason, where the probe had nothing more exact to say.

use crate::reason::Reason;

pub fn for_reason(reason: Reason, kind: &crate::kind::Kind) -> Option<&'static str> {
    use Reason::*;
    let is_provider = matches!(kind.name(), "llm" | "call");
    Some(match reason {
        Ok | Interrupted | Overlap | Blocked | Lost | Unfamiliar(_) => return None,
        _ if kind.name() == "wechat-ban"
            && matches!(reason, Deadline | Slept | ProbeError | Config) =>
        {
            "Keep the job paused: nothing is known about a ban."
        }
        Fallback => "The first provider did not serve. Probe it by itself to see why.",
        Unverified => {
            "Nothing shows that the input was read. Check that the answer is the model's and not a gateway's."
        }
        Leaked => "Make it wait for the processes that it starts.",
        Flaky | Slow => "Nothing to do unless it repeats: see `probe-runner history --summary`.",
        Deadline if is_provider => {
            "The provider hangs. Hold its jobs, and use `probe-runner wait` to learn when it is back."
        }
        Deadline => {
            "It was killed at its deadline. Find what it was waiting for, or give it longer."
        }
        Stuck => "It is alive but doing nothing. Look at its log, then restart it.",
        ExitCode if kind.name() == "job" => "Read the job's own output for the cause.",
        ExitCode => "Read its output for the cause.",
        Signal => "Something else killed it, or it crashed. KILL often means that memory ran out.",
        Connect => "Check the address, that the server is up, and whether a proxy is needed.",
        Tls => {
            "Check the server's certificate and this machine's clock. For a private CA, set ca_file."
        }
        Auth => "The key was rejected. Check that it is current and belongs to this provider.",
        Overloaded | ServerError => {
            "The fault is the server's. Use `probe-runner wait` to learn when it is back."
        }
        HttpStatus => "Check the address, and whatever stands between this machine and the server.",
        TooLarge => {
            "Send less, or use a model with a larger window. `run --find-limit` finds a size that works."
        }
        Refused => {
            "The provider's content filter refused the request. Sending it again will not help."
        }
        Cut => "The connection broke. If it repeats, suspect a proxy or a gateway's time limit.",
        Protocol if is_provider => {
            "Check that base_url is the API's address and that `api` names its wire."
        }
        Protocol => "Check that the address leads to the service that you expect.",
        ContainerDown => "Start the container: see `docker ps -a`.",
        RateLimit => "Send less for a while; the limit clears by itself.",
        Quota => "The account is out of credit or allowance. Top it up, or wait for its reset.",
        Banned => "Keep the jobs that use it paused.",
        Empty => "It reported success but produced nothing. Treat it as down.",
        Truncated => {
            "The server drops input without saying so. Raise its context window, or send less."
        }
        Expectation => "It reported success without doing its work. Read its output.",
        Zombie => "It died without finishing. Start it again.",
        Stale => "It has not reported in time. Check that it is still scheduled.",
        Config if is_provider => {
            "Check the provider's address, model and key: `run --dry-run` shows them."
        }
        Config => "Fix the set-up; nothing is known about the target.",
        DockerUnavailable => {
            "Start Docker, or set DOCKER_HOST. Nothing is known about the container."
        }
        SessionExpired => "Log in again, then probe again.",
        ProbeError => "The probe broke, so nothing is known about the target.",
        Slept => "Run it again now that the machine is awake.",
        Offline => "This machine has no network. Nothing is known about the target.",
    })
}
