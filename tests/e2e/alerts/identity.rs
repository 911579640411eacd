//! A result speaks only for what it tested.

use simulator::{Reply, Simulator};

use super::rig::{CHANNEL, JOB, PROBES, Rig, accepting};
use crate::support::{Finished, name_case, origin, provider_chain, serve, serve_by_model};

const API: &str = "probes.api = { kind = 'http', url = '${BASE_URL}/health' }\n";

/// It fails for any path under `/prod`.
fn failing_in_production() -> Simulator {
    serve(|request| {
        Reply::whole(
            if request.path.starts_with("/prod") {
                500
            } else {
                200
            },
            &[],
            "",
        )
    })
}

fn run_at(rig: &Rig, base_url: &str, line: &str) -> Finished {
    rig.sandbox
        .spawn(rig.sandbox.command(line).env("BASE_URL", base_url))
        .finish()
}

#[test]
fn a_small_run_ends_no_incident_closes_no_breaker_and_pings_no_monitor() {
    let server = serve(|request| match request.body.len() {
        ..20_000 => simulator::wire::healthy(request),
        _ => Reply::json(500, "{}"),
    });
    let monitor = accepting();
    let probe = format!(
        "probes.large-context = {{ backoff = ['1ms'], ping_url = '{}/uuid' }}",
        origin(&monitor)
    );
    let rig = Rig::new(&(provider_chain(&server, &["m"]) + &probe));
    rig.run("run large-context").exits(2);
    rig.heard(&["alert large-context"]);

    let elsewhere = format!("--provider p0 --base-url {}/other", server.base_url());
    for flags in ["", "--model other", &elsewhere] {
        rig.run(&format!("run large-context --size '4k chars' {flags}"))
            .exits(0);
    }
    rig.heard(&[])
        .run("status")
        .exits(2)
        .says("The breaker of p0/m is open");
    assert_eq!(rig.sandbox.count_records_of("large-context"), 4);
    assert_eq!(monitor.requests().len(), 1);
}

#[test]
fn a_probe_that_only_flags_define_has_incidents_of_its_own() {
    let server = serve_by_model();
    let rig = Rig::new("");
    rig.run("run large-context").exits(3);
    for model in ["http-401", "healthy"] {
        rig.run(&format!(
            "run large-context --base-url {} --model {model}",
            server.base_url()
        ));
    }
    rig.heard(&["alert large-context"]).saying("http-401 at");
}

#[test]
fn staging_does_not_hide_production() {
    let server = failing_in_production();
    for probe in [
        API,
        "probes.api = { kind = 'command', command = 'echo $BASE_URL | grep -v prod' }\n",
    ] {
        let rig = Rig::new(probe);
        for path in ["prod", "staging", "prod", "staging"] {
            run_at(&rig, &format!("{}/{path}", origin(&server)), "run api");
        }
        rig.heard(&["alert api"]).saying(&origin(&server));
        assert_eq!(
            rig.run("status --format json").exits(2).json_lines().len(),
            2
        );
        let metrics = rig
            .run("status --format prometheus")
            .says("probe_runner_status{probe=\"api\"} 2");
        assert_eq!(metrics.stdout.matches("probe_runner_status{").count(), 1);
    }
}

