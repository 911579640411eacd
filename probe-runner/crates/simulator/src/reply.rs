//! A reply is a script of raw bytes, so that it can misbehave as real servers do.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::thread;
use std::time::Duration;

enum Step {
    Send(Vec<u8>),
    Pause(Duration),
    Repeat { bytes: Vec<u8>, every: Duration },
    Hang,
}

/// The connection closes when the script ends, so the default reply closes it at once.
#[derive(Default)]
pub struct Reply {
    steps: Vec<Step>,
}

impl Reply {
    /// Sends a status line and headers. The body is whatever follows, up to the close.
    pub fn head(status: u16, headers: &[(&str, &str)]) -> Self {
        let status_line = format!("HTTP/1.1 {status} Simulated\r\n");
        let mut reply = Self::default()
            .send(status_line)
            .send("connection: close\r\n");
        for (name, value) in headers {
            reply = reply.send(format!("{name}: {value}\r\n"));
        }
        reply.send("\r\n")
    }

    /// Sends a complete response that states its length.
    pub fn whole(status: u16, headers: &[(&str, &str)], body: impl Display) -> Self {
        let body = body.to_string();
        let length = body.len().to_string();
        let mut headers = headers.to_vec();
        headers.push(("content-length", &length));
        Self::head(status, &headers).send(body)
    }

    pub fn json(status: u16, body: impl Display) -> Self {
        Self::whole(status, &[("content-type", "application/json")], body)
    }

    /// Sends the head of a stream of server-sent events.
    pub fn stream() -> Self {
        let headers = [
            ("content-type", "text/event-stream"),
            ("x-request-id", "simulated-request"),
        ];
        Self::head(200, &headers)
    }

    /// Bytes that are sent one after another go out in a single write.
    pub fn send(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        match self.steps.last_mut() {
            Some(Step::Send(earlier)) => earlier.extend(bytes.into()),
            _ => self.steps.push(Step::Send(bytes.into())),
        }
        self
    }

    pub fn pause(mut self, duration: Duration) -> Self {
        self.steps.push(Step::Pause(duration));
        self
    }

    /// Sends these bytes again and again, with this pause, until the client goes.
    pub fn repeat(mut self, bytes: impl Into<Vec<u8>>, every: Duration) -> Self {
        let bytes = bytes.into();
        self.steps.push(Step::Repeat { bytes, every });
        self
    }

    /// Stays silent until the client goes.
    pub fn hang(mut self) -> Self {
        self.steps.push(Step::Hang);
        self
    }

    pub fn then(mut self, next: Self) -> Self {
        self.steps.extend(next.steps);
        self
    }

    pub(crate) fn play(self, client: &mut (impl Read + Write)) -> io::Result<()> {
        for step in self.steps {
            match step {
                Step::Send(bytes) => client.write_all(&bytes)?,
                Step::Pause(duration) => thread::sleep(duration),
                Step::Repeat { bytes, every } => loop {
                    client.write_all(&bytes)?;
                    thread::sleep(every);
                },
                Step::Hang => {
                    io::copy(client, &mut io::sink())?;
                }
            }
        }
        client.flush()
    }
}
