//! The real SDKs get an answer in every case of fault, and an error where there is no answer to be had.

use serde_json::json;
use simulator::{FAULTS, Simulator};

use super::sdk::{WIRES, at_address, call, client_sandbox, through_guard};
use crate::support::{Guard, Sandbox, assert_mentions, name_case, serve_by_model};

/// Each wire has a provider of its name, which falls back to a healthy one.
fn with_a_provider_for_each_wire(server: &Simulator) -> Sandbox {
    let keys = format!("base_url = '{}', api_key_env = 'KEY'", server.base_url());
    let tables = WIRES.map(|wire| {
        format!(
            "providers.{wire} = {{ {keys}, api = '{wire}', fallback = ['spare-{wire}'] }}
             providers.spare-{wire} = {{ {keys}, api = '{wire}', model = 'healthy' }}\n"
        )
    });
    let limits = "guard = { first_output = '3s', next_output = '3s' }";
    client_sandbox(&format!(
        "{}providers.alone = {{ {keys} }}\n{limits}",
        tables.concat()
    ))
}

#[test]
fn all_24_cases_are_rescued_and_a_slow_answer_is_kept_on_each_wire() {
    let server = serve_by_model();
    let sandbox = with_a_provider_for_each_wire(&server);
    for wire in WIRES {
        let models = FAULTS.into_iter().chain(["slow-8"]);
        let calls: Vec<_> = models
            .flat_map(|model| [false, true].map(|stream| call(wire, model, stream)))
            .collect();
        for (call, result) in calls.iter().zip(through_guard(&sandbox, wire, &calls)) {
            name_case(call);
            let expected = if call["model"] == "slow-8" {
                "word ".repeat(40)
            } else {
                "This is a simulated answer.".to_owned()
            };
            if call["stream"] == true {
                assert_eq!(result, json!({ "streamed": expected }));
            } else {
                assert!(
                    result["whole"]
                        .to_string()
                        .contains(&json!(expected).to_string()),
                    "{result}"
                );
            }
        }
    }
    let reasons = sandbox.reasons();
    assert_eq!(
        reasons
            .iter()
            .filter(|reason| *reason == "fallback")
            .count(),
        3 * 24
    );
}

#[test]
fn the_sdks_raise_our_failure_and_do_not_retry_it() {
    let server = serve_by_model();
    let sandbox = with_a_provider_for_each_wire(&server);
    let calls = WIRES.map(|wire| call(wire, "cut-text", false));
    for result in through_guard(&sandbox, "alone", &calls) {
        assert_mentions(&result["error"], "probe-runner guard: cut");
    }
    assert_eq!(sandbox.count_records_of("guard:alone"), 3);
}

#[test]
fn the_sdks_raise_the_error_that_ends_a_live_stream() {
    let server = serve_by_model();
    let guard = Guard::start(with_a_provider_for_each_wire(&server));
    let calls = WIRES.map(|wire| call(wire, "tokens-then-hang", true));
    for result in at_address(
        &guard.sandbox,
        &format!("http://{}/live/alone", guard.address),
        &calls,
    ) {
        assert_mentions(&result["error"], "probe-runner guard: deadline");
    }
}

#[test]
fn a_slow_stream_survives_an_sdks_short_timeout() {
    let server = serve_by_model();
    let sandbox = with_a_provider_for_each_wire(&server);
    let mut calls = WIRES.map(|wire| call(wire, "slow-8", true));
    for call in &mut calls {
        call["timeout"] = json!(5);
    }
    for result in through_guard(&sandbox, "alone", &calls) {
        assert_eq!(result, json!({ "streamed": "word ".repeat(40) }));
    }
    assert_eq!(server.requests().len(), 3);
}
