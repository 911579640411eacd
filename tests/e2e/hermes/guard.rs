//! `hermes guard` puts the jobs' providers behind the guard, and takes them out again.

use serde_json::{Value, json};

use super::home::{ENV, Hermes, JOBS, SETTINGS};
use crate::support::{Finished, Guard, LoneGuard, Sandbox, assert_mentions, column, text};

/// It has jobs on a custom provider, on a built-in one, and on one with another wire.
fn with_jobs() -> Hermes {
    let hermes = Hermes::new();
    let url = hermes.server.base_url();
    hermes.add_settings(&format!("# {url} is ark's own\r\nadded_later: {{url: '{url}'}}\nfallback_providers: [{{provider: deepseek, model: rescue}}]"));
    hermes.job("loose");
    hermes.job_with(
        "pinned",
        &json!({"provider": "custom:ark", "model": "m", "base_url": format!("{url}/")}),
    );
    hermes.job_with(
        "built-in",
        &json!({"provider": "deepseek", "model": "d", "base_url": url}),
    );
    hermes.job_with("messages", &json!({"provider": "my-spare"}));
    hermes
}

fn guard_hermes(guard: &Guard, flags: &str) -> Finished {
    guard
        .sandbox
        .run(&format!("hermes guard --listen {} {flags}", guard.address))
}

fn files_of(sandbox: &Sandbox) -> (String, String, Value) {
    let mut jobs: Value = sandbox.read(JOBS).parse().unwrap();
    (
        sandbox.read(SETTINGS),
        sandbox.read(ENV),
        jobs["jobs"].take(),
    )
}

#[test]
fn without_yes_it_only_shows_the_plan() {
    with_jobs().assert_only_reads(|sandbox| {
        sandbox
            .run("hermes guard")
            .exits(0)
            .says("+ http://127.0.0.1:7762/ark")
            .says("If it stalls, the guard asks deepseek")
            .says("Left direct: my-spare, for messages")
            .says("Your chat uses it too");
    });
}

#[test]
fn it_refuses_unless_a_call_through_the_guard_works() {
    let hermes = with_jobs();
    hermes.assert_only_reads(|sandbox| {
        sandbox
            .run("hermes guard --listen 1 --yes")
            .exits(2)
            .says("nothing was changed");
    });
    hermes.job_with(
        "refused",
        &json!({"provider": "xiaomi", "model": "http-401"}),
    );
    let variables = format!(
        "XIAOMI_API_KEY=sk-xiaomi-secret\nXIAOMI_BASE_URL={}\n",
        hermes.server.base_url()
    );
    hermes
        .sandbox
        .write(ENV, hermes.sandbox.read(ENV) + &variables);
    hermes.sandbox.write(
        SETTINGS,
        hermes
            .sandbox
            .read(SETTINGS)
            .replace("fallback_providers", "unused"),
    );
    let before = files_of(&hermes.sandbox);
    let guard = Guard::start(hermes.sandbox);
    guard_hermes(&guard, "--yes")
        .exits(2)
        .says("A call to xiaomi");
    assert_eq!(files_of(&guard.sandbox), before);
}

#[test]
fn only_the_addresses_change_and_an_undo_restores_every_byte() {
    let Hermes { sandbox, server } = with_jobs();
    let before = files_of(&sandbox);
    let guard = Guard::start(sandbox);
    guard_hermes(&guard, "--yes").exits(0).never_says("sk-");

    let at = |name: &str| format!("http://{}/{name}", guard.address);
    let (settings, variables, jobs) = files_of(&guard.sandbox);
    assert_eq!(
        settings,
        before.0.replacen(&server.base_url(), &at("ark"), 1)
    );
    assert_eq!(
        variables,
        before.1.replace(&server.base_url(), &at("deepseek"))
    );
    assert_eq!(jobs[1]["base_url"], at("ark"));
    assert_eq!(jobs[2]["base_url"], Value::Null);
    guard
        .sandbox
        .sh("cat .hermes/cron/probe-runner-backups/*/config.yaml")
        .says(&before.0);
    guard_hermes(&guard, "--yes")
        .exits(0)
        .says("nothing to change");

    guard.sandbox.run("hermes guard --undo --yes").exits(0);
    assert_eq!(files_of(&guard.sandbox), before);
    guard
        .sandbox
        .run("hermes guard --undo --yes")
        .exits(3)
        .says("nothing to undo");
}

