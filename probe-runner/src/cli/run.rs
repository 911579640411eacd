//! `run` and `wechat-ban`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use model::expect::{Expect, Pattern, Several};
use model::name::check_name;
use model::policy::schedule;
use model::reason::Status;
use model::record::{Record, worst};
use model::text::human;
use model::text::suggest::did_you_mean;
use model::time;
use probes::kind::ProbeKind;
use probes::kinds::command::Command;
use probes::kinds::wechat_ban::WechatBan;
use probes::resolve::Overrides;
use store::Store;
use warden::clock;
use warden::environment::absolute;
use warden::sys::{Launch, Placement};

use super::flags::LimitFlags;
use super::{DEFAULT_SLOTS, Shared, check};
use crate::config::{self, Config, Probe};
use crate::notify::{self, Notifier};
use crate::output::printer::Printer;
use crate::output::progress::ProgressLine;
use crate::output::{self, Format, Palette, say, text};
use crate::plan::{Plan, Purpose};
use crate::planner::Planner;
use crate::supervisor::{self, Setup};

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
    #[arg(long, value_name = "DURATION", value_parser = model::values::parse_limit)]
    every: Option<Duration>,
    /// The intervals of all the scheduler's lines, so that each probe is left to the one that fits it best
    #[arg(long, value_name = "DURATIONS", value_delimiter = ',', value_parser = model::values::parse_limit, requires = "every")]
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
    #[arg(long, requires = "unconfigured", value_parser = |name: &str| check_name(name).map(|()| name.to_owned()))]
    name: Option<String>,
    /// How many probes run at once
    #[arg(long, short, value_name = "N", default_value_t = DEFAULT_SLOTS as u16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Step an LLM probe's size down, to find how large a request works right now
    #[arg(long)]
    find_limit: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    overrides: super::flags::OverrideFlags,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner wechat-ban
  probe-runner wechat-ban --container rss --fakeid MzA0MTUyNjM3OA==")]
pub struct WechatArgs {
    #[command(flatten)]
    settings: WechatFlags,
    /// Limit for the run
    #[arg(long, value_name = "DURATION", value_parser = model::values::parse_limit)]
    timeout: Option<Duration>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
struct Reporting {
    /// Also write the results to a file, atomically (repeatable)
    #[arg(long, value_name = "FORMAT=FILE", value_parser = parse_output)]
    output: Vec<(Format, PathBuf)>,
    /// Print nothing when all is ok
    #[arg(long, short)]
    quiet: bool,
    /// Print nothing unless an alert or a recovery is due
    #[arg(long, conflicts_with = "no_record")]
    on_change: bool,
    /// The mildest verdict that gives a non-zero exit code
    #[arg(long, value_enum, default_value = "degraded")]
    fail_on: FailOn,
    /// Show what would run, without running it
    #[arg(long)]
    dry_run: bool,
    /// Leave the history alone, and send no alert
    #[arg(long)]
    no_record: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Degraded,
    Failing,
    Never,
}

fn parse_output(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, path) = text
        .split_once('=')
        .filter(|(_, path)| !path.is_empty())
        .ok_or("expected FORMAT=FILE, such as junit=smoke.xml")?;
    Ok((
        Format::from_str(format, true)
            .map_err(|_| "the format must be text, json, junit, nagios or prometheus")?,
        absolute(path.as_ref()),
    ))
}

