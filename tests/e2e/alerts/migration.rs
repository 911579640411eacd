//! A store of format 1 keeps its open outages and its breakers.

use simulator::Reply;

use super::rig::{Rig, accepting};
use crate::support::{Sandbox, Switch, column, read_from_repository, serve};

const FIXTURE: &str = "format-1-outages";

#[test]
fn told_outages_are_not_told_again_and_an_untold_one_is() {
    let healed = Switch::default();
    let is_healed = healed.clone();
    let provider = serve(move |request| {
        if is_healed.is_on() {
            simulator::wire::healthy(request)
        } else {
            Reply::json(503, "{}")
        }
    });
    let configuration = read_from_repository(&format!("tests/fixtures/{FIXTURE}/config.toml"));
    let mut rig = Rig::around(Sandbox::with_config(&configuration), accepting());
    rig.sandbox.restore(FIXTURE);
    rig.sandbox.set("BASE_URL", provider.base_url());
    rig.sandbox.write("unit", "a question");

    rig.run("call --out answers unit")
        .says("the breaker of ark/m is open");
    rig.play("timeout --name sync 5 true", "x")
        .remove(0)
        .exits(125);
    rig.heard(&["alert untold"]);
    rig.play("run --all", "xx");
    rig.heard(&[]);

    healed.turn_on();
    rig.play("run --all", "..");
    let recovered = rig.messages().remove(1);
    assert_eq!(
        column(&recovered["probes"], "probe"),
        ["large-context", "told", "untold"]
    );
    assert_eq!(column(&recovered["probes"], "event"), ["recovery"; 3]);
    assert_eq!(rig.messages().len(), 2);
}
