//! Failure the Docker engine without a shell's environment.

use std::io::ErrorKind;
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

/// Longer than any run: the warden holds the real deadline.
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

/// What the environment says about which engine to use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choice {
    host: Option<String>,
    context: Option<String>,
    config_folder: Option<PathBuf>,
    home: PathBuf,
    wants_tls: bool,
}

impl Choice {
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>, home: &Path) -> Self {
        Self {
            host: variable("DOCKER_HOST"),
            context: variable("DOCKER_CONTEXT"),
            config_folder: variable("DOCKER_CONFIG").map(PathBuf::from),
            home: home.to_owned(),
            wants_tls: variable("DOCKER_TLS_VERIFY").is_some(),
        }
    }

    /// The engine's address. An explicit choice is final, even if nothing answers there.
    pub fn address(&self) -> Result<String, String> {
        if let Some(host) = &self.host {
            return Ok(host.clone());
        }
        let folder = self
            .config_folder
            .clone()
            .unwrap_or(self.home.join(".docker"));
        let context = match &self.context {
            Some(context) => Some(context.clone()),
            None => read_json(&folder.join("config.json"))?["currentContext"]
                .as_str()
                .map(str::to_owned),
        };
        match context.filter(|name| !matches!(name.as_str(), "" | "default")) {
            Some(name) => context_address(&folder, &name),
            None => first_listening(&self.usual_sockets()),
        }
    }

    fn usual_sockets(&self) -> Vec<PathBuf> {
        let runtime = PathBuf::from(format!("/run/user/{}", nix::unistd::getuid()));
        let mut sockets = vec![DEFAULT_SOCKET.into()];
        sockets.extend(SOCKETS_UNDER_HOME.map(|socket| self.home.join(socket)));
        sockets.extend([
            runtime.join("docker.sock"),
            runtime.join("podman/podman.sock"),
            "/run/podman/podman.sock".into(),
        ]);
        sockets
    }
}

fn first_listening(sockets: &[PathBuf]) -> Result<String, String> {
    // One that we may not open is still the user's engine, and its error says what to fix.
    let listens = |socket: &&PathBuf| {
        UnixStream::connect(socket)
            .err()
            .is_none_or(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    let found = sockets
        .iter()
        .find(listens)
        .map(|socket| format!("unix://{}", socket.display()));
    found.ok_or_else(|| {
        format!("no engine at {DEFAULT_SOCKET}, nor at the sockets of Docker Desktop, OrbStack, Colima or Podman")
    })
}

fn context_address(folder: &Path, name: &str) -> Result<String, String> {
    let contexts = std::fs::read_dir(folder.join("contexts/meta"))
        .into_iter()
        .flatten()
        .flatten();
    let context = contexts
        .filter_map(|entry| read_json(&entry.path().join("meta.json")).ok())
        .find(|context| context["Name"] == name);
    let address = context
        .and_then(|context| Some(context["Endpoints"]["docker"]["Host"].as_str()?.to_owned()));
    address.ok_or_else(|| {
        format!(
            "the Docker context `{name}` is not defined in {}",
            folder.display()
        )
    })
}

/// Null if the file does not exist.
fn read_json(path: &Path) -> Result<Value, String> {
    match files::read_text(path, 4 * files::MIB) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
        Ok(text) if text.trim().is_empty() => Ok(Value::Null),
        text => text
            .and_then(|text| Ok(serde_json::from_str(&text)?))
            .map_err(|error| format!("cannot read {}: {error}", path.display())),
    }
}

pub async fn connect(choice: &Choice, reporter: &Reporter) -> Result<Docker, Failure> {
    let unavailable = |summary: String| Failure::new(Reason::DockerUnavailable, summary);
    let address = choice.address().map_err(unavailable)?;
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
    let negotiated = async { client?.negotiate_version().await };
    negotiated.await.map_err(|error| {
        unavailable(format!(
            "no engine answers at {address}: {}",
            errors::with_causes(&error)
        ))
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_socket_left_by_a_stopped_engine_is_passed_over() {
        let home = tempfile::tempdir().unwrap();
        let sockets = ["missing", "stale", "live"].map(|name| home.path().join(name));
        drop(UnixListener::bind(&sockets[1]).unwrap());
        let _live = UnixListener::bind(&sockets[2]).unwrap();
        assert_eq!(
            first_listening(&sockets),
            Ok(format!("unix://{}", sockets[2].display()))
        );
        assert!(first_listening(&sockets[..2]).is_err());
    }
}
