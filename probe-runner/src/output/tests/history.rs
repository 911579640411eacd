use insta::assert_snapshot;
use model::policy::summary::Tally;
use model::record::Record;

use super::fixtures::{briefs, clock, every_record, failing, ok, weeks_of_runs, zone};
use crate::output::{Palette, history};

fn summary_of(runs: &[Record]) -> String {
    let mut tally = Tally::default();
    for run in briefs(runs) {
        tally.add(&run);
    }
    history::summary(&tally.summarise(&zone()), Palette::NONE, &clock())
}

#[test]
fn the_list_has_a_row_for_each_record() {
    let mut cancelled = failing();
    cancelled.details.cancelled = true;
    let mut records = every_record();
    records.push(cancelled);
    let rows = records.iter().map(|record| history::row(record, &clock()));
    assert_snapshot!(history::list(rows.collect(), Palette::NONE));
}

#[test]
fn the_summary_shows_causes_hours_and_the_last_waves() {
    assert_snapshot!(summary_of(&weeks_of_runs()));
}

#[test]
fn a_summary_of_passes_is_one_table() {
    assert_snapshot!(summary_of(&[ok()]));
}
