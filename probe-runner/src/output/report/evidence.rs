//! The last section quotes the newest runs that failed or could not tell, for as long as there is room.

use engine::workflows::report::Digest;
use maud::{Html, html};
use model::record::Record;
use model::text::cut;
use model::text::escape::plain_lines;

use super::parts::{badge, bold_name, fold_after, left_out, one_line};
use crate::output::local_clock::LocalClock;
use crate::output::text::attempt_line;

const MOST_BYTES: usize = 900 << 10;
const ENTRIES_UNFOLDED: usize = 15;
const MOST_ATTEMPTS: usize = 12;
const LONGEST_SUMMARY: usize = 600;
const LONGEST_ATTEMPT: usize = 300;
const LONGEST_OUTPUT: usize = 1500;
const LONGEST_ADVICE: usize = 400;
const LONGEST_ID: usize = 64;

pub fn section(digest: &Digest, clock: &LocalClock) -> Html {
    let entries = entries_that_fit(&digest.evidence, clock);
    let (recent, earlier) = fold_after(ENTRIES_UNFOLDED, &entries);
    html! {
        section {
            h2 { "Evidence" }
            @if entries.is_empty() { p.muted { "No run failed." } }
            @for entry in recent { (entry) }
            @if !earlier.is_empty() {
                details {
                    summary { "Earlier failures" }
                    @for entry in earlier { (entry) }
                }
            }
            (left_out(entries.len(), digest.troubled_runs, "runs that failed or could not tell"))
        }
    }
}

fn entries_that_fit(records: &[Record], clock: &LocalClock) -> Vec<Html> {
    let mut entries = Vec::new();
    let mut bytes = 0;
    for record in records {
        let entry = entry(&record.for_sharing(), clock);
        bytes += entry.clone().into_string().len();
        if bytes > MOST_BYTES {
            break;
        }
        entries.push(entry);
    }
    entries
}

fn entry(record: &Record, clock: &LocalClock) -> Html {
    html! {
        details {
            summary {
                (badge(record.status, record.reason.name())) " "
                (bold_name(&record.probe)) " "
                span.muted { (clock.date_and_time(record.started_at)) }
            }
            p { (one_line(&record.summary, LONGEST_SUMMARY)) }
            @for attempt in record.attempts.iter().take(MOST_ATTEMPTS) {
                p.muted { (one_line(&attempt_line(attempt), LONGEST_ATTEMPT)) }
            }
            (end_of("stdout", &record.output.stdout))
            (end_of("stderr", &record.output.stderr))
            @if let Some(advice) = &record.advice {
                p { b { "Next: " } (one_line(advice, LONGEST_ADVICE)) }
            }
            p { code { "probe-runner show " (one_line(&record.id, LONGEST_ID)) } }
        }
    }
}

fn end_of(stream: &str, output: &str) -> Html {
    html! {
        @if !output.is_empty() {
            pre {
                span.muted { (stream) "\n" }
                (plain_lines(cut::last_bytes(output, LONGEST_OUTPUT)))
            }
        }
    }
}
