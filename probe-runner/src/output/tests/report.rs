use engine::overview::Overview;
use engine::workflows::report::Digest;
use insta::assert_snapshot;
use model::record::Record;
use model::time::DAY;
use store::{RetentionSource, Store};

use super::fixtures::{NOW, breaker_events, clock, ok, overview, weeks_of_runs, zone};
use crate::output::report;

pub(super) fn digest_of(runs: &[Record]) -> Digest {
    let folder = tempfile::tempdir().unwrap();
    let retention = RetentionSource::Known(None);
    let store = Store::at(folder.path().to_owned(), retention, Box::new(|_| {}));
    store.import(runs.iter().cloned().map(anyhow::Ok)).unwrap();
    Digest::read(&store.read().unwrap(), 90 * DAY, NOW, &zone()).unwrap()
}

pub(super) fn empty_overview() -> Overview {
    Overview {
        probes: Vec::new(),
        spending: Vec::new(),
        ..Overview::default()
    }
}

/// The page is one line, so it is broken between tags to make a difference easy to find.
pub(super) fn page(overview: &Overview, digest: &Digest) -> String {
    report::render(overview, digest, &clock())
        .replace(include_str!("../report/report.css"), "/* report.css */")
        .replace("><", ">\n<")
        .replace("\n</", "</")
        .replace("\n<td", "<td")
}

#[test]
fn weeks_of_trouble_fill_every_section() {
    let mut digest = digest_of(&weeks_of_runs());
    digest.breaker_events = breaker_events();
    assert_snapshot!(page(&overview(), &digest));
}

#[test]
fn one_pass_is_all_well() {
    let mut probes = overview().probes;
    probes.retain(|probe| probe.name == ok().probe);
    let overview = Overview {
        probes,
        ..empty_overview()
    };
    assert_snapshot!(page(&overview, &digest_of(&[ok()])));
}

#[test]
fn an_empty_history_says_so() {
    assert_snapshot!(page(&empty_overview(), &digest_of(&[])));
}
