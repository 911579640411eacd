//! `wechat-ban` runs in a stand-in for we-mp-rss, with a mock of the service on the container's
//! loopback.

use crate::container::{Container, RSS};
use crate::support::Sandbox;

/// The stand-in's login consists of these.
const TOKEN: &str = "1907315522";
const COOKIE: &str = "COOKIESECRET";

struct StandIn {
    sandbox: Sandbox,
    container: Container,
}

impl StandIn {
    fn start() -> Self {
        let container = Container::start(&[], RSS, &["python3", "/app/mock_wechat.py"]);
        container.await_file("/tmp/requests");
        let sandbox = Sandbox::with_config(&format!(
            "probes.wechat-ban = {{ container = '{}', base_url = 'http://127.0.0.1:8000' }}
             jobs.discover.needs = ['wechat-ban']",
            container.name
        ));
        Self { sandbox, container }
    }

    /// Gives the mock's log, which has a line for each request.
    fn requests(&self) -> Vec<String> {
        let log = self.container.sh("cat /tmp/requests");
        log.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    fn assert_reported(&self, flags: &str, code: i32, line: &str, reason: &str) {
        self.sandbox
            .run(&format!("wechat-ban -v {flags}"))
            .exits(code)
            .says(&format!("\n{line}\n"))
            .says("Next:")
            .never_says(TOKEN)
            .never_says(COOKIE);
        assert_eq!(self.sandbox.last_record()["reason"], reason, "{flags}");
        self.container.assert_idle();
    }

    #[track_caller]
    fn assert_login_is_not_stored(&self) {
        assert!(!self.sandbox.has_stored(TOKEN));
        assert!(!self.sandbox.has_stored(COOKIE));
    }
}

#[test]
fn every_reply_has_its_line_and_the_login_stays_inside() {
    let stand_in = StandIn::start();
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
    ] {
        stand_in.assert_reported(flags, code, line, reason);
    }
    let requests = stand_in.requests();
    assert_eq!(requests[0], "MzA0MTUyNjM3OA== 1");
    assert_eq!(requests.len(), 10);
    stand_in.assert_login_is_not_stored();
}

#[test]
fn every_failure_to_ask_has_its_line_and_the_login_stays_inside() {
    let stand_in = StandIn::start();
    for (flags, code, reason) in [
        ("--base-url http://127.0.0.1:1", 2, "connect"),
        ("--base-url https://localhost:8443", 2, "tls"),
        ("--python /usr/bin/python3", 3, "probe-error"),
        ("--container no-such-container", 2, "container-down"),
    ] {
        stand_in.assert_reported(flags, code, &format!("ERROR={reason}"), reason);
    }
    assert_eq!(stand_in.requests().len(), 0);
    stand_in.assert_login_is_not_stored();
}

#[test]
fn an_empty_login_is_an_expired_session_and_asks_nothing() {
    let stand_in = StandIn::start();
    stand_in.container.sh(": > /app/data/wx.lic");
    stand_in
        .sandbox
        .run("wechat-ban")
        .exits(3)
        .says("ERROR=session-expired")
        .says("cookie alone proves nothing");
    assert_eq!(stand_in.requests().len(), 0);
    stand_in.assert_login_is_not_stored();
}

#[test]
fn gates_ask_at_most_once_in_thirty_minutes() {
    let stand_in = StandIn::start();
    let sandbox = &stand_in.sandbox;
    sandbox.run("wechat-ban --fakeid 200013").exits(2);
    sandbox
        .run("wait wechat-ban --for 1s --every 100ms")
        .exits(2)
        .says("banned (last result, from");
    sandbox.run("preflight discover").exits(2);
    sandbox.run("timeout --name discover 5 true").exits(125);
    assert_eq!(stand_in.requests().len(), 1);

    // A person's own run always asks, and the gates then use its answer.
    sandbox.run("wechat-ban").exits(0);
    sandbox.run("preflight discover").exits(0);
    assert_eq!(stand_in.requests().len(), 2);
}
