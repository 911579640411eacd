//! Each probe that waits for tokens gets a chart of how long it waited.

use engine::overview::ProbeState;
use engine::workflows::report::{Digest, Track};
use maud::{Html, html};
use model::policy::summary::percentiles;
use model::text::human;

use super::parts::{BAR_WIDTH, BUCKET_WIDTH, CHART_WIDTH, bold_name, time_axis};
use crate::output::local_clock::LocalClock;

const MOST_CHARTS: usize = 10;
const HEIGHT: f64 = 100.0;
const LOWEST_TOP_MS: u64 = 10;

/// A point stands for the waits in one bucket.
struct Point {
    x: usize,
    median_ms: u64,
    slowest_ms: u64,
}

struct Scale {
    top_ms: u64,
}

pub fn section(probes: &[&ProbeState], digest: &Digest, clock: &LocalClock) -> Html {
    let figures: Vec<_> = probes
        .iter()
        .filter_map(|probe| figure(&probe.name, digest, clock))
        .take(MOST_CHARTS)
        .collect();
    html! {
        @if !figures.is_empty() {
            section {
                h2 { "Time to first token" }
                p.muted {
                    "The line is the median of the runs that got one. The shaded bars reach the slowest."
                }
                @for figure in figures { (figure) }
            }
        }
    }
}

/// Gives `None` for a probe that has had no tokens.
fn figure(name: &str, digest: &Digest, clock: &LocalClock) -> Option<Html> {
    let points = points_of(digest.tracks.get(name)?);
    let slowest_ms = points.iter().map(|point| point.slowest_ms).max()?;
    let highest_ms = slowest_ms.max(LOWEST_TOP_MS);
    let scale = Scale::reaching(highest_ms);
    Some(html! {
        figure {
            figcaption { (bold_name(name)) }
            div.chart {
                (scale.labels())
                svg
                    viewBox={ "0 0 " (CHART_WIDTH) " " (HEIGHT) } preserveAspectRatio="none"
                    role="img" aria-label={ "slowest " (human::milliseconds(highest_ms)) }
                {
                    path.grid d={ "M0 0H" (CHART_WIDTH) "M0 " (HEIGHT / 2.0) "H" (CHART_WIDTH) } {}
                    @for point in &points { (bar(point, &scale)) }
                    polyline points=(median_line(&points, &scale)) {}
                }
                (time_axis(digest, clock))
            }
        }
    })
}

fn points_of(track: &Track) -> Vec<Point> {
    let mut points = Vec::new();
    for (index, bucket) in track.buckets.iter().enumerate() {
        let mut waits = bucket.first_tokens.clone();
        if let Some(spread) = percentiles(&mut waits)
            && let Some(&slowest_ms) = waits.iter().max()
        {
            points.push(Point {
                x: index * BUCKET_WIDTH,
                median_ms: spread.p50,
                slowest_ms,
            });
        }
    }
    points
}

fn bar(point: &Point, scale: &Scale) -> Html {
    let y = scale.y(point.slowest_ms);
    let median = human::milliseconds(point.median_ms);
    let slowest = human::milliseconds(point.slowest_ms);
    html! {
        rect x=(point.x) y=(y) width=(BAR_WIDTH) height=(HEIGHT - y) {
            title { "median " (median) ", slowest " (slowest) }
        }
    }
}

fn median_line(points: &[Point], scale: &Scale) -> String {
    let corner = |point: &Point| {
        let middle = point.x + BAR_WIDTH / 2;
        format!("{middle},{} ", scale.y(point.median_ms))
    };
    points.iter().map(corner).collect()
}

impl Scale {
    /// The top is rounded up to one significant digit.
    fn reaching(highest_ms: u64) -> Self {
        let step = 10u64.pow(highest_ms.ilog10());
        Self {
            top_ms: highest_ms.div_ceil(step).saturating_mul(step),
        }
    }

    fn y(&self, wait_ms: u64) -> f64 {
        let share = wait_ms as f64 / self.top_ms as f64;
        (HEIGHT * (1.0 - share)).round()
    }

    fn labels(&self) -> Html {
        html! {
            div.scale {
                @for wait_ms in [self.top_ms, self.top_ms / 2, 0] {
                    span { (human::milliseconds(wait_ms)) }
                }
            }
        }
    }
}
