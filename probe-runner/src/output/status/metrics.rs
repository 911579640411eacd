//! Prometheus gets the gauges of each latest record, and more that only the overview knows.

use engine::notify::ChannelTrouble;
use engine::overview::{BreakerState, Overview, ProbeState, Spending};
use model::policy::breaker::State;
use model::policy::summary::{GuardUse, Percentiles};

use crate::output::prometheus::{self, Gauge, label};

pub fn metrics(overview: &Overview) -> String {
    // A name may have only one sample, so the worst of its rows stands for it.
    let by_name = overview
        .probes
        .chunk_by(|one, other| one.name == other.name);
    let counted: Vec<_> = by_name
        .filter_map(|rows| {
            rows.iter()
                .filter(|row| row.counts)
                .max_by_key(|row| row.status())
        })
        .collect();
    let records: Vec<_> = counted
        .iter()
        .filter_map(|probe| probe.latest.clone())
        .collect();
    let gauges = [
        prometheus::render(&records),
        overdue(&counted),
        silenced(&counted),
        broken_channels(&overview.channel_troubles),
        open_breakers(&overview.breakers),
        spent_tokens(&overview.spending),
        guard_counts(&overview.guard),
        guard_first_output(&overview.guard),
    ];
    gauges.concat()
}

fn overdue(probes: &[&ProbeState]) -> String {
    let help = "1 if the probe has not run for twice its interval.";
    let mut gauge = Gauge::new("overdue", help);
    for probe in probes {
        gauge.add(&[label("probe", &probe.name)], probe.overdue.into());
    }
    gauge.render()
}

fn silenced(probes: &[&ProbeState]) -> String {
    let mut gauge = Gauge::new("silenced", "1 while the probe's alerts are held back.");
    for probe in probes.iter().filter(|probe| probe.silenced_until.is_some()) {
        gauge.add(&[label("probe", &probe.name)], 1.0);
    }
    gauge.render()
}

fn broken_channels(troubles: &[ChannelTrouble]) -> String {
    let mut gauge = Gauge::new(
        "channel_broken",
        "1 while alerts may not reach the channel.",
    );
    for trouble in troubles {
        gauge.add(&[label("channel", &trouble.channel)], 1.0);
    }
    gauge.render()
}

fn open_breakers(breakers: &[BreakerState]) -> String {
    let mut gauge = Gauge::new("breaker_open", "1 while the breaker turns work away.");
    for breaker in breakers {
        let is_open = breaker.state == State::Open;
        gauge.add(&[label("breaker", &breaker.label())], is_open.into());
    }
    gauge.render()
}

fn spent_tokens(spending: &[Spending]) -> String {
    let help = "What probes have spent in the last 24 hours.";
    let mut gauge = Gauge::new("spent_tokens", help);
    for spent in spending {
        let tokens = spent.tokens_24h as f64;
        gauge.add(&[label("provider", &spent.provider)], tokens);
    }
    gauge.render()
}

struct GuardCount {
    name: &'static str,
    help: &'static str,
    read: fn(&GuardUse) -> f64,
}

const GUARD_COUNTS: [GuardCount; 5] = [
    GuardCount {
        name: "guard_calls",
        help: "Calls through the guard in the last 24 hours.",
        read: |used| used.calls as f64,
    },
    GuardCount {
        name: "guard_calls_saved",
        help: "Those that only a retry or a fallback got an answer.",
        read: |used| used.saved as f64,
    },
    GuardCount {
        name: "guard_calls_failed",
        help: "Those that got no answer.",
        read: |used| used.failed as f64,
    },
    GuardCount {
        name: "guard_tokens",
        help: "The tokens of the provider's own answers to them.",
        read: |used| used.tokens as f64,
    },
    GuardCount {
        name: "guard_fallback_tokens",
        help: "The tokens of its fallbacks' answers to them.",
        read: |used| used.fallback_tokens as f64,
    },
];

fn guard_counts(uses: &[GuardUse]) -> String {
    let mut text = String::new();
    for count in &GUARD_COUNTS {
        let mut gauge = Gauge::new(count.name, count.help);
        for used in uses {
            gauge.add(&guard_labels(used), (count.read)(used));
        }
        text += &gauge.render();
    }
    text
}

fn guard_first_output(uses: &[GuardUse]) -> String {
    let help = "How long the provider's own answers in the last 24 hours took to begin.";
    let mut gauge = Gauge::new("guard_first_output_seconds", help);
    for used in uses {
        let Some(Percentiles { p50, p95, p99 }) = used.first_output_ms else {
            continue;
        };
        for (percentile, milliseconds) in [("50", p50), ("95", p95), ("99", p99)] {
            let mut labels = guard_labels(used);
            labels.push(label("percentile", percentile));
            gauge.add(&labels, milliseconds as f64 / 1000.0);
        }
    }
    gauge.render()
}

fn guard_labels(used: &GuardUse) -> Vec<String> {
    vec![label("probe", &used.probe), label("model", &used.model)]
}
