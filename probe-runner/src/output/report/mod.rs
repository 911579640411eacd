//! One HTML page that needs no network and no script. Its size is bounded however long the history is.

mod charts;
mod digest;

use engine::overview::{Overview, ProbeState};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use model::policy::breaker::State;
use model::reason::Status;
use model::record::Record;
use model::text::escape::{plain, plain_lines};
use model::text::human;
use model::time::Time;

use self::digest::Incident;
use super::breakers::severity;
use super::phrases::{names, percent};
use super::status::{spending_line, status_label};
use super::{LocalClock, text};

pub use self::digest::Digest;

const MOST_PROBES: usize = 300;
const MOST_TIMELINES: usize = 40;
const MOST_LISTED: usize = 30;
const LONGEST_OUTPUT: usize = 1500;
/// The evidence stops when it has used this much of the page.
const EVIDENCE_BYTES: usize = 900 << 10;
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub fn render(overview: &Overview, digest: &Digest, clock: &LocalClock) -> String {
    let mut probes: Vec<_> = overview.probes.iter().collect();
    probes.sort_by_key(|probe| std::cmp::Reverse((probe.counts, probe.status())));
    let is_blocked = |name: &str| {
        overview
            .breakers
            .iter()
            .any(|breaker| breaker.name == name && breaker.state == State::Open)
    };
    let troubled = probes
        .iter()
        .filter(|probe| {
            probe.counts && (probe.status() > Some(Status::Ok) || is_blocked(&probe.name))
        })
        .count();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { "probe-runner report" }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                header {
                    p.muted { "probe-runner · " (clock.period(Time(digest.from), Time(digest.to))) ", local time" }
                    h1 { @match (troubled, probes.iter().any(|probe| probe.latest.is_some())) {
                        (0, false) => "Nothing is recorded yet",
                        (0, true) => "All is well",
                        (1, _) => { "1 of " (probes.len()) " needs attention" },
                        _ => { (troubled) " of " (probes.len()) " need attention" },
                    } }
                }
                main {
                    (current(&probes, overview, clock))
                    (timelines(&probes, digest, clock))
                    (first_tokens(&probes, digest, clock))
                    section {
                        h2 { "Failures by day and hour" }
                        @if digest.failures_by_day.is_empty() { p.muted { "No failures." } } @else { (charts::hour_map(digest, clock)) }
                    }
                    (incidents(digest, clock))
                    (breakers(overview, digest, clock))
                    (evidence(digest, clock))
                }
            }
        }
    };
    page.into_string()
}

fn badge(status: Status, label: &str) -> Markup {
    let mark = match status {
        Status::Ok => "✓",
        Status::Degraded => "~",
        Status::Failing => "✕",
        Status::Unknown => "?",
    };
    html! { span class={ "badge " (status) } { span aria-hidden="true" { (mark) " " } (label) } }
}

fn left_out(shown: usize, all: usize, what: &str) -> Markup {
    html! { @if all > shown { p.muted { "Showing " (shown) " of " (all) " " (what) "; " code { "probe-runner history" } " has them all." } } }
}

fn current(probes: &[&ProbeState], overview: &Overview, clock: &LocalClock) -> Markup {
    html! {
        section {
            h2 { "Now" }
            ul.rows { @for probe in probes.iter().take(MOST_PROBES) {
                li {
                    @match probe.status() {
                        Some(status) => (badge(status, status_label(probe, status))),
                        None => span.badge.muted { "never run" },
                    }
                    div {
                        b { (clip(&probe.name, 200)) }
                        @if let Some(record) = &probe.latest {
                            span.muted { " " @if record.status != Status::Ok { (record.reason) " · " } (clock.ago(record.started_at)) }
                            p { (clip(&record.summary, 300)) }
                        }
                    }
                }
            } }
            (left_out(MOST_PROBES, probes.len(), "probes"))
            @for spending in overview.spending.iter().take(MOST_LISTED) { p.muted { (spending_line(spending)) "." } }
        }
    }
}

fn timelines(probes: &[&ProbeState], digest: &Digest, clock: &LocalClock) -> Markup {
    let tracks: Vec<_> = probes
        .iter()
        .filter_map(|probe| Some((&probe.name, digest.tracks.get(&probe.name)?)))
        .collect();
    html! {
        section {
            h2 { "Timelines" }
            p.muted { "Each bar is the worst result in " (human::duration(digest.bucket())) ". Taller is worse." }
            (charts::legend())
            @for (name, track) in tracks.iter().take(MOST_TIMELINES) {
                @let summary = digest.summary.probes.iter().find(|summary| summary.probe == **name);
                figure {
                    figcaption {
                        b { (clip(name, 200)) }
                        @if let Some(summary) = summary { span.muted { (percent(summary.success_rate)) " of " (human::plural(summary.runs, "run")) } }
                    }
                    (charts::timeline(track, digest, clock))
                }
            }
            (charts::time_axis(digest, clock))
            (left_out(MOST_TIMELINES, tracks.len(), "timelines"))
        }
    }
}