impl Args {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        let config = shared.load_what_is_right();
        let is_configured = |name: &String| config.defines(name) || config.has_probe(name);
        ensure!(
            !self.name.as_ref().is_some_and(is_configured),
            "that name is already taken {}",
            config.searched()
        );
        let is_unconfigured = self.url.is_some() || !self.command.is_empty();
        let mut probes = if is_unconfigured {
            Vec::new()
        } else {
            self.select(&config)?
        };
        if let Some(line) = self.every {
            self.keep_due(
                &mut probes,
                line,
                &shared.store(&config).without_recording(),
            );
            if probes.is_empty() {
                return Ok(0);
            }
        }
        let timeouts = probes
            .iter()
            .map(|probe| probe.shared.timeout.map_or(Duration::MAX, |limit| limit.0));
        let mut planner = Planner::new(
            &config,
            shared.hermes.home(),
            self.overrides.overrides(),
            timeouts.max(),
        );
        let mut plans = match self.unconfigured(&mut planner) {
            Some(plan) => vec![plan],
            None => planner.plan_all(&probes, Purpose::Monitor),
        };
        let flags = &self.overrides.provider;
        let has_llm_flags = self.find_limit
            || self.overrides.size.is_some()
            || [
                &flags.provider,
                &flags.base_url,
                &flags.model,
                &flags.api_key_env,
            ]
            .iter()
            .any(|flag| flag.is_some());
        ensure!(
            !has_llm_flags
                || plans
                    .iter()
                    .any(|plan| plan.rules.kind == model::kind::Kind::LLM),
            "those options are for LLM probes, and none is selected"
        );
        let searches = plans
            .iter_mut()
            .filter(|plan| self.find_limit && plan.rules.kind == model::kind::Kind::LLM);
        searches.for_each(|plan| plan.search_for_limit(self.overrides.limits.timeout.is_some()));
        self.reporting
            .execute(shared, planner, &plans, self.jobs.into())
    }

    fn unconfigured(&self, planner: &mut Planner) -> Option<Plan> {
        let expect = Expect {
            matches: Several(self.expect.clone()),
            ..Expect::default()
        };
        let purpose = if self.name.is_some() {
            Purpose::Monitor
        } else {
            Purpose::OneOff
        };
        if let Some(url) = &self.url {
            let settings = probes::kinds::http::Http {
                url: url.clone(),
                expect,
                ..Default::default()
            };
            return Some(planner.plan(
                &Probe::new(self.name.as_deref().unwrap_or("url"), settings),
                purpose,
            ));
        }
        if self.command.is_empty() {
            return None;
        }
        let recipe = planner.recipe(|resolver| {
            Command::recipe_of(
                Launch::new(self.command.clone(), Placement::Session),
                &expect,
                resolver,
            )
        });
        Some(planner.adopt(
            self.name.as_deref().unwrap_or("command"),
            Command::RULES,
            purpose,
            recipe,
        ))
    }

    fn keep_due(&self, probes: &mut Vec<Probe>, line: Duration, store: &Store) {
        let lines = [&self.among[..], &[line]].concat();
        let now = clock::now();
        let since_last_start = |name: &str| {
            let started = store
                .consult(|database| database.latest(name, now))??
                .started_at
                .0;
            (started <= now).then(|| time::between(started, now))
        };
        probes.retain(|probe| {
            let every = probe
                .shared
                .every
                .map_or(schedule::USUAL_INTERVAL, |every| every.0);
            schedule::line_for(every, &lines) == Some(line)
                && (every <= line || schedule::is_due(every, line, since_last_start(&probe.name)))
        });
    }

    fn select(&self, config: &Config) -> Result<Vec<Probe>> {
        let wants_all =
            self.all || (self.every.is_some() && self.names.is_empty() && self.tag.is_empty());
        ensure!(
            !config.is_unreadable || (!wants_all && self.tag.is_empty()),
            "no probe can be read {}",
            config.searched()
        );
        let tags = || {
            config
                .probes
                .iter()
                .flat_map(|probe| &probe.shared.tags)
                .map(String::as_str)
        };
        if let Some(unused) = self
            .tag
            .iter()
            .find(|tag| !config.probes.iter().any(|probe| probe.may_have_tag(tag)))
        {
            bail!(
                "no probe has the tag `{unused}` {}{}",
                config.searched(),
                did_you_mean(unused, tags())
            );
        }

        let named = self.names.iter().map(|name| config.probe(name));
        let chosen = config
            .probes
            .iter()
            .filter(|probe| wants_all || self.tag.iter().any(|tag| probe.may_have_tag(tag)));
        let (mut probes, mut seen) = (
            named
                .chain(chosen.cloned().map(Ok))
                .collect::<Result<Vec<_>>>()?,
            HashSet::new(),
        );
        probes.retain(|probe| seen.insert(probe.name.clone()));
        ensure!(
            !probes.is_empty() || !wants_all,
            "no probe is configured {}",
            config.searched()
        );
        ensure!(
            !probes.is_empty(),
            "say what to run: a NAME such as large-context, --all, --tag TAG, --url URL, or -- COMMAND"
        );
        Ok(probes)
    }
}

impl WechatArgs {
    pub fn run(self, shared: &Shared) -> Result<u8> {
        // The line that scripts grep for is there even when no probe could be planned.
        self.probe(shared).inspect_err(|_| {
            output::print_or_warn(if shared.format == Format::Text {
                "ERROR=config\n"
            } else {
                ""
            })
        })
    }

