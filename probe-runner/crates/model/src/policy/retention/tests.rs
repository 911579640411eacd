use std::ops::Range;

use serde::Deserialize;
use serde_json::json;

use super::{Ageing, Expired, Positions, RetentionRequest};
use crate::time::{DAY, Millis};

const DAY_MS: Millis = 86_400_000;

const fn request(owner: u64, days: u32) -> RetentionRequest {
    RetentionRequest {
        owner,
        retention: DAY.saturating_mul(days),
    }
}

const A_MONTH: Option<RetentionRequest> = Some(request(1, 30));

struct Row {
    position: i64,
    day: i64,
}

#[derive(Default)]
struct Store {
    ageing: Ageing,
    rows: Vec<Row>,
    last: Positions,
}

impl Store {
    fn after(days: Range<i64>, request: Option<RetentionRequest>) -> Self {
        let mut store = Self::default();
        store.run_daily(days, request);
        store
    }

    fn import(&mut self, day: i64) {
        self.last.record += 1;
        let position = self.last.record;
        self.rows.push(Row { position, day });
    }

    fn run(&mut self, day: i64, request: Option<RetentionRequest>) {
        self.import(day);
        if let Some(request) = request {
            self.ageing.claim(request);
        }
        if self.ageing.is_due(day * DAY_MS) {
            self.ageing.advance(day * DAY_MS, self.last);
        }
        if let Some(Expired { through, before }) = self.ageing.expired() {
            self.rows
                .retain(|row| row.position > through.record || row.day * DAY_MS >= before);
        }
    }

    fn run_daily(&mut self, days: Range<i64>, request: Option<RetentionRequest>) {
        for day in days {
            self.run(day, request);
        }
    }

    fn oldest(&self) -> i64 {
        self.rows.iter().map(|row| row.day).min().unwrap()
    }
}

#[test]
fn records_go_soon_after_their_retention() {
    assert_eq!(Store::after(0..100, A_MONTH).oldest(), 68);
}

#[test]
fn with_no_claim_records_go_soon_after_ninety_days() {
    assert!((107..=109).contains(&Store::after(0..200, None).oldest()));
}

#[test]
fn the_longest_retention_holds_for_as_long_as_its_records_should() {
    let mut store = Store::after(0..100, Some(request(1, 400)));
    store.run_daily(100..400, Some(request(2, 7)));
    assert_eq!(store.oldest(), 0);
    store.run_daily(400..510, Some(request(2, 7)));
    assert!(store.oldest() > 490);
}

#[test]
fn a_lowered_retention_takes_a_week() {
    let mut store = Store::after(0..100, Some(request(1, 400)));
    store.run_daily(100..106, Some(request(1, 4)));
    assert_eq!(store.oldest(), 0);
    store.run_daily(106..112, Some(request(1, 4)));
    assert!(store.oldest() > 100);
}

#[test]
fn a_clock_that_jumps_to_and_fro_deletes_nothing() {
    let mut store = Store::after(0..100, A_MONTH);
    store.run(99, A_MONTH);
    store.run(464, A_MONTH);
    let oldest = store.oldest();
    assert!(oldest <= 69);
    for day in [99, 464, 99, -9000, 99, 464, 464] {
        store.run(day, A_MONTH);
        assert!(
            store.rows.iter().any(|row| row.day == oldest + 1),
            "after day {day}"
        );
    }
}

#[test]
fn an_import_is_kept_for_a_whole_retention() {
    let mut store = Store::after(1000..1100, A_MONTH);
    store.import(5);
    store.run_daily(1100..1130, A_MONTH);
    assert_eq!(store.oldest(), 5);
    store.run_daily(1130..1135, A_MONTH);
    assert!(store.oldest() > 1100);
}

#[test]
fn stored_ageing_keeps_its_fields_and_may_gain_others() {
    let ageing = Store::after(0..1, A_MONTH).ageing;
    let mut stored = json!({
        "claims": [{"retention": 30 * DAY_MS, "owner": 1, "until_age": 30 * DAY_MS}],
        "present": {"age": 0, "clock": 0},
        "confirmed": {"age": 0, "clock": null},
        "marks": [{"age": 0, "positions": {"record": 1, "request": 0, "breaker_event": 0}}],
        "is_behind": false,
        "has_heard_unread": false,
    });
    assert_eq!(json!(ageing), stored);
    stored["new"] = json!([1]);
    stored["claims"][0]["new"] = json!([1]);
    assert_eq!(Ageing::deserialize(stored).unwrap(), ageing);
}
