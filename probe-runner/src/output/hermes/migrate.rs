//! `hermes migrate` shows each job's pin before and after, and then what became of the plan.

use engine::workflows::hermes::migrate::Conclusion;
use hermes::Home;
use hermes::migrate::{Migration, NotMoved};

use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use serde_json::json;

use super::difference::difference;
use crate::output::palette::Palette;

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

pub fn rerun_advice(migration: &Migration, home: &Home) -> String {
    let mut words = vec!["hermes", "rerun", "--any-failure", "--since", "24h"];
    words.extend(migration.changes.iter().map(|change| change.id.as_str()));
    words.push("--yes");
    let command = plain(&home.command(&words));
    format!("To re-run those that failed:\n  {command}\n")
}

pub fn json(migration: &Migration, probe: Option<&Record>, conclusion: &Conclusion) -> String {
    let backup = conclusion.backup();
    let object = json!({
        "applied": backup.is_some(),
        "changes": migration.changes,
        "not_moved": migration.not_moved,
        "probe": probe,
        "backup": backup,
    });
    format!("{object}\n")
}
