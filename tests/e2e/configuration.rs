//! The configuration file, as people write and save it.

use crate::support::*;

#[test]
fn mistakes_show_their_line_and_cause() {
    for (text, line, cause) in [
        ("retension = '1d'", 1, "did you mean `retention`"),
        (
            "[probes.a]\nkind = 'command'\ncommand = 'true'\ntimout = '1s'",
            4,
            "did you mean `timeout`",
        ),
        (
            "[probes.a]\nkind = 'command'\ncommand = 'true'\nurl = 'x'",
            4,
            "unknown key `url`",
        ),
        ("[probes.a]\nkind = 'comand'", 2, "did you mean `command`"),
        ("\n[probes.a]\ncommand = 'true'", 2, "needs a kind"),
        ("[probes.a]\nkind = 'http'", 1, "missing key `url`"),
        (
            "[probes.a]\nkind = 'llm'\ntimeout = 90",
            3,
            "needs quotes and a unit",
        ),
        ("[probes.a]\nkind = 'llm'\nsize = 'huge'", 3, "80k chars"),
        (
            "[probes.a]\nkind = 'command'\ncommand = 'true'\nexpect.matches = '('",
            4,
            "unclosed group",
        ),
        (
            "[probes.a]\nkind = 'command'\ncommand = 'true'\nexpect.min = { 'n=' = 1 }",
            4,
            "needs a group",
        ),
        (
            "[providers.a]\nfallback = ['b']\n[providers.b]\nbase_url = 'http://b'",
            2,
            "has no model",
        ),
        (
            "[jobs.j]\nneeds = ['wechat-bam']",
            2,
            "did you mean `wechat-ban`",
        ),
        ("[jobs.j]\nbreaker.threshold = 30", 1, "fraction"),
        ("[[notify]]\nafter = 1", 1, "needs a webhook or a command"),
        ("a = 1\nb = \"", 2, "string"),
    ] {
        Sandbox::with_config(text)
            .run("run large-context")
            .exits(3)
            .says(&format!("config.toml, line {line}:"))
            .says(cause)
            .says(&format!("  {line} | "));
    }
    Sandbox::with_config("[providers.a]\napi_key = 'sk-pasted-here'")
        .run("check")
        .exits(3)
        .says("api_key_env")
        .never_says("sk-pasted");
}

#[test]
fn the_file_is_found_in_order_and_never_in_the_working_directory() {
    let mut sandbox = Sandbox::new();
    let named = |name: &str| format!("probes.{name} = {{ kind = 'command', command = 'true' }}");
    sandbox.write("config.toml", named("cwd"));
    sandbox.run("run --all").exits(3);
    sandbox.configure(&named("home"));
    sandbox.run("run --all").says("home");
    sandbox.write("xdg/probe-runner/config.toml", named("xdg"));
    sandbox.set("XDG_CONFIG_HOME", sandbox.path("xdg").display());
    sandbox.run("run --all").says("xdg");
    sandbox.set(
        "PROBE_RUNNER_CONFIG",
        sandbox.write("variable.toml", named("variable")).display(),
    );
    sandbox.run("run --all").says("variable");
    sandbox.run("run --all --config config.toml").says("cwd");
    sandbox.run("run -- true").exits(0);
    sandbox
        .run("run --config missing.toml -- true")
        .exits(3)
        .says("missing.toml");
}

