//! `hermes guard` shows each address before and after, and then what became of the plan.

use engine::workflows::hermes::guard::{Conclusion, Direction, PlannedChange, PlannedProvider};
use hermes::guard::LeftDirect;
use model::text::escape::{plain, plain_lines};
use model::text::human;
use serde_json::json;

use super::difference::difference;
use crate::output::palette::Palette;
use crate::output::phrases::{join_lines, join_sections, names};

const NOT_SET: &str = "(not set)";

pub fn plan(planned: &PlannedChange, palette: Palette) -> String {
    let change = &planned.change;
    let mut differences = String::new();
    for setting in &change.settings {
        differences += &difference(
            &setting.dotted(),
            "config.yaml",
            &setting.before,
            &setting.after,
            palette,
        );
    }
    for variable in &change.variables {
        let before = variable.before.as_deref().unwrap_or(NOT_SET);
        let after = variable.after.as_deref().unwrap_or(NOT_SET);
        differences += &difference(&variable.name, ".env", before, after, palette);
    }
    for pin in &change.pins {
        differences += &difference(&pin.job, &pin.id, &pin.before, &pin.after, palette);
    }
    let mut lines: Vec<_> = planned.providers.iter().flat_map(provider_lines).collect();
    lines.extend(planned.left_direct.iter().map(direct_line));
    if !planned.has_direct_fallback {
        lines.push("Note: some jobs have no fallback that Hermes calls directly, so they fail while the guard is down.".to_owned());
    }
    join_sections([
        differences,
        join_lines(lines.iter().map(|line| plain(line))),
    ])
}

fn provider_lines(provider: &PlannedProvider) -> Vec<String> {
    let PlannedProvider {
        name, real_address, ..
    } = provider;
    let jobs = human::plural(provider.jobs.len(), "job");
    let mut lines = vec![format!("Guarded: {name}, at {real_address}, for {jobs}")];
    lines.push(match provider.fallbacks.as_slice() {
        [] => {
            "  It has no fallback on the chat wire, so the guard can only ask it again.".to_owned()
        }
        fallbacks => format!("  If it stalls, the guard asks {}.", names(fallbacks)),
    });
    if provider.serves_chat {
        lines.push(
            "  Your chat uses it too, and its replies will arrive whole, not word by word."
                .to_owned(),
        );
    }
    lines
}

fn direct_line(
    LeftDirect {
        provider,
        jobs,
        why,
    }: &LeftDirect,
) -> String {
    format!("Left direct: {provider}, for {}: {why}", names(jobs))
}

pub fn conclusion(planned: &PlannedChange, conclusion: &Conclusion) -> String {
    let words = match (conclusion, planned.direction) {
        (Conclusion::NothingToChange, _) => "There is nothing to change.".to_owned(),
        (Conclusion::NotConfirmed, _) => "Nothing was changed. Add --yes to do this.".to_owned(),
        (Conclusion::CallFailed { provider, finding }, _) => format!(
            "A call to {provider} through the guard failed, so nothing was changed: {}: {}\n\
             `probe-runner guard` must be running on this home, and the provider or a fallback must answer.",
            finding.reason, finding.summary
        ),
        (Conclusion::Changed { backup }, Direction::Behind(guard)) => format!(
            "The jobs now call the guard at {guard}. The backup is in {}.\n\
             Schedule `probe-runner hermes heal --yes`, which tells you if the guard goes down.",
            backup.display()
        ),
        (Conclusion::Changed { backup }, Direction::Undo) => {
            let has_removed_variable = planned
                .change
                .variables
                .iter()
                .any(|variable| variable.after.is_none());
            let restart = if has_removed_variable {
                "\nRestart Hermes's gateway before you stop the guard: it keeps a variable that has left .env."
            } else {
                ""
            };
            format!(
                "Hermes has the real addresses again. The backup is in {}.{restart}",
                backup.display()
            )
        }
    };
    format!("\n{}\n", plain_lines(&words))
}

pub fn json(planned: &PlannedChange, conclusion: &Conclusion) -> String {
    let mut object = json!({
        "applied": false,
        "providers": planned.providers,
        "left_direct": planned.left_direct,
        "changes": planned.change,
        "failed_call": null,
        "backup": null,
    });
    match conclusion {
        Conclusion::Changed { backup } => {
            object["applied"] = json!(true);
            object["backup"] = json!(backup.to_string_lossy());
        }
        Conclusion::CallFailed { provider, finding } => {
            object["failed_call"] = json!({ "provider": provider, "reason": finding.reason, "summary": finding.summary });
        }
        Conclusion::NothingToChange | Conclusion::NotConfirmed => {}
    }
    format!("{object}\n")
}
