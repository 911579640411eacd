//! These give `call` its units of work, and a provider to send them to.

use simulator::{Reply, Request, Simulator, wire};

use crate::support::{Sandbox, provider_chain, text};

/// Makes a sandbox with the units `a`, `b` and `c`. Each holds its own name.
pub fn with_units(configuration: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(configuration);
    for name in ["a", "b", "c"] {
        sandbox.write(name, name);
    }
    sandbox
}

/// Makes the same sandbox, with `server` as its only provider.
pub fn calling(server: &Simulator) -> Sandbox {
    with_units(&provider_chain(server, &["m"]))
}

pub fn prompt(request: &Request) -> &str {
    text(&request.json["messages"][0]["content"])
}

/// Thinks, and then answers `re: PROMPT`.
pub fn echo(request: &Request) -> Reply {
    let answer = format!("<think>hm</think>\nre: {}", prompt(request));
    wire::answer(request, &answer, Some(9))
}
