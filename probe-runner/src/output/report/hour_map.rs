//! A table with a row for each day and a column for each hour shows when failures happen.

use std::iter;

use engine::workflows::report::Digest;
use jiff::civil::Date;
use maud::{Html, html};
use model::text::human;
use model::time::Time;

use super::parts::fold_after;
use crate::output::local_clock::LocalClock;

const DAYS_UNFOLDED: usize = 21;
const MOST_DAYS: usize = 366;
const SHADES: usize = 3;
const HOURS_PER_HEADING: usize = 3;

pub fn section(digest: &Digest, clock: &LocalClock) -> Html {
    html! {
        section {
            h2 { "Failures by day and hour" }
            @if digest.failures_by_day.is_empty() {
                p.muted { "No failures." }
            } @else {
                (tables(digest, clock))
            }
        }
    }
}

fn tables(digest: &Digest, clock: &LocalClock) -> Html {
    let days = days_newest_first(digest, clock);
    let (recent, earlier) = fold_after(DAYS_UNFOLDED, &days);
    let totals = &digest.summary.failures_by_hour;
    html! {
        p.muted { "A column that stands out is a wave that comes back at the same hour." }
        table.map {
            (headings())
            (row("All days", totals, highest(totals)))
            (day_rows(recent, digest))
        }
        @if !earlier.is_empty() {
            details {
                summary { "Earlier days" }
                table.map { (headings()) (day_rows(earlier, digest)) }
            }
        }
    }
}

fn days_newest_first(digest: &Digest, clock: &LocalClock) -> Vec<Date> {
    let first = clock.local(Time(digest.from)).date();
    let last = clock.local(Time(digest.to)).date();
    iter::successors(Some(last), |day| day.yesterday().ok())
        .take_while(|day| *day >= first)
        .take(MOST_DAYS)
        .collect()
}

fn headings() -> Html {
    html! {
        tr {
            th {}
            @for hour in (0..24).step_by(HOURS_PER_HEADING) {
                th scope="col" colspan=(HOURS_PER_HEADING) { (format!("{hour:02}")) }
            }
        }
    }
}

fn day_rows(days: &[Date], digest: &Digest) -> Html {
    let darkest = highest(digest.failures_by_day.values().flatten());
    html! {
        @for day in days {
            @let failures = digest.failures_by_day.get(day).unwrap_or(&[0; 24]);
            (row(&day.strftime("%b %-d").to_string(), failures, darkest))
        }
    }
}

fn highest<'a>(counts: impl IntoIterator<Item = &'a usize>) -> usize {
    counts.into_iter().copied().max().unwrap_or(1)
}

/// `darkest` is the count that gets the darkest shade.
fn row(label: &str, failures: &[usize; 24], darkest: usize) -> Html {
    html! {
        tr {
            th scope="row" { (label) }
            @for &count in failures { (cell(count, darkest)) }
        }
    }
}

fn cell(count: usize, darkest: usize) -> Html {
    if count == 0 {
        return html! { td {} };
    }
    let shade = (count * SHADES).div_ceil(darkest);
    html! {
        td class={ "h" (shade) } title=(count) {
            span { (human::count(count as u64)) }
        }
    }
}
