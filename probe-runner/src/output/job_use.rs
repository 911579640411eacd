//! What Hermes's jobs have cost takes a row for each job, and one for them all.

use model::policy::summary::JobUse;
use model::text::human;

use super::palette::Palette;
use super::table::{self, Cell};

/// Gives nothing if no job has run. `title` heads the first column.
pub fn table(title: &str, uses: &[JobUse], palette: Palette) -> String {
    if uses.is_empty() {
        return String::new();
    }
    let headings = [title, "RUNS", "SAVED", "FAILED", "TOKENS", "ON FALLBACKS"];
    table::render(
        headings,
        uses.iter().chain([&total(uses)]).map(row),
        palette,
    )
}

pub fn total(uses: &[JobUse]) -> JobUse {
    let mut total = JobUse {
        job: "(all)".to_owned(),
        ..JobUse::default()
    };
    for used in uses {
        total.runs += used.runs;
        total.saved += used.saved;
        total.failed += used.failed;
        total.tokens = total.tokens.saturating_add(used.tokens);
        total.fallback_tokens = total.fallback_tokens.saturating_add(used.fallback_tokens);
    }
    total
}

fn row(used: &JobUse) -> [Cell; 6] {
    [
        Cell::from(&used.job),
        Cell::from(used.runs.to_string()),
        Cell::from(used.saved.to_string()),
        Cell::from(used.failed.to_string()),
        Cell::from(human::count(used.tokens)),
        Cell::from(human::count(used.fallback_tokens)),
    ]
}
