//! Everything that is shown. Text from probes and servers passes through `plain` or an escaper on its way here.

pub mod checklist;
pub mod diagnostics;
pub mod hermes;
pub mod history;
mod junit;
mod local_clock;
mod nagios;
pub mod printer;
pub mod progress;
pub mod prometheus;
pub mod report;
pub mod status;
pub mod table;
#[cfg(test)]
mod tests;
pub mod text;

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use model::reason::Status;
use model::record::Record;
use model::text::escape::plain_lines;
use nix::poll::{PollFd, PollFlags, poll};

pub use self::local_clock::LocalClock;

/// How long a note waits for a stalled stderr before it is dropped.
const NOTE_PATIENCE_MS: u8 = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Nagios,
    Prometheus,
}

impl Format {
    /// Whether each record can be printed as it comes.
    pub fn is_incremental(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }

    pub fn render(self, records: &[Record], palette: Palette) -> String {
        match self {
            Self::Text => records
                .iter()
                .map(|record| text::result(record, palette))
                .collect(),
            Self::Json => records
                .iter()
                .map(|record| record.to_json() + "\n")
                .collect(),
            Self::Junit => junit::render(records),
            Self::Nagios => nagios::render(records),
            Self::Prometheus => prometheus::render(records),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Palette(bool);

impl Palette {
    pub const NONE: Self = Self(false);
    #[cfg(test)]
    pub const COLOURED: Self = Self(true);

    pub fn for_stdout() -> Self {
        static COLOUR: LazyLock<bool> = LazyLock::new(|| {
            is_capable(&io::stdout())
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        });
        Self(*COLOUR)
    }

    pub fn status(self, status: Status, text: impl Display) -> String {
        let colour = match status {
            Status::Ok => AnsiColor::Green,
            Status::Degraded => AnsiColor::Yellow,
            Status::Failing => AnsiColor::Red,
            Status::Unknown => AnsiColor::Magenta,
        };
        self.paint(colour.on_default().bold(), text)
    }

    pub fn bold(self, text: impl Display) -> String {
        self.paint(Style::new().bold(), text)
    }

    pub fn dim(self, text: impl Display) -> String {
        self.paint(Style::new().dimmed(), text)
    }

    fn paint(self, style: Style, text: impl Display) -> String {
        if self.0 {
            format!("{style}{text}{style:#}")
        } else {
            text.to_string()
        }
    }
}

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Writes a result. False if the reader has gone, which is its right and no error.
pub fn print(text: impl AsRef<str>) -> anyhow::Result<bool> {
    match io::stdout()
        .write_all(text.as_ref().as_bytes())
        .and_then(|()| io::stdout().flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write the result"),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<bool> {
    print(serde_json::to_string(value)? + "\n")
}

/// For a verdict, whose exit code must stand even if it cannot be shown.
pub fn print_or_warn(text: impl AsRef<str>) {
    if let Err(error) = print(text) {
        say(format_args!("warning: {error:#}"));
    }
}

/// A note on stderr. It never blocks for long, so a stalled reader cannot delay a deadline.
pub fn say(note: impl Display) {
    if is_writable(io::stderr(), NOTE_PATIENCE_MS) {
        let _ = io::stderr()
            .write_all(format!("probe-runner: {}\n", plain_lines(&note.to_string())).as_bytes());
    }
}

fn is_writable(stream: impl AsFd, patience_ms: u8) -> bool {
    poll(
        &mut [PollFd::new(stream.as_fd(), PollFlags::POLLOUT)],
        patience_ms,
    ) != Ok(0)
}
