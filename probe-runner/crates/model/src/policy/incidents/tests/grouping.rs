//! What fails for one reason is one incident, and what does not is never hidden by one.

use std::collections::BTreeMap;

use super::bench::{Bench, MINUTE, job, listings_of, probe, request, with_watch};
use crate::policy::roster::Listing;
use crate::reason::Reason::{
    self, Connect, Deadline, ExitCode, Offline, Ok, Quota, ServerError, Slept, Unverified,
};
use crate::record::Record;
use crate::time::HOUR;
use crate::watch::Source;

fn large(reason: Reason) -> Record {
    request("large", reason, Source::File, "m", 80_000)
}

fn call(reason: Reason, model: &str, chars: u64) -> Record {
    request("guard", reason, Source::Client, model, chars)
}

#[test]
fn blocked_jobs_join_their_need_and_do_not_delay_its_recovery() {
    let mut bench = Bench::default();
    assert_eq!(
        bench.run_blocked("one", probe("db", Connect)),
        "failing db+one"
    );
    assert_eq!(bench.run_blocked("two", probe("db", Connect)), "");
    assert_eq!(bench.run(job("two", ExitCode)), "failing two");
    assert_eq!(bench.run(probe("db", Ok)), "end db+one+two");
    assert_eq!(bench.run(job("one", ExitCode)), "failing one");
    assert_eq!(bench.run(job("two", ExitCode)), "");
}

#[test]
fn a_job_is_told_of_if_its_need_only_warns_and_not_if_that_slept() {
    let mut bench = Bench::default();
    assert_eq!(bench.run_blocked("one", probe("need", Slept)), "");
    assert_eq!(
        bench.run_blocked("one", probe("need", Unverified)),
        "failing need+one"
    );
    assert_eq!(bench.run_blocked("one", probe("need", Unverified)), "");
}

#[test]
fn a_provider_has_one_incident_until_the_cause_or_the_wave_is_another() {
    let mut bench = Bench::default();
    assert_eq!(bench.run(call(Deadline, "m", 500_000)), "failing guard");
    assert_eq!(bench.run(large(ServerError)), "");
    assert_eq!(bench.run_blocked("job", large(Connect)), "");
    assert_eq!(bench.run(large(Quota)), "change guard+large+job");
    bench.wait(HOUR);
    assert_eq!(
        bench.run(call(Deadline, "other", 10)),
        "change guard+large+job+guard"
    );
}

#[test]
fn a_probe_speaks_for_the_guards_calls_only_at_their_size() {
    for (chars, expected) in [(160_000, "end guard"), (160_001, "")] {
        let mut bench = Bench::default();
        bench.run(call(Deadline, "m", chars));
        assert_eq!(bench.run(large(Ok)), expected);
    }
}

#[test]
fn a_run_with_overrides_neither_ends_an_incident_nor_holds_it_open() {
    let small = |reason| request("large", reason, Source::Override, "m", 1000);
    let mut bench = Bench::default();
    assert_eq!(bench.run(large(Deadline)), "failing large");
    assert_eq!(bench.run(small(Ok)), "");
    assert_eq!(bench.run(small(Deadline)), "");
    assert_eq!(bench.run(large(Ok)), "end large+large");
}

#[test]
fn a_busy_guard_that_fails_now_and_then_is_flapping() {
    let mut bench = Bench::default();
    let mut told = Vec::new();
    for index in 0..2000 {
        let reason = if index % 50 == 0 && index < 1000 {
            ServerError
        } else {
            Ok
        };
        told.push(bench.run(call(reason, "m", 10)));
        bench.now += 1000 - MINUTE;
    }
    told.retain(|message| !message.is_empty());
    assert_eq!(
        told,
        [
            "failing guard",
            "end guard",
            "failing guard",
            "end guard",
            "flapping guard",
            "end guard"
        ]
    );
}

#[test]
fn being_offline_is_told_once_for_all_after_an_hour() {
    let mut bench = Bench::default();
    assert_eq!(bench.run(probe("a", Offline)), "");
    assert_eq!(bench.run_blocked("job", probe("b", Offline)), "");
    bench.wait(HOUR);
    assert_eq!(bench.run(probe("a", Offline)), "offline a");
    assert_eq!(bench.run_blocked("job", probe("b", Offline)), "");
    assert_eq!(bench.run(probe("b", Ok)), "end a+b+job");
    assert_eq!(bench.run(probe("a", Offline)), "");
}

