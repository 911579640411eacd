//! A timeline has a bar for each bucket of a probe's track.

use engine::overview::ProbeState;
use engine::workflows::report::{BUCKETS, Bucket, Digest, Track};
use maud::{Html, html};
use model::reason::Status;
use model::text::human;

use super::parts::{BAR_WIDTH, BUCKET_WIDTH, CHART_WIDTH, bold_name, left_out, moment, time_axis};
use crate::output::local_clock::LocalClock;
use crate::output::phrases::percent;

const MOST_TIMELINES: usize = 40;
const HEIGHT: usize = 20;

pub fn section(probes: &[&ProbeState], digest: &Digest, clock: &LocalClock) -> Html {
    let tracks: Vec<_> = probes
        .iter()
        .filter_map(|probe| digest.tracks.get_key_value(&probe.name))
        .collect();
    let bucket_length = human::duration(digest.bucket_length());
    html! {
        section {
            h2 { "Timelines" }
            p.muted { "Each bar is the worst result in " (bucket_length) ". Taller is worse." }
            (legend())
            @for (name, track) in tracks.iter().take(MOST_TIMELINES) {
                figure {
                    (caption(name, digest))
                    (timeline(track, digest, clock))
                }
            }
            (time_axis(digest, clock))
            (left_out(MOST_TIMELINES, tracks.len(), "timelines"))
        }
    }
}

fn legend() -> Html {
    html! {
        p.legend {
            @for &status in Status::ALL {
                span {
                    i class=(status) style={ "height:" (bar_height(status)) "px" } {}
                    (status)
                }
            }
        }
    }
}

fn caption(name: &str, digest: &Digest) -> Html {
    let summaries = &digest.summary.probes;
    let summary = summaries.iter().find(|summary| summary.probe == name);
    html! {
        figcaption {
            (bold_name(name))
            @if let Some(summary) = summary {
                span.muted {
                    (percent(summary.success_rate)) " of " (human::plural(summary.runs, "run"))
                }
            }
        }
    }
}

fn timeline(track: &Track, digest: &Digest, clock: &LocalClock) -> Html {
    let failures: usize = track.buckets.iter().map(|bucket| bucket.failures).sum();
    html! {
        svg.timeline
            viewBox={ "0 0 " (CHART_WIDTH) " " (HEIGHT) } preserveAspectRatio="none"
            role="img" aria-label=(human::plural(failures, "failure"))
        {
            @for (index, bucket) in track.buckets.iter().enumerate() {
                (bar(index, bucket, digest, clock))
            }
        }
    }
}

fn bar(index: usize, bucket: &Bucket, digest: &Digest, clock: &LocalClock) -> Html {
    let Some(status) = bucket.worst else {
        return html! {};
    };
    let height = bar_height(status);
    html! {
        rect
            class=(status) x=(index * BUCKET_WIDTH) y=(HEIGHT - height)
            width=(BAR_WIDTH) height=(height)
        {
            @if status != Status::Ok {
                title {
                    (moment(digest, index as f64 / BUCKETS as f64, clock)) ": " (status) ", "
                    (bucket.failures) " of " (bucket.runs) " failed"
                }
            }
        }
    }
}

fn bar_height(status: Status) -> usize {
    match status {
        Status::Ok => 5,
        Status::Degraded => 10,
        Status::Unknown => 14,
        Status::Failing => HEIGHT,
    }
}
