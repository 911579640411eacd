use hermes::triage::{NextStep, OngoingRun, Problem, ProviderWave, Triage};
use insta::assert_snapshot;
use model::reason::Reason;

use super::fixtures::{HOSTILE, HOURS, clock, minutes_ago};
use crate::output::Palette;
use crate::output::hermes::triage;

fn quiet() -> Triage {
    Triage {
        home: "/home/ann/.hermes".to_owned(),
        since: minutes_ago(24 * HOURS),
        jobs: 1,
        runs: 40,
        problems: Vec::new(),
        cleared: 0,
        running: Vec::new(),
        waves: Vec::new(),
        failures_by_hour: [0; 24],
        notes: Vec::new(),
        next: None,
    }
}

fn problem() -> Problem {
    Problem {
        job: "digest".to_owned(),
        job_id: None,
        reason: Reason::Overloaded,
        class: Reason::Overloaded.class(),
        at: minutes_ago(90),
        provider: Some("deepseek".to_owned()),
        summary: "busy 忙".repeat(40),
        paused: false,
        rerunnable: true,
    }
}

fn paused_problem() -> Problem {
    Problem {
        class: None,
        provider: None,
        summary: HOSTILE.to_owned(),
        paused: true,
        ..problem()
    }
}

fn wave() -> ProviderWave {
    ProviderWave {
        provider: "deepseek".to_owned(),
        jobs: (1..=14).map(|number| format!("job-{number}")).collect(),
        failures: 14,
        from: minutes_ago(11 * HOURS),
        to: minutes_ago(10 * HOURS),
        scripts_stayed_green: true,
    }
}

#[test]
fn no_problems_take_one_line() {
    assert_snapshot!(triage(&quiet(), Palette::NONE, &clock()));
}

#[test]
fn an_outage_has_waves_problems_asides_and_a_next_step() {
    let mut outage = quiet();
    outage.problems = vec![problem(), paused_problem()];
    outage.waves = vec![wave()];
    outage.failures_by_hour[0] = 1;
    outage.failures_by_hour[23] = 90;
    outage.cleared = 3;
    outage.running = vec![OngoingRun {
        progressing: true,
        job: "sync".to_owned(),
        summary: "running for 2m".to_owned(),
    }];
    outage.notes = vec![HOSTILE.to_owned()];
    outage.next = Some(NextStep {
        why: "Once the provider is back".to_owned(),
        command: "probe-runner hermes rerun".to_owned(),
    });
    assert_snapshot!(triage(&outage, Palette::NONE, &clock()));
}
