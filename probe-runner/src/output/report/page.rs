//! The page has a headline, and then each section in turn.

use std::cmp::Reverse;
use std::collections::HashSet;

use engine::overview::{Overview, ProbeState};
use engine::workflows::report::Digest;
use maud::{DOCTYPE, Html, html};
use model::policy::breaker::State;
use model::reason::Status;
use model::time::Time;

use super::{
    breakers, evidence, first_tokens, guard, hour_map, incidents, job_costs, present, timelines,
};
use crate::output::local_clock::LocalClock;

const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub fn render(overview: &Overview, digest: &Digest, clock: &LocalClock) -> String {
    let probes = worst_first(overview);
    // The history is kept by name, so a name with several rows has one chart.
    let mut seen = HashSet::new();
    let mut charted = probes.clone();
    charted.retain(|probe| seen.insert(&probe.name));
    let period = clock.period(Time(digest.from), Time(digest.to));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            (head())
            body {
                header {
                    p.muted { "probe-runner · " (period) ", local time" }
                    h1 { (headline(overview)) }
                }
                main {
                    (present::section(&probes, &overview.spending, clock))
                    (guard::section(&digest.summary.guard))
                    (job_costs::section(&digest.summary.hermes_jobs))
                    (timelines::section(&charted, digest, clock))
                    (first_tokens::section(&charted, digest, clock))
                    (hour_map::section(digest, clock))
                    (incidents::section(digest, clock))
                    (breakers::section(&overview.breakers, &digest.breaker_events, clock))
                    (evidence::section(digest, clock))
                }
            }
        }
    };
    page.into_string()
}

fn worst_first(overview: &Overview) -> Vec<&ProbeState> {
    let mut probes: Vec<_> = overview.probes.iter().collect();
    probes.sort_by_key(|probe| Reverse((probe.counts, probe.status())));
    probes
}

fn head() -> Html {
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
            link rel="icon" href="data:,";
            title { "probe-runner report" }
            style { (Html::from_already_escaped_const(include_str!("report.css"))) }
        }
    }
}

fn headline(overview: &Overview) -> String {
    let probes = &overview.probes;
    let all = probes.len();
    let has_records = probes.iter().any(|probe| probe.latest.is_some());
    let troubled = probes
        .iter()
        .filter(|probe| needs_attention(probe, overview))
        .count();
    match troubled {
        0 if has_records => "All is well".to_owned(),
        0 => "Nothing is recorded yet".to_owned(),
        1 => format!("1 of {all} needs attention"),
        _ => format!("{troubled} of {all} need attention"),
    }
}

fn needs_attention(probe: &ProbeState, overview: &Overview) -> bool {
    let mut breakers = overview.breakers.iter();
    let is_blocked =
        breakers.any(|breaker| breaker.name == probe.name && breaker.state == State::Open);
    probe.counts && (probe.status() > Some(Status::Ok) || is_blocked)
}
