//! A guard for one job lasts as long as the job does. The job is given a token in place of the provider's key.

use std::env;
use std::fmt::Write;

use engine::context::Context;
use engine::events::Warning;
use engine::session::Session;
use engine::workflows::timeout::{self, Ended};
use model::secret::Secret;
use model::values::ListenAddress;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use probes::net::proxy;
use tokio::sync::oneshot;
use warden::Job;

use crate::error::Error;
use crate::routes::{Routes, Served};
use crate::server::{self, Listener, Server};

const ADDRESS_VARIABLES: [&str; 3] = ["OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"];
const KEY_VARIABLES: [&str; 2] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];
const NAME_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const TOKEN_BYTES: usize = 24;

pub struct GuardedJob<'a> {
    pub provider: &'a str,
    /// With a name the job has its own history, lock and gates, as under `timeout`.
    pub name: Option<&'a str>,
    pub job: Job,
}

/// `on_end` is called as soon as the job has ended.
pub fn run(
    context: &Context,
    guarded: GuardedJob,
    on_end: impl FnOnce(&Ended),
) -> Result<Ended, Error> {
    let GuardedJob {
        provider,
        name,
        mut job,
    } = guarded;
    let listener = Listener::bind(ListenAddress::ANY_FREE_PORT)?;
    let routes = Routes::load(
        context,
        &context.read_config(),
        Served::Only(provider),
        listener.address,
    )?;
    for shortcoming in &routes.shortcomings {
        context.warn(&Warning::Mistake(&shortcoming.to_string()));
    }
    let token = new_token()?;
    job.env = variables(&listener, provider, &token);

    let mut serving = Ok(());
    let companion = async |session: &Session<'_>, job_ended: oneshot::Receiver<()>| {
        let server = Server::new(session, routes, Some(token));
        let stop_with_job = async {
            let _ = job_ended.await;
            server.abort();
        };
        (serving, ()) = tokio::join!(server::serve(&server, listener), stop_with_job);
    };
    let ended = timeout::run_beside(context, name, job, Some(provider), on_end, companion)?;
    serving.map(|()| ended)
}

fn new_token() -> Result<Secret, Error> {
    let mut bytes = [0; TOKEN_BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::NoRandomness(std::io::Error::other(error.to_string())))?;
    let mut token = "guard-".to_owned();
    for byte in bytes {
        let _ = write!(token, "{byte:02x}");
    }
    Ok(Secret::new(token))
}

fn variables(listener: &Listener, provider: &str, token: &Secret) -> Vec<(String, String)> {
    let name = utf8_percent_encode(provider, NAME_IN_PATH);
    let base_url = format!("{}/{name}", listener.base_url());
    let mut variables = Vec::new();
    for name in ADDRESS_VARIABLES {
        variables.push((name.to_owned(), base_url.clone()));
    }
    for name in KEY_VARIABLES {
        variables.push((name.to_owned(), token.expose().to_owned()));
    }
    if let Some(exceptions) = proxy_exceptions(listener) {
        for name in proxy::EXCEPTION_VARIABLES {
            variables.push((name.to_owned(), exceptions.clone()));
        }
    }
    variables
}

/// Python would send even a request for loopback to the proxy, with the prompt and the token.
fn proxy_exceptions(listener: &Listener) -> Option<String> {
    let mut addresses = proxy::ADDRESS_VARIABLES.iter();
    if !addresses.any(|name| env::var_os(name).is_some()) {
        return None;
    }
    let host = listener.address.ip();
    let mut exceptions = proxy::EXCEPTION_VARIABLES.iter();
    match exceptions.find_map(|name| env::var(name).ok().filter(|list| !list.is_empty())) {
        Some(everything) if everything == "*" => None,
        Some(list) => Some(format!("{list},{host}")),
        None => Some(host.to_string()),
    }
}