#[test]
fn a_channel_with_tags_still_hears_the_end_of_what_blocked_its_job() {
    let mut bench = Bench::default();
    bench.rules.tags = vec!["db".to_owned()];
    assert_eq!(bench.run(job("other", ExitCode)), "");
    let need = bench.fold(probe("need", Connect), None);
    let blocked = with_watch(job("job", Reason::Blocked), |watch| {
        watch.tags = vec!["db".to_owned()];
    });
    bench.fold(blocked, Some(&need));
    assert_eq!(bench.tell(), "failing need+job");
    assert_eq!(bench.run(probe("need", Ok)), "end need+job");
}

#[test]
fn a_mistake_that_hid_the_aim_is_ended_by_the_next_pass() {
    let mut bench = Bench::default();
    bench.run(probe("large", Reason::Config));
    assert_eq!(bench.run(probe("large", Reason::Config)), "failing large");
    assert_eq!(bench.run(large(Ok)), "end large");
}

#[test]
fn a_model_that_stays_broken_does_not_hide_anothers_next_outage() {
    let mut bench = Bench::default();
    assert_eq!(
        bench.run(request("old", Deadline, Source::File, "retired", 10)),
        "failing old"
    );
    assert_eq!(bench.run(large(Deadline)), "");
    assert_eq!(bench.run(large(Ok)), "");
    bench.wait(HOUR * 2);
    assert_eq!(bench.run(large(Deadline)), "change old+large");
}

#[test]
fn every_recovery_of_a_large_suite_is_told() {
    let mut bench = Bench::default();
    for reason in [ExitCode, Ok] {
        for number in 0..1500 {
            bench.fold(job(&number.to_string(), reason), None);
        }
        assert_eq!(bench.tell().split("; ").count(), 1500);
    }
}

#[test]
fn an_old_experiment_does_not_hide_a_real_outage() {
    let mut bench = Bench::default();
    assert_eq!(
        bench.run(request("large", Deadline, Source::Override, "m", 900_000)),
        "failing large"
    );
    bench.wait(HOUR * 2);
    assert_eq!(bench.run(large(Deadline)), "change large+large");
}

#[test]
fn a_job_is_not_blamed_on_what_has_recovered_since() {
    let mut bench = Bench::default();
    let failed = bench.fold(call(ServerError, "m", 10), None);
    bench.tell();
    assert_eq!(bench.run(call(Ok, "m", 10)), "end guard");
    bench.fold(job("nightly", ExitCode), Some(&failed));
    assert_eq!(bench.tell(), "failing nightly");
}

#[test]
fn a_job_that_its_breaker_then_blocks_stays_in_its_incident() {
    let mut bench = Bench::default();
    let failed = bench.fold(call(ServerError, "m", 10), None);
    bench.fold(job("nightly", ExitCode), Some(&failed));
    assert_eq!(bench.tell(), "failing guard+nightly");
    assert_eq!(bench.run(job("nightly", Reason::Blocked)), "");
}

#[test]
fn jobs_keep_an_incident_open_when_its_lead_is_no_longer_checked() {
    let mut bench = Bench::default();
    bench.run_blocked("job", probe("db", Connect));
    assert_eq!(
        bench.take_census(&listings_of("db", Listing::Disabled), &BTreeMap::new()),
        ""
    );
    assert_eq!(bench.run(job("job", Ok)), "end db+job");
}

#[test]
fn a_caller_that_lacks_a_variable_is_not_hidden_by_one_that_has_it() {
    let mut bench = Bench::default();
    let mut told = Vec::new();
    for _ in 0..6 {
        told.push(bench.run(probe("large", Reason::Config)));
        told.push(bench.run(request("large", Ok, Source::Caller, "m", 10)));
    }
    assert_eq!(told.concat(), "intermittent large");
}

#[test]
fn inherited_outages_on_one_provider_become_one_incident_in_silence() {
    let second = |reason| request("second", reason, Source::File, "n", 10);
    let mut bench = Bench::default();
    for mut latest in [large(Deadline), second(Deadline)] {
        latest.id.clone_from(&latest.probe);
        latest.watch = None;
        bench.ledger.inherit(&latest, 0, Some(0));
    }
    bench.wait(HOUR * 2);
    for record in [large(Deadline), second(Deadline), large(Ok)] {
        assert_eq!(bench.run(record), "");
    }
    assert_eq!(bench.run(second(Ok)), "end large+second");
}
