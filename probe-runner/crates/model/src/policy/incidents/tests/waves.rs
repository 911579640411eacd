//! No job of a wave goes untold, and none keeps its provider's incident open for another cause.

use std::time::Duration;

use super::bench::{Bench, request, with_watch};
use crate::reason::Reason;
use crate::record::Record;
use crate::watch::Source;

fn left(name: &str) -> Record {
    let run = request(name, Reason::Deadline, Source::Hermes, "m", 0);
    with_watch(run, |watch| watch.settled = true)
}

fn awaited(name: &str) -> Record {
    let mut run = left(name);
    run.details.healing.awaits_rerun = true;
    run
}

fn unblamed(name: &str, reason: Reason) -> Record {
    let mut run = left(name);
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
