//! The event loop's side never waits for SQLite.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use model::policy::breaker::BreakerKey;

use super::fixture::{Folder, passed, started};
use crate::{LockName, Recorder};

/// A writer waits this long in all for other writers.
const WAIT_BUDGET: Duration = Duration::from_millis(1500);

/// Waits until the store's thread has done all that it was asked.
async fn drain(recorder: &Recorder) {
    recorder.ask(|_| ()).await;
}

#[test]
fn a_new_recorder_touches_nothing() {
    let folder = Folder::empty();
    drop(folder.recorder());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn questions_are_answered_on_one_other_thread() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let first = recorder.ask(|_| thread::current().id()).await;
    let second = recorder.ask(|_| thread::current().id()).await;
    assert_ne!(first, thread::current().id());
    assert_eq!(first, second);
}

#[tokio::test]
async fn the_loop_goes_on_while_a_commit_waits_for_a_locked_database() {
    let folder = Folder::with_database();
    let recorder = folder.recorder();
    let lock = folder.lock_database();
    recorder.finish(&passed("a"));
    // The commit can succeed only if this runs while it waits.
    let meanwhile = async {
        recorder.note(&started("b"));
        assert!(recorder.claim(LockName::Named("/alerts")).is_some());
        drop(lock);
    };
    tokio::join!(biased; recorder.commit(), meanwhile);
    assert_eq!(folder.stored(), ["a ok"]);
    assert_eq!(folder.warnings(), [""; 0]);
}

#[tokio::test]
async fn runs_are_journalled_while_the_thread_is_inside_the_database() {
    let folder = Folder::with_database();
    let recorder = folder.recorder();
    let (enter, entered) = tokio::sync::oneshot::channel();
    let (release, released) = mpsc::channel();
    let question = recorder.ask(|store| {
        store.consult(move |_| {
            enter.send(()).unwrap();
            released.recv()
        })
    });
    let meanwhile = async {
        entered.await.unwrap();
        recorder.note(&started("a"));
        recorder.finish(&passed("a"));
        recorder.warm_up();
        recorder.commit_soon();
        assert_eq!(folder.journal_lines(), 2);
        release.send(()).unwrap();
    };
    tokio::join!(question, meanwhile);
}

#[tokio::test]
async fn commit_soon_stores_a_result_each_time_it_is_asked() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    for id in ["a", "b"] {
        recorder.finish(&passed(id));
        recorder.commit_soon();
        recorder.commit_soon();
        drain(&recorder).await;
    }
    assert_eq!(folder.stored(), ["a ok", "b ok"]);
    assert_eq!(folder.journal_lines(), 0);
}

#[tokio::test]
async fn commit_soon_neither_waits_nor_warns() {
    let folder = Folder::with_database();
    let recorder = folder.recorder();
    let _lock = folder.lock_database();
    recorder.finish(&passed("a"));
    let asked = Instant::now();
    recorder.commit_soon();
    drain(&recorder).await;
    assert!(asked.elapsed() < WAIT_BUDGET);
    assert_eq!(folder.warnings(), [""; 0]);
}

#[tokio::test]
async fn all_commits_share_one_budget_and_one_warning() {
    let folder = Folder::with_database();
    let recorder = folder.recorder();
    let _lock = folder.lock_database();
    recorder.finish(&passed("a"));
    let asked = Instant::now();
    recorder.commit().await;
    assert!(asked.elapsed() >= WAIT_BUDGET);
    recorder.commit().await;
    recorder.commit().await;
    recorder.close().await;
    assert!(asked.elapsed() < WAIT_BUDGET * 2);
    let warning = format!(
        "cannot record: {}: database is locked; results wait in its journal until this is fixed",
        folder.database().display()
    );
    assert_eq!(folder.warnings(), [warning]);
    assert_eq!(folder.journal_lines(), 1);
}

#[tokio::test]
async fn closing_leaves_nothing_in_the_journal_or_the_log() {
    for is_warm in [false, true] {
        let folder = Folder::empty();
        let recorder = folder.recorder();
        recorder.note(&started("a"));
        if is_warm {
            recorder.warm_up();
        }
        recorder.finish(&passed("a"));
        recorder.close().await;
        let log = folder.path().join("history.db-wal");
        assert_eq!(log.metadata().unwrap().len(), 0);
        assert_eq!(folder.journals().len(), 0);
        assert_eq!(folder.stored(), ["a ok"]);
    }
}

#[tokio::test]
async fn closing_settles_what_a_question_wrote() {
    let folder = Folder::with_database();
    let recorder = folder.recorder();
    let breaker = model::policy::breaker::Breaker::default();
    let save = move |database: &crate::Database| {
        database.replace_breaker(&BreakerKey::from_stored("b"), None, &breaker, &[])
    };
    assert_eq!(recorder.ask(|store| store.consult(save)).await, Some(true));
    recorder.close().await;
    let log = folder.path().join("history.db-wal");
    assert_eq!(log.metadata().unwrap().len(), 0);
}

#[tokio::test]
async fn without_recording_nothing_is_created() {
    let folder = Folder::empty();
    let recorder = Recorder::new(folder.store().without_recording());
    assert!(recorder.claim(LockName::Named("a")).is_some());
    recorder.note(&started("a"));
    recorder.warm_up();
    recorder.finish(&passed("a"));
    recorder.commit_soon();
    recorder.ask(|store| drop(store.read())).await;
    recorder.close().await;
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_name_is_taken_until_its_claim_is_dropped() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let claim = recorder.claim(LockName::Named("a"));
    assert!(recorder.claim(LockName::Named("a")).is_none());
    assert!(recorder.claim(LockName::Named("b")).is_some());
    drop(claim);
    assert!(recorder.claim(LockName::Named("a")).is_some());
}

#[test]
fn the_spending_lock_keeps_the_byte_of_its_name() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let _claim = recorder.claim(LockName::Spending).unwrap();
    assert!(recorder.claim(LockName::Named("/spending")).is_none());
}

#[tokio::test]
async fn a_waiting_claim_is_granted_once_the_lock_is_free() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let first = recorder.claim(LockName::Named("/alerts"));
    let waiting = recorder.claim_within(LockName::Named("/alerts"), Duration::from_mins(1));
    let (second, ()) = tokio::join!(biased; waiting, async { drop(first) });
    assert!(second.is_some());
}

#[tokio::test]
async fn a_waiting_claim_gives_up_at_its_limit() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    let _first = recorder.claim(LockName::Named("/alerts"));
    let waiting = recorder.claim_within(LockName::Named("/alerts"), Duration::from_millis(10));
    assert!(waiting.await.is_none());
}
