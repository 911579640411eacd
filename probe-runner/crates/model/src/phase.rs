//! An attempt says what it is about to wait for, so that a killed one has already said how far it got.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Each name completes the words "killed while".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[serde(rename = "running")]
    Running,
    #[serde(rename = "waiting to retry")]
    WaitingToRetry,
    #[serde(rename = "waiting for its output to be read")]
    WaitingForReader,
    #[serde(rename = "looking up the host")]
    LookingUpHost,
    #[serde(rename = "connecting")]
    Connecting,
    #[serde(rename = "connecting through the proxy")]
    ConnectingThroughProxy,
    #[serde(rename = "in the TLS handshake")]
    TlsHandshake,
    #[serde(rename = "waiting for the reply")]
    WaitingForReply,
    #[serde(rename = "reading the body")]
    ReadingBody,
    #[serde(rename = "waiting for the first token")]
    WaitingForFirstToken,
    #[serde(rename = "reading the answer")]
    ReadingAnswer,
    #[serde(rename = "looking for Docker")]
    LookingForDocker,
    #[serde(rename = "connecting to Docker")]
    ConnectingToDocker,
    #[serde(rename = "starting in the container")]
    StartingInContainer,
    #[serde(rename = "running in the container")]
    RunningInContainer,
    #[serde(rename = "looking for the process")]
    LookingForProcess,
    #[serde(rename = "reading the heartbeat file")]
    ReadingHeartbeat,
    #[serde(rename = "looking at the output files")]
    LookingAtOutput,
    #[serde(rename = "reading the Hermes home")]
    ReadingHermesHome,

    /// A script in a container names its own phases, and a later version may have stored others.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
