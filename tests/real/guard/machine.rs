//! These need a network of their own, or a minute of real time.

use std::time::Duration;

use serde_json::json;
use simulator::Reply;

use crate::support::{Guard, Sandbox, serve, serve_by_model, wait_for};

/// The provider is at an address that is not loopback's. It accepts, and says nothing, while the machine moves.
const MOVE_DURING_A_CALL: &str = r#"
ip link set lo up
ip link add wifi type veth peer name router
ip link set wifi up && ip link set router up
ip address add 10.1.0.2/24 dev wifi && ip route add default via 10.1.0.1
ip address add 10.9.0.9/32 dev lo
python3 -c '
import socket, subprocess
server = socket.create_server(("10.9.0.9", 80))
open("listening", "w").close()
first = server.accept()
subprocess.run("ip address flush dev wifi && ip address add 10.2.0.2/24 dev wifi && ip route add default via 10.2.0.1", shell=True, check=True)
second, _ = server.accept()
second.recv(9999)
second.sendall(b"HTTP/1.0 200 OK\r\n\r\n{\"choices\": [{\"message\": {\"content\": \"hello\"}, \"finish_reason\": \"stop\"}]}")
second.shutdown(socket.SHUT_WR)
second.recv(9999)' &
until [ -e listening ]; do sleep 0.02; done
"$PR" guard --provider far -- sh -c 'curl -fsS --json {} "$OPENAI_BASE_URL/chat/completions"'
"#;

#[test]
fn a_stall_across_a_change_of_network_is_not_the_providers() {
    let mut sandbox = Sandbox::with_config(
        "providers.far.base_url = 'http://10.9.0.9'
         guard = { first_output = '3s', backoff = [] }",
    );
    sandbox.set("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    sandbox.write("script", MOVE_DURING_A_CALL);
    sandbox
        .sh("export PR; unshare --net sh -e script")
        .exits(0)
        .says("hello");
    let call = sandbox.run("show guard:far --format json").json();
    assert_eq!(call["attempts"][0]["reason"], "offline");
}

#[test]
fn an_idle_client_is_closed_and_a_slow_upload_refused_but_a_long_call_is_kept() {
    let server = serve_by_model();
    let guard = Guard::start(Sandbox::with_config(&format!(
        "providers.p.base_url = '{}'",
        server.base_url()
    )));
    let mut idle = guard.connect();
    idle.send("POST /p/chat/comp");
    let mut uploading = guard.connect();
    uploading
        .send("POST /p/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{");
    let mut long = guard.begin("/p/chat/completions", &[], &json!({ "model": "slow-62" }));
    uploading.answer().is(408);
    assert!(idle.is_closed_by_server());
    long.answer().is(200);
}

#[test]
fn an_alert_that_was_not_delivered_is_sent_again_with_no_further_call() {
    let server = serve_by_model();
    let webhook = serve(|request| Reply::json(if request.index == 0 { 500 } else { 200 }, "{}"));
    let guard = Guard::start(Sandbox::with_config(&format!(
        "providers.p.base_url = '{}'\nnotify = [{{ webhook = '{}', after = 1 }}]",
        server.base_url(),
        webhook.base_url()
    )));
    guard
        .post("/p/chat/completions", &[], &json!({ "model": "http-500" }))
        .is(500);
    wait_for(Duration::from_secs(90), "the second delivery", || {
        webhook.requests().len() == 2
    });
    assert_eq!(webhook.requests()[1].json["event"], "alert");
}
