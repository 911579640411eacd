//! A mistake is explained, and the explanation shows no secret.

use crate::support::{Sandbox, name_case};

const COMMAND_PROBE: &str = "[probes.a]\nkind = 'command'\ncommand = 'true'\n";

#[track_caller]
fn assert_explained(configuration: &str, line: u32, cause: &str) {
    name_case(configuration);
    Sandbox::with_config(configuration)
        .run("run large-context")
        .exits(3)
        .says(&format!("config.toml, line {line}:"))
        .says(cause)
        .says(&format!("  {line} | "));
}

#[test]
fn a_misspelt_word_shows_its_line_and_the_nearest_right_one() {
    for (configuration, line, word) in [
        ("retension = '1d'", 1, "retention"),
        (&format!("{COMMAND_PROBE}timout = '1s'"), 4, "timeout"),
        ("[probes.a]\nkind = 'comand'", 2, "command"),
        ("[jobs.j]\nneeds = ['wechat-bam']", 2, "wechat-ban"),
    ] {
        assert_explained(configuration, line, &format!("did you mean `{word}`"));
    }
}

#[test]
fn a_key_of_another_kind_is_unknown() {
    assert_explained(&format!("{COMMAND_PROBE}url = 'x'"), 4, "unknown key `url`");
}

#[test]
fn a_missing_key_shows_the_line_that_needs_it() {
    let no_model = "[providers.a]\nfallback = ['b']\n[providers.b]\nbase_url = 'http://b'";
    for (configuration, line, cause) in [
        ("\n[probes.a]\ncommand = 'true'", 2, "needs a kind"),
        ("[probes.a]\nkind = 'http'", 1, "missing key `url`"),
        (no_model, 2, "has no model"),
        ("[[notify]]\nafter = 1", 1, "needs a webhook or a command"),
    ] {
        assert_explained(configuration, line, cause);
    }
}

#[test]
fn a_bad_value_shows_its_line_and_cause() {
    let bare_number = "[probes.a]\nkind = 'llm'\ntimeout = 90";
    let bad_pattern = format!("{COMMAND_PROBE}expect.matches = '('");
    let no_group = format!("{COMMAND_PROBE}expect.min = {{ 'n=' = 1 }}");
    for (configuration, line, cause) in [
        (bare_number, 3, "needs quotes and a unit"),
        ("[probes.a]\nkind = 'llm'\nsize = 'huge'", 3, "80k chars"),
        (&bad_pattern, 4, "unclosed group"),
        (&no_group, 4, "needs a group"),
        ("[jobs.j]\nbreaker.threshold = 30", 1, "fraction"),
        ("a = 1\nb = \"", 2, "string"),
    ] {
        assert_explained(configuration, line, cause);
    }
}

#[test]
fn a_pasted_key_is_pointed_to_api_key_env_and_not_shown() {
    Sandbox::with_config("[providers.a]\napi_key = 'sk-pasted-here'")
        .run("check")
        .exits(3)
        .says("api_key_env")
        .never_says("sk-pasted");
}

#[test]
fn a_secret_on_the_line_of_a_mistake_is_not_shown() {
    for line in [
        "headers = 'Authorization: Bearer sk-abcdef'",
        "api_key_env = sk-abcdef",
    ] {
        name_case(line);
        Sandbox::with_config(&format!("[providers.p]\n{line}"))
            .run("check")
            .exits(3)
            .says("line 2")
            .never_says("sk-abc");
    }
}

#[test]
fn a_run_cannot_borrow_a_configured_or_built_in_name() {
    let sandbox =
        Sandbox::with_config("probes.a = { kind = 'command', command = 'false' }\njobs.j = {}");
    for name in ["a", "j", "wechat-ban"] {
        sandbox.run(&format!("run --name {name} -- true")).exits(3);
    }
    sandbox.run("timeout --name a 5 true").exits(125);
}
