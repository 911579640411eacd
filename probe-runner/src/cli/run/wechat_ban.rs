//! `wechat-ban` asks WeChat whether the article list is open.

use std::time::Duration;

use anyhow::Result;
use engine::workflows::run::Suite;
use model::values::parse_limit;
use probes::kinds::wechat_ban::WechatBan;
use probes::resolve::Overrides;

use super::reporting::Reporting;
use crate::cli::flags::is_by_hand;
use crate::cli::invocation::Invocation;
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner wechat-ban
  probe-runner wechat-ban --container rss --fakeid MzA0MTUyNjM3OA==")]
pub struct WechatArgs {
    #[command(flatten)]
    settings: WechatFlags,
    /// Limit for the run
    #[arg(long, value_name = "DURATION", value_parser = parse_limit)]
    timeout: Option<Duration>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
struct WechatFlags {
    /// The we-mp-rss container [default: we-mp-rss]
    #[arg(long)]
    container: Option<String>,
    /// The account to ask about [default: one of your feeds]
    #[arg(long)]
    fakeid: Option<String>,
    /// The interpreter inside the container [default: the app's own]
    #[arg(long)]
    python: Option<String>,
    /// WeChat's address as the container sees it [default: https://mp.weixin.qq.com]
    #[arg(long)]
    base_url: Option<String>,
}

impl WechatArgs {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let result = self.probe(invocation);
        // The line that scripts grep for is there even when no probe could be planned.
        if result.is_err() && invocation.format == Format::Text {
            output::print_or_warn("ERROR=config\n");
        }
        result
    }

    fn probe(self, invocation: &Invocation) -> Result<u8> {
        let config = invocation.context.load_what_is_right();
        let WechatFlags {
            container,
            fakeid,
            python,
            base_url,
        } = self.settings;
        let settings = WechatBan {
            container,
            fakeid,
            python,
            base_url,
        };
        let mut overrides = Overrides::default();
        overrides.limits.timeout = self.timeout;
        overrides.are_by_hand = is_by_hand();
        let suite = Suite::wechat_ban(&invocation.context, &config, settings, overrides)?;
        self.reporting.run(invocation, suite, 1)
    }
}
