use super::{Class, Reason, Status};

/// The reasons are given by name, since users' scripts rely on the names too.
struct Row {
    reasons: &'static str,
    class: Option<Class>,
    status: Status,
    exit_code: u8,
}

const TABLE: &[Row] = &[
    Row {
        reasons: "ok",
        class: None,
        status: Status::Ok,
        exit_code: 0,
    },
    Row {
        reasons: "fallback unverified leaked flaky slow",
        class: Some(Class::Warning),
        status: Status::Degraded,
        exit_code: 1,
    },
    Row {
        reasons: "deadline stuck",
        class: Some(Class::Hang),
        status: Status::Failing,
        exit_code: 2,
    },
    Row {
        reasons: "exit-code signal connect tls auth overloaded server-error http-status \
                  too-large refused cut protocol container-down",
        class: Some(Class::Error),
        status: Status::Failing,
        exit_code: 2,
    },
    Row {
        reasons: "rate-limit quota banned",
        class: Some(Class::RateLimit),
        status: Status::Failing,
        exit_code: 2,
    },
    Row {
        reasons: "empty truncated expectation",
        class: Some(Class::FalseHealth),
        status: Status::Failing,
        exit_code: 2,
    },
    Row {
        reasons: "zombie stale",
        class: Some(Class::Zombie),
        status: Status::Failing,
        exit_code: 2,
    },
    Row {
        reasons: "config docker-unavailable session-expired probe-error",
        class: Some(Class::Setup),
        status: Status::Unknown,
        exit_code: 3,
    },
    Row {
        reasons: "interrupted lost slept offline overlap blocked",
        class: Some(Class::NotJudged),
        status: Status::Unknown,
        exit_code: 3,
    },
];

impl Row {
    fn reasons(&self) -> impl Iterator<Item = Reason> {
        self.reasons.split(' ').map(|name| name.parse().unwrap())
    }
}

#[test]
fn the_table_lists_every_reason_in_order() {
    let listed: Vec<_> = TABLE.iter().flat_map(Row::reasons).collect();
    assert_eq!(listed, Reason::ALL);
}

#[test]
fn a_reason_decides_the_class_the_status_and_the_exit_code() {
    for row in TABLE {
        for reason in row.reasons() {
            assert_eq!(reason.class(), row.class, "{reason}");
            assert_eq!(reason.status(), row.status, "{reason}");
            assert_eq!(reason.status().exit_code(), row.exit_code, "{reason}");
        }
    }
}

#[test]
fn a_reason_that_is_not_judged_neither_succeeds_nor_fails() {
    for row in TABLE {
        for reason in row.reasons() {
            assert_eq!(reason.succeeded(), row.exit_code < 2, "{reason}");
            assert_eq!(reason.failed(), row.exit_code == 2, "{reason}");
        }
    }
}

#[test]
fn every_reason_is_read_back_as_it_was_stored() {
    for &reason in Reason::ALL {
        assert_eq!(serde_json::to_value(reason).unwrap(), reason.name());
        assert_eq!(Reason::from_stored(reason.name()), reason);
    }
}

#[test]
fn a_reason_from_a_later_version_is_not_judged() {
    let reason: Reason = serde_json::from_str(r#""melted""#).unwrap();
    assert_eq!(reason.name(), "melted");
    assert_eq!(reason.class(), Some(Class::NotJudged));
}

#[test]
fn a_reason_from_a_later_version_is_safe_to_print() {
    assert_eq!(Reason::from_stored("a\u{1b}[2J_é").name(), "a--2J_-");
    assert_eq!(Reason::from_stored(&"x".repeat(100)).name().len(), 64);
}

#[test]
fn a_mistyped_name_is_answered_with_the_choices() {
    let error = "fine".parse::<Status>().unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected one of ok, degraded, unknown, failing"
    );
}
