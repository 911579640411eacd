//! `hermes check` shows the providers, their rank as fallbacks if they were probed, and the settings to fix.

use engine::workflows::hermes::check::{ListedProvider, Review};
use hermes::check::Flaw;
use model::reason::Status;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use serde_json::json;

use crate::output::palette::Palette;
use crate::output::phrases::{NO_VALUE, join_sections, or_no_value};
use crate::output::table::{self, Cell};

pub fn json(review: &Review) -> String {
    let object = json!({ "version": review.version.number, "providers": review.ranked(), "problems": review.flaws });
    review.redactor.text(&format!("{object}\n"))
}

pub fn text(review: &Review, palette: Palette) -> String {
    let headings = ["PROVIDER", "MODEL", "KEY", "ADDRESS"];
    let providers = table::render(headings, review.providers.iter().map(provider_row), palette);
    let mut sections = vec![providers, ranking(review, palette)];
    for flaw in &review.flaws {
        sections.push(flaw_section(flaw, palette));
    }
    let flagged = human::plural(review.flaws.len(), "setting");
    sections.push(format!(
        "{flagged} flagged, for {}.\n",
        plain(&review.version.to_string())
    ));
    review.redactor.text(&join_sections(sections))
}

fn provider_row(provider: &ListedProvider) -> [Cell; 4] {
    let not_set = if provider.has_key { "" } else { " (not set)" };
    [
        Cell::from(&provider.name),
        Cell::from(or_no_value(provider.model.as_ref())),
        Cell::from(format!("{}{not_set}", provider.key_source)),
        Cell::from(provider.base_url.as_deref().unwrap_or_default()),
    ]
}

/// Gives nothing if no provider was probed.
fn ranking(review: &Review, palette: Palette) -> String {
    let mut rows = Vec::new();
    for provider in review.ranked() {
        if let Some(record) = &provider.probe {
            rows.push(rank_row(rows.len() + 1, provider, record));
        }
    }
    if rows.is_empty() {
        return String::new();
    }
    let headings = ["RANK", "AS A FALLBACK", "MODEL", "RESULT", "EVIDENCE"];
    table::render(headings, rows, palette)
}

fn rank_row(rank: usize, provider: &ListedProvider, record: &Record) -> [Cell; 5] {
    let rank = if record.reason.opens_gates() {
        Cell::from(rank.to_string())
    } else {
        Cell::from(NO_VALUE)
    };
    [
        rank,
        Cell::from(&provider.name),
        Cell::from(or_no_value(provider.model.as_ref())),
        Cell::coloured(record.status, record.reason.name()),
        Cell::from(&record.summary),
    ]
}

fn flaw_section(flaw: &Flaw, palette: Palette) -> String {
    let setting = palette.status(Status::Failing, plain(&flaw.setting));
    let problem = plain(&flaw.problem);
    let fix = plain(&flaw.fix);
    format!("{setting}: {problem}\n  Fix: {fix}\n")
}