#[test]
fn the_environment_wins_over_the_env_file_which_is_not_exported() {
    let mut sandbox = Sandbox::with_config(
        "env_file = 'keys.env'\nprobes.p = { kind = 'command', command = 'echo $X \"[$OTHER_KEY]\" && cat keys.env', env.X = '${STAGE} ${REGION}' }",
    );
    sandbox.write(
        ".config/probe-runner/keys.env",
        "STAGE=file\nREGION=${STAGE}-1\nOTHER_KEY=another-secret",
    );
    let first_line = |sandbox: &Sandbox| {
        let record = sandbox.expect("run p", "ok");
        assert_mentions(&record["output"]["stdout"], "OTHER_KEY=[redacted]");
        text(&record["output"]["stdout"])
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(first_line(&sandbox), "file file-1 []");
    sandbox.set("STAGE", "shell");
    assert_eq!(first_line(&sandbox), "shell shell-1 []");
}

#[test]
fn variables_are_filled_into_bodies() {
    let server = serve(simulator::wire::healthy);
    let mut sandbox = Sandbox::with_config(&format!(
        r#"probes.json = {{ kind = 'http', url = '{0}', body = '{{"p": "${{P}}", "n": ${{N:-7}}, "t": "$${{P}}"}}' }}
           probes.form = {{ kind = 'http', url = '{0}', body = 'p=${{P}}' }}
           probes.unset = {{ kind = 'http', url = '{0}', body = '${{NOWHERE}}' }}
           providers.p = {{ base_url = '{0}', model = 'm', extra_body.user = '${{P}}' }}"#,
        server.base_url()
    ));
    sandbox.set("P", "say \"hi\"");
    sandbox.run("run json form large-context --jobs 1").exits(0);
    let requests = server.requests();
    assert_eq!(
        requests[0].json,
        serde_json::json!({"p": "say \"hi\"", "n": 7, "t": "${P}"})
    );
    assert_eq!(requests[1].body, "p=say \"hi\"");
    assert_eq!(requests[2].json["user"], "say \"hi\"");
    sandbox.expect("run unset", "config");
    sandbox.expect("run large-context --model '${P}'", "config");
}

#[test]
fn check_points_a_variable_in_a_command_to_env() {
    for (command, is_doubtful) in [
        ("['echo', 'Bearer ${TOKEN}']", true),
        ("'echo ${TOKEN}'", true),
        ("'echo ${TOKEN}'\nenv.TOKEN = '${TOKEN}'", false),
        ("['sh', '-ec', 'echo ${HOME}']", false),
        ("['echo', '${Status}']", false),
    ] {
        let sandbox = Sandbox::with_config(&format!(
            "env_file = '~/e'\n[probes.p]\nkind = 'command'\ncommand = {command}"
        ));
        sandbox.write("e", "TOKEN=made-up-token");
        let checked = sandbox.run("check").exits(is_doubtful.into());
        assert_eq!(
            checked.stdout.contains("env.TOKEN = "),
            is_doubtful,
            "{checked:?}"
        );
    }
}

#[test]
fn files_work_as_editors_save_them() {
    let server = serve(simulator::by_model);
    let as_windows = |text: &str| format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"));
    let encodings = [false, true].map(|wide| {
        move |text: &str| -> Vec<u8> {
            if wide {
                as_windows(text)
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect()
            } else {
                as_windows(text).into()
            }
        }
    });
    for save in encodings {
        let sandbox = Sandbox::new();
        let provider = |name, key| {
            format!(
                "[providers.{name}]\nbase_url = '{}'\nmodel = 'm'\n{key}\n[probes.\"探针 {name}\"]\nkind = 'llm'\nprovider = '{name}'\n",
                server.base_url()
            )
        };
        sandbox.write(
            "我的 配置/c.toml",
            save(&format!(
                "env_file = 'my keys.env'\n{}{}",
                provider("a", "api_key_env = 'K'"),
                provider("b", "api_key_file = 'k.txt'")
            )),
        );
        sandbox.write("我的 配置/my keys.env", save("K=sk-one\n# 注释"));
        sandbox.write("我的 配置/k.txt", save("sk-one"));
        sandbox.write("past.jsonl", save(&past_run("旧", "ok", 5)));
        sandbox
            .run("run --all --config '我的 配置/c.toml'")
            .exits(0)
            .says("探针 a");
        sandbox
            .run("history --import past.jsonl")
            .exits(0)
            .says("Imported 1");
    }
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.header("authorization") == Some("Bearer sk-one"))
    );
}

#[test]
fn input_past_its_limit_is_refused_in_little_memory() {
    let sandbox = Sandbox::new();
    // macOS enforces no limit on memory, so the peak is measured. It counts in bytes, and Linux in KiB.
    sandbox.write(
        "peak.py",
        "import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], timeout=5).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open('peak', 'w').write(str(peak if sys.platform == 'darwin' else peak * 1024))
sys.exit(code)",
    );
    for (configuration, line) in [
        ("", "check --config /dev/zero"),
        ("env_file = '/dev/zero'", "check"),
        (
            "providers.p = { base_url = 'http://127.0.0.1:1', model = 'm', api_key_file = '/dev/zero' }",
            "run large-context",
        ),
        (
            "probes.p = { kind = 'heartbeat', file = '/dev/zero' }",
            "run p",
        ),
        ("", "history --import /dev/zero"),
    ] {
        sandbox.configure(configuration);
        let finished = sandbox
            .sh(&format!("python3 peak.py \"$PR\" {line}"))
            .exits(3)
            .says("the limit of");
        assert!(
            sandbox.read("peak").parse::<u64>().unwrap() < 200 << 20,
            "{finished:?}"
        );
    }
    sandbox
        .run("run large-context --size 999M")
        .exits(3)
        .says("between 1 and");
}

#[test]
fn secrets_stay_out_of_mistakes_and_out_of_other_probes_output() {
    for line in [
        "headers = 'Authorization: Bearer sk-abcdef'",
        "api_key_env = sk-abcdef",
    ] {
        Sandbox::with_config(&format!("[providers.p]\n{line}"))
            .run("check")
            .exits(3)
            .says("line 2")
            .never_says("sk-abc");
    }
    let mut sandbox =
        Sandbox::with_config("env_file = 'missing.env'\nproviders.p.api_key_env = 'K'");
    sandbox.set("K", "sk-abcdef");
    sandbox
        .run("run -- sh -c 'echo $K; exit 1'")
        .exits(2)
        .says("missing.env does not exist")
        .never_says("sk-abc");
}

#[test]
fn a_run_cannot_borrow_a_configured_name() {
    let sandbox =
        Sandbox::with_config("probes.a = { kind = 'command', command = 'false' }\njobs.j = {}");
    ["a", "j", "wechat-ban"]
        .into_iter()
        .for_each(|name| _ = sandbox.run(&format!("run --name {name} -- true")).exits(3));
    sandbox.run("timeout --name a 5 true").exits(125);
}