    fn probe(self, shared: &Shared) -> Result<u8> {
        let config = shared.load_what_is_right();
        let mut probe = config.probe("wechat-ban")?;
        ensure!(
            probe.rules().kind.name() == "wechat-ban",
            "the probe named wechat-ban {} is of another kind",
            config.searched()
        );
        if let Some(settings) = probe.settings_as::<WechatBan>() {
            let WechatFlags {
                container,
                fakeid,
                python,
                base_url,
            } = self.settings;
            probe.settings = config::ProbeSettings::Valid(std::rc::Rc::new(
                WechatBan {
                    container,
                    fakeid,
                    python,
                    base_url,
                }
                .or(settings.clone()),
            ));
        }
        let limits = LimitFlags {
            timeout: self.timeout,
            ..LimitFlags::default()
        };
        let overrides = Overrides {
            limits: limits.overrides(),
            ..Overrides::default()
        };
        let timeout = probe.shared.timeout.map(|limit| limit.0);
        let mut planner = Planner::new(&config, shared.hermes.home(), overrides, timeout);
        let plan = planner.plan(&probe, Purpose::Monitor);
        self.reporting.execute(shared, planner, &[plan], 1)
    }
}

impl Reporting {
    fn execute(
        &self,
        shared: &Shared,
        mut planner: Planner,
        plans: &[Plan],
        jobs: usize,
    ) -> Result<u8> {
        if self.dry_run {
            return check::dry_run(plans, &planner, shared);
        }
        // A run with no name of its own is a one-off, which must not page anybody.
        let is_named = plans.iter().all(|plan| plan.purpose == Purpose::Monitor);
        ensure!(
            is_named || !self.on_change,
            "--on-change needs --name, to tell this probe's history from that of others"
        );
        let notifier = is_named
            .then(|| Notifier::prepare(&mut planner, plans.iter().map(|plan| plan.name.as_str())));
        let mut setup = Setup {
            slots: jobs.min(plans.len()),
            ..shared.setup(&planner, 0)
        };
        if self.no_record {
            setup.store = setup.store.without_recording();
        }
        let (format, palette) = (shared.format, Palette::for_stdout());
        let as_they_come = format.is_incremental() && plans.len() > 1 && !self.on_change;
        let is_wanted = |record: &Record| !self.quiet || record.status != Status::Ok;
        let (records, printer, written) = supervisor::supervise(setup, async |supervisor| {
            let (mut records, mut printer) = (Vec::new(), Printer::new(as_they_come));
            let progress = if self.quiet || self.on_change {
                ProgressLine::default()
            } else {
                ProgressLine::on_terminal()
            };
            let finished = |record: Record| {
                if as_they_come && is_wanted(&record) {
                    printer.print(format.render(std::slice::from_ref(&record), palette));
                }
                records.push(record);
            };
            supervisor.run_all(plans, progress, finished).await;
            supervisor.commit();
            let order: HashMap<_, _> = plans
                .iter()
                .zip(0..)
                .map(|(plan, index)| (&plan.name, index))
                .collect();
            records.sort_by_cached_key(|record| order[&record.probe]);
            let written = self.write_files(&records);
            if self.on_change {
                notify::on_change(planner.config, &supervisor.store, &records, |items| {
                    show_changes(items, &records, format)
                })
                .await;
            } else if !as_they_come && records.iter().any(is_wanted) {
                printer.print(format.render(&records, palette));
            } else if as_they_come && format == Format::Text && records.iter().any(is_wanted) {
                printer.print(format!("\n{}\n", text::totals(&records)));
            }
            if let Some(notifier) = &notifier {
                notifier.after(supervisor, &records).await;
            }
            (records, printer, written)
        })?;
        printer.finish();
        let mut status = worst(&records);
        if records.len() < plans.len() {
            say(format_args!(
                "interrupted: {} did not start",
                human::plural(plans.len() - records.len(), "probe")
            ));
            status = status.max(Status::Unknown);
        }
        let code = match (self.fail_on, status) {
            (FailOn::Never, _) | (FailOn::Failing, Status::Degraded) => 0,
            _ => status.exit_code(),
        };
        match written {
            Err(error) if status == Status::Failing && code > 0 => say(format_args!("{error:#}")),
            other => other?,
        }
        Ok(code)
    }

    /// Tries them all, even if one fails.
    fn write_files(&self, records: &[Record]) -> Result<()> {
        let write = |(format, path): &(Format, PathBuf)| {
            super::write_result(path, &format.render(records, Palette::NONE))
        };
        self.output.iter().map(write).fold(Ok(()), Result::and)
    }
}

fn show_changes(items: &[notify::Item], records: &[Record], format: Format) -> bool {
    let each = |item: &notify::Item| {
        let headline = if format == Format::Text {
            item.headline() + "\n"
        } else {
            String::new()
        };
        headline + &format.render(std::slice::from_ref(&item.record), Palette::for_stdout())
    };
    output::print(if format.is_incremental() {
        items.iter().map(each).collect()
    } else {
        format.render(records, Palette::NONE)
    })
    .unwrap_or(false)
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
