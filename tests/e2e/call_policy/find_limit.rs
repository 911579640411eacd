//! `--find-limit` searches for the largest prompt that works.

use simulator::{Simulator, wire};

use crate::support::{Sandbox, llm_probe, number, serve};

fn refusing_over_30k() -> Simulator {
    serve(|request| {
        if request.body.len() > 30_000 {
            wire::error(400, "prompt is too long")
        } else {
            wire::healthy(request)
        }
    })
}

fn find_limit(server: &Simulator) -> String {
    format!("{} --find-limit", llm_probe(server, "m"))
}

#[test]
fn it_brackets_the_largest_size_that_works() {
    let server = refusing_over_30k();
    let record = Sandbox::new().expect(&find_limit(&server), "too-large");
    let limit = number(&record["metrics"]["limit_chars"]);
    assert!((26_000..30_000).contains(&limit), "{limit}");
    assert!(server.requests().len() <= 7);
}

#[test]
fn it_says_when_the_full_size_works() {
    let server = refusing_over_30k();
    Sandbox::new()
        .run(&format!("{} --size 20k", find_limit(&server)))
        .exits(0)
        .says("the full 20k chars work");
}

#[test]
fn one_server_error_is_not_a_size_limit() {
    let server = serve(|request| match request.index {
        0 => wire::error(500, ""),
        _ => wire::healthy(request),
    });
    let record = Sandbox::new().expect(&find_limit(&server), "flaky");
    assert_eq!(record["metrics"]["limit_chars"], 80_000);
}
