//! `hermes` diagnoses and repairs the cron jobs of Hermes Agent.

mod check;
mod guard;
mod heal;
mod migrate;
mod probe_flags;
mod rerun;
mod skill;
mod triage;

use anyhow::Result;

use super::invocation::Invocation;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes guard --yes
  probe-runner hermes heal --yes
  probe-runner hermes triage

Nothing is written to the Hermes home without --yes.")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put the jobs' providers behind the guard, so that a stall fails no job
    Guard(guard::Args),
    /// Take one unattended step: record the runs, tell of failures, and re-run what is safe
    Heal(heal::Args),
    /// Say which jobs are in trouble, why, and what to type next
    Triage(triage::Args),
    /// List providers, and flag settings that do not do what they seem to
    Check(check::Args),
    /// Have Hermes run again the jobs that a provider fault or a dead owner failed
    Rerun(rerun::Args),
    /// Move jobs to another provider
    Migrate(migrate::Args),
    /// Print, or install, a skill that teaches Hermes to use these commands
    Skill(skill::Args),
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        match self.action {
            Action::Heal(args) => args.run(invocation),
            Action::Guard(args) => args.run(invocation),
            Action::Triage(args) => args.run(invocation),
            Action::Check(args) => args.run(invocation),
            Action::Rerun(args) => args.run(invocation),
            Action::Migrate(args) => args.run(invocation),
            Action::Skill(args) => args.run(invocation),
        }
    }
}
