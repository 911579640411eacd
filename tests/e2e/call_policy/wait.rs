//! `wait` runs probes until they pass, for a bounded time.

use simulator::wire;

use super::quick_probe::with_chain;
use crate::support::{Sandbox, name_case, serve, serve_by_model};

#[test]
fn it_needs_two_passes_in_a_row_from_a_provider() {
    let server = serve(|request| match request.index {
        0 | 2 => wire::error(429, ""),
        _ => wire::healthy(request),
    });
    with_chain(&server, &["m"], "")
        .run("wait large-context --for 30s --every 10ms")
        .exits(0)
        .says("[2 of 2 passes]");
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn it_looks_often_enough_for_its_limit_and_once_more_at_the_end() {
    let fails_once = "probes.p = { kind = 'command', command = 'test -e up || ! touch up' }";
    for options in ["--for 10s", "--for 1s --every 1h"] {
        let sandbox = Sandbox::with_config(fails_once);
        sandbox.run(&format!("wait p {options}")).exits(0);
        assert_eq!(sandbox.reasons(), ["exit-code", "ok"], "{options}");
    }
}

#[test]
fn it_is_bounded_whether_the_provider_fails_or_hangs() {
    let server = serve_by_model();
    for model in ["http-503", "hang"] {
        name_case(model);
        with_chain(&server, &[model], "")
            .run("wait large-context --for 1s --every 100ms")
            .exits(2)
            .bounded_by(2000)
            .says("not passing after 1s");
    }
}

#[test]
fn it_gives_up_at_once_on_a_refused_key() {
    let server = serve_by_model();
    with_chain(&server, &["http-401"], "")
        .run("wait large-context")
        .exits(2)
        .says("cannot fix `auth`");
}

#[test]
fn it_gives_up_at_once_without_a_provider() {
    Sandbox::new()
        .run("wait large-context")
        .exits(3)
        .says("cannot fix `config`");
}

#[test]
fn its_expiry_leaves_the_last_verdict_standing() {
    let server = serve_by_model();
    let sandbox = with_chain(&server, &["hang"], "");
    sandbox.expect("run large-context --timeout 300ms", "deadline");
    sandbox
        .run("wait large-context --for 300ms --passes 1")
        .exits(2);
    sandbox.run("status").exits(2);
}
