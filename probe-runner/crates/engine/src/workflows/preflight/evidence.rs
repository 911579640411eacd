//! Hermes calls many a failure completed, so a job is safe only if something was checked that could have shown otherwise.

use hermes::triage::{JobChecklist, Past};
use model::checklist::CheckLine;
use model::kind::Kind;
use model::reason::Status;
use probes::kinds::{llm, wechat_ban};

use crate::config::Config;
use crate::gates::Checked;
use crate::workflows::job_table;

/// Gives a line that does not hold, unless the job's needs or its own last run would have shown its old failure.
pub fn missing_evidence(
    job: &JobChecklist,
    needs: &[Checked],
    config: &Config,
) -> Option<CheckLine> {
    let checks = |kind: &str| needs.iter().any(|need| need.record.kind.name() == kind);
    let has_passed = matches!(job.past, Past::NoFailureSeen | Past::PassedSinceFailing);
    let has_met_expectation = has_passed && job.has_expectation;
    let has_recovered = job.past == Past::PassedSinceFailing && !job.is_paused;
    let (why, wanted) =
        if job.hints.uses_wechat && !checks(wechat_ban::PROBE) && !has_met_expectation {
            (
                "it uses WeChat, and nothing here would show a ban",
                vec![wechat_ban::PROBE],
            )
        } else if job.past == Past::FailedOnProvider && !checks(Kind::LLM.name()) {
            (
                "its provider failed it, and nothing here asks that provider",
                vec![llm::PROBE],
            )
        } else if needs.is_empty() && !has_met_expectation && !has_recovered {
            (
                "it has no needs, and no run has shown that it does its work",
                job_table::probes_needed(&job.hints),
            )
        } else {
            return None;
        };
    let line = CheckLine::new(Status::Unknown, "something to check", why);
    Some(line.advise(Some(table_to_add(job, needs, &wanted, config))))
}

fn table_to_add(job: &JobChecklist, needs: &[Checked], wanted: &[&str], config: &Config) -> String {
    let mut lines = vec![
        format!("Put this in {}:", config.path.display()),
        job_table::heading(&job.job),
    ];
    let present = needs.iter().map(|need| need.record.probe.as_str());
    lines.push(match wanted {
        [] => job_table::needs(["PROBE"]) + " # a probe of what the job depends on",
        _ => job_table::needs(present.chain(wanted.iter().copied())),
    });
    if !job.has_expectation {
        let checks: Vec<_> = job_table::refusal_check(&job.hints)
            .into_iter()
            .chain(job_table::count_check(&job.hints))
            .collect();
        if checks.is_empty() {
            lines.push("expect.matches = 'PATTERN' # what a good run prints".to_owned());
        }
        lines.extend(checks);
    }
    lines.join("\n")
}
