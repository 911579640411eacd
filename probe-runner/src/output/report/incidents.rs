//! This section lists the waves, and then each probe's stretches of failure.

use engine::workflows::report::{Digest, Stretch};
use maud::{Html, html};
use model::policy::waves::Wave;
use model::reason::Status;
use model::text::human;
use model::time::Time;

use super::parts::{badge, bold_name, fold_after, left_out, one_line};
use crate::output::local_clock::LocalClock;
use crate::output::phrases::names;

const MOST_WAVES: usize = 10;
const STRETCHES_UNFOLDED: usize = 10;
const MOST_STRETCHES: usize = 300;
const LONGEST_NAMES: usize = 400;

pub fn section(digest: &Digest, clock: &LocalClock) -> Html {
    let stretches = &digest.stretches;
    let listed = &stretches[..stretches.len().min(MOST_STRETCHES)];
    let (recent, earlier) = fold_after(STRETCHES_UNFOLDED, listed);
    html! {
        section {
            h2 { "Incidents" }
            @if stretches.is_empty() { p.muted { "None." } }
            @if !digest.summary.waves.is_empty() {
                (last_waves(&digest.summary.waves, clock))
                h3 { "Each probe's unbroken stretches of failure" }
            }
            (rows(recent, clock))
            @if !earlier.is_empty() {
                details {
                    summary { "Earlier incidents" }
                    (rows(earlier, clock))
                    (left_out(MOST_STRETCHES, stretches.len(), "incidents"))
                }
            }
        }
    }
}

fn last_waves(waves: &[Wave], clock: &LocalClock) -> Html {
    html! {
        h3 { "Waves: three or more failing within 30 minutes" }
        ul.plain {
            @for wave in waves.iter().rev().take(MOST_WAVES) {
                li {
                    b { (clock.period(wave.from, wave.to)) } " "
                    (one_line(&names(&wave.jobs), LONGEST_NAMES))
                }
            }
        }
        (left_out(MOST_WAVES, waves.len(), "waves"))
    }
}

fn rows(stretches: &[Stretch], clock: &LocalClock) -> Html {
    html! {
        ul.rows {
            @for stretch in stretches { (row(stretch, clock)) }
        }
    }
}

fn row(stretch: &Stretch, clock: &LocalClock) -> Html {
    let state = if stretch.is_ongoing {
        badge(Status::Failing, "ongoing")
    } else {
        badge(Status::Ok, "over")
    };
    let failures = human::plural(stretch.failures, "failure");
    html! {
        li {
            (state)
            div {
                (bold_name(&stretch.probe))
                span.muted { " " (stretch.first_reason) " · " (failures) }
                p { (clock.period(Time(stretch.from), Time(stretch.to))) }
            }
        }
    }
}
