//! Several jobs that fail together on one provider are one fault, and not many.

use std::collections::BTreeMap;
use std::time::Duration;

use model::policy::waves;
use model::time::{self, Millis, Time};
use serde::{Deserialize, Serialize};

use crate::assessment::Assessment;

/// A script run counts as meanwhile if it ended this close to a wave.
const MARGIN: Duration = Duration::from_mins(15);

#[derive(Serialize, Deserialize)]
pub struct ProviderWave {
    pub provider: String,
    pub jobs: Vec<String>,
    pub failures: usize,
    pub from: Time,
    pub to: Time,
    /// Script jobs ran meanwhile and none failed, so the machine and its network were well.
    pub scripts_stayed_green: bool,
}

#[derive(Default)]
pub struct WaveFinder<'a> {
    /// Each failure has its time and its job's name.
    failures_by_provider: BTreeMap<String, Vec<(Millis, &'a str)>>,
    script_runs: Vec<ScriptRun>,
}

struct ScriptRun {
    at: Millis,
    has_completed: bool,
}

impl<'a> WaveFinder<'a> {
    pub fn add_failure(&mut self, provider: &str, at: Millis, job_name: &'a str) {
        self.failures_by_provider
            .entry(provider.to_owned())
            .or_default()
            .push((at, job_name));
    }

    pub fn add_script_run(&mut self, at: Millis, assessment: &Assessment) {
        self.script_runs.push(ScriptRun {
            at,
            has_completed: matches!(assessment, Assessment::Completed),
        });
    }

    /// The earliest wave comes first.
    pub fn into_waves(self) -> Vec<ProviderWave> {
        let mut found = Vec::new();
        for (provider, failures) in self.failures_by_provider {
            for wave in waves::find(failures) {
                found.push(ProviderWave {
                    provider: provider.clone(),
                    jobs: wave.jobs.into_iter().collect(),
                    failures: wave.failures,
                    from: wave.from,
                    to: wave.to,
                    scripts_stayed_green: stayed_green(&self.script_runs, wave.from, wave.to),
                });
            }
        }
        found.sort_by_key(|wave| wave.from);
        found
    }
}

fn stayed_green(script_runs: &[ScriptRun], from: Time, to: Time) -> bool {
    let margin = time::millis(MARGIN);
    let around = (from.0 - margin)..=(to.0 + margin);
    let meanwhile: Vec<_> = script_runs
        .iter()
        .filter(|run| around.contains(&run.at))
        .collect();
    !meanwhile.is_empty() && meanwhile.iter().all(|run| run.has_completed)
}