#[test]
fn probes_and_a_restarted_guard_still_find_the_real_address_and_the_fallbacks() {
    let Hermes { sandbox, server } = with_jobs();
    let guard = Guard::start(sandbox);
    guard_hermes(&guard, "--yes").exits(0);
    let sandbox = guard.stop();
    sandbox.expect("run large-context", "ok");
    sandbox.expect("run large-context --provider deepseek", "ok");

    sandbox.configure("guard.first_output = '300ms'");
    let guard = Guard::start(sandbox);
    let key = ["Authorization: Bearer sk-ark-secret-key"];
    let answer = guard.post("/ark/chat/completions", &key, &json!({"model": "hang"}));
    assert_eq!(answer.status, 200);
    assert_eq!(server.requests().last().unwrap().json["model"], "rescue");
}

#[test]
fn an_undo_also_restores_a_job_that_was_pinned_to_the_guard_later() {
    let Hermes { sandbox, server } = with_jobs();
    let guard = Guard::start(sandbox);
    guard_hermes(&guard, "--yes").exits(0);
    let pin = json!({"provider": "ark", "base_url": format!("http://{}/ark", guard.address)});
    let hermes = Hermes {
        sandbox: guard.stop(),
        server,
    };
    hermes.job_with("later", &pin);
    hermes.sandbox.run("hermes guard --undo --yes").exits(0);
    assert_eq!(hermes.jobs()[4]["base_url"], hermes.server.base_url());
}

#[test]
fn a_guard_that_is_down_is_a_problem() {
    let Hermes { sandbox, server } = with_jobs();
    let guard = Guard::start(sandbox);
    guard_hermes(&guard, "--yes").exits(0);
    guard.sandbox.run("hermes triage").exits(0);
    let hermes = Hermes {
        sandbox: guard.stop(),
        server,
    };
    assert_eq!(hermes.problems(), ["(guard) connect"]);
}

#[test]
fn a_provider_that_would_break_is_left_direct() {
    let hermes = Hermes::new();
    hermes.sandbox.write(SETTINGS, "providers:\n  vendor: {base_url: 'https://api.vendor.test/v1'}\n  two: {base_url: 'https://two.test/v1'}");
    hermes.sandbox.write(
        ENV,
        "VENDOR_API_KEY=sk-vendor-secret\nOPENCODE_GO_API_KEY=sk-go-secret",
    );
    hermes.job_with("a", &json!({"provider": "opencode-go", "model": "glm-5"}));
    hermes.job_with(
        "b",
        &json!({"provider": "opencode-go", "model": "minimax/minimax-m2.7"}),
    );
    hermes.job_with(
        "c",
        &json!({"provider": "two", "model": "m", "base_url": "https://two.test/v2"}),
    );
    hermes.job_with("d", &json!({"provider": "vendor", "model": "m"}));
    let report = hermes
        .sandbox
        .run("hermes guard --yes --format json")
        .exits(0)
        .json();
    assert_eq!(
        column(&report["left_direct"], "provider"),
        ["opencode-go", "two", "vendor"]
    );
    for (index, why) in ["messages wire", "would then block", "by its host"]
        .into_iter()
        .enumerate()
    {
        assert_mentions(&report["left_direct"][index]["why"], why);
    }
    assert_eq!(text(&hermes.jobs()[2]["base_url"]), "https://two.test/v2");
}

#[test]
fn a_table_of_ours_that_leads_elsewhere_is_refused() {
    let hermes = with_jobs();
    hermes
        .sandbox
        .configure("providers.ark.base_url = 'http://127.0.0.1:1/v1'");
    hermes
        .sandbox
        .run("hermes guard --yes")
        .exits(3)
        .says("make [providers.ark] agree");
}

