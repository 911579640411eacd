//! Retries, fallbacks, the search for a limit, `wait` and the spending ceiling.

use simulator::{Reply, Simulator, wire};

use crate::llm::probe;
use crate::support::*;

/// A provider for each model, each falling back to the ones after it.
pub fn chain(server: &Simulator, models: &[&str]) -> String {
    let provider = |(index, model): (usize, &&str)| {
        let fallback: Vec<_> = (index + 1..models.len())
            .map(|next| format!("p{next}"))
            .collect();
        format!(
            "providers.p{index} = {{ base_url = '{}', model = '{model}', fallback = {fallback:?} }}\n",
            server.base_url()
        )
    };
    models.iter().enumerate().map(provider).collect()
}

fn with_chain(server: &Simulator, models: &[&str], keys: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "{}[probes.large-context]\nsize = '400'\nbackoff = ['10ms']\n{keys}",
        chain(server, models)
    ))
}

#[test]
fn a_passing_fault_is_retried_twice_and_each_attempt_is_logged() {
    let server = serve(|request| {
        if request.index < 5 {
            Reply::whole(503, &[("x-request-id", "req-7")], "")
        } else {
            wire::healthy(request)
        }
    });
    let sandbox = with_chain(&server, &["m"], "");
    sandbox
        .run("run large-context -v")
        .exits(2)
        .says("attempt=3")
        .says("request_id=\"req-7\"")
        .says("timeout_ms=90000")
        .says("model=\"m\"")
        .never_says("attempt=4");
    assert_eq!(
        column(
            &sandbox.expect("run large-context", "flaky")["attempts"],
            "reason"
        ),
        ["overloaded", "overloaded", "ok"]
    );
}

#[test]
fn retry_after_is_honoured_if_it_fits() {
    let server = serve(|request| match request.index {
        0 => Reply::whole(429, &[("retry-after", "0.7")], ""),
        1 => wire::healthy(request),
        _ => Reply::whole(429, &[("retry-after", "3600")], ""),
    });
    let sandbox = with_chain(&server, &["m"], "");
    assert!(sandbox.expect("run large-context", "flaky")["duration_ms"].as_u64() >= Some(700));
    assert_eq!(
        column(
            &sandbox.expect("run large-context", "rate-limit")["attempts"],
            "reason"
        )
        .len(),
        1
    );
}

#[test]
fn the_chain_is_tried_in_order_on_a_hang_as_on_an_error_and_from_the_top_each_run() {
    let server = serve(simulator::by_model);
    let sandbox = with_chain(
        &server,
        &["hang", "http-402", "healthy"],
        "use_fallback = true\nattempt_timeout = '1s'",
    );
    for _ in 0..2 {
        assert_eq!(
            column(
                &sandbox.expect("run large-context", "fallback")["attempts"],
                "provider"
            ),
            ["p0", "p0", "p1", "p2"]
        );
    }
    let tight = sandbox.expect("run large-context --timeout 2500ms", "fallback");
    assert_eq!(column(&tight["attempts"], "provider"), ["p0", "p1", "p2"]);
}

#[test]
fn a_probe_tests_only_the_provider_that_it_names() {
    with_chain(&serve(simulator::by_model), &["http-401", "healthy"], "")
        .expect("run large-context", "auth");
}

#[test]
fn find_limit_brackets_the_largest_size_that_works() {
    let server = serve(|request| {
        if request.body.len() > 30_000 {
            wire::error(400, "prompt is too long")
        } else {
            wire::healthy(request)
        }
    });
    let metrics = &Sandbox::new().expect(
        &format!("{} --find-limit", probe(&server, "m")),
        "too-large",
    )["metrics"];
    assert!(
        (26_000..30_000).contains(&metrics["limit_chars"].as_u64().unwrap())
            && server.requests().len() <= 7,
        "{metrics}"
    );
    Sandbox::new()
        .run(&format!("{} --find-limit --size 20k", probe(&server, "m")))
        .exits(0)
        .says("the full 20k chars work");
}

#[test]
fn wait_needs_two_passes_in_a_row_from_a_provider() {
    let server = serve(|request| {
        if [0, 2].contains(&request.index) {
            wire::error(429, "")
        } else {
            wire::healthy(request)
        }
    });
    with_chain(&server, &["m"], "")
        .run("wait large-context --for 30s --every 10ms")
        .exits(0)
        .says("[2 of 2 passes]");
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn wait_looks_often_enough_for_its_limit_and_once_more_at_the_end() {
    for options in ["--for 10s", "--for 1s --every 1h"] {
        let sandbox = Sandbox::with_config(
            "probes.p = { kind = 'command', command = 'test -e up || ! touch up' }",
        );
        sandbox.run(&format!("wait p {options}")).exits(0);
        assert_eq!(sandbox.reasons(), ["exit-code", "ok"]);
    }
}

#[test]
fn wait_is_bounded_and_gives_up_at_once_where_waiting_cannot_help() {
    let server = serve(simulator::by_model);
    for model in ["http-503", "hang"] {
        with_chain(&server, &[model], "")
            .run("wait large-context --for 1s --every 100ms")
            .exits(2)
            .bounded_by(2000)
            .says("not passing after 1s");
    }
    with_chain(&server, &["http-401"], "")
        .run("wait large-context")
        .exits(2)
        .says("cannot fix `auth`");
    Sandbox::new()
        .run("wait large-context")
        .exits(3)
        .says("cannot fix `config`");
}

#[test]
fn the_days_tokens_are_a_ceiling_across_concurrent_runs() {
    let server = serve(simulator::by_model);
    let probes: String = (0..6)
        .map(|index| format!("probes.l{index}.kind = 'llm'\n"))
        .collect();
    let sandbox = Sandbox::with_config(&format!(
        "providers.p = {{ base_url = '{}', model = 'm', tokens_per_day = '50k' }}\n{probes}",
        server.base_url()
    ));
    sandbox.sh("for i in 0 1 2 3 4 5; do \"$PR\" run l$i & done; wait");
    sandbox.expect("run l0", "blocked");
    assert_eq!(server.requests().len(), 2);
    sandbox.run("status").says("of 50k tokens on p");
}

#[test]
fn one_server_error_is_not_a_size_limit() {
    let server = serve(|request| {
        if request.index == 0 {
            wire::error(500, "")
        } else {
            wire::healthy(request)
        }
    });
    assert_eq!(
        Sandbox::new().expect(&format!("{} --find-limit", probe(&server, "m")), "flaky")["metrics"]
            ["limit_chars"],
        80_000
    );
}

#[test]
fn an_expiring_wait_leaves_the_last_verdict_standing() {
    let server = serve(simulator::by_model);
    let sandbox = with_chain(&server, &["hang"], "");
    sandbox.expect("run large-context --timeout 300ms", "deadline");
    sandbox
        .run("wait large-context --for 300ms --passes 1")
        .exits(2);
    sandbox.run("status").exits(2);
}
