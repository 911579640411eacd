//! Prometheus gets the gauges of each latest record, and three more that only the overview knows.

use engine::overview::{BreakerState, Overview, ProbeState, Spending};
use model::policy::breaker::State;

use crate::output::prometheus::{self, Gauge, label};

pub fn metrics(overview: &Overview) -> String {
    let counted: Vec<_> = overview
        .probes
        .iter()
        .filter(|probe| probe.counts)
        .collect();
    let records: Vec<_> = counted
        .iter()
        .filter_map(|probe| probe.latest.clone())
        .collect();
    let gauges = [
        prometheus::render(&records),
        overdue(&counted),
        open_breakers(&overview.breakers),
        spent_tokens(&overview.spending),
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

fn open_breakers(breakers: &[BreakerState]) -> String {
    let mut gauge = Gauge::new("breaker_open", "1 while the breaker turns work away.");
    for breaker in breakers {
        let is_open = breaker.state == State::Open;
        gauge.add(&[label("breaker", &breaker.name)], is_open.into());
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
