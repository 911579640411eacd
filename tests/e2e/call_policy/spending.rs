//! `tokens_per_day` limits what a provider is sent.

use crate::support::{Sandbox, serve_by_model};

#[test]
fn the_days_tokens_are_a_ceiling_across_concurrent_runs() {
    let server = serve_by_model();
    let url = server.base_url();
    let probes = [0, 1, 2, 3, 4, 5].map(|index| format!("probes.l{index}.kind = 'llm'\n"));
    let sandbox = Sandbox::with_config(&format!(
        "providers.p = {{ base_url = '{url}', model = 'm', tokens_per_day = '50k' }}\n{}",
        probes.concat()
    ));
    sandbox.sh(r#"for i in 0 1 2 3 4 5; do "$PR" run l$i & done; wait"#);
    sandbox.expect("run l0", "blocked");
    assert_eq!(server.requests().len(), 2);
    sandbox.run("status").says("of 50k tokens on p");
}
