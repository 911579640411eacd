use insta::assert_snapshot;
use model::checklist::CheckLine;
use model::reason::Status;

use super::fixtures::HOSTILE;
use crate::output::{Format, Palette, checklist};

fn render(lines: &[CheckLine], format: Format) -> String {
    let conclusions = checklist::Conclusions {
        if_all_hold: "Safe.",
        otherwise: "Not safe.",
    };
    checklist::render(lines, conclusions, format, Palette::NONE)
}

fn mixed_lines() -> Vec<CheckLine> {
    vec![
        CheckLine::new(Status::Ok, "the breaker is closed", ""),
        CheckLine::note("recent failures", "2 in 24h"),
        CheckLine::new(Status::Degraded, "chat passes", "slow"),
        CheckLine::new(Status::Failing, HOSTILE, HOSTILE).advise(Some(HOSTILE)),
        CheckLine::new(Status::Unknown, "site passes", "offline"),
    ]
}

#[test]
fn each_line_has_a_mark_and_its_advice() {
    assert_snapshot!(render(&mixed_lines(), Format::Text));
}

#[test]
fn json_has_the_worst_status_and_every_line() {
    assert_snapshot!(render(&mixed_lines(), Format::Json));
}

#[test]
fn a_note_does_not_count() {
    let lines = [CheckLine::note("recent failures", "")];
    let shown = render(&lines, Format::Text);
    assert_eq!(shown, "note  recent failures\n\nSafe.\n");
}
