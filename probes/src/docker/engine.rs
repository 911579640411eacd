//! This finds the Docker engine without a shell's environment.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use bollard::{API_DEFAULT_VERSION, Docker};
use model::finding::Failure;
use model::phase::Phase;
use model::reason::Reason;
use model::text::errors;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warden::files;

use crate::reporter::Reporter;

/// This is longer than any run: the warden holds the real deadline.
const CLIENT_TIMEOUT_SECONDS: u64 = 365 * 86_400;
const DEFAULT_SOCKET: &str = "/var/run/docker.sock";
const SOCKETS_UNDER_HOME: [&str; 8] = [
    ".docker/run/docker.sock",
    ".docker/desktop/docker.sock",
    ".orbstack/run/docker.sock",
    ".colima/default/docker.sock",
    ".colima/docker.sock",
    ".config/colima/default/docker.sock",
    ".rd/docker.sock",
    ".local/share/containers/podman/machine/podman.sock",
];
const LARGEST_CONFIG: u64 = 4 * files::MIB;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(
        "no engine at {DEFAULT_SOCKET}, nor at the sockets of Docker Desktop, OrbStack, Colima or Podman"
    )]
    NoneListens,
    #[error("the Docker context `{name}` is not defined in {}", folder.display())]
    UndefinedContext { name: String, folder: PathBuf },
    #[error("cannot read {}: {cause}", path.display())]
    UnreadableConfig { path: PathBuf, cause: io::Error },
}

/// This is what the environment says about which engine to use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EngineChoice {
    host: Option<String>,
    context: Option<String>,
    config_folder: Option<PathBuf>,
    home: PathBuf,
    wants_tls: bool,
}

impl EngineChoice {
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>, home: &Path) -> Self {
        Self {
            host: variable("DOCKER_HOST"),
            context: variable("DOCKER_CONTEXT"),
            config_folder: variable("DOCKER_CONFIG").map(PathBuf::from),
            home: home.to_owned(),
            wants_tls: variable("DOCKER_TLS_VERIFY").is_some(),
        }
    }

    /// Gives the engine's address. An explicit choice is final, even if nothing answers there.
    pub fn address(&self) -> Result<String, EngineError> {
        if let Some(host) = &self.host {
            return Ok(host.clone());
        }
        let folder = match &self.config_folder {
            Some(folder) => folder.clone(),
            None => self.home.join(".docker"),
        };
        let context = match &self.context {
            Some(context) => Some(context.clone()),
            None => current_context(&folder)?,
        };
        match context.as_deref() {
            None | Some("" | "default") => first_listening(&self.usual_sockets()),
            Some(name) => context_address(&folder, name).ok_or(EngineError::UndefinedContext {
                name: name.to_owned(),
                folder,
            }),
        }
    }

    fn usual_sockets(&self) -> Vec<PathBuf> {
        let runtime = PathBuf::from(format!("/run/user/{}", nix::unistd::getuid()));
        let mut sockets = vec![DEFAULT_SOCKET.into()];
        sockets.extend(SOCKETS_UNDER_HOME.map(|socket| self.home.join(socket)));
        sockets.push(runtime.join("docker.sock"));
        sockets.push(runtime.join("podman/podman.sock"));
        sockets.push("/run/podman/podman.sock".into());
        sockets
    }
}

fn first_listening(sockets: &[PathBuf]) -> Result<String, EngineError> {
    match sockets.iter().find(|socket| listens(socket)) {
        Some(socket) => Ok(format!("unix://{}", socket.display())),
        None => Err(EngineError::NoneListens),
    }
}

fn listens(socket: &Path) -> bool {
    match UnixStream::connect(socket) {
        Ok(_) => true,
        // One that we may not open is still the user's engine, and its error says what to fix.
        Err(error) => error.kind() == ErrorKind::PermissionDenied,
    }
}

fn current_context(folder: &Path) -> Result<Option<String>, EngineError> {
    let path = folder.join("config.json");
    match read_json(&path) {
        Ok(config) => Ok(config["currentContext"].as_str().map(str::to_owned)),
        Err(cause) => Err(EngineError::UnreadableConfig { path, cause }),
    }
}

/// A context that cannot be read is passed over, since it may not be the one that is wanted.
fn context_address(folder: &Path, name: &str) -> Option<String> {
    let entries = std::fs::read_dir(folder.join("contexts/meta")).ok()?;
    let context = entries
        .flatten()
        .filter_map(|entry| read_json(&entry.path().join("meta.json")).ok())
        .find(|context| context["Name"] == name)?;
    let address = context["Endpoints"]["docker"]["Host"].as_str()?;
    Some(address.to_owned())
}

/// A file that is missing or empty reads as null.
fn read_json(path: &Path) -> io::Result<Value> {
    let text = match files::read_text(path, LARGEST_CONFIG) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Value::Null),
        Err(error) => return Err(error),
    };
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    Ok(serde_json::from_str(&text)?)
}

pub(super) async fn connect(choice: &EngineChoice, reporter: &Reporter) -> Result<Docker, Failure> {
    let address = choice
        .address()
        .map_err(|error| unavailable(error.to_string()))?;
    reporter.evidence("engine", address.as_str());
    reporter.phase(Phase::ConnectingToDocker);
    let client = match address.split_once("://") {
        Some(("unix", path)) => {
            Docker::connect_with_unix(path, CLIENT_TIMEOUT_SECONDS, API_DEFAULT_VERSION)
        }
        Some(("tcp" | "http", _)) if !choice.wants_tls => {
            Docker::connect_with_http(&address, CLIENT_TIMEOUT_SECONDS, API_DEFAULT_VERSION)
        }
        _ => {
            return Err(unavailable(format!(
                "cannot use {address}: only a local socket or plain TCP is supported, not TLS or SSH"
            )));
        }
    };
    let client = client.map_err(|error| no_answer(&address, &error))?;
    client
        .negotiate_version()
        .await
        .map_err(|error| no_answer(&address, &error))
}

fn no_answer(address: &str, error: &bollard::errors::Error) -> Failure {
    let cause = errors::with_causes(error);
    unavailable(format!("no engine answers at {address}: {cause}"))
}

fn unavailable(summary: String) -> Failure {
    Failure::new(Reason::DockerUnavailable, summary)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_socket_left_by_a_stopped_engine_is_passed_over() {
        let home = tempfile::tempdir().unwrap();
        let missing = home.path().join("missing");
        let stale = home.path().join("stale");
        let live = home.path().join("live");
        drop(UnixListener::bind(&stale).unwrap());
        let _listener = UnixListener::bind(&live).unwrap();

        let expected = format!("unix://{}", live.display());
        let sockets = [missing, stale, live];
        assert_eq!(first_listening(&sockets).unwrap(), expected);
        assert!(first_listening(&sockets[..2]).is_err());
    }
}
