//! `run` and `wechat-ban` run probes side by side.

mod dry_run;
mod selection;

use std::collections::HashMap;
use std::ffi::OsString;
use std::slice;
use std::time::Duration;

use model::expect::Expect;
use model::kind::Kind;
use model::record::Record;
use model::watch::Source;
use probes::kind::ProbeKind;
use probes::kinds::command::Command;
use probes::kinds::http::Http;
use probes::kinds::wechat_ban::{self, WechatBan};
use probes::resolve::Overrides;
use warden::sys::{Launch, Placement};

use crate::attempts::{Deadline, allow_for_search};
use crate::config::{Config, NoSuchProbe, OneOffs, Probe};
use crate::context::Context;
use crate::notify::{self, News};
use crate::plan::{Method, Plan, Purpose};
use crate::planner::Planner;
use crate::session::{History, Setup, StartError, supervise};

pub use self::dry_run::Preview;
pub use self::selection::{Selection, SelectionError, Turn};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error("that name is already taken {searched}")]
    NameTaken { searched: String },
    #[error("the probe named wechat-ban {searched} is of another kind")]
    NotWechatBan { searched: String },
    #[error("those options are for LLM probes, and none is selected")]
    NoLlmProbe,
    #[error("--on-change needs --name, to tell this probe's history from that of others")]
    ChangeOfOneOff,
}

/// This probe is given on the command line, with no configuration.
pub struct AdHoc {
    pub subject: Subject,
    pub expect: Expect,
    /// With a name it has its own history, alerts and overlap lock.
    pub name: Option<String>,
}

pub enum Subject {
    Url(String),
    Command(Vec<OsString>),
}

#[derive(Clone, Copy)]
pub struct Options {
    pub slots: usize,
    pub history: History,
    /// The presenter is also told of the alerts and recoveries that are due, as a channel would be.
    pub on_change: bool,
}

/// It is given the results before any alert goes out, since a webhook may be slow. It must not block for long.
pub trait Presenter {
    /// The results are in the order of their plans.
    fn results(&mut self, results: &[Record]);

    /// Says whether the news reached a reader.
    fn changes(&mut self, news: &[News], results: &[Record]) -> bool;
}

/// A suite is the plans of one command.
pub struct Suite<'a> {
    planner: Planner<'a>,
    pub plans: Vec<Plan>,
}

impl<'a> Suite<'a> {
    pub fn of_probes(
        context: &Context,
        config: &'a Config,
        probes: &[Probe],
        overrides: Overrides,
    ) -> Self {
        let mut planner = planner_for(context, config, probes, overrides);
        let plans = planner.plan_all(probes, Purpose::Monitor);
        Self { planner, plans }
    }

    pub fn ad_hoc(
        context: &Context,
        config: &'a Config,
        probe: AdHoc,
        overrides: Overrides,
    ) -> Result<Self, Error> {
        let name = probe.name.as_deref();
        if name.is_some_and(|name| config.defines(name) || config.has_probe(name)) {
            return Err(Error::NameTaken {
                searched: config.searched(),
            });
        }
        let purpose = if name.is_some() {
            Purpose::Monitor
        } else {
            Purpose::OneOff
        };
        let mut planner = Planner::new(config, context.hermes.clone(), overrides, None);
        let plan = match probe.subject {
            Subject::Url(url) => {
                let settings = Http {
                    url,
                    expect: probe.expect,
                    ..Http::default()
                };
                let probe = Probe::new(name.unwrap_or(OneOffs::URL), settings);
                let mut recipe = planner.recipe_of(&probe);
                if let Some(aim) = &mut recipe.aim {
                    // No file defines it, so another address under the same name is no edit.
                    aim.source = Source::Caller;
                    aim.definition.clear();
                }
                planner.adopt(&probe.name, probe.rules(), purpose, recipe)
            }
            Subject::Command(words) => {
                let launch = Launch::new(words, Placement::Session);
                let recipe =
                    planner.recipe(|resolver| Command::recipe_of(launch, &probe.expect, resolver));
                planner.adopt(
                    name.unwrap_or(OneOffs::COMMAND),
                    Command::RULES,
                    purpose,
                    recipe,
                )
            }
        };
        Ok(Self {
            planner,
            plans: vec![plan],
        })
    }

