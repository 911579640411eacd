//! Several sections share these. Height, shape or a number carries each meaning, and colour only repeats it.

use engine::workflows::report::{BUCKETS, Digest};
use maud::{Html, html};
use model::reason::Status;
use model::text::cut;
use model::text::escape::plain;
use model::time::{self, Time};

use crate::output::local_clock::LocalClock;

/// Each bucket gets this much of a chart's width, and its bar a little less.
pub const BUCKET_WIDTH: usize = 10;
pub const BAR_WIDTH: usize = 8;
pub const CHART_WIDTH: usize = BUCKETS * BUCKET_WIDTH;

const LONGEST_NAME: usize = 200;

pub fn badge(status: Status, label: &str) -> Html {
    let mark = match status {
        Status::Ok => "✓",
        Status::Degraded => "~",
        Status::Failing => "✕",
        Status::Unknown => "?",
    };
    html! {
        span class={ "badge " (status) } {
            span aria-hidden="true" { (mark) " " }
            (label)
        }
    }
}

pub fn bold_name(name: &str) -> Html {
    html! { b { (one_line(name, LONGEST_NAME)) } }
}

pub fn one_line(text: &str, most_bytes: usize) -> String {
    let line = plain(&text.replace('\n', " "));
    cut::bytes_with_ellipsis(&line, most_bytes).into_owned()
}

pub fn left_out(shown: usize, all: usize, what: &str) -> Html {
    html! {
        @if all > shown {
            p.muted {
                "Showing " (shown) " of " (all) " " (what) "; "
                code { "probe-runner history" } " has them all."
            }
        }
    }
}

/// Divides a list into what is shown at once and what is folded away.
pub fn fold_after<T>(most: usize, items: &[T]) -> (&[T], &[T]) {
    items.split_at(items.len().min(most))
}

pub fn time_axis(digest: &Digest, clock: &LocalClock) -> Html {
    html! {
        div.axis {
            @for share in [0.0, 0.5, 1.0] {
                span { (moment(digest, share, clock)) }
            }
        }
    }
}

/// Names the time that lies this share of the way through the digest.
pub fn moment(digest: &Digest, share: f64, clock: &LocalClock) -> String {
    let is_long = time::between(digest.from, digest.to) > 3 * time::DAY;
    let format = if is_long { "%b %-d" } else { "%b %-d %H:%M" };
    let elapsed = (digest.to - digest.from) as f64 * share;
    let time = Time(digest.from + elapsed as i64);
    clock.local(time).strftime(format).to_string()
}

pub fn tally_badge(failed: usize, saved: usize) -> Html {
    match (failed, saved) {
        (0, 0) => badge(Status::Ok, "ok"),
        (0, saved) => badge(Status::Degraded, &format!("{saved} saved")),
        (failed, _) => badge(Status::Failing, &format!("{failed} failed")),
    }
}
