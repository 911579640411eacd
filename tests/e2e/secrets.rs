//! No secret that we load reaches output, the store, a report or an alert; and nothing else is masked.

use simulator::{Reply, Simulator};

use crate::support::*;

/// Runs the probe `p`, which must fail, and looks for `secret` wherever its result goes.
#[track_caller]
fn assert_hidden(sandbox: &Sandbox, configuration: &str, secret: &str) {
    sandbox.configure(&format!(
        "env_file = '~/env'\nnotify = [{{ command = 'cat > ~/alert', after = 1 }}]\n[probes.p]\n{configuration}"
    ));
    sandbox
        .run("run p --output junit=junit.xml")
        .exits(2)
        .says("[redacted]")
        .never_says(secret);
    sandbox.run("report --out report.html").exits(0);
    for file in ["junit.xml", "report.html", "alert"] {
        assert!(
            !sandbox.read(file).is_empty() && !sandbox.read(file).contains(secret),
            "{file}"
        );
    }
    assert!(!sandbox.has_stored(secret));
}

fn echoing_server() -> Simulator {
    serve(|request| {
        let cookie = request
            .header("cookie")
            .and_then(|cookies| cookies.split([';', '=']).nth(1));
        let escaped = request.path.replace("%27", "&#39;");
        Reply::whole(
            500,
            &[],
            format!(
                "{} {escaped} {} {}",
                request.path,
                cookie.unwrap_or_default(),
                request.body
            ),
        )
    })
}

#[test]
fn what_a_command_prints_of_its_secrets_is_masked() {
    for (name, value, secret) in [
        (
            "DATABASE_URL",
            "postgres://app:Tr0ub4dor@db/shop",
            "Tr0ub4dor",
        ),
        (
            "DB_PASSWORD",
            "correct horse battery staple",
            "correct horse",
        ),
        ("DB_PASS", "hunter2", "hunter2"),
        ("CONNECTION", "host=db password=Tr0ub4dor", "Tr0ub4dor"),
    ] {
        let prints = "kind = 'command'\ncommand = 'env | grep -v ^SANDBOX; cat ~/env; exit 1'";
        let sandbox = Sandbox::new();
        sandbox.write("env", "");
        assert_hidden(
            &sandbox,
            &format!("{prints}\nenv.{name} = '{value}'"),
            secret,
        );

        let sandbox = Sandbox::new();
        sandbox.write("env", format!("{name}='{value}'"));
        assert_hidden(&sandbox, prints, secret);

        let mut sandbox = Sandbox::new();
        sandbox.set(name, value);
        sandbox
            .run(&format!("run -- sh -c 'echo ${name}; exit 1'"))
            .says("[redacted]")
            .never_says(secret);
    }
}

#[test]
fn what_a_server_echoes_of_our_secrets_is_masked() {
    let server = echoing_server();
    let base = server.base_url();
    for (settings, secret) in [
        (
            format!("url = '{base}?token=Ab3+Zq9/Xy7Lm2Pq=='"),
            "Xy7Lm2Pq",
        ),
        (format!("url = '{base}?q=${{ODD}}'"), "Zq9Xy7"),
        ("url = '${ADDRESS}'".to_owned(), "private-path"),
        (
            format!("url = '{base}'\nheaders.cookie = 'sid=Zq9Xy7Lm; theme=dark'"),
            "Zq9Xy7Lm",
        ),
        (
            format!("url = '{base}'\nbody = '{{\"password\": \"Zq9Xy7Lm\"}}'"),
            "Zq9Xy7Lm",
        ),
        (
            format!("url = '{base}'\nbody = 'user=app&password=Zq9Xy7Lm'"),
            "Zq9Xy7Lm",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "env",
            format!("ODD=\"it's!Zq9Xy7 é\"\nADDRESS={base}/private-path"),
        );
        assert_hidden(&sandbox, &format!("kind = 'http'\n{settings}"), secret);
    }
}

#[test]
fn hosts_and_harmless_variables_are_shown() {
    let mut sandbox = Sandbox::with_config(
        "probes.says = { kind = 'command', command = 'echo product $T; exit 1', env = { S = '${STAGE}', T = '${TENANT}' } }
         probes.host = { kind = 'http', url = 'http://${TARGET}:1/health' }
         probes.whole = { kind = 'http', url = '${BASE_URL}/health' }",
    );
    for (name, value) in [
        ("STAGE", "prod"),
        ("TENANT", "acme"),
        ("TARGET", "localhost"),
        ("BASE_URL", "http://127.0.0.1:1"),
    ] {
        sandbox.set(name, value);
    }
    sandbox
        .run("run --all")
        .exits(2)
        .says("product [redacted]")
        .says("localhost:1")
        .says("127.0.0.1:1");
    sandbox
        .run("check")
        .exits(0)
        .says("http://127.0.0.1:1/health");
}

#[test]
fn all_of_a_webhook_or_ping_stays_masked() {
    let server = echoing_server();
    let sandbox = Sandbox::with_config(&format!(
        "probes.p = {{ kind = 'command', command = 'false', ping_url = 'http://localhost:1/abc' }}
         notify = [{{ webhook = 'http://localhost:{}/topic', after = 1 }}]",
        server.port()
    ));
    sandbox
        .run("run p")
        .says("ping for p failed")
        .says("not delivered")
        .never_says("localhost")
        .never_says("topic");
    sandbox.run("check").never_says("localhost");
}

#[test]
fn our_own_data_is_never_redacted() {
    let (sandbox, server) = (Sandbox::new(), serve(simulator::by_model));
    crate::hermes::furnish(&sandbox, &server);
    let year = jiff::Timestamp::now().strftime("%Y");
    let today = jiff::Timestamp::now().strftime("%F");
    let yesterday = minutes_ago(1440).strftime("%F");
    sandbox.write(
        ".hermes/.env",
        format!("KEY_ROTATED={today}\nTOKEN_ISSUED={yesterday}\nCARD_PIN={year}\nA_KEY=hermes"),
    );
    let report = sandbox.run("hermes triage --format json").exits(0).json();
    assert_mentions(&report["since"], &yesterday.to_string());
    assert_mentions(&report["home"], ".hermes");
}
