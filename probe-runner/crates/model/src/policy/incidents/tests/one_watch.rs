//! One watch's results are told as soon as they are sure, and no more often than they change.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use super::bench::{Bench, MINUTE, job, listings_of, probe, with_watch};
use crate::policy::incidents::Silence;
use crate::policy::roster::Listing;
use crate::reason::Reason;
use crate::record::Record;
use crate::time::HOUR;

/// Each letter of `timeline` is a run. Gives a letter for what was told after each: the condition of an alert, or the
/// notice.
fn told(bench: &mut Bench, make: impl Fn(&str, Reason) -> Record, timeline: &str) -> String {
    let mut letters = String::new();
    for letter in timeline.chars() {
        let reason = match letter {
            '.' => Reason::Ok,
            'x' => Reason::ExitCode,
            'd' => Reason::Deadline,
            's' => Reason::Slow,
            'f' => Reason::Fallback,
            'z' => Reason::Slept,
            'i' => Reason::Interrupted,
            'k' => Reason::Lost,
            'o' => Reason::Overlap,
            _ => Reason::Blocked,
        };
        letters.push(match bench.run(make("a", reason)).as_str() {
            "" => ' ',
            "failing a" => 'A',
            "flapping a" => 'F',
            "intermittent a" => 'I',
            "warning a" => 'W',
            "change a" => 'C',
            "reminder a" => 'R',
            "end a" => 'E',
            other => panic!("{other}"),
        });
    }
    letters
}

#[test]
fn a_single_look_waits_for_the_second() {
    for [timeline, expected] in [
        [".x.xxx..", "    A E "],
        ["xoxzizs", "  A   E"],
        ["zzzzii", "      "],
        ["k.", "AE"],
        ["xxdxddbbxx", " A   C    "],
        ["xxfff.", " A   E"],
        ["x.x.x.x.x.xx.....", "      I         E"],
        ["x.x.x.xxxxx.", "      I   CE"],
        ["x...x...x...x...x", "                 "],
        ["xxxxx.x.", " A   E  "],
        ["ss.sssss.s...", "     W      E"],
    ] {
        assert_eq!(
            told(&mut Bench::default(), probe, timeline),
            expected,
            "{timeline}"
        );
    }
}

#[test]
fn a_job_is_told_on_its_first_failure_and_flaps_on_its_third() {
    for [timeline, expected] in [
        [".xx.", " A E"],
        ["x.x.x.x.x.....x.", "AEAEF        EAE"],
        ["x....x....x.", "AE   AE   AE"],
        ["x.x.xxxxxx.", "AEAEF   C E"],
    ] {
        assert_eq!(
            told(&mut Bench::default(), job, timeline),
            expected,
            "{timeline}"
        );
    }
}

#[test]
fn the_watchs_own_number_comes_before_the_channels() {
    let mut bench = Bench::default();
    bench.rules.after = NonZeroU16::new(6);
    assert_eq!(told(&mut bench, job, "xxxxxx."), "     AE");
    let eager = |name: &str, reason| {
        with_watch(probe(name, reason), |watch| {
            watch.after = NonZeroU16::new(1);
        })
    };
    assert_eq!(told(&mut bench, eager, "x"), "A");
}

#[test]
fn only_a_signal_from_the_keyboard_pages_nobody() {
    for (signal, expected) in [("INT", ""), ("TERM", "failing a")] {
        let mut record = job("a", Reason::Interrupted);
        record.details.interrupted_by = Some(signal.to_owned());
        assert_eq!(Bench::default().run(record), expected);
    }
}

#[test]
fn a_muted_run_ends_an_incident_and_opens_none() {
    let muted = |name: &str, reason| with_watch(job(name, reason), |watch| watch.muted = true);
    let mut bench = Bench::default();
    assert_eq!(told(&mut bench, muted, "xxxx"), "    ");
    assert_eq!(told(&mut bench, job, "x"), "A");
    assert_eq!(told(&mut bench, muted, "d."), " E");
}

#[test]
fn a_reminder_needs_both_time_and_another_failure() {
    let mut bench = Bench::default();
    assert_eq!(told(&mut bench, job, "x"), "A");
    bench.wait(HOUR * 7);
    assert_eq!(bench.tell(), "");
    assert_eq!(told(&mut bench, job, "xx"), "R ");
    bench.now -= 1000 * MINUTE;
    assert_eq!(told(&mut bench, job, "xx"), "R ");
}

#[test]
fn a_silence_ends_with_what_is_still_wrong() {
    for (before, during, expected) in [
        ("", "x", "failing a"),
        ("", "x.", ""),
        ("x", "x", "reminder a"),
        ("x", ".", "end a"),
    ] {
        let mut bench = Bench::default();
        told(&mut bench, job, before);
        let silence = Silence {
            since: bench.now,
            until: bench.now + 10 * MINUTE,
            reason: None,
        };
        bench.silences.begin(&[], &silence);
        assert_eq!(told(&mut bench, job, during).trim(), "");
        bench.wait(HOUR);
        assert_eq!(bench.tell(), expected, "{before} {during}");
        assert_eq!(bench.tell(), "");
    }
}

#[test]
fn what_has_never_run_is_overdue_from_when_it_was_first_missed() {
    let hourly = listings_of("a", Listing::Enabled { every: Some(HOUR) });
    let mut bench = Bench::default();
    for expected in ["", "", "", "overdue a", ""] {
        assert_eq!(bench.take_census(&hourly, &BTreeMap::new()), expected);
        bench.wait(HOUR);
    }
    assert_eq!(bench.run(job("a", Reason::Ok)), "end a");
}

#[test]
fn what_is_disabled_ends_its_incident_and_starts_afresh() {
    let mut bench = Bench::default();
    assert_eq!(told(&mut bench, job, "x"), "A");
    assert_eq!(
        bench.take_census(&listings_of("a", Listing::Disabled), &BTreeMap::new()),
        "end a"
    );
    assert_eq!(told(&mut bench, job, "x"), "A");
}

#[test]
fn what_never_settles_is_told_once_a_day() {
    let mut bench = Bench::default();
    assert_eq!(told(&mut bench, job, "x.x.x"), "AEAEF");
    bench.wait(HOUR * 12);
    assert_eq!(told(&mut bench, job, ".x"), "  ");
    bench.wait(HOUR * 12);
    assert_eq!(told(&mut bench, job, ".x"), "R ");
}
