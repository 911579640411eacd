//! `wechat-ban`, in a stand-in for we-mp-rss with a mock WeChat on the container's loopback.

use crate::docker::{Container, docker};
use crate::support::*;

fn start() -> (Container, Sandbox) {
    let container = Container::start(
        &[],
        "probe-runner-test-rss",
        &["python3", "/app/mock_wechat.py"],
    );
    wait_until("the mock", || container.has("/tmp/requests"));
    let sandbox = Sandbox::with_config(&format!(
        "probes.wechat-ban = {{ container = '{}', base_url = 'http://127.0.0.1:8000' }}\njobs.discover.needs = ['wechat-ban']",
        container.0
    ));
    (container, sandbox)
}

fn requests(container: &Container) -> String {
    docker(&["exec", &container.0, "cat", "/tmp/requests"])
}

#[test]
fn every_reply_has_its_line_and_the_login_stays_inside() {
    let (container, sandbox) = start();
    for (flags, code, line, reason) in [
        ("", 0, "RET=0", "ok"),
        ("--fakeid none", 2, "RET=0\nERROR=empty", "empty"),
        ("--fakeid 200013", 2, "RET=200013", "banned"),
        ("--fakeid 200003", 3, "RET=200003", "session-expired"),
        ("--fakeid 200040", 3, "RET=200040", "session-expired"),
        ("--fakeid 200002", 3, "RET=200002", "config"),
        ("--fakeid 64004", 3, "RET=64004", "probe-error"),
        ("--fakeid html", 2, "ERROR=protocol", "protocol"),
        ("--fakeid no-ret", 2, "ERROR=protocol", "protocol"),
        (
            "--fakeid hang --timeout 3s",
            2,
            "ERROR=deadline",
            "deadline",
        ),
        (
            "--base-url http://127.0.0.1:1",
            2,
            "ERROR=connect",
            "connect",
        ),
        ("--base-url https://localhost:8443", 2, "ERROR=tls", "tls"),
        (
            "--python /usr/bin/python3",
            3,
            "ERROR=probe-error",
            "probe-error",
        ),
        (
            "--container no-such-container",
            2,
            "ERROR=container-down",
            "container-down",
        ),
    ] {
        sandbox
            .run(&format!("wechat-ban -v {flags}"))
            .exits(code)
            .says(&format!("\n{line}\n"))
            .says("Next:")
            .never_says("1907315522")
            .never_says("COOKIESECRET");
        assert_eq!(sandbox.history()[0]["reason"], reason);
        container.assert_idle();
    }
    docker(&["exec", &container.0, "sh", "-c", ": > /app/data/wx.lic"]);
    sandbox
        .run("wechat-ban")
        .exits(3)
        .says("ERROR=session-expired")
        .says("cookie alone proves nothing");
    assert!(
        requests(&container).starts_with("MzA0MTUyNjM3OA== 1\n")
            && requests(&container).lines().count() == 10
    );
    assert!(!sandbox.has_stored("1907315522") && !sandbox.has_stored("COOKIESECRET"));
}

#[test]
fn gates_ask_at_most_once_in_thirty_minutes() {
    let (container, sandbox) = start();
    sandbox.run("wechat-ban --fakeid 200013").exits(2);
    sandbox
        .run("wait wechat-ban --for 1s --every 100ms")
        .exits(2)
        .says("banned (last result, from");
    sandbox.run("preflight discover").exits(2);
    sandbox.run("timeout --name discover 5 true").exits(125);
    assert_eq!(requests(&container).lines().count(), 1);
    sandbox.run("wechat-ban").exits(0);
    sandbox.run("preflight discover").exits(0);
    assert_eq!(requests(&container).lines().count(), 2);
}
