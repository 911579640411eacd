//! One live line on a terminal. Anywhere else it does nothing, and nothing wakes to draw it.

use std::io::{Write, stderr};
use std::time::{Duration, Instant};

const REDRAW: Duration = Duration::from_millis(250);
const WIPE: &str = "\r\x1b[K";

#[derive(Default)]
pub struct ProgressLine {
    next_draw: Option<Instant>,
    drawn: bool,
}

impl ProgressLine {
    pub fn on_terminal() -> Self {
        Self {
            next_draw: super::is_capable(&stderr()).then(|| Instant::now() + REDRAW),
            drawn: false,
        }
    }

    pub fn next_draw(&self) -> Option<Instant> {
        self.next_draw
    }

    /// Wrapping is off meanwhile, so that a long line is cut by the terminal and can be wiped.
    pub fn draw(&mut self, text: &str) {
        let _ = stderr().write_all(
            format!("{WIPE}\x1b[?7l{}\x1b[?7h", model::text::escape::plain(text)).as_bytes(),
        );
        (self.next_draw, self.drawn) = (Some(Instant::now() + REDRAW), true);
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.drawn) {
            let _ = stderr().write_all(WIPE.as_bytes());
        }
    }
}
