//! Nothing is deleted on one process's say-so. The days pass on a preloaded clock, which only Linux
//! allows.
#![cfg(target_os = "linux")]

use std::ops::Range;

use crate::support::{Sandbox, past_run};

fn with_days_of_history(configuration: &str, days: i64) -> Sandbox {
    let sandbox = Sandbox::with_fake_clock(configuration);
    sandbox.import((1..=days).map(|day| past_run("old", "ok", day * 1440)));
    sandbox
}

/// Runs `line` once on each of these days from now.
fn run_daily(sandbox: &Sandbox, days: Range<u32>, line: &str) {
    for day in days {
        let script = format!(r#"DAYS_AHEAD={day} "$PR" {line}"#);
        sandbox.sh(&script).exits(0);
    }
}

#[test]
fn a_restored_backup_survives_runs_that_know_nothing_of_it() {
    for configuration in ["retention = '400d'", ""] {
        let sandbox = with_days_of_history(configuration, 365);
        run_daily(&sandbox, 0..3, "timeout 5 true");
        run_daily(&sandbox, 3..5, "run -- true");
        assert_eq!(sandbox.count_records_of("old"), 365, "{configuration:?}");
    }
}

#[test]
fn a_second_configuration_does_not_shorten_the_firsts_retention() {
    let sandbox = with_days_of_history("retention = '400d'", 365);
    sandbox.write("second.toml", "retention = '2d'");
    run_daily(&sandbox, 0..12, "run --config second.toml -- true");
    assert_eq!(sandbox.count_records_of("old"), 365);
}

#[test]
fn a_clock_that_is_a_year_ahead_deletes_nothing() {
    let sandbox = with_days_of_history("", 60);
    run_daily(&sandbox, 0..1, "run -- true");
    run_daily(&sandbox, 365..370, "run -- true");
    assert_eq!(sandbox.count_records_of("old"), 60);
}

#[test]
fn records_do_go_once_they_have_been_kept_for_the_retention() {
    let sandbox = with_days_of_history("retention = '3d'", 10);
    run_daily(&sandbox, 0..10, "run -- true");
    assert_eq!(sandbox.count_records_of("old"), 0);
    let kept = sandbox.reasons();
    assert!((4..=6).contains(&kept.len()), "{kept:?}");
}

#[test]
fn a_released_stores_retention_holds_after_the_upgrade() {
    let sandbox = Sandbox::with_fake_clock("retention = '1d'");
    sandbox.restore("format-1");
    let stored = sandbox.history().len();
    run_daily(&sandbox, 0..5, "run -- true");
    assert_eq!(sandbox.history().len(), stored + 5);
}

#[test]
fn runs_with_no_name_are_kept_for_the_configurations_retention() {
    let sandbox = Sandbox::with_fake_clock("retention = '400d'");
    sandbox.write("second.toml", "retention = '2d'");
    run_daily(&sandbox, 0..8, "timeout 5 true");
    run_daily(&sandbox, 8..10, "run --config second.toml -- true");
    assert_eq!(sandbox.history().len(), 10);
}

#[test]
fn runs_with_no_name_go_after_the_configurations_retention() {
    let sandbox = Sandbox::with_fake_clock("retention = '2d'");
    run_daily(&sandbox, 0..10, "timeout 5 true");
    assert!(sandbox.history().len() < 6);
}