fn first_tokens(probes: &[&ProbeState], digest: &Digest, clock: &LocalClock) -> Markup {
    let charts = probes.iter().filter_map(|probe| {
        Some((
            &probe.name,
            charts::first_token(digest.tracks.get(&probe.name)?, digest, clock)?,
        ))
    });
    let charts: Vec<_> = charts.take(MOST_TIMELINES / 4).collect();
    html! { @if !charts.is_empty() {
        section {
            h2 { "Time to first token" }
            p.muted { "The line is the median of the runs that got one. The shaded bars reach the slowest." }
            @for (name, chart) in charts { figure { figcaption { b { (clip(name, 200)) } } (chart) } }
        }
    } }
}

fn incidents(digest: &Digest, clock: &LocalClock) -> Markup {
    let waves = &digest.summary.waves;
    let row = |Incident {
                   probe,
                   from,
                   to,
                   failures,
                   reason,
                   ongoing,
               }: &Incident| {
        html! { li {
            (badge(if *ongoing { Status::Failing } else { Status::Ok }, if *ongoing { "ongoing" } else { "over" }))
            div { b { (clip(probe, 200)) } span.muted { " " (reason) " · " (human::plural(*failures, "failure")) } p { (clock.period(Time(*from), Time(*to))) } }
        } }
    };
    html! {
        section {
            h2 { "Incidents" }
            @if digest.incidents.is_empty() { p.muted { "None." } }
            @if !waves.is_empty() {
                h3 { "Waves: three or more failing within 30 minutes" }
                ul.plain { @for wave in waves.iter().rev().take(MOST_LISTED / 3) { li { b { (clock.period(wave.from, wave.to)) } " " (clip(&names(&wave.jobs), 400)) } } }
                (left_out(MOST_LISTED / 3, waves.len(), "waves"))
                h3 { "Each probe's unbroken stretches of failure" }
            }
            ul.rows { @for incident in digest.incidents.iter().take(MOST_LISTED / 3) { (row(incident)) } }
            @if digest.incidents.len() > MOST_LISTED / 3 {
                details {
                    summary { "Earlier incidents" }
                    ul.rows { @for incident in digest.incidents.iter().take(MOST_PROBES).skip(MOST_LISTED / 3) { (row(incident)) } }
                    (left_out(MOST_PROBES, digest.incidents.len(), "incidents"))
                }
            }
        }
    }
}

fn breakers(overview: &Overview, digest: &Digest, clock: &LocalClock) -> Markup {
    let mut breakers: Vec<_> = overview.breakers.iter().collect();
    breakers.sort_by_key(|breaker| std::cmp::Reverse(severity(breaker.state)));
    html! {
        section {
            h2 { "Breakers" }
            @if breakers.is_empty() { p.muted { "None yet: no job has a breaker, and no provider has had a request." } }
            ul.rows { @for breaker in breakers.iter().take(MOST_LISTED) { li {
                (badge(severity(breaker.state), breaker.state.name()))
                div {
                    b { (clip(&breaker.name, 200)) }
                    span.muted { " " (breaker.owner) @if breaker.runs > 0 { " · " (percent(breaker.failure_rate)) " of " (breaker.runs) " failed" } }
                    @if let Some(cause) = &breaker.cause { p { (cause) } }
                }
            } } }
            ul.plain { @for event in digest.breaker_events.iter().take(MOST_LISTED / 3) {
                li { span.muted { (clock.date_and_time(event.at)) } " " b { (clip(&event.breaker, 200)) } " " (event.event) ": " (clip(&event.detail, 300)) }
            } }
        }
    }
}

fn evidence(digest: &Digest, clock: &LocalClock) -> Markup {
    let mut size = 0;
    let fits = |markup: &Markup| {
        size += markup.0.len();
        size <= EVIDENCE_BYTES
    };
    let entries: Vec<_> = digest
        .evidence
        .iter()
        .map(|record| failure(record, clock))
        .take_while(fits)
        .collect();
    let (recent, earlier) = entries.split_at(entries.len().min(MOST_LISTED / 2));
    html! {
        section {
            h2 { "Evidence" }
            @if entries.is_empty() { p.muted { "No run failed." } }
            @for entry in recent { (entry) }
            @if !earlier.is_empty() { details { summary { "Earlier failures" } @for entry in earlier { (entry) } } }
            (left_out(entries.len(), digest.troubled_runs, "runs that failed or could not tell"))
        }
    }
}

fn failure(record: &Record, clock: &LocalClock) -> Markup {
    let tail = |output: &str| {
        plain_lines(
            &output[output.ceil_char_boundary(output.len().saturating_sub(LONGEST_OUTPUT))..],
        )
    };
    html! {
        details {
            summary { (badge(record.status, record.reason.name())) " " b { (clip(&record.probe, 200)) } " " span.muted { (clock.date_and_time(record.started_at)) } }
            p { (clip(&record.summary, 600)) }
            @for attempt in record.attempts.iter().take(12) { p.muted { (clip(&text::attempt_line(attempt), 300)) } }
            @for (name, output) in [("stdout", &record.output.stdout), ("stderr", &record.output.stderr)] {
                @if !output.is_empty() { pre { span.muted { (name) "\n" } (tail(output)) } }
            }
            @if let Some(advice) = &record.advice { p { b { "Next: " } (clip(advice, 400)) } }
            p { code { "probe-runner show " (clip(&record.id, 64)) } }
        }
    }
}

fn clip(text: &str, most: usize) -> String {
    let text = plain(&text.replace('\n', " "));
    if text.len() > most {
        format!("{}…", &text[..text.floor_char_boundary(most)])
    } else {
        text
    }
}
