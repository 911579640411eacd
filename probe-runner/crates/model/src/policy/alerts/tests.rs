use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::Notice::{self, Alert, Recovery, Reminder};
use super::{Outage, Rules, delivered, due};
use crate::reason::Reason::{self, Config, Cut, Slow};
use crate::time::Millis;

const HOUR: Millis = 3_600_000;
const NOW: Millis = 100 * HOUR;
const RULES: Rules = Rules {
    after: 2,
    remind: Duration::from_hours(6),
};
const UNTOLD: Outage = Outage {
    since: 0,
    told_at: None,
};

fn told(hours_ago: Millis) -> Outage {
    Outage {
        told_at: Some(NOW - hours_ago * HOUR),
        ..UNTOLD
    }
}

/// The first result is from now, and each of the others is an hour older.
fn hourly(reasons: &[Reason]) -> Vec<(Reason, Millis)> {
    let times = (0..).map(|hours_ago| NOW - hours_ago * HOUR);
    reasons.iter().copied().zip(times).collect()
}

fn notice_during(outage: Outage, rules: Rules, reasons: &[Reason]) -> Option<Notice> {
    let (current, notice) = due(rules, Some(outage), &hourly(reasons), NOW).unwrap();
    assert_eq!(current, outage, "only a delivery changes an outage");
    notice
}

#[test]
fn an_outage_begins_after_enough_bad_runs_in_a_row() {
    for (newest_first, begins) in [
        (&[][..], false),
        (&[Cut], false),
        (&[Cut, Reason::Ok], false),
        (&[Reason::Ok, Cut], false),
        (&[Slow, Slow], false),
        (&[Cut, Cut], true),
        (&[Config, Cut], true),
        (&[Config, Config], true),
    ] {
        let outage = due(RULES, None, &hourly(newest_first), NOW);
        assert_eq!(outage.is_some(), begins, "{newest_first:?}");
    }
}

#[test]
fn a_new_outage_dates_from_its_first_bad_run_and_is_an_alert() {
    let outage = Outage {
        since: NOW - HOUR,
        told_at: None,
    };
    assert_eq!(
        due(RULES, None, &hourly(&[Cut, Cut]), NOW),
        Some((outage, Some(Alert)))
    );
}

#[test]
fn an_alert_stays_due_until_it_is_delivered() {
    assert_eq!(notice_during(UNTOLD, RULES, &[Cut, Cut]), Some(Alert));
}

#[test]
fn a_reminder_is_due_once_its_interval_has_passed() {
    for (hours_ago, notice) in [
        (0, None),
        (5, None),
        (6, Some(Reminder)),
        (50, Some(Reminder)),
    ] {
        assert_eq!(
            notice_during(told(hours_ago), RULES, &[Cut, Cut]),
            notice,
            "{hours_ago}"
        );
    }
}

#[test]
fn a_clock_that_was_set_back_does_not_silence_reminders() {
    assert_eq!(notice_during(told(-6), RULES, &[Cut, Cut]), Some(Reminder));
}

#[test]
fn an_interval_of_zero_means_no_reminders() {
    let rules = Rules {
        remind: Duration::ZERO,
        ..RULES
    };
    assert_eq!(notice_during(told(50), rules, &[Cut, Cut]), None);
}

#[test]
fn one_success_is_a_recovery() {
    for (outage, newest, notice) in [
        (told(1), Reason::Ok, Some(Recovery)),
        (told(1), Slow, Some(Recovery)),
        (UNTOLD, Reason::Ok, Some(Recovery)),
        (told(1), Config, None),
    ] {
        assert_eq!(
            notice_during(outage, RULES, &[newest, Cut]),
            notice,
            "{newest} in {outage:?}"
        );
    }
}

#[test]
fn a_delivery_is_remembered_unless_it_ends_the_outage() {
    for (before, notice, after) in [
        (UNTOLD, Alert, Some(told(0))),
        (told(6), Reminder, Some(told(0))),
        (told(6), Recovery, None),
    ] {
        assert_eq!(delivered(before, notice, NOW), after, "{notice:?}");
    }
}

#[test]
fn a_stored_outage_keeps_its_fields_and_may_gain_others() {
    let mut stored = json!({"since": 0, "told_at": NOW});
    assert_eq!(json!(told(0)), stored);
    stored["new"] = json!([1]);
    assert_eq!(Outage::deserialize(stored).unwrap(), told(0));
}
