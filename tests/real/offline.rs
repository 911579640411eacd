//! The machine really has no network.

use crate::machine::assert_isolated;
use crate::support::Sandbox;

#[test]
fn no_network_is_offline_and_not_an_outage() {
    assert_isolated();
    for url in ["https://api.example.test/v1", "http://192.0.2.1/v1"] {
        let line = format!("run large-context --base-url {url} --model m --retries 0");
        Sandbox::new().expect(&line, "offline");
    }
}
