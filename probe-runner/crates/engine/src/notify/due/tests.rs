//! The alert policy is applied to a real store, one run after another.

use std::sync::Arc;

use model::kind::Kind;
use model::policy::alerts::Notice::{self, Alert, Recovery};
use model::reason::Reason::{self, Deadline, ExitCode, Ok, Overlap, Slow};
use model::record::Record;
use store::{Recorder, RetentionSource, Store};
use tempfile::TempDir;
use warden::{clock, id};

use super::{DueQuery, Scope};
use crate::config::{Config, DEFAULT_ALERT_RULES};

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Works,
    Fails,
}

struct History {
    recorder: Recorder,
    /// Each run starts a second after the one before, and all are in the past.
    next_start: i64,
    _state_folder: TempDir,
}

impl History {
    fn new() -> Self {
        let state_folder = TempDir::new().unwrap();
        let on_warning = Box::new(|warning: &store::Warning| panic!("{warning}"));
        let store = Store::at(
            state_folder.path().to_owned(),
            RetentionSource::Known(None),
            on_warning,
        );
        Self {
            recorder: Recorder::new(store),
            next_start: clock::now() - 60_000,
            _state_folder: state_folder,
        }
    }

    /// Records a run that tells nobody, as a gate or a killed run does.
    fn record(&mut self, probe: &str, reason: Reason) -> Record {
        let mut record = Record::begin(id::new(), probe, Kind::JOB, self.next_start);
        self.next_start += 1000;
        record.set_reason(reason);
        self.recorder.finish(&record);
        record
    }

    /// Records a run, and gives what is then due about any probe.
    async fn run(
        &mut self,
        probe: &str,
        reason: Reason,
        delivery: Delivery,
    ) -> Vec<(String, Notice)> {
        let query = DueQuery {
            topic: "channel".to_owned(),
            rules: DEFAULT_ALERT_RULES,
            results: Arc::new([self.record(probe, reason)]),
            scope: Scope::Everything(Config::default().one_offs()),
        };
        let tell = move |store: &Store| {
            let news = query.due(store);
            if delivery == Delivery::Works {
                query.mark_delivered(store, &news);
            }
            news
        };
        let news = self.recorder.ask(tell).await;
        news.into_iter()
            .map(|news| (news.record.probe, news.notice))
            .collect()
    }
}

#[tokio::test]
async fn each_sequence_of_results_is_told_once() {
    let cases: [&[(Reason, Option<Notice>)]; 4] = [
        &[(ExitCode, None), (Ok, None), (ExitCode, None)],
        &[
            (ExitCode, None),
            (Deadline, Some(Alert)),
            (Deadline, None),
            (Ok, Some(Recovery)),
            (Ok, None),
        ],
        &[(ExitCode, None), (Overlap, None), (ExitCode, Some(Alert))],
        &[
            (ExitCode, None),
            (ExitCode, Some(Alert)),
            (Slow, Some(Recovery)),
        ],
    ];
    for case in cases {
        let mut history = History::new();
        for (reason, expected) in case {
            let due = history.run("probe", *reason, Delivery::Works).await;
            let notices: Vec<_> = due.into_iter().map(|(_, notice)| notice).collect();
            assert_eq!(notices, expected.as_slice(), "{case:?}");
        }
    }
}

#[tokio::test]
async fn an_alert_that_was_not_delivered_is_due_after_any_run() {
    let mut history = History::new();
    history.run("down", ExitCode, Delivery::Fails).await;
    history.run("down", ExitCode, Delivery::Fails).await;
    assert_eq!(
        history.run("other", Ok, Delivery::Works).await,
        [("down".to_owned(), Alert)]
    );
    assert_eq!(history.run("other", Ok, Delivery::Works).await, []);
}

#[tokio::test]
async fn runs_that_told_nobody_count_unless_they_are_one_offs() {
    let mut history = History::new();
    for name in ["gate", "gate", "command", "command"] {
        history.record(name, ExitCode);
    }
    assert_eq!(
        history.run("other", Ok, Delivery::Works).await,
        [("gate".to_owned(), Alert)]
    );
}
