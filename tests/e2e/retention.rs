//! Nothing is deleted on one process's say-so. The days pass on a preloaded clock, which only Linux allows.
#![cfg(target_os = "linux")]

use crate::history::import;
use crate::laptop::sleepy;
use crate::support::*;

fn with_days_of_history(configuration: &str, days: i64) -> Sandbox {
    let sandbox = sleepy(configuration);
    import(
        &sandbox,
        (1..=days).map(|day| past_run("old", "ok", day * 1440)),
    );
    sandbox
}

fn old_records(sandbox: &Sandbox) -> usize {
    sandbox
        .history()
        .iter()
        .filter(|record| record["probe"] == "old")
        .count()
}

fn run_daily(sandbox: &Sandbox, days: std::ops::Range<u32>, line: &str) {
    for day in days {
        sandbox
            .sh(&format!("DAYS_AHEAD={day} \"$PR\" {line}"))
            .exits(0);
    }
}

#[test]
fn a_restored_backup_survives_runs_that_know_nothing_of_it() {
    for configuration in ["retention = '400d'", ""] {
        let sandbox = with_days_of_history(configuration, 365);
        run_daily(&sandbox, 0..3, "timeout 5 true");
        run_daily(&sandbox, 3..5, "run -- true");
        assert_eq!(old_records(&sandbox), 365);
    }
}

#[test]
fn a_second_configuration_does_not_shorten_the_firsts_retention() {
    let sandbox = with_days_of_history("retention = '400d'", 365);
    sandbox.write("second.toml", "retention = '2d'");
    run_daily(&sandbox, 0..12, "run --config second.toml -- true");
    assert_eq!(old_records(&sandbox), 365);
}

#[test]
fn a_clock_that_is_a_year_ahead_deletes_nothing() {
    let sandbox = with_days_of_history("", 60);
    run_daily(&sandbox, 0..1, "run -- true");
    run_daily(&sandbox, 365..370, "run -- true");
    assert_eq!(old_records(&sandbox), 60);
}

#[test]
fn records_do_go_once_they_have_been_kept_for_the_retention() {
    let sandbox = with_days_of_history("retention = '3d'", 10);
    run_daily(&sandbox, 0..10, "run -- true");
    assert_eq!(old_records(&sandbox), 0);
    assert!(
        (4..=6).contains(&sandbox.history().len()),
        "{:?}",
        sandbox.reasons()
    );
}

#[test]
fn a_released_stores_retention_holds_after_the_upgrade() {
    let sandbox = sleepy("retention = '1d'");
    crate::store::restore(&sandbox, "format-1");
    let stored = sandbox.history().len();
    run_daily(&sandbox, 0..5, "run -- true");
    assert_eq!(sandbox.history().len(), stored + 5);
}

#[test]
fn runs_with_no_name_keep_to_the_configurations_retention() {
    let sandbox = sleepy("retention = '400d'");
    sandbox.write("second.toml", "retention = '2d'");
    run_daily(&sandbox, 0..8, "timeout 5 true");
    run_daily(&sandbox, 8..10, "run --config second.toml -- true");
    assert_eq!(sandbox.history().len(), 10);

    let sandbox = sleepy("retention = '2d'");
    run_daily(&sandbox, 0..10, "timeout 5 true");
    assert!(sandbox.history().len() < 6);
}
