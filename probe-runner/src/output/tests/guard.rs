use std::path::Path;
use std::time::Duration;

use engine::overview::Overview;
use insta::assert_snapshot;
use model::kind::Kind;
use model::policy::summary::{GuardUse, Percentiles};
use model::reason::Reason;

use super::fixtures::{HOSTILE, clock, probe_state, record};
use super::report::{digest_of, empty_overview, page};
use crate::output::schedule::guard::GuardService;
use crate::output::{Palette, status};

/// One model was saved from a stall, and no call for the other was ever answered.
fn uses() -> Vec<GuardUse> {
    let saved = GuardUse {
        probe: "guard:ark".to_owned(),
        model: "flash".to_owned(),
        calls: 1204,
        saved: 31,
        failed: 0,
        first_output_ms: Some(Percentiles {
            p50: 850,
            p95: 4200,
            p99: 61_000,
        }),
        tokens: 48_200_000,
        fallback_tokens: 1_300_000,
    };
    let failed = GuardUse {
        probe: "guard:ark".to_owned(),
        model: HOSTILE.to_owned(),
        calls: 2,
        failed: 2,
        ..GuardUse::default()
    };
    vec![saved, failed]
}

fn overview() -> Overview {
    let latest = record("guard:ark", Kind::GUARD, Reason::Fallback, 1);
    Overview {
        probes: vec![probe_state(latest)],
        guard: uses(),
        ..empty_overview()
    }
}

fn service() -> GuardService {
    let words = ["/opt/50% <$HOME>/\"probe-runner\"", "guard"];
    GuardService {
        words: words.map(String::from).into(),
        longest_call: Duration::from_mins(9),
    }
}

#[test]
fn status_has_a_row_for_each_model() {
    assert_snapshot!(status::text(&overview(), Palette::NONE, &clock()));
}

#[test]
fn json_lists_the_models_under_their_provider() {
    assert_snapshot!(status::json_lines(&overview(), &clock()));
}

#[test]
fn metrics_have_the_model_as_a_label() {
    assert_snapshot!(status::metrics(&overview()));
}

#[test]
fn the_report_has_a_section_of_its_own() {
    let mut digest = digest_of(&[]);
    digest.summary.guard = uses();
    assert_snapshot!(page(&overview(), &digest));
}

#[test]
fn launchd_keeps_it_alive() {
    assert_snapshot!(service().property_list(Path::new("/logs/probe-runner.log")));
}

#[test]
fn systemd_restarts_and_reloads_it() {
    assert_snapshot!(service().service());
}