    /// `flags` come before the settings of the probe's own table.
    pub fn wechat_ban(
        context: &Context,
        config: &'a Config,
        flags: WechatBan,
        overrides: Overrides,
    ) -> Result<Self, Error> {
        let mut probe = config.probe(wechat_ban::PROBE)?;
        if probe.rules().kind != WechatBan::RULES.kind {
            return Err(Error::NotWechatBan {
                searched: config.searched(),
            });
        }
        let mut planner = planner_for(context, config, slice::from_ref(&probe), overrides);
        let mut usual_aim = None;
        if let Some(own) = probe.settings_as::<WechatBan>() {
            usual_aim = own.aim(&mut planner.resolver);
            let settings = flags.or(own.clone());
            probe = Probe {
                shared: probe.shared,
                ..Probe::new(wechat_ban::PROBE, settings)
            };
        }
        let mut recipe = planner.recipe_of(&probe);
        if let Some(aim) = &mut recipe.aim
            && usual_aim.is_none_or(|usual| usual.id != aim.id)
        {
            aim.source = Source::Override;
        }
        let plans = vec![planner.adopt(&probe.name, probe.rules(), Purpose::Monitor, recipe)];
        Ok(Self { planner, plans })
    }

    /// Keeps only the plans whose own `every` has come round.
    pub fn keep_due(&mut self, context: &Context, turn: &Turn) {
        let config = self.planner.config;
        let store = context.store(config).without_recording();
        self.plans.retain(|plan| turn.is_due(plan, config, &store));
    }

    /// An option that would silently do nothing is an error.
    pub fn check_overrides_apply(&self) -> Result<(), Error> {
        if self.planner.resolver.overrides.has_any_for_llm() {
            self.require_llm_probe()?;
        }
        Ok(())
    }

    /// Has each LLM probe step its size down in place of retrying.
    pub fn search_for_limits(&mut self) -> Result<(), Error> {
        self.require_llm_probe()?;
        let deadline = match self.planner.resolver.overrides.limits.timeout {
            Some(_) => Deadline::Fixed,
            None => Deadline::Flexible,
        };
        for plan in self.plans.iter_mut().filter(|plan| is_llm(plan)) {
            plan.method = Method::SizeSearch;
            allow_for_search(&mut plan.recipe.limits, deadline);
        }
        Ok(())
    }

    pub fn dry_run(&self, context: &Context) -> Vec<Preview> {
        dry_run::previews(context, &self.planner, &self.plans)
    }

    /// Gives a record for each plan, apart from those that an interrupt kept from starting.
    pub fn run(
        mut self,
        context: &Context,
        options: Options,
        presenter: &mut impl Presenter,
    ) -> Result<Vec<Record>, Error> {
        let plans = &self.plans;
        if options.on_change && plans.iter().any(|plan| plan.purpose == Purpose::OneOff) {
            return Err(Error::ChangeOfOneOff);
        }
        let config = self.planner.config;
        let setup = Setup::with_slots(options.slots.min(plans.len()), options.history);
        let results = supervise(context, &mut self.planner, setup, async |session| {
            let mut results = session.run_all(plans).await;
            session.commit().await;
            sort_as_planned(&mut results, plans);
            presenter.results(&results);
            if options.on_change {
                notify::on_change(config, session.recorder(), &results, |news| {
                    presenter.changes(news, &results)
                })
                .await;
            }
            results
        })?;
        Ok(results)
    }

    fn require_llm_probe(&self) -> Result<(), Error> {
        if self.plans.iter().any(is_llm) {
            Ok(())
        } else {
            Err(Error::NoLlmProbe)
        }
    }
}

fn planner_for<'a>(
    context: &Context,
    config: &'a Config,
    probes: &[Probe],
    overrides: Overrides,
) -> Planner<'a> {
    let timeouts = probes
        .iter()
        .map(|probe| probe.shared.timeout.map_or(Duration::MAX, |limit| limit.0));
    Planner::new(config, context.hermes.clone(), overrides, timeouts.max())
}

fn is_llm(plan: &Plan) -> bool {
    *plan.kind() == Kind::LLM
}

fn sort_as_planned(results: &mut [Record], plans: &[Plan]) {
    let places: HashMap<_, _> = plans.iter().map(|plan| &plan.name).zip(0..).collect();
    results.sort_by_cached_key(|result| places[&result.probe]);
}