#[test]
fn a_guard_on_another_profile_is_refused_before_any_key_goes_to_it() {
    let hermes = with_jobs();
    let sandbox = &hermes.sandbox;
    let guard = LoneGuard::start(sandbox);
    sandbox
        .sh("cp -R .hermes work && mkdir .hermes/profiles && mv work .hermes/profiles")
        .exits(0);
    sandbox
        .run(&format!(
            "hermes guard --profile work --listen {} --yes",
            guard.address
        ))
        .exits(2)
        .says("another home or profile");
    assert!(hermes.server.requests().is_empty());
}

#[test]
fn a_fallback_that_is_added_later_reaches_the_guard_at_the_next_look() {
    let hermes = Hermes::new();
    hermes.job("a");
    hermes.sandbox.configure("guard.backoff = ['1ms']");
    let guard = Guard::start(hermes.sandbox);
    guard_hermes(&guard, "--yes").exits(0);
    let sandbox = &guard.sandbox;
    sandbox.write(
        SETTINGS,
        sandbox.read(SETTINGS) + "fallback_providers: [{provider: deepseek, model: rescue}]",
    );
    sandbox.run("hermes heal --yes").exits(0);
    let key = ["Authorization: Bearer sk-ark-secret-key"];
    assert_eq!(
        guard
            .post("/ark/chat/completions", &key, &json!({"model": "http-503"}))
            .status,
        200
    );
}

#[test]
fn a_mistake_that_the_guard_refuses_is_named_and_its_mending_is_taken_up() {
    let hermes = Hermes::new();
    hermes.job("a");
    let guard = Guard::start(hermes.sandbox);
    guard_hermes(&guard, "--yes").exits(0);
    let sandbox = &guard.sandbox;
    sandbox.configure("providers.ark.base_ulr = 'x'");
    sandbox.write(ENV, sandbox.read(ENV) + "\nUNRELATED=1\n");
    sandbox
        .run("hermes triage")
        .exits(2)
        .says("keeps its earlier settings")
        .says("base_ulr")
        .says("do not restart");
    sandbox.configure("");
    sandbox.run("hermes triage").exits(0);
}

#[test]
fn a_migration_is_undone_to_the_real_address_once_the_guard_is_gone() {
    let hermes = with_jobs();
    let sandbox = &hermes.sandbox;
    let guard = LoneGuard::start(sandbox);
    sandbox
        .run(&format!("hermes guard --listen {} --yes", guard.address))
        .exits(0);
    for line in [
        "migrate pinned --from ark --to deepseek --model d",
        "guard --undo",
        "migrate --undo",
    ] {
        sandbox.run(&format!("hermes {line} --yes")).exits(0);
    }
    assert_eq!(hermes.jobs()[1]["base_url"], hermes.server.base_url());
}

#[test]
fn its_entries_keep_to_the_profile_that_was_active() {
    let sandbox = with_jobs().sandbox;
    for line in [
        "schedule --heal",
        "schedule --guard --for systemd",
        "hermes skill",
    ] {
        let printed = sandbox.run(line).exits(0).stdout.replace('"', "");
        assert!(printed.contains("--profile default"), "{printed}");
    }
}

#[test]
fn a_migration_says_that_it_takes_a_job_out_from_behind_the_guard() {
    let hermes = Hermes::new();
    hermes.job("a");
    let guard = Guard::start(hermes.sandbox);
    guard_hermes(&guard, "--yes").exits(0);
    guard
        .sandbox
        .run("hermes migrate --from ark --to deepseek --model d --pin")
        .says("takes a out from behind the guard");
}

#[test]
fn a_guard_with_nothing_to_serve_names_the_file_that_it_could_not_read() {
    let hermes = Hermes::new();
    hermes.add_settings("broken: [");
    hermes
        .sandbox
        .run("guard --listen 127.0.0.1:0")
        .exits(3)
        .says("cannot be read")
        .says("config.yaml");
}
