//! A breaker hears of requests before their runs have records.

use std::fs::{self, File};
use std::io::Write;

use model::policy::breaker::BreakerKey;
use model::reason::Reason;
use model::record::Role;

use super::fixture::{BREAKER, Folder, complete_run, passed, running, started};
use crate::Store;

fn reasons_in_flight(store: &Store) -> Vec<Reason> {
    let samples = store.requests_in_flight(&BreakerKey::from_stored(BREAKER), "asking", 0);
    samples.iter().map(|sample| sample.reason).collect()
}

#[test]
fn our_requests_and_other_processes_are_numbered_in_the_order_in_which_they_ended() {
    let folder = Folder::empty();
    let store = folder.store();
    let other = folder.recorder();
    let mut slow = running("ours", Reason::Deadline);
    slow.attempts[0].duration_ms = 60_000;
    store.shared().note(&slow);
    other.note(&running("theirs", Reason::Connect));
    let samples = store.requests_in_flight(&BreakerKey::from_stored(BREAKER), "asking", 7);
    let found: Vec<_> = samples
        .iter()
        .map(|sample| (sample.position, sample.reason))
        .collect();
    assert_eq!(found, [(8, Reason::Connect), (9, Reason::Deadline)]);
}

#[test]
fn only_ended_main_requests_of_other_unfinished_runs_count() {
    let folder = Folder::empty();
    let other = folder.recorder();
    let mut control = running("control", Reason::Connect);
    control.attempts[0].role = Role::Control;
    other.note(&control);
    let mut other_model = running("other-model", Reason::Connect);
    other_model.attempts[0].model = Some("n".to_owned());
    other.note(&other_model);
    other.note(&running("asking", Reason::Connect));
    other.note(&started("unanswered"));
    other.finish(&passed("finished"));
    assert_eq!(reasons_in_flight(&folder.store()), []);
}

#[test]
fn a_run_stops_counting_when_its_process_is_gone() {
    let folder = Folder::empty();
    let store = folder.store();
    let other = folder.recorder();
    other.note(&running("a", Reason::Connect));
    assert_eq!(reasons_in_flight(&store), [Reason::Connect]);
    drop(other);
    folder.await_writers_gone();
    assert_eq!(reasons_in_flight(&store), []);
}

#[test]
fn our_own_runs_are_not_read_from_the_journal() {
    let folder = Folder::empty();
    let store = folder.store();
    store.shared().note(&running("a", Reason::Connect));
    assert_eq!(reasons_in_flight(&store), [Reason::Connect]);
    fs::write(&folder.journals()[0], "").unwrap();
    assert_eq!(reasons_in_flight(&store), [Reason::Connect]);
}

#[test]
fn a_run_that_finishes_after_the_database_was_read_counts_until_it_is_read_again() {
    let folder = Folder::empty();
    let store = folder.store();
    store.shared().note(&started("a"));
    store.read().unwrap();
    store.shared().finish(&passed("a"));
    assert_eq!(reasons_in_flight(&store), [Reason::Ok]);
    store.read().unwrap();
    assert_eq!(reasons_in_flight(&store), []);
}

#[test]
fn a_half_written_line_is_read_once_it_is_whole() {
    let folder = Folder::with_database();
    let store = folder.store();
    let mut journal = File::create(folder.path().join("journal/other.jsonl")).unwrap();
    journal.lock().unwrap();
    let line = format!("\n{}", running("a", Reason::Connect).to_json());
    let (start, rest) = line.as_bytes().split_at(100);
    journal.write_all(start).unwrap();
    assert_eq!(reasons_in_flight(&store), []);
    journal.write_all(rest).unwrap();
    assert_eq!(reasons_in_flight(&store), [Reason::Connect]);
}

#[test]
fn another_journal_is_followed_through_its_rewrites() {
    let folder = Folder::empty();
    let store = folder.store();
    let other = folder.store();
    other.shared().note(&running("long", Reason::Connect));
    for number in 0..70 {
        let id = number.to_string();
        other.shared().note(&running(&id, Reason::Connect));
        assert_eq!(reasons_in_flight(&store).len(), 2);
        complete_run(&other, &id);
        assert_eq!(reasons_in_flight(&store).len(), 1);
    }
}
