//! A run's output file, which can show that a run recorded as completed did nothing.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use model::expect::Expect;
use model::finding::Finding;
use model::reason::Reason;
use warden::files;

use crate::jobs::CronJob;
use crate::ledger::Execution;

const SCRIPT_ERROR: &str = "\n## Script Error\n";

/// Files are named for the second in which the run finished, and carry no run id.
pub fn file_of(folder: &Path, run: &Execution) -> Option<PathBuf> {
    let (started, finished) = run.on_clock?;
    let name = |time: jiff::civil::DateTime| time.strftime("%Y-%m-%d_%H-%M-%S.md").to_string();
    let during = name(started)..=name(finished.checked_add(SignedDuration::from_secs(1)).ok()?);
    let entries = std::fs::read_dir(
        folder
            .join("cron/output")
            .join(Path::new(&run.job_id).file_name()?),
    )
    .ok()?
    .flatten();
    entries
        .filter(|entry| {
            entry
                .file_name()
                .to_str()
                .is_some_and(|name| during.contains(&name.to_owned()))
        })
        .map(|entry| entry.path())
        .max()
}

/// Why this completed run was a false success, if it was.
pub fn false_success(
    path: &Path,
    job: Option<&CronJob>,
    expect: Option<&Expect>,
) -> Option<Finding> {
    match files::require_regular(path).and_then(|()| files::read_bytes(path, 64 * files::MIB)) {
        Ok(bytes) => judge(
            &String::from_utf8_lossy(&bytes),
            job.is_none_or(|job| !job.fields["script"].is_null()),
            expect,
        ),
        Err(error) => Some(Finding::new(
            Reason::Config,
            format!("cannot read {}: {error}", path.display()),
        )),
    }
}

/// Only the response is matched: the prompt quotes skills, which may quote any error.
fn judge(text: &str, has_script: bool, expect: Option<&Expect>) -> Option<Finding> {
    let header = &text[..["\n## Prompt\n", "\n---\n"]
        .iter()
        .filter_map(|end| text.find(end))
        .min()
        .unwrap_or(text.len())];
    let result = match text.rsplit_once("\n## Response\n") {
        // The job's own gate said that there was nothing to do.
        _ if header.contains("wakeAgent=false") => return None,
        _ if header.contains("**Mode:** no_agent") => {
            text[header.len()..].trim_start_matches("\n---\n")
        }
        Some((prompt, _)) if has_script && prompt.contains(SCRIPT_ERROR) => {
            let error = prompt
                .rsplit(SCRIPT_ERROR)
                .next()?
                .split("```")
                .nth(1)
                .and_then(|block| block.trim().lines().next());
            return Some(Finding::new(
                Reason::Expectation,
                format!(
                    "recorded as completed, but its script failed: {}",
                    error.unwrap_or("see the output")
                ),
            ));
        }
        Some((_, response)) if matches!(response.trim(), "" | "(No response generated)") => {
            return Some(Finding::new(
                Reason::Empty,
                "recorded as completed, but the model's reply was empty",
            ));
        }
        Some((_, response)) => response,
        None => "",
    };
    expect?.check_text(result.as_bytes()).map(|unmet| Finding {
        summary: format!("recorded as completed, but {}", unmet.summary),
        ..unmet
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reason(text: &str, has_script: bool) -> Option<Reason> {
        let expect = serde_json::from_value(serde_json::json!({"min": {r"new=(\d+)": 1}})).unwrap();
        judge(text, has_script, Some(&expect)).map(|finding| finding.reason)
    }

    #[test]
    fn each_layout_is_judged() {
        let agent = |prompt: &str, response: &str| {
            format!("# Cron Job: a\n\n## Prompt\n\n{prompt}\n\n## Response\n\n{response}\n")
        };
        assert_eq!(
            reason(&agent("report new=5", "new=0"), false),
            Some(Reason::Expectation)
        );
        assert_eq!(
            reason(&agent("## Script Error\n```\nexit 3\n```", "new=1"), true),
            Some(Reason::Expectation)
        );
        assert_eq!(
            reason(&agent("go", "(No response generated)"), false),
            Some(Reason::Empty)
        );
        assert_eq!(
            reason(
                "# Cron Job: a\n**Mode:** no_agent (script)\n\n---\n\nnew=2\n",
                true
            ),
            None
        );
        assert_eq!(
            reason(
                "# Cron Job: a\n**Mode:** no_agent (script)\n**Status:** silent (empty output)\n",
                true
            ),
            Some(Reason::Expectation)
        );
        assert_eq!(
            reason(
                "# Cron Job: a\n\nScript gate returned `wakeAgent=false`\n",
                true
            ),
            None
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn nothing_in_the_prompt_changes_the_verdict(prompt in "(\n## Response\n|\n## Script Error\n|\n---\n|wakeAgent=false|new=[0-9]|\\PC){0,12}") {
            let with = |response| reason(&format!("# Cron Job: a\n\n## Prompt\n{prompt}\n\n## Response\n\n{response}\n"), false);
            prop_assert_eq!([with("new=3"), with("new=0")], [None, Some(Reason::Expectation)]);
        }
    }
}
