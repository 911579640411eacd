//! `run` runs probes side by side and records them. `wechat-ban` is `run` for that one probe, with flags of its own.

mod presenter;
mod reporting;
mod wechat_ban;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};
use engine::session::USUAL_SLOTS;
use engine::workflows::run::{AdHoc, Selection, Subject, Suite, Turn};
use model::expect::{Expect, Pattern, Several};
use model::values::parse_limit;

use self::reporting::Reporting;
use super::flags::{OverrideFlags, parse_name};
use super::invocation::Invocation;

pub use self::wechat_ban::WechatArgs;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner run large-context --quiet
  probe-runner run large-context --base-url http://127.0.0.1:8080/v1 --model MODEL --api-key-env MY_KEY
  probe-runner run --tag smoke --output junit=smoke.xml
  probe-runner run --url https://example.com/health --expect '^ok$'
  probe-runner run --timeout 30s --expect 'new_articles=[1-9]' -- python3 collect.py")]
#[command(group = clap::ArgGroup::new("unconfigured").args(["url", "command"]).conflicts_with_all(["names", "all", "tag", "every"]))]
pub struct Args {
    /// Probes to run; large-context, wechat-ban and hermes-cron need no configuration
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Every configured probe
    #[arg(long)]
    all: bool,
    /// The probes with this tag (repeatable)
    #[arg(long)]
    tag: Vec<String>,
    /// For a scheduler that calls this often: the configured or named probes whose own `every` has come round
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    every: Option<Duration>,
    /// The intervals of all the scheduler's lines, so that each probe is left to the one that fits it best
    #[arg(long, value_name = "DURATIONS", value_delimiter = ',', value_parser = parse_limit, requires = "every")]
    among: Vec<Duration>,
    /// Probe this address, with no configuration
    #[arg(long)]
    url: Option<String>,
    /// Probe by running this command, with no configuration
    #[arg(last = true)]
    command: Vec<OsString>,
    /// A pattern that the output of --url or COMMAND must match (repeatable)
    #[arg(long, value_name = "REGEX", requires = "unconfigured")]
    expect: Vec<Pattern>,
    /// Give --url or COMMAND its own history, alerts and overlap lock
    #[arg(long, requires = "unconfigured", value_parser = parse_name)]
    name: Option<String>,
    /// How many probes run at once
    #[arg(long, short, value_name = "N", default_value_t = USUAL_SLOTS as u16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Step an LLM probe's size down, to find how large a request works right now
    #[arg(long)]
    find_limit: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    overrides: OverrideFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        let config = context.load_what_is_right();
        let overrides = self.overrides.overrides();
        let selection = self.selection();
        let mut suite = match self.ad_hoc() {
            Some(probe) => Suite::ad_hoc(context, &config, probe, overrides)?,
            None => Suite::of_probes(context, &config, &selection.probes(&config)?, overrides),
        };
        if let Some(turn) = &selection.turn {
            suite.keep_due(context, turn);
            if suite.plans.is_empty() {
                return Ok(0);
            }
        }
        ensure!(
            !suite.plans.is_empty(),
            "every probe that was chosen has enabled = false"
        );
        suite.check_overrides_apply()?;
        if self.find_limit {
            suite.search_for_limits()?;
        }
        self.reporting.run(invocation, suite, self.jobs.into())
    }

    fn ad_hoc(&self) -> Option<AdHoc> {
        let subject = match &self.url {
            Some(url) => Subject::Url(url.clone()),
            None if self.command.is_empty() => return None,
            None => Subject::Command(self.command.clone()),
        };
        let expect = Expect {
            matches: Several(self.expect.clone()),
            ..Expect::default()
        };
        Some(AdHoc {
            subject,
            expect,
            name: self.name.clone(),
        })
    }

    fn selection(&self) -> Selection {
        Selection {
            names: self.names.clone(),
            tags: self.tag.clone(),
            all: self.all,
            turn: self.every.map(|interval| Turn {
                interval,
                among: self.among.clone(),
            }),
        }
    }
}
