//! `preflight` says whether it is safe to enable a job, and why not.

use anyhow::Result;
use engine::workflows::preflight;

use super::invocation::Invocation;
use crate::output::checklist::{self, Conclusions};

#[derive(clap::Args)]
#[command(after_help = "Example:
  probe-runner preflight wechat-article-discover && hermes cron resume wechat-article-discover

Exits 0 only if every line holds, 2 if one does not, and 3 if it cannot tell or has nothing to check.")]
pub struct Args {
    /// A job in the configuration or in Hermes; with none, the whole set-up is checked
    job: Option<String>,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = invocation.with_progress();
        let lines = match &self.job {
            Some(job) => preflight::of_job(&context, job)?,
            None => preflight::of_everything(&context)?,
        };
        let subject = self.job.as_deref().unwrap_or("everything");
        let conclusions = Conclusions {
            if_all_hold: &format!("Safe to enable {subject}."),
            otherwise: &format!("Not safe to enable {subject}."),
        };
        let status = checklist::show(&lines, conclusions, invocation.format)?;
        Ok(status.exit_code())
    }
}
