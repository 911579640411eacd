//! A palette styles text for a terminal, or leaves it as it is.

use std::fmt::Display;
use std::io;
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use model::reason::Status;

use super::terminal::understands_escapes;

#[derive(Clone, Copy)]
pub struct Palette {
    has_colour: bool,
}

impl Palette {
    pub const NONE: Self = Self { has_colour: false };
    pub const COLOURED: Self = Self { has_colour: true };

    pub fn for_stdout() -> Self {
        static PALETTE: LazyLock<Palette> = LazyLock::new(choose_for_stdout);
        *PALETTE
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
        if self.has_colour {
            format!("{style}{text}{style:#}")
        } else {
            text.to_string()
        }
    }
}

fn choose_for_stdout() -> Palette {
    let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if understands_escapes(&io::stdout()) && !is_declined {
        Palette::COLOURED
    } else {
        Palette::NONE
    }
}
