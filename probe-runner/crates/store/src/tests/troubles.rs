//! Errors and warnings name the file and the cause.

use std::error::Error as _;
use std::fs;

use super::fixture::{Folder, passed, started};
use crate::{Database, Error, LockName};

const DAMAGED: &str =
    "the file is damaged or is not a database; move history.db* away to start a new history";

fn read_error(folder: &Folder) -> Error {
    folder.store().read().err().unwrap()
}

#[test]
fn a_damaged_file_is_named_and_its_cause_follows() {
    let folder = Folder::empty();
    fs::write(folder.database(), "not a database").unwrap();
    let error = read_error(&folder);
    assert_eq!(error.to_string(), folder.database().display().to_string());
    assert_eq!(error.source().unwrap().to_string(), DAMAGED);
}

#[test]
fn a_newer_format_is_refused() {
    let folder = Folder::with_database();
    folder
        .connect()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    assert_eq!(
        read_error(&folder).source().unwrap().to_string(),
        "its format 99 is newer than this probe-runner knows (4); upgrade probe-runner"
    );
}

#[test]
fn a_question_that_cannot_be_answered_warns_once_with_every_cause() {
    let folder = Folder::empty();
    fs::write(folder.database(), "not a database").unwrap();
    let store = folder.store();
    assert_eq!(store.consult(Database::probes), None);
    assert_eq!(store.consult(Database::probes), None);
    let warning = format!("{}: {DAMAGED}", folder.database().display());
    assert_eq!(folder.warnings(), [warning]);
}

#[test]
fn a_result_that_reaches_neither_a_journal_nor_the_database_is_called_lost() {
    let folder = Folder::empty();
    fs::write(folder.database(), "not a database").unwrap();
    fs::write(folder.path().join("journal"), "not a folder").unwrap();
    let store = folder.store();
    store.shared().note(&started("a"));
    store.shared().finish(&passed("a"));
    store.commit();
    let warnings = folder.warnings();
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].starts_with("cannot write a journal in "));
    assert!(warnings[1].starts_with("this run is not recorded, and its result is lost: "));
}

#[test]
fn with_no_way_to_lock_a_claim_is_granted_with_a_warning() {
    let folder = Folder::empty();
    fs::create_dir(folder.path().join("locks")).unwrap();
    assert!(
        folder
            .recorder()
            .claim(LockName::Named("/alerts"))
            .is_some()
    );
    assert!(folder.warnings()[0].contains("so overlaps go unnoticed"));
}
