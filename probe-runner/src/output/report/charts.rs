//! The page's pictures. Height, shape or a number carries each meaning, and colour only repeats it.

use jiff::civil::Date;
use maud::{Markup, html};
use model::policy::summary::percentiles;
use model::reason::Status;
use model::text::human;
use model::time::{self, Time};

use super::digest::{BUCKETS, Digest, Track};
use crate::output::LocalClock;

const TIMELINE_HEIGHT: usize = 20;
const CHART_HEIGHT: f64 = 100.0;
/// Days beyond these are folded away.
const DAYS_SHOWN: usize = 21;
const MOST_DAYS: usize = 366;

fn bar_height(status: Status) -> usize {
    match status {
        Status::Ok => 5,
        Status::Degraded => 10,
        Status::Unknown => 14,
        Status::Failing => TIMELINE_HEIGHT,
    }
}

pub fn legend() -> Markup {
    html! { p.legend { @for status in Status::ALL { span { i class=(status) style={ "height:" (bar_height(*status)) "px" } {} (status) } } } }
}

pub fn timeline(track: &Track, digest: &Digest, clock: &LocalClock) -> Markup {
    let failures: usize = track.buckets.iter().map(|bucket| bucket.failures).sum();
    html! {
        svg.timeline viewBox={ "0 0 " (BUCKETS * 10) " " (TIMELINE_HEIGHT) } preserveAspectRatio="none" role="img" aria-label=(human::plural(failures, "failure")) {
            @for (index, bucket) in track.buckets.iter().enumerate() { @if let Some(status) = bucket.worst {
                rect class=(status) x=(index * 10) y=(TIMELINE_HEIGHT - bar_height(status)) width="8" height=(bar_height(status)) {
                    @if status != Status::Ok {
                        title { (moment(digest, index as f64 / BUCKETS as f64, clock)) ": " (status) ", " (bucket.failures) " of " (bucket.runs) " failed" }
                    }
                }
            } }
        }
    }
}

pub fn time_axis(digest: &Digest, clock: &LocalClock) -> Markup {
    html! { div.axis { @for share in [0.0, 0.5, 1.0] { span { (moment(digest, share, clock)) } } } }
}

fn moment(digest: &Digest, share: f64, clock: &LocalClock) -> String {
    let format = if time::between(digest.from, digest.to) > 3 * time::DAY {
        "%b %-d"
    } else {
        "%b %-d %H:%M"
    };
    clock
        .local(Time(
            digest.from + ((digest.to - digest.from) as f64 * share) as i64,
        ))
        .strftime(format)
        .to_string()
}

/// `None` for a probe that has no tokens.
pub fn first_token(track: &Track, digest: &Digest, clock: &LocalClock) -> Option<Markup> {
    let spread = |(index, bucket): (usize, &super::digest::Bucket)| {
        Some((
            index * 10,
            percentiles(&mut bucket.first_tokens.clone())?.p50,
            *bucket.first_tokens.iter().max()?,
        ))
    };
    let points: Vec<_> = track
        .buckets
        .iter()
        .enumerate()
        .filter_map(spread)
        .collect();
    let highest = points.iter().map(|(.., slowest)| *slowest).max()?.max(10);
    let step = 10u64.pow(highest.ilog10());
    let top = highest.div_ceil(step).saturating_mul(step);
    let y = |wait: u64| (CHART_HEIGHT * (1.0 - wait as f64 / top as f64)).round();
    let line: String = points
        .iter()
        .map(|(x, median, _)| format!("{},{} ", x + 4, y(*median)))
        .collect();
    Some(html! {
        div.chart {
            div.scale { @for wait in [top, top / 2, 0] { span { (human::milliseconds(wait)) } } }
            svg viewBox={ "0 0 " (BUCKETS * 10) " " (CHART_HEIGHT) } preserveAspectRatio="none" role="img" aria-label={ "slowest " (human::milliseconds(highest)) } {
                path.grid d={ "M0 0H" (BUCKETS * 10) "M0 " (CHART_HEIGHT / 2.0) "H" (BUCKETS * 10) } {}
                @for (x, median, slowest) in &points {
                    rect x=(x) y=(y(*slowest)) width="8" height=(CHART_HEIGHT - y(*slowest)) {
                        title { "median " (human::milliseconds(*median)) ", slowest " (human::milliseconds(*slowest)) }
                    }
                }
                polyline points=(line) {}
            }
            (time_axis(digest, clock))
        }
    })
}

pub fn hour_map(digest: &Digest, clock: &LocalClock) -> Markup {
    let first = clock.local(Time(digest.from)).date();
    let days: Vec<_> = std::iter::successors(Some(clock.local(Time(digest.to)).date()), |day| {
        day.yesterday().ok().filter(|day| *day >= first)
    })
    .take(MOST_DAYS)
    .collect();
    let (recent, earlier) = days.split_at(days.len().min(DAYS_SHOWN));
    let most = digest
        .failures_by_day
        .values()
        .flatten()
        .copied()
        .max()
        .unwrap_or(1);
    let row = |label: &str, hours: &[usize; 24], most: usize| {
        html! { tr { th scope="row" { (label) } @for count in hours {
            @if *count == 0 { td {} } @else { td class={ "h" ((count * 3).div_ceil(most)) } title=(count) { span { (human::count(*count as u64)) } } }
        } } }
    };
    let table = |days: &[Date], with_total: bool| {
        let by_hour = &digest.summary.failures_by_hour;
        html! { table.map {
            tr { th {} @for hour in (0..24).step_by(3) { th scope="col" colspan="3" { (format!("{hour:02}")) } } }
            @if with_total { (row("All days", by_hour, by_hour.iter().copied().max().unwrap_or(1))) }
            @for day in days { (row(&day.strftime("%b %-d").to_string(), digest.failures_by_day.get(day).unwrap_or(&[0; 24]), most)) }
        } }
    };
    html! {
        p.muted { "A column that stands out is a wave that comes back at the same hour." }
        (table(recent, true))
        @if !earlier.is_empty() { details { summary { "Earlier days" } (table(earlier, false)) } }
    }
}
