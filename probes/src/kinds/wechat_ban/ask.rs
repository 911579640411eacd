//! The `wechat-ban` probe asks for one article, from inside the user's we-mp-rss container.

use model::details::Details;
use model::expect::Stream;
use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::phase::Phase;
use serde::{Deserialize, Serialize};

use super::report::ScriptReport;
use super::verdict::judge;
use crate::docker::{self, TimeLimits};
use crate::reporter::{Reporter, Update};

pub const KIND: Kind = Kind::named("wechat-ban");
pub const DEFAULT_CONTAINER: &str = "we-mp-rss";
pub const DEFAULT_BASE_URL: &str = "https://mp.weixin.qq.com";
const FIND_PYTHON: &str = include_str!("find_python.sh");
const SCRIPT: &[u8] = include_bytes!("ask.py");
const LARGEST_REPORT: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub engine: docker::engine::EngineChoice,
    pub container: String,
    pub fakeid: Option<String>,
    pub python: Option<String>,
    pub base_url: String,
}

/// This is what a record of this kind says about its request.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// WeChat answered with this code.
    pub ret: Option<i64>,
    /// A request may have reached WeChat.
    pub requested: bool,
    pub container: Option<String>,
    pub base_url: Option<String>,
}

impl Evidence {
    pub fn of(details: &Details) -> Self {
        details.evidence_as().unwrap_or_default()
    }
}

pub async fn run(
    spec: &Spec,
    time_limits: TimeLimits,
    reporter: &Reporter,
) -> Result<Finding, Failure> {
    // Nothing from the container is passed on as output: the app's own noise could hold the login.
    let mut stdout = Vec::new();
    let keep_stdout = |stream, bytes: &[u8]| {
        if stream == Stream::Stdout {
            let room = LARGEST_REPORT - stdout.len();
            stdout.extend(bytes.iter().take(room));
        }
    };
    let exec = python_in_container(spec);
    let exit_code =
        docker::run_under_sentry(&exec, SCRIPT, time_limits, reporter, keep_stdout).await;

    // A script that was killed has still said how far it got.
    let report = ScriptReport::parse(&stdout);
    pass_on_evidence(&report, reporter);
    Ok(judge(&report, exit_code?))
}

fn python_in_container(spec: &Spec) -> docker::Spec {
    let python = spec.python.as_deref().unwrap_or_default();
    let fakeid = spec.fakeid.as_deref().unwrap_or_default();
    let command = [
        "sh",
        "-c",
        FIND_PYTHON,
        "sh",
        python,
        &spec.base_url,
        fakeid,
    ];
    docker::Spec {
        engine: spec.engine.clone(),
        container: spec.container.clone(),
        command: command.map(str::to_owned).into(),
        stdin_file: None,
        user: None,
        // The app finds its login relative to this, and creates an empty one anywhere else.
        cwd: Some("/app".into()),
        env: Vec::new(),
    }
}

/// `Evidence` reads these back under the same names.
fn pass_on_evidence(report: &ScriptReport, reporter: &Reporter) {
    if let Some(phase) = &report.phase {
        reporter.queue(Update::Phase(Phase::Other(phase.clone())));
    }
    if report.requested {
        reporter.evidence("requested", true);
    }
    if let Some(ret) = &report.ret {
        reporter.evidence("ret", ret.clone());
    }
}
