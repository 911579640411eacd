//! The real Hermes calls its provider through the guard.

use super::agent::Hermes;
use crate::support::{Guard, Sandbox, column};

#[test]
fn a_drip_fails_no_job_and_a_failure_of_the_guards_is_read_back() {
    let hermes = Hermes::new("");
    let ark = hermes.ark.base_url();
    let mut beside = Sandbox::with_config(&format!(
        "providers.ark = {{ base_url = '{ark}', api_key_env = 'KEY', fallback = ['spare'] }}
         providers.spare = {{ base_url = '{}', model = 'healthy' }}
         providers.alone = {{ base_url = '{ark}', api_key_env = 'KEY' }}
         guard.first_output = '2s'",
        hermes.spare.base_url()
    ));
    beside.set("KEY", "sk-ark-secret-key");
    let guard = Guard::start(beside);
    let settings = hermes.sandbox.read(".hermes/config.yaml");
    let settings = settings
        .replace(&ark, &format!("http://{}/ark", guard.address))
        .replace(
            &hermes.spare.base_url(),
            &format!("http://{}/alone", guard.address),
        );
    hermes.sandbox.write(".hermes/config.yaml", settings);

    hermes.create(&[
        ("saved", "provider='ark', model='drip'"),
        ("lost", "provider='spare', model='cut-text'"),
    ]);
    let _scheduler = hermes.start_scheduler();
    hermes.trigger(&["saved", "lost"]);
    assert_eq!(hermes.statuses("saved"), ["completed"]);
    let triage = hermes.sandbox.run("hermes triage --format json").json();
    assert_eq!(column(&triage["problems"], "job"), ["lost"]);
    assert_eq!(column(&triage["problems"], "reason"), ["cut"]);
}
