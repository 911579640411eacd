//! What the guard saw takes a row for each provider and model.

use model::policy::summary::GuardUse;
use model::text::human;

use super::palette::Palette;
use super::phrases::spread;
use super::table::{self, Cell};

/// Gives nothing if there was no call. `title` heads the first column.
pub fn table(title: &str, uses: &[GuardUse], palette: Palette) -> String {
    if uses.is_empty() {
        return String::new();
    }
    let headings = [
        title,
        "MODEL",
        "CALLS",
        "SAVED",
        "FAILED",
        "FIRST OUTPUT p50/p95/p99",
        "TOKENS",
        "ON FALLBACKS",
    ];
    table::render(headings, uses.iter().map(row), palette)
}

fn row(used: &GuardUse) -> [Cell; 8] {
    [
        Cell::from(&used.probe),
        Cell::from(&used.model),
        Cell::from(used.calls.to_string()),
        Cell::from(used.saved.to_string()),
        Cell::from(used.failed.to_string()),
        Cell::from(spread(used.first_output_ms)),
        Cell::from(human::count(used.tokens)),
        Cell::from(human::count(used.fallback_tokens)),
    ]
}
