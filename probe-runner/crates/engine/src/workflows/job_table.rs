//! `init` and `preflight` propose the same `[jobs.NAME]` table for a Hermes job.

use hermes::hints::{CalledModel, Hints, WECHAT_REFUSAL};
use model::name;
use probes::kinds::{llm, wechat_ban};
use toml_edit::{Array, Key, Value};

pub fn heading(job: &str) -> String {
    format!("[jobs.{}]", Key::new(job))
}

/// This is a probe that a job should need, and the table that it takes if it is not built in.
pub struct Need {
    pub probe: String,
    pub table: Option<String>,
}

impl Need {
    pub fn built_in(probe: &str) -> Self {
        Self {
            probe: probe.to_owned(),
            table: None,
        }
    }

    pub fn on_model(model: &CalledModel) -> Option<Self> {
        if model.is_default_of_probes {
            Some(Self::built_in(llm::PROBE))
        } else {
            Self::with_own_table(model)
        }
    }

    pub fn with_own_table(model: &CalledModel) -> Option<Self> {
        let provider = model.provider.as_ref()?;
        let probe = name::nearest_to(&format!("{provider}:{}", model.name));
        let lines = [
            format!("[probes.{}]", Key::new(&probe)),
            "kind = \"llm\"".to_owned(),
            format!("provider = {}", Value::from(provider)),
            format!("model = {}", Value::from(&model.name)),
            "size = \"auto\"".to_owned(),
            "enabled = false # it then runs only as a need".to_owned(),
        ];
        Some(Self {
            probe,
            table: Some(lines.join("\n")),
        })
    }
}

pub fn needs_of(hints: &Hints) -> Vec<Need> {
    let on_model = hints.model.as_ref().and_then(Need::on_model);
    let on_wechat = hints.uses_wechat.then(|| Need::built_in(wechat_ban::PROBE));
    on_model.into_iter().chain(on_wechat).collect()
}

pub fn needs_line<'a>(probes: impl IntoIterator<Item = &'a str>) -> String {
    format!("needs = {}", Array::from_iter(probes))
}

/// A refusal in the output is always a failure.
pub fn refusal_check(hints: &Hints) -> Option<String> {
    hints
        .uses_wechat
        .then(|| format!("expect.not_matches = {}", Value::from(WECHAT_REFUSAL)))
}

/// Only the user knows whether a count of zero is a failure.
pub fn count_check(hints: &Hints) -> Option<String> {
    Some(format!(
        "expect.min = {{ {} = 1 }}",
        Key::new(hints.counter.as_ref()?)
    ))
}
