//! A journal keeps each result until it is safe, and no longer.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use super::fixture::{Folder, complete_run, passed, started};

#[test]
fn a_journal_stays_short_while_one_run_outlasts_many() {
    let folder = Folder::empty();
    let store = folder.store();
    store.shared().note(&started("long"));
    for number in 0..150 {
        complete_run(&store, &number.to_string());
        assert!(folder.journal_lines() < 70);
    }
    assert_eq!(folder.journals().len(), 1);
    drop(store);
    let records = folder.recovered();
    assert_eq!(records.len(), 151);
    assert_eq!(records[150], "long lost");
}

#[test]
fn a_journal_that_is_being_rewritten_always_shows_its_run_and_is_never_imported() {
    let folder = Folder::with_database();
    let store = folder.store();
    store.shared().note(&started("long"));
    let is_done = AtomicBool::new(false);
    let watch = || {
        let other = folder.store();
        while !is_done.load(Ordering::Relaxed) {
            assert!(other.in_flight().iter().any(|run| run.id == "long"));
            assert!(!other.read().unwrap().has("long").unwrap());
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(watch);
        for batch in 0..50 {
            for number in 0..32 {
                store.shared().finish(&passed(&format!("{batch}-{number}")));
            }
            store.commit();
        }
        is_done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn reading_shows_a_result_to_everyone_and_leaves_it_in_the_journal_until_a_commit() {
    let folder = Folder::empty();
    let store = folder.store();
    store.shared().finish(&passed("a"));
    store.read().unwrap();
    assert_eq!(folder.stored(), ["a ok"]);
    assert_eq!(folder.journal_lines(), 1);
    store.commit();
    assert_eq!(folder.journal_lines(), 0);
}

#[test]
fn a_journal_keeps_everything_while_a_reader_prevents_checkpoints() {
    let folder = Folder::with_database();
    let reader = folder.connect();
    reader.execute_batch("BEGIN; SELECT * FROM record").unwrap();
    let store = folder.store();
    for number in 0..40 {
        complete_run(&store, &number.to_string());
    }
    assert_eq!(folder.journal_lines(), 80);
    reader.execute_batch("COMMIT").unwrap();
    store.commit();
    assert_eq!(folder.journal_lines(), 0);
}

#[test]
fn a_result_is_stored_again_if_its_log_is_deleted_before_a_checkpoint() {
    let folder = Folder::empty();
    let store = folder.store();
    store.shared().finish(&passed("a"));
    store.read().unwrap();
    for file in ["history.db-wal", "history.db-shm"] {
        fs::remove_file(folder.path().join(file)).unwrap();
    }
    store.commit();
    drop(store);
    assert_eq!(folder.stored(), ["a ok"]);
    let database = folder.database();
    let warning = format!(
        "{} or its log was removed during the run",
        database.display()
    );
    assert_eq!(folder.warnings(), [warning]);
}

#[test]
fn the_last_line_of_each_abandoned_run_is_imported() {
    let folder = Folder::empty();
    let recorder = folder.recorder();
    recorder.note(&started("a"));
    recorder.finish(&passed("a"));
    recorder.note(&started("b"));
    drop(recorder);
    assert_eq!(folder.recovered(), ["a ok", "b lost"]);
    assert_eq!(folder.journals().len(), 0);
}

#[test]
fn an_abandoned_result_is_waiting_until_the_database_has_it() {
    let folder = Folder::with_database();
    let store = folder.store();
    let database = store.read().unwrap();
    folder.recorder().finish(&passed("a"));
    folder.await_writers_gone();
    assert_eq!(store.waiting(&database).len(), 1);
    store.read().unwrap();
    assert_eq!(store.waiting(&database).len(), 0);
}

#[test]
fn what_becomes_of_a_bad_line_depends_on_what_is_wrong_with_it() {
    struct Case {
        line: &'static str,
        imported: usize,
        left: Option<&'static str>,
    }
    let cases = [
        Case {
            line: r#"{"schema":1,"id":"to"#,
            imported: 1,
            left: None,
        },
        Case {
            line: "damage",
            imported: 1,
            left: Some("damaged"),
        },
        Case {
            line: r#"{"schema":99}"#,
            imported: 0,
            left: Some("jsonl"),
        },
    ];
    for case in cases {
        let folder = Folder::with_database();
        let lines = format!("\n{}\n{}", case.line, passed("a").to_json());
        fs::write(folder.path().join("journal/other.jsonl"), lines).unwrap();
        assert_eq!(folder.recovered().len(), case.imported, "{}", case.line);
        let journals = folder.journals();
        let left = journals.first().and_then(|path| path.extension()?.to_str());
        assert_eq!(left, case.left, "{}", case.line);
    }
}
