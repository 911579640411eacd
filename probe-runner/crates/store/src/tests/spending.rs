//! Each request's tokens are counted exactly once, wherever its record is.

use std::time::Duration;

use model::kind::Kind;
use model::time::{Millis, Time};

use super::fixture::{Folder, PROVIDER, TOKENS, complete_run, passed, started};
use crate::database::TokenCounter;
use crate::{Recorder, Store};

fn store_request_at(store: &Store, at: Millis) {
    let mut record = passed(&at.to_string());
    record.attempts[0].started_at = Time(at);
    store.shared().finish(&record);
    store.commit();
}

/// Journals a request if fewer than two have been made, and says whether it did.
async fn admit(recorder: &Recorder, id: &str) -> bool {
    let turn = recorder.spending_turn(PROVIDER, Duration::ZERO).await;
    let has_room = turn.tokens_spent < 2 * TOKENS;
    if has_room {
        recorder.note(&started(id));
    }
    has_room
}

#[test]
fn a_request_counts_once_at_every_stage_for_us_and_for_others() {
    let folder = Folder::empty();
    let store = folder.store();
    let other = folder.store();
    let assert_spent = |tokens| {
        assert_eq!(store.tokens_spent(PROVIDER), tokens);
        assert_eq!(other.tokens_spent(PROVIDER), tokens);
    };
    for number in 1..=3 {
        let id = number.to_string();
        store.shared().note(&started(&id));
        assert_spent(number * TOKENS);
        store.shared().finish(&passed(&id));
        assert_spent(number * TOKENS);
        store.read().unwrap();
        assert_spent(number * TOKENS);
        store.commit();
        assert_spent(number * TOKENS);
    }
}

#[test]
fn calls_and_other_providers_do_not_count() {
    let folder = Folder::empty();
    let store = folder.store();
    let mut call = passed("call");
    call.kind = Kind::CALL;
    store.shared().finish(&call);
    let mut elsewhere = passed("elsewhere");
    elsewhere.attempts[0].provider = Some("q".to_owned());
    store.shared().finish(&elsewhere);
    assert_eq!(store.tokens_spent(PROVIDER), 0);
    store.commit();
    assert_eq!(store.tokens_spent(PROVIDER), 0);
}

#[test]
fn a_locked_database_is_counted_with_what_waits_for_it() {
    let folder = Folder::empty();
    complete_run(&folder.store(), "stored");
    let _lock = folder.lock_database();
    folder.recorder().finish(&passed("abandoned"));
    assert_eq!(folder.store().tokens_spent(PROVIDER), 2 * TOKENS);
    assert_eq!(folder.warnings(), [""; 0]);
}

#[test]
fn a_running_count_follows_new_requests_and_a_clock_that_moves_either_way() {
    let folder = Folder::empty();
    let store = folder.store();
    let database = store.write().unwrap();
    let mut counter = TokenCounter::default();
    let steps = [
        // Each step stores a request at a time, and counts the requests since another.
        (100, 50, 1),
        (200, 100, 2),
        (120, 150, 1),
        (300, 201, 1),
        (400, 110, 4),
    ];
    for (at, since, requests) in steps {
        store_request_at(&store, at);
        let tokens = counter.count(&database, PROVIDER, since).unwrap();
        assert_eq!(tokens, requests * TOKENS, "since {since}");
    }
}

#[test]
fn a_running_count_notices_pruning() {
    let folder = Folder::empty();
    let store = folder.store();
    complete_run(&store, "a");
    complete_run(&store, "b");
    assert_eq!(store.tokens_spent(PROVIDER), 2 * TOKENS);
    let prune = "DELETE FROM request WHERE position = 1;
                 UPDATE state SET json = json_set(json, '$.present.age', 1) WHERE name = 'ageing'";
    folder.connect().execute_batch(prune).unwrap();
    assert_eq!(store.tokens_spent(PROVIDER), TOKENS);
}

#[tokio::test]
async fn our_requests_take_turns_however_long_the_thread_is_kept_waiting() {
    let folder = Folder::with_database();
    let recorder = folder.recorder();
    let _lock = folder.lock_database();
    let mut job = passed("job");
    job.kind = Kind::JOB;
    recorder.finish(&job);
    let ((), first, second, third) = tokio::join!(
        biased;
        recorder.commit(),
        admit(&recorder, "a"),
        admit(&recorder, "b"),
        admit(&recorder, "c"),
    );
    assert_eq!([first, second, third], [true, true, false]);
}
