//! `hermes`.

mod check;
mod migrate;
mod rerun;

use std::time::Duration;

use anyhow::Result;
use engine::config;
use engine::plan::Plan;
use engine::planner::Planner;
use engine::session::{Setup, supervise};
use hermes::triage::Triage;
use hermes::{ProviderRoute, Settings};
use model::provider::Provider;
use model::provider::size::Size;
use model::reason::Status;
use model::values::parse_limit;
use probes::kind::ProbeKind;
use probes::kinds::hermes_cron::Question;
use probes::kinds::llm::Llm;
use probes::resolve::Overrides;

use super::flags::LimitFlags;
use crate::cli::invocation::Invocation;
use crate::output::{self, Palette};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner hermes triage
  probe-runner hermes rerun --wait 2h --yes

Only `rerun` and `migrate` write to the Hermes home, and only with --yes.")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say which jobs are in trouble, why, and what to type next
    #[command(
        after_help = "Example:\n  probe-runner hermes triage --since 12h\n\nExits 2 when there are problems."
    )]
    Triage {
        /// How far back to look
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = parse_limit)]
        since: Duration,
    },
    /// List providers, and flag settings that do not do what they seem to
    Check(check::Args),
    /// Have Hermes run again the jobs that a provider fault or a dead owner failed
    Rerun(rerun::Args),
    /// Move jobs to another provider
    Migrate(migrate::Args),
}

/// How a provider is probed before jobs are sent to it.
#[derive(Clone, clap::Args)]
struct ProbeFlags {
    /// How much the probe sends [default: what the jobs send]
    #[arg(long)]
    size: Option<Size>,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        match self.action {
            Action::Triage { since } => triage(since, invocation),
            Action::Check(args) => args.run(invocation),
            Action::Rerun(args) => args.run(invocation),
            Action::Migrate(args) => args.run(invocation),
        }
    }
}

fn triage(since: Duration, invocation: &Invocation) -> Result<u8> {
    let config = invocation.context.load_config()?;
    let mut planner = invocation.context.planner(&config, Overrides::default())?;
    let work = Question::Triage { period: since }.work(&mut planner.resolver);
    let report: Triage = supervise(
        &invocation.context,
        &mut planner,
        Setup::unrecorded(),
        async |supervisor| {
            supervisor
                .ask(&work, probes::kinds::hermes_cron::READ_LIMIT)
                .await
        },
    )??;
    if invocation.is_json() {
        output::print_json(&report)
    } else {
        output::print(output::hermes::triage(
            &report,
            Palette::for_stdout(),
            &output::LocalClock::read(),
        ))
    }?;
    Ok(if report.problems.is_empty() {
        Status::Ok
    } else {
        Status::Failing
    }
    .exit_code())
}

impl ProbeFlags {
    fn planner<'a>(
        &self,
        config: &'a config::Config,
        invocation: &Invocation,
    ) -> Result<Planner<'a>> {
        let mut planner = invocation.context.planner(
            config,
            Overrides {
                limits: self.limits.overrides(),
                size: self.size,
                ..Overrides::default()
            },
        )?;
        planner.resolver.note_hermes_secrets();
        Ok(planner)
    }
}

/// Probes the way cron calls: at the jobs' real size, not streamed, and once.
fn probe_as_cron(planner: &mut Planner, provider: &Provider) -> Plan {
    let name = format!(
        "hermes:{}:{}",
        provider.name,
        provider.settings.model.as_deref().unwrap_or_default()
    )
    .replace('/', ":");
    // A model that is too small for the code words is as much so here as in the main probe.
    let code_words = planner
        .config
        .probe("large-context")
        .ok()
        .and_then(|probe| probe.settings_as::<Llm>()?.code_words);
    let settings = Llm {
        size: Some(Size::Auto),
        stream: Some(false),
        code_words,
        ..Llm::default()
    };
    let shared = probes::shared_settings::SharedSettings {
        retries: Some(0),
        ..Default::default()
    };
    Plan::new(
        &name,
        Llm::RULES,
        engine::plan::Purpose::OneOff,
        settings.recipe_for(provider, &shared, &mut planner.resolver),
    )
}

fn probe_route(
    planner: &mut Planner,
    settings: &Settings,
    route: &ProviderRoute,
) -> Result<Plan, String> {
    let provider = settings
        .resolve(route)
        .map_err(|failure| failure.to_string())?;
    let provider = provider.ok_or_else(|| {
        format!(
            "Hermes has no provider `{}`",
            route.provider.as_deref().unwrap_or("auto")
        )
    })?;
    if settings.has_key_only_in_environment(&provider) {
        output::say(format_args!(
            "warning: {} is set in this shell but not in Hermes's .env, so its gateway may not have it",
            provider.key.source()
        ));
    }
    Ok(probe_as_cron(planner, &provider))
}
