//! This writes the smallest Hermes home that works.

use simulator::Simulator;

use super::sandbox::Sandbox;

/// The home has two providers, which lead to `server`, and no jobs.
pub fn write_hermes_home(sandbox: &Sandbox, server: &Simulator) {
    let url = server.base_url();
    let settings = format!(
        "\
timezone: Asia/Shanghai
model:
  default: main-model
  provider: ark
providers:
  ark:
    base_url: {url}
    key_env: ARK_API_KEY
custom_providers:
- name: My Spare
  base_url: {url}/spare/anthropic
  api_key: ${{SPARE}}
  model: spare-model
"
    );
    let variables = format!(
        "\
ARK_API_KEY=sk-ark-secret-key
SPARE=sk-spare-secret
DEEPSEEK_API_KEY=sk-deepseek-secret
DEEPSEEK_BASE_URL={url}
"
    );
    let jobs = r#"{"jobs": [], "updated_at": "2027-01-01T00:00:00+08:00"}"#;
    sandbox.write(".hermes/config.yaml", settings);
    sandbox.write(".hermes/.env", variables);
    sandbox.write(".hermes/cron/jobs.json", jobs);
}
