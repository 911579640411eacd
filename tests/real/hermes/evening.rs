//! A bad evening needs nobody at the keyboard. After the set-up, the only command is the line that cron would run.

use serde_json::{Value, json};
use simulator::{Reply, Request, Simulator, wire};

use super::agent::{HERMES_LIMIT, Hermes};
use crate::support::{LoneGuard, Switch, items, serve, text, wait_for};

const FALLBACK: &str = "fallback_providers: [{provider: spare, model: rescue}]";

fn has_tool_result(request: &Request) -> bool {
    request.json["messages"]
        .as_array()
        .is_some_and(|messages| messages.iter().any(|message| message["role"] == "tool"))
}

/// Asks each job to add a line to a file of its name, and answers once it has.
fn agent_model(request: &Request) -> Reply {
    let job = request
        .body
        .split_once("You are <")
        .and_then(|(_, rest)| rest.split_once('>'));
    match job {
        _ if !request.json["model"].is_string() => Reply::json(404, "{}"),
        Some((job, _)) if !has_tool_result(request) => {
            tool_call(request, &format!("echo ran >> ~/{job}.ran"))
        }
        _ => wire::healthy(request),
    }
}

fn tool_call(request: &Request, command: &str) -> Reply {
    let function =
        json!({"name": "terminal", "arguments": json!({"command": command}).to_string()});
    let message = json!({"role": "assistant", "tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]});
    let reply = |field: &str| {
        let choice = json!({"index": 0, field: message, "finish_reason": "tool_calls"});
        json!({"id": "simulated", "model": request.json["model"], "choices": [choice], "usage": {"prompt_tokens": 9000, "completion_tokens": 9, "total_tokens": 9009}})
    };
    if request.json["stream"] == true {
        Reply::stream().send(wire::event(&reply("delta")) + "data: [DONE]\n\n")
    } else {
        Reply::json(200, reply("message"))
    }
}

/// While `is_down` is on, it behaves as the model is named, but lets a job with `late` in its name call its tool first.
fn unsteady_provider(is_down: Switch, healed: Switch) -> Simulator {
    serve(move |request| {
        let is_spared = request.body.contains("You are <late") && !has_tool_result(request);
        if is_down.is_on() && !healed.is_on() && !is_spared {
            simulator::by_model(request)
        } else {
            agent_model(request)
        }
    })
}

struct Evening {
    hermes: Hermes,
    is_down: Switch,
    receiver: Simulator,
}

impl Evening {
    fn new(more_settings: &str, tables: &str) -> Self {
        let (is_down, healed) = (Switch::default(), Switch::default());
        let ark = unsteady_provider(is_down.clone(), healed.clone());
        let hermes = Hermes::with_providers(ark, healed, serve(agent_model), more_settings);
        let receiver = serve(|_| Reply::whole(200, &[], ""));
        hermes.sandbox.configure(&format!(
            "{tables}\n[[notify]]\nwebhook = '{}'",
            receiver.base_url()
        ));
        Self {
            hermes,
            is_down,
            receiver,
        }
    }

    /// Runs the line that `schedule --heal` prints.
    fn cron_fires(&self) {
        let crontab = self.hermes.sandbox.run("schedule --heal").exits(0).stdout;
        let command = crontab
            .lines()
            .find_map(|line| line.strip_prefix("*/5 * * * * "))
            .unwrap();
        println!("{}", self.hermes.sandbox.sh(command).stdout);
    }

    fn messages(&self) -> Vec<String> {
        self.receiver
            .requests()
            .iter()
            .map(|request| text(&request.json["text"]).to_owned())
            .collect()
    }

    #[track_caller]
    fn assert_each_tool_ran_once(&self, jobs: &[&str]) {
        for job in jobs {
            assert_eq!(
                self.hermes.sandbox.read(&format!("{job}.ran")),
                "ran\n",
                "{job}"
            );
        }
    }
}

#[test]
fn behind_the_guard_a_hang_and_a_drip_fail_no_job() {
    let evening = Evening::new(FALLBACK, "guard.first_output = '2s'");
    let pinned = format!(
        "provider='ark', model='drip', base_url='{}'",
        evening.hermes.ark.base_url()
    );
    evening.hermes.create(&[
        ("hung", "provider='ark', model='hang'"),
        ("late-hung", "provider='ark', model='hang'"),
        ("dripped", &pinned),
        ("late-dripped", "provider='ark', model='drip'"),
    ]);
    let jobs = ["late-hung", "late-dripped", "hung", "dripped"];
    let settings = evening.hermes.sandbox.read(".hermes/config.yaml");
    let _scheduler = evening.hermes.start_scheduler();
    let guard = LoneGuard::start(&evening.hermes.sandbox);
    evening
        .hermes
        .sandbox
        .run(&format!("hermes guard --listen {} --yes", guard.address))
        .exits(0);

    evening.is_down.turn_on();
    evening.hermes.trigger(&jobs);
    wait_for(HERMES_LIMIT, "the guard's message", || {
        !evening.messages().is_empty()
    });
    evening.cron_fires();
    for job in jobs {
        assert_eq!(evening.hermes.statuses(job), ["completed"], "{job}");
    }
    evening.assert_each_tool_ran_once(&jobs);
    assert!(
        !evening
            .hermes
            .sandbox
            .read(".hermes/logs/agent.log")
            .contains("Fallback activated")
    );
    let [message] = &evening.messages()[..] else {
        panic!("{:#?}", evening.messages())
    };
    assert!(message.contains("guard:ark"), "{message}");

    drop(guard);
    evening.cron_fires();
    assert!(evening.messages()[1].contains("does not answer"));
    evening
        .hermes
        .sandbox
        .run("hermes guard --undo --yes")
        .exits(0);
    assert_eq!(evening.hermes.sandbox.read(".hermes/config.yaml"), settings);
    evening.hermes.healed.turn_on();
    evening.hermes.trigger(&["dripped"]);
    assert_eq!(evening.hermes.statuses("dripped"), ["completed"; 2]);
}

#[test]
fn without_the_guard_failed_jobs_are_told_re_run_once_and_reported() {
    let evening = Evening::new("", "");
    let hermes = &evening.hermes;
    hermes.create(&[
        ("hung", "provider='ark', model='hang'"),
        ("dripped", "provider='ark', model='drip'"),
        ("erring", "provider='ark', model='http-503'"),
        ("late", "provider='ark', model='http-503'"),
    ]);
    let safe_jobs = ["hung", "dripped", "erring"];
    let _scheduler = hermes.start_scheduler();
    evening.cron_fires();
    assert!(hermes.ark.requests().is_empty());

    evening.is_down.turn_on();
    hermes.trigger(&["hung", "dripped", "erring", "late"]);
    // The probes of a provider that hangs take their whole limit, and the message must not wait for them.
    let step = hermes.sandbox.start("hermes heal --yes --timeout 3s");
    wait_for(HERMES_LIMIT, "the first message", || {
        !evening.messages().is_empty()
    });
    step.finish().exits(2);
    let [first] = &evening.messages()[..] else {
        panic!("{:#?}", evening.messages())
    };
    assert!(
        first.contains("To be re-run: dripped (deadline), erring (overloaded), hung (deadline)"),
        "{first}"
    );
    assert!(first.contains("it had made 1 tool call: late"), "{first}");

    hermes.healed.turn_on();
    evening.cron_fires();
    for job in safe_jobs {
        wait_for(HERMES_LIMIT, job, || hermes.has_ended(job, 1));
    }
    for _ in 0..2 {
        evening.cron_fires();
    }
    for job in safe_jobs {
        assert_eq!(hermes.statuses(job), ["failed", "completed"], "{job}");
    }
    assert_eq!(hermes.statuses("late"), ["failed"]);
    evening.assert_each_tool_ran_once(&["hung", "dripped", "erring", "late"]);
    let [_, second] = &evening.messages()[..] else {
        panic!("{:#?}", evening.messages())
    };
    println!("{first}\n\n{second}");
    assert!(
        second.contains("Re-run and completed: dripped, erring, hung"),
        "{second}"
    );
    assert!(
        second.contains("Needs a person, since it had made 1 tool call: late"),
        "{second}"
    );

    let summary: Value = hermes.sandbox.run("history --summary --format json").json();
    assert!(
        items(&summary["hermes_jobs"])
            .iter()
            .all(|job| job["tokens"].as_u64() >= Some(9009)),
        "{summary}"
    );
}
