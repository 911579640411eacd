//! No job of a wave goes untold, and none keeps its provider's incident open for another cause.

use std::time::Duration;

use super::bench::{Bench, request, with_watch};
use crate::reason::Reason;
use crate::record::Record;
use crate::watch::Source;

/// A later run had followed it when it was recorded.
fn superseded(name: &str) -> Record {
    let run = request(name, Reason::Deadline, Source::Hermes, "m", 0);
    with_watch(run, |watch| watch.settled = true)
}

fn left(name: &str) -> Record {
    let mut run = superseded(name);
    run.details.healing.needs_person = Some("it had called a tool".to_owned());
    run
}

fn awaited(name: &str) -> Record {
    let mut run = superseded(name);
    run.details.healing.awaits_rerun = true;
    run
}

/// Gives a bench on which the job `a` flaps, and has just passed.
fn with_a_flapping_job() -> Bench {
    let mut bench = Bench::default();
    for expected in ["failing a; end a", "failing a; end a", "flapping a; ", "; "] {
        let told = [
            bench.run(awaited("a")),
            bench.run(unblamed("a", Reason::Ok)),
        ];
        assert_eq!(told.join("; "), expected);
    }
    bench
}

fn unblamed(name: &str, reason: Reason) -> Record {
    let mut run = superseded(name);
    run.set_reason(reason);
    with_watch(run, |watch| watch.aim.as_mut().unwrap().provider = None)
}

#[test]
fn a_second_job_that_is_left_to_a_person_is_told_once_no_third_has_come() {
    let mut bench = Bench::default();
    assert_eq!(bench.run(left("a")), "failing a");
    assert_eq!(bench.run(left("b")), "");
    bench.wait(Duration::from_mins(10));
    assert_eq!(bench.run(left("b")), "");
    bench.wait(Duration::from_mins(4));
    assert_eq!(bench.tell(), "change a+b");
    assert_eq!(bench.run(left("b")), "");
    bench.wait(Duration::from_hours(1));
    assert_eq!(bench.tell(), "");
}

#[test]
fn such_a_job_is_not_told_apart_if_the_outcome_will_name_it_or_it_has_passed() {
    let mut bench = Bench::default();
    bench.run(awaited("a"));
    bench.run(left("b"));
    bench.wait(Duration::from_hours(1));
    assert_eq!(bench.tell(), "");
    assert_eq!(bench.run(unblamed("a", Reason::Ok)), "end a+b");

    bench.run(left("c"));
    bench.run(left("d"));
    bench.run(unblamed("d", Reason::Ok));
    bench.wait(Duration::from_hours(1));
    assert_eq!(bench.tell(), "");
}

#[test]
fn a_re_run_that_fails_by_itself_leaves_the_wave() {
    let mut bench = Bench::default();
    bench.run(awaited("a"));
    bench.run(awaited("b"));
    assert_eq!(bench.run(unblamed("b", Reason::ExitCode)), "failing b");
    assert_eq!(bench.run(unblamed("a", Reason::Ok)), "end a+b");
    assert_eq!(bench.run(unblamed("b", Reason::Ok)), "end b");
}

#[test]
fn a_missed_slot_does_not_leave_the_wave() {
    let mut bench = Bench::default();
    bench.run(awaited("a"));
    assert_eq!(bench.run(unblamed("a", Reason::Stale)), "failing a");
}

#[test]
fn a_flapping_job_holds_back_neither_the_outcome_of_a_wave_nor_the_name_of_a_job() {
    let mut bench = with_a_flapping_job();
    bench.run(awaited("b"));
    assert_eq!(bench.run(unblamed("b", Reason::Ok)), "end a+b");

    let mut bench = with_a_flapping_job();
    assert_eq!(bench.run(left("b")), "change a+b");
}

#[test]
fn a_job_that_fails_twice_between_steps_is_no_news() {
    for last in [awaited, left] {
        let mut bench = Bench::default();
        bench.run(last("a"));
        for _ in 0..2 {
            bench.fold(superseded("a"), None);
            assert_eq!(bench.run(last("a")), "");
            bench.wait(Duration::from_mins(20));
        }
    }
}

#[test]
fn giving_up_is_told_also_of_a_job_with_an_incident_of_its_own() {
    let own = |run| with_watch(run, |watch| watch.aim.as_mut().unwrap().provider = None);
    let mut bench = Bench::default();
    assert_eq!(bench.run(own(awaited("a"))), "failing a");
    assert_eq!(bench.run(own(awaited("a"))), "");
    assert_eq!(bench.run(own(left("a"))), "change a");
    assert_eq!(bench.run(own(left("a"))), "");
}
