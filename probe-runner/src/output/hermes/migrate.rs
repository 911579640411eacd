//! `hermes migrate` shows each job's pin before and after, and then what became of the plan.

use engine::workflows::hermes::migrate::{Conclusion, PlannedMigration, ProbeKeys};

use hermes::migrate::{Migration, NotMoved};

use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use serde_json::{Value, json};

use super::difference::difference;
use crate::output::palette::Palette;
use crate::output::phrases::{names, or_no_value};

pub fn plan(migration: &Migration, palette: Palette) -> String {
    let changes = migration.changes.iter();
    let changes = changes.map(|change| {
        difference(
            &change.job,
            &change.id,
            &change.before,
            &change.after,
            palette,
        )
    });
    let not_moved = migration.not_moved.iter().map(not_moved_line);
    changes.chain(not_moved).collect()
}

pub fn side_effects(planned: &PlannedMigration, palette: Palette) -> String {
    let mut text = String::new();
    if let Some(probe) = &planned.probe_move {
        let place = probe.config.display().to_string();
        text += &difference(
            "The probe large-context",
            &place,
            keys(&probe.before),
            keys(&probe.after),
            palette,
        );
    }
    if !planned.jobs_leaving_guard.is_empty() {
        text += &plain(&format!(
            "Note: this takes {} out from behind the guard. Run `hermes guard` again afterwards.",
            names(&planned.jobs_leaving_guard)
        ));
        text.push('\n');
    }
    if !planned.jobs_losing_fallback.is_empty() {
        text += &plain(&format!(
            "Note: Hermes from September 2026 gives a pinned job no fallback, so pinning costs {} theirs. `hermes guard` gives them one.",
            names(&planned.jobs_losing_fallback)
        ));
        text.push('\n');
    }
    text
}

fn keys(ProbeKeys { provider, model }: &ProbeKeys) -> String {
    format!(
        "provider={} model={}",
        or_no_value(provider.as_ref()),
        or_no_value(model.as_ref())
    )
}

fn not_moved_line(NotMoved { job, why }: &NotMoved) -> String {
    plain(&format!("Not moved: {job}: {why}")) + "\n"
}

pub fn conclusion(migration: &Migration, conclusion: &Conclusion) -> String {
    let jobs = human::plural(migration.changes.len(), "job");
    let sentence = match conclusion {
        Conclusion::NothingToMove => "There is nothing to move.".to_owned(),
        Conclusion::NotConfirmed => format!("Nothing was changed. Add --yes to move {jobs}."),
        Conclusion::TargetDidNotPass(_) => {
            "The target did not pass its probe, so nothing was changed.".to_owned()
        }
        Conclusion::Moved { backup } => {
            let backup = backup.display();
            format!("Moved {jobs}, and read the result back. The backup is {backup}.")
        }
    };
    format!("\n{}\n", plain(&sentence))
}

pub fn json(migration: &Migration, probe: Option<&Record>, conclusion: &Conclusion) -> Value {
    let backup = conclusion.backup();
    json!({
        "applied": backup.is_some(),
        "changes": migration.changes,
        "not_moved": migration.not_moved,
        "probe": probe,
        "backup": backup,
    })
}
