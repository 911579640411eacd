//! Hermes calls many a failure completed, so a job is safe only if something was checked that could have shown otherwise.

use hermes::hints::CalledModel;
use hermes::triage::{JobChecklist, Past};
use model::checklist::CheckLine;
use model::kind::Kind;
use model::metrics::Metric;
use model::provider::size::Size;
use model::reason::Status;
use model::record::Record;
use probes::kinds::llm::{self, Llm};
use probes::kinds::wechat_ban;

use crate::config::Config;
use crate::gates::Checked;
use crate::workflows::job_table::{self, Need};

/// This says what is missing, and which probes would show it. There are none if only the user can know.
struct Gap {
    why: &'static str,
    wanted: Vec<Need>,
}

/// Gives a line that does not hold, unless the job's needs or its own last run would have shown its old failure.
pub fn missing_evidence(
    job: &JobChecklist,
    needs: &[Checked],
    config: &Config,
) -> Option<CheckLine> {
    let checked: Vec<_> = needs.iter().map(|need| &need.record).collect();
    let gap = find_gap(job, &checked, config)?;
    let advice = if job.past == Past::FailedOnProvider && job.hints.model.is_none() {
        "Its provider cannot be probed, so run the job once by hand, and ask again.".to_owned()
    } else {
        tables_to_add(job, &checked, &gap.wanted, config)
    };
    Some(CheckLine::new(Status::Unknown, "something to check", gap.why).advise(Some(advice)))
}

fn find_gap(job: &JobChecklist, checked: &[&Record], config: &Config) -> Option<Gap> {
    let has_passed = matches!(job.past, Past::NoFailureSeen | Past::PassedSinceFailing);
    let has_met_expectation = has_passed && job.has_expectation;
    let has_recovered = job.past == Past::PassedSinceFailing && !job.is_paused;
    let checks_wechat = checked
        .iter()
        .any(|record| record.kind.name() == wechat_ban::PROBE);
    if job.hints.uses_wechat && !checks_wechat && !has_met_expectation {
        return Some(Gap {
            why: "it uses WeChat, and nothing here would show a ban",
            wanted: vec![Need::built_in(wechat_ban::PROBE)],
        });
    }
    let model = job.hints.model.as_ref();
    let fewest_chars = llm::chars_like_jobs(job.usual_prompt_tokens) / 2;
    let mut large = checked
        .iter()
        .filter(|record| prompt_chars_of(record) >= fewest_chars);
    let checks_model = model.is_some_and(|model| large.any(|record| asks(record, model)));
    if job.past == Past::FailedOnProvider && !checks_model {
        return Some(Gap {
            why: "its provider failed it, and nothing here asks its model there at the jobs' size",
            wanted: Vec::from_iter(model.and_then(|model| need_on(model, config))),
        });
    }
    if job.past == Past::FailedByItself && checked.iter().all(|record| record.kind == Kind::LLM) {
        return Some(Gap {
            why: "it failed by itself, and nothing here would show that again",
            wanted: Vec::new(),
        });
    }
    (checked.is_empty() && !has_met_expectation && !has_recovered).then(|| Gap {
        why: "it has no needs, and no run has shown that it does its work",
        wanted: job_table::needs_of(&job.hints),
    })
}

fn asks(record: &Record, model: &CalledModel) -> bool {
    let Some(aim) = record.watch.as_ref().and_then(|watch| watch.aim.as_ref()) else {
        return false;
    };
    let is_at_its_origin = aim
        .provider
        .as_ref()
        .is_some_and(|site| site.origin == model.origin);
    is_at_its_origin && aim.model.as_ref() == Some(&model.name)
}

fn prompt_chars_of(record: &Record) -> u64 {
    let sent = record
        .attempts
        .first()
        .and_then(|attempt| attempt.prompt_chars);
    sent.or(record.metrics.count(Metric::PromptChars))
        .unwrap_or(0)
}

/// The main probe will do only if its table leaves it to follow the jobs.
fn need_on(model: &CalledModel, config: &Config) -> Option<Need> {
    let main_probe = config.probe(llm::PROBE).ok();
    let follows_jobs = main_probe
        .as_ref()
        .and_then(|probe| probe.settings_as::<Llm>())
        .is_some_and(|settings| {
            settings.size == Some(Size::Auto)
                && settings.provider.is_none()
                && settings.model.is_none()
        });
    if follows_jobs && config.providers.is_empty() {
        Need::on_model(model)
    } else {
        Need::with_own_table(model)
    }
}

fn tables_to_add(
    job: &JobChecklist,
    checked: &[&Record],
    wanted: &[Need],
    config: &Config,
) -> String {
    let mut lines = vec![format!("Put this in {}:", config.path.display())];
    let undefined = wanted.iter().filter(|need| !config.has_probe(&need.probe));
    lines.extend(undefined.filter_map(|need| need.table.clone()));
    lines.push(job_table::heading(&job.job));
    let present = checked.iter().map(|record| record.probe.as_str());
    lines.push(if wanted.is_empty() {
        job_table::needs_line(present.chain(["PROBE"])) + " # a probe of what the job depends on"
    } else {
        job_table::needs_line(present.chain(wanted.iter().map(|need| need.probe.as_str())))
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