#[test]
fn a_run_at_one_address_is_no_reason_to_skip_another() {
    let server = failing_in_production();
    let rig = Rig::new("probes.api = { kind = 'http', url = '${BASE_URL}', every = '1d' }");
    for path in ["staging", "prod", "staging"] {
        run_at(
            &rig,
            &format!("{}/{path}", origin(&server)),
            "run --every 1h",
        );
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn two_configurations_keep_their_incidents_and_breakers_apart() {
    let tables = format!("{PROBES}jobs.job.breaker.consecutive = 1");
    let rig = Rig::new(&tables);
    rig.sandbox
        .write("other.toml", format!("{tables}{CHANNEL}"));
    for _ in 0..2 {
        rig.play("run a", "x");
        rig.play("--config other.toml run a", ".");
    }
    rig.play(JOB, "x");
    rig.heard(&["alert a", "alert job"]);
    rig.play(&format!("--config other.toml {JOB}"), ".")
        .remove(0)
        .exits(0);
    rig.run("--config other.toml status")
        .exits(0)
        .says("config.toml are left out");
    rig.run("--config .config/../other.toml status")
        .says("config.toml are left out")
        .never_says("other.toml");
    rig.heard(&[]).run("status").exits(2);
    rig.run(JOB).exits(125);
}

#[test]
fn two_addresses_of_a_provider_have_a_breaker_each() {
    let production = serve(|_| Reply::json(500, "{}"));
    let staging = serve_by_model();
    let rig = Rig::new(
        "providers.p = { base_url = '${BASE_URL}', model = 'healthy' }\nprobes.large-context.backoff = ['1ms']",
    );
    rig.sandbox.write("unit", "a question");
    run_at(&rig, &production.base_url(), "run large-context").exits(2);
    run_at(&rig, &staging.base_url(), "call --out answers unit").exits(0);
    run_at(&rig, &staging.base_url(), "run large-context").exits(0);
    rig.heard(&["alert large-context"]);
    rig.run("status").says(&format!(
        "The breaker of p/healthy at {} is open",
        origin(&production)
    ));
}

#[test]
fn two_addresses_of_a_job_have_a_breaker_each() {
    let rig = Rig::new("jobs.job.breaker.consecutive = 2");
    let production = "timeout --name job 5 false http://prod.test";
    let staging = "timeout --name job 5 true http://staging.test";
    for _ in 0..2 {
        rig.run(production).exits(1);
        rig.run(staging).exits(0);
    }
    rig.run(production).exits(125);
    rig.run(staging).exits(0);
    rig.heard(&["alert job"]);
    rig.run("status")
        .says("The breaker of job at http://prod.test is open");
    rig.run("preflight job").exits(2);
    rig.run("breaker reset job --force").exits(0);
    rig.run(production).exits(1);
}

#[test]
fn a_new_key_and_other_edits_change_nothing() {
    let server = serve(|request| {
        Reply::whole(
            if request.path.contains("old") {
                401
            } else {
                200
            },
            &[],
            "",
        )
    });
    let url = format!(
        "{}/bot${{BOT_TOKEN}}/me?key=${{BOT_TOKEN}}",
        origin(&server)
    );
    let mut rig = Rig::new(&format!("probes.api = {{ kind = 'http', url = '{url}' }}"));
    rig.sandbox.set("BOT_TOKEN", "old-0123456789");
    rig.play("run api", "..");
    rig.configure(&format!(
        "probes.api = {{ kind = 'http', url = '{url}', timeout = '3s', tags = ['new'] }}"
    ));
    rig.run("run api").exits(2);
    rig.sandbox.set("BOT_TOKEN", "new-0123456789");
    rig.run("run api").exits(0);
    rig.heard(&["alert api", "recovery api"]);
    assert!(!rig.sandbox.has_stored("0123456789"));
}

#[test]
fn an_address_that_is_replaced_has_not_recovered() {
    let server = failing_in_production();
    let at = |path: &str| {
        format!(
            "probes.api = {{ kind = 'http', url = '{}/{path}' }}",
            origin(&server)
        )
    };
    let rig = Rig::new(&at("prod"));
    rig.play("run api", "..");
    rig.configure(&at("moved"));
    rig.run("run api").exits(0);
    rig.heard(&["alert api", "unchecked api"])
        .saying("NO LONGER CHECKED api (http");
    assert_eq!(
        rig.run("status --format json").exits(0).json()["reason"],
        "ok"
    );
}

#[test]
fn a_command_that_loses_its_address_is_another_watch() {
    let rig = Rig::new("probes.a = { kind = 'command', command = 'false http://a.test' }");
    rig.play("run a", "..");
    rig.configure("probes.a = { kind = 'command', command = 'true' }");
    rig.run("run a").exits(0);
    rig.heard(&["alert a", "unchecked a"])
        .run("status")
        .exits(0);
}

#[test]
fn a_probe_that_is_removed_stops_counting() {
    let rig = Rig::new(PROBES);
    rig.play("run a", "xx");
    rig.configure("");
    rig.run("status").exits(0).says("no longer checked");
    rig.heard(&["alert a", "unchecked a"]);
}

#[test]
fn a_mistake_in_a_table_is_ended_by_the_next_pass() {
    let server = failing_in_production();
    let rig = Rig::new(API);
    rig.play("run api", "..");
    rig.run("status").exits(3);
    run_at(&rig, &origin(&server), "run api").exits(0);
    rig.heard(&["alert api", "recovery api"])
        .run("status")
        .exits(0);
}

#[test]
fn a_job_or_a_command_has_a_watch_for_each_place_that_it_goes_to() {
    let probe = "probes.db = { kind = 'command', env.AT = '${DB_HOST}', command = 'echo $AT | grep -v prod', after = 1 }";
    for line in [
        "BASE_URL=http://$at.test \"$PR\" timeout --name job 5 sh -c 'echo $BASE_URL | grep -v prod'",
        "\"$PR\" timeout --name job 5 sh -c 'echo $0 | grep -v prod' http://$at.test/$(date +%N)",
        "DB_HOST=$at.internal \"$PR\" run db",
        "export DB_HOST=$at; \"$PR\" timeout --name job 5 test $DB_HOST = staging",
        "export BASE_URL=http://a.test/$at; \"$PR\" timeout --name job 5 expr $BASE_URL/health : '.*staging'",
        "PGHOST=$at \"$PR\" timeout --name job 5 sh -c 'test $PGHOST = staging'",
        "DB_URL=postgres://me:hunter2@$at/db \"$PR\" timeout --name job 5 sh -c 'echo $DB_URL | grep -v prod'",
        "case $at in prod) set -- false;; *) set -- true http://a.test; esac; \"$PR\" timeout --name job 5 \"$@\"",
        "case $at in prod) set -- false http://a.test;; *) set -- true; esac; \"$PR\" timeout --name job 5 \"$@\"",
    ] {
        name_case(line);
        let rig = Rig::new(probe);
        rig.sandbox.sh(&format!(
            "for at in prod staging prod staging; do {line}; done"
        ));
        assert_eq!(rig.messages().len(), 1);
        rig.run("status").exits(2);
        assert!(!rig.sandbox.has_stored("hunter2"));
    }
}

#[test]
fn a_virtual_environment_is_no_place() {
    let rig = Rig::new("");
    rig.sandbox
        .sh(r#""$PR" timeout --name job 5 false /venv/bin/python"#);
    rig.sandbox
        .sh(r#"VIRTUAL_ENV=/venv "$PR" timeout --name job 5 true /venv/bin/python"#);
    rig.heard(&["alert job", "recovery job"]);
}

#[test]
fn two_tenants_are_two_watches_though_their_ids_look_like_keys() {
    let server = serve(|request| {
        Reply::whole(
            if request.path.contains("/a0") {
                500
            } else {
                200
            },
            &[],
            "",
        )
    });
    let rig = Rig::new(API);
    for tenant in ["a0", "a0", "b0"] {
        run_at(
            &rig,
            &format!(
                "{}/{tenant}123456789abcdef0123456789abcdef",
                origin(&server)
            ),
            "run api",
        );
    }
    rig.heard(&["alert api"]).saying("[redacted]/health #");
}

#[test]
fn a_mistake_during_an_incident_ends_when_it_is_mended() {
    let server = failing_in_production();
    let with_key = |key: &str| {
        format!(
            "probes.api = {{ kind = 'http', {key} = '{}/prod' }}",
            origin(&server)
        )
    };
    let rig = Rig::new("");
    for key in ["url", "urll", "url"] {
        rig.configure(&with_key(key));
        rig.play("run api", "..");
    }
    rig.heard(&["alert api", "alert api", "lifted api"]);
}
