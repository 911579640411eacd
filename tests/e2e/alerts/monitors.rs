//! An outside monitor is pinged with each result.

use super::rig::{Rig, accepting};
use crate::support::origin;

#[test]
fn each_monitor_is_told_of_a_pass_and_a_failure_in_its_own_way() {
    for (address, pass, failure) in [
        ("/uuid", "/uuid", "/uuid/fail"),
        (
            "/api/push/t?status=up&msg=OK&ping=",
            "/api/push/t?status=up&msg=ok&",
            "/api/push/t?status=down&msg=exit-code&",
        ),
        (
            "/p/key/nightly",
            "/p/key/nightly?state=complete&",
            "/p/key/nightly?state=fail&message=exit-code&",
        ),
    ] {
        let monitor = accepting();
        let ping_url = format!("ping_url = '{}{address}'", origin(&monitor));
        let probe = format!("probes.a = {{ kind = 'command', command = 'true', {ping_url} }}");
        let rig = Rig::new(&format!("{probe}\njobs.job.{ping_url}"));
        rig.run("run a").exits(0);
        rig.run("timeout --name job 5 false").exits(1);

        let paths: Vec<_> = monitor
            .requests()
            .into_iter()
            .map(|ping| ping.path)
            .collect();
        assert!(
            paths[0].starts_with(pass) && !paths[0].contains("fail"),
            "{paths:?}"
        );
        assert!(paths[1].starts_with(failure), "{paths:?}");
    }
}
