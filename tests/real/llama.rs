//! A real llama.cpp server with a small model.

use std::process::Stdio;
use std::time::Duration;

use nix::libc::{SIGCONT, SIGSTOP};

use crate::support::*;
use crate::tool;

#[test]
fn every_wire_and_each_kind_of_failure() {
    let (host, mut sandbox) = (Sandbox::new(), Sandbox::new());
    let mut command = host.program(tool("llama/env/bin/llama-server"));
    command.arg("-m").arg(tool("llama/model.gguf")).args(
        "--host 127.0.0.1 --port 18931 -t 1 -tb 1 -np 1 -c 8192 --api-key test-key".split(' '),
    );
    let server = host.spawn(
        command
            .env("OMP_NUM_THREADS", "1")
            .env("MKL_NUM_THREADS", "1")
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    );
    sandbox.limit = Duration::from_secs(200);
    // A model this small forgets the code words about as often as not.
    sandbox.configure("probes.large-context = { slow_after = '90s', code_words = 0 }");
    sandbox.set("KEY", "test-key");
    sandbox.set("WRONG", "wrong-key");
    wait_until("the model to load", || {
        sandbox
            .run("run --url http://127.0.0.1:18931/health --no-record")
            .code
            == 0
    });
    let probe = "run large-context --base-url http://127.0.0.1:18931/v1 --model smol --retries 0 --api-key-env";

    for api in ["chat", "messages", "responses"] {
        for stream in ["", "--no-stream"] {
            let metrics = &sandbox.expect(
                &format!("{probe} KEY --size 2000 --api {api} {stream}"),
                "ok",
            )["metrics"];
            assert!(
                (450..750).contains(&metrics["prompt_tokens"].as_u64().unwrap())
                    && metrics["cached_tokens"].as_u64() < Some(60),
                "{api}: {metrics}"
            );
        }
        sandbox.expect(&format!("{probe} WRONG --api {api}"), "auth");
    }
    let too_large = sandbox.expect(&format!("{probe} KEY"), "too-large");
    println!("{}", too_large["summary"]);
    sandbox.write(
        "unit.json",
        r#"{"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}"#,
    );
    sandbox
        .expect("call unit.json --out out --base-url http://127.0.0.1:18931/v1 --model smol --api-key-env KEY", "ok");
    assert!(!sandbox.read("out/unit.json.reply").trim().is_empty());

    server.signal(SIGSTOP);
    sandbox
        .run(&format!("{probe} KEY --timeout 3s"))
        .exits(2)
        .says("deadline (hang)")
        .says("provider is down")
        .bounded_by(4000);
    server.signal(SIGCONT);
    sandbox.assert_deserted();
}
