//! No secret that we load reaches output, the store, a report or an alert, and nothing else is
//! masked.

use jiff::Timestamp;
use simulator::{Reply, Request};

use crate::support::{
    Sandbox, assert_mentions, minutes_ago, name_case, serve, serve_by_model, write_hermes_home,
};

#[derive(Debug)]
struct SecretVariable {
    name: &'static str,
    value: &'static str,
    /// This part of the value must never be shown.
    secret: &'static str,
}

const SECRET_VARIABLES: &[SecretVariable] = &[
    SecretVariable {
        name: "DATABASE_URL",
        value: "postgres://app:Tr0ub4dor@db/shop",
        secret: "Tr0ub4dor",
    },
    SecretVariable {
        name: "DB_PASSWORD",
        value: "correct horse battery staple",
        secret: "correct horse",
    },
    SecretVariable {
        name: "DB_PASS",
        value: "hunter2",
        secret: "hunter2",
    },
    SecretVariable {
        name: "CONNECTION",
        value: "host=db password=Tr0ub4dor",
        secret: "Tr0ub4dor",
    },
];

const PRINTS_EVERYTHING: &str =
    "kind = 'command'\ncommand = 'env | grep -v ^SANDBOX; cat ~/env; exit 1'";

/// Runs a probe with these keys, which must fail, and looks for `secret` wherever its result goes.
#[track_caller]
fn assert_hidden(probe_keys: &str, env_file: &str, secret: &str) {
    name_case((probe_keys, env_file));
    let sandbox = Sandbox::with_config(&format!(
        "env_file = '~/env'
         notify = [{{ command = 'cat > ~/alert', after = 1 }}]
         [probes.p]
         {probe_keys}"
    ));
    sandbox.write("env", env_file);
    sandbox
        .run("run p --output junit=junit.xml")
        .exits(2)
        .says("[redacted]")
        .never_says(secret);
    sandbox.run("report --out report.html").exits(0);
    for file in ["junit.xml", "report.html", "alert"] {
        let content = sandbox.read(file);
        assert!(!content.is_empty(), "{file}");
        assert!(!content.contains(secret), "{file}");
    }
    assert!(!sandbox.has_stored(secret));
}

/// Fails, and shows the path as it is and as HTML, the first cookie's value, and the body.
fn echo_the_request(request: &Request) -> Reply {
    let Request { path, body, .. } = request;
    let escaped_path = path.replace("%27", "&#39;");
    let cookies = request.header("cookie").unwrap_or_default();
    let cookie = cookies.split([';', '=']).nth(1).unwrap_or_default();
    Reply::whole(500, &[], format!("{path} {escaped_path} {cookie} {body}"))
}

#[test]
fn a_secret_in_a_probes_env_is_masked() {
    for variable in SECRET_VARIABLES {
        let SecretVariable { name, value, .. } = variable;
        let keys = format!("{PRINTS_EVERYTHING}\nenv.{name} = '{value}'");
        assert_hidden(&keys, "", variable.secret);
    }
}

#[test]
fn a_secret_in_the_env_file_is_masked() {
    for variable in SECRET_VARIABLES {
        let env_file = format!("{}='{}'", variable.name, variable.value);
        assert_hidden(PRINTS_EVERYTHING, &env_file, variable.secret);
    }
}

#[test]
fn a_secret_in_our_own_environment_is_masked() {
    for variable in SECRET_VARIABLES {
        let mut sandbox = Sandbox::new();
        sandbox.set(variable.name, variable.value);
        sandbox
            .run(&format!("run -- sh -c 'echo ${}; exit 1'", variable.name))
            .says("[redacted]")
            .never_says(variable.secret);
    }
}

#[test]
fn what_a_server_echoes_of_a_secret_url_is_masked() {
    let server = serve(echo_the_request);
    let base = server.base_url();
    let env_file = format!("ODD=\"it's!Zq9Xy7 é\"\nADDRESS={base}/private-path");
    for (url, secret) in [
        (format!("{base}?token=Ab3+Zq9/Xy7Lm2Pq=="), "Xy7Lm2Pq"),
        (format!("{base}?q=${{ODD}}"), "Zq9Xy7"),
        ("${ADDRESS}".to_owned(), "private-path"),
    ] {
        assert_hidden(&format!("kind = 'http'\nurl = '{url}'"), &env_file, secret);
    }
}

#[test]
fn what_a_server_echoes_of_a_secret_cookie_or_body_is_masked() {
    let server = serve(echo_the_request);
    let url = server.base_url();
    for key in [
        "headers.cookie = 'sid=Zq9Xy7Lm; theme=dark'",
        r#"body = '{"password": "Zq9Xy7Lm"}'"#,
        "body = 'user=app&password=Zq9Xy7Lm'",
    ] {
        let keys = format!("kind = 'http'\nurl = '{url}'\n{key}");
        assert_hidden(&keys, "", "Zq9Xy7Lm");
    }
}

#[test]
fn hosts_and_harmless_variables_are_shown() {
    let mut sandbox = Sandbox::with_config(
        "probes.host = { kind = 'http', url = 'http://${TARGET}:1/health' }
         probes.whole = { kind = 'http', url = '${BASE_URL}/health' }
         [probes.says]
         kind = 'command'
         command = 'echo product $T; exit 1'
         env = { S = '${STAGE}', T = '${TENANT}' }",
    );
    sandbox.set("STAGE", "prod");
    sandbox.set("TENANT", "acme");
    sandbox.set("TARGET", "localhost");
    sandbox.set("BASE_URL", "http://127.0.0.1:1");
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
    let server = serve(echo_the_request);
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
    let sandbox = Sandbox::new();
    let server = serve_by_model();
    write_hermes_home(&sandbox, &server);
    let year = Timestamp::now().strftime("%Y");
    let today = Timestamp::now().strftime("%F");
    let yesterday = minutes_ago(1440).strftime("%F").to_string();
    sandbox.write(
        ".hermes/.env",
        format!("KEY_ROTATED={today}\nTOKEN_ISSUED={yesterday}\nCARD_PIN={year}\nA_KEY=hermes"),
    );

    let report = sandbox.run("hermes triage --format json").exits(0).json();
    assert_mentions(&report["since"], &yesterday);
    assert_mentions(&report["home"], ".hermes");
}
