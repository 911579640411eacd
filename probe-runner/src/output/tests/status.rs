use insta::assert_snapshot;

use super::fixtures::{breaker_states, clock, overview};
use crate::output::{Palette, breakers, status};

#[test]
fn text_has_probes_spending_and_breakers_that_are_not_closed() {
    assert_snapshot!(status::text(&overview(), Palette::NONE, &clock()));
}

#[test]
fn colour_does_not_move_the_columns() {
    let shown = status::text(&overview(), Palette::COLOURED, &clock());
    assert_snapshot!(shown.replace('\x1b', "␛"));
}

#[test]
fn json_adds_the_present_state_to_each_record() {
    assert_snapshot!(status::json_lines(&overview(), &clock()));
}

#[test]
fn metrics_leave_out_what_does_not_count() {
    assert_snapshot!(status::metrics(&overview()));
}

#[test]
fn breakers_are_listed_with_what_there_is_to_fix() {
    assert_snapshot!(breakers::states(&breaker_states(), Palette::NONE, &clock()));
}
