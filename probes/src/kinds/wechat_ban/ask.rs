//! The `wechat-ban` probe: one request for one article, from inside the user's we-mp-rss container.

use model::details::Details;
use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::phase::Phase;
use model::reason::Reason;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::docker::{self, Allowance};
use crate::reporter::{Reporter, Update};

pub const DEFAULT_CONTAINER: &str = "we-mp-rss";
pub const DEFAULT_BASE_URL: &str = "https://mp.weixin.qq.com";
/// The detail that is set once a request may have reached WeChat.
pub const REQUESTED: &str = "requested";
const LARGEST_REPORT: usize = 64 << 10;
const LOG_IN: &str = "Log in again in we-mp-rss, then run `probe-runner wechat-ban`. A renewed cookie alone proves nothing: keep the job paused until this probe passes.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub engine: docker::engine::Choice,
    pub container: String,
    pub fakeid: Option<String>,
    pub python: Option<String>,
    pub base_url: String,
}

pub async fn run(
    spec: &Spec,
    allowance: Allowance,
    reporter: &Reporter,
) -> Result<Finding, Failure> {
    let [python, fakeid] =
        [&spec.python, &spec.fakeid].map(|given| given.as_deref().unwrap_or_default());
    let exec = docker::Spec {
        engine: spec.engine.clone(),
        container: spec.container.clone(),
        command: [
            "sh",
            "-c",
            include_str!("find_python.sh"),
            "sh",
            python,
            &spec.base_url,
            fakeid,
        ]
        .map(str::to_owned)
        .into(),
        stdin_file: None,
        user: None,
        // The app finds its login relative to this, and creates an empty one anywhere else.
        cwd: Some("/app".into()),
        env: Vec::new(),
    };
    // Nothing from the container is passed on as output: the app's own noise could hold the login.
    let mut stdout = Vec::new();
    let gather = |stream: usize, bytes: &[u8]| {
        stdout.extend(bytes.iter().take(if stream == 0 {
            LARGEST_REPORT - stdout.len()
        } else {
            0
        }))
    };
    let ended = docker::guarded(&exec, include_bytes!("ask.py"), allowance, reporter, gather).await;
    let lines = stdout
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Map<String, Value>>(line).ok());
    let report = Value::from(lines.flatten().collect::<Map<_, _>>());
    if let Some(phase) = report["phase"].as_str() {
        reporter.queue(&Update::Phase(Phase::Other(phase.to_owned())));
    }
    for name in [REQUESTED, "ret"]
        .into_iter()
        .filter(|name| !report[name].is_null())
    {
        reporter.evidence(name, report[name].clone());
    }
    Ok(judge(&report, ended?))
}

fn judge(report: &Value, exit_code: i32) -> Finding {
    let Some(ret) = report["ret"].as_i64() else {
        return without_code(report, exit_code);
    };
    let said = match report["message"].as_str().unwrap_or_default() {
        "" => ret.to_string(),
        message => format!("{ret} {message}"),
    };
    let (reason, summary, advice) = match ret {
        0 if report["articles"].as_u64() > Some(0) => (
            Reason::Ok,
            "WeChat returned an article".to_owned(),
            "Run `probe-runner preflight JOB` before you re-enable the job.",
        ),
        0 => (
            Reason::Empty,
            "WeChat accepted the request but returned no article".to_owned(),
            "Keep the job paused: it would fetch nothing. If that account has no articles, try another with --fakeid.",
        ),
        200_013 => (
            Reason::Banned,
            format!("WeChat refused the article list ({said})"),
            "Keep the job paused. Waiting may not lift this, as WeChat may have closed the endpoint, and a renewed cookie alone proves nothing: only a pass from this probe does.",
        ),
        200_003 | 200_040 => (
            Reason::SessionExpired,
            format!("the login has expired ({said}), so nothing is known about a ban"),
            LOG_IN,
        ),
        200_002 => (
            Reason::Config,
            format!("WeChat rejected the fakeid ({said}), so nothing is known about a ban"),
            "Keep the job paused, and give the --fakeid of an account that still exists.",
        ),
        _ => (
            Reason::ProbeError,
            format!("WeChat answered with a code that we do not know ({said})"),
            "Keep the job paused: this is neither a pass nor a known ban.",
        ),
    };
    Finding::new(reason, summary).advise(advice)
}

fn without_code(report: &Value, exit_code: i32) -> Finding {
    let kind = report["kind"].as_str().unwrap_or_default();
    let unanswered = |reason, what: &str| {
        Finding::new(reason, format!("{what} ({kind})"))
            .advise("Keep the job paused: nothing is known about a ban.")
    };
    match report["error"].as_str() {
        Some("no-login") => Finding::new(
            Reason::SessionExpired,
            "we-mp-rss is not logged in, so no request was sent",
        )
        .advise(LOG_IN),
        Some("no-feed") => Finding::new(
            Reason::Config,
            "found no feed in /app/data/*.db to take a fakeid from",
        )
        .advise("Give one with --fakeid."),
        Some("tls") => unanswered(Reason::Tls, "WeChat's certificate was not accepted"),
        Some("offline") => unanswered(Reason::Offline, "the container has no route to WeChat"),
        Some("connect") => unanswered(Reason::Connect, "the container cannot connect to WeChat"),
        Some("cut") => unanswered(Reason::Cut, "WeChat's reply was cut off"),
        Some("status") => unanswered(
            Reason::HttpStatus,
            "WeChat did not answer with its usual reply",
        ),
        Some("shape") => unanswered(
            Reason::Protocol,
            "WeChat's reply has no readable result code",
        ),
        Some(_) => unanswered(
            Reason::ProbeError,
            &format!(
                "the probe broke while {}",
                report["phase"].as_str().unwrap_or("starting")
            ),
        ),
        None if matches!(exit_code, 126 | 127) => Finding::new(
            Reason::Config,
            "found no Python with `requests` in the container",
        )
        .advise("Name the app's interpreter with --python."),
        None => Finding::new(
            Reason::ProbeError,
            format!("the probe in the container exited with code {exit_code} and no result"),
        ),
    }
}

pub const KIND: Kind = Kind::named("wechat-ban");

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
