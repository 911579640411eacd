//! The planner makes plans from the configuration, all of them before any run starts.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use hermes::Home;
use model::finding::Failure;
use model::limits::Limits;
use model::recipe::Recipe;
use model::watch::{Source, Watch};
use probes::kind::{KindRules, USUAL_TIMEOUT};
use probes::resolve::{Overrides, Resolver, Sources};
use probes::work::Work;
use warden::files::LONGEST_WAIT;

use crate::config::{Config, NoSuchProbe, Probe, ProbeSettings, job_rules};
use crate::plan::{Plan, Purpose};

pub struct Planner<'a> {
    pub config: &'a Config,
    pub resolver: Resolver<'a>,
    /// These have been planned to alert and ping, in this order.
    monitored: Vec<String>,
}

impl<'a> Planner<'a> {
    /// `timeout` is the longest of the work to be planned, which a key or variable that comes from a pipe must fit.
    pub fn new(
        config: &'a Config,
        hermes: Home,
        overrides: Overrides,
        timeout: Option<Duration>,
    ) -> Self {
        let timeout = overrides.limits.timeout.or(timeout);
        let pipe_wait = timeout.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT);
        let pipes_due = Instant::now() + pipe_wait;
        let sources = Sources {
            folder: config.folder(),
            searched: config.searched(),
            variables: config.variables_within(pipe_wait),
            proxy: config.proxy.as_deref(),
            providers: &config.providers,
            job_rules: job_rules(config),
            pipes_due,
        };
        Self {
            config,
            resolver: Resolver::new(sources, hermes, overrides),
            monitored: Vec::new(),
        }
    }

    /// Says what keeps any probe from being run as it was meant to be.
    pub fn general_mistake(&self) -> Option<&'a String> {
        let in_env_file = self.resolver.variables().failure.as_ref();
        self.config.top_level_mistake.as_ref().or(in_env_file)
    }

    pub fn monitored(&self) -> &[String] {
        &self.monitored
    }

    pub fn plan(&mut self, probe: &Probe, purpose: Purpose) -> Plan {
        let recipe = self.recipe_of(probe);
        self.adopt(&probe.name, probe.rules(), purpose, recipe)
    }

    pub fn recipe_of(&mut self, probe: &Probe) -> Recipe<Work> {
        self.recipe(|resolver| match &probe.settings {
            ProbeSettings::Valid(settings) => settings.recipe(&probe.shared, resolver),
            ProbeSettings::Disabled(disabled) => disabled_by(&disabled.mistake),
        })
    }

    pub fn plan_all(&mut self, probes: &[Probe], purpose: Purpose) -> Vec<Plan> {
        probes
            .iter()
            .map(|probe| self.plan(probe, purpose))
            .collect()
    }

    /// A gate does its own repeating, and does not accept a pass on a retry.
    pub fn plan_gates<'n>(
        &mut self,
        names: impl IntoIterator<Item = &'n String>,
        purpose: Purpose,
    ) -> Result<Vec<Plan>, NoSuchProbe> {
        let mut plans = Vec::new();
        let mut seen = HashSet::new();
        for name in names {
            if seen.insert(name) {
                let mut plan = self.plan(&self.config.probe(name)?, purpose);
                plan.recipe.limits.retries = 0;
                plans.push(plan);
            }
        }
        Ok(plans)
    }

    /// Gives the recipe that `make` makes, unless a general mistake disables it.
    pub fn recipe(&mut self, make: impl FnOnce(&mut Resolver) -> Recipe<Work>) -> Recipe<Work> {
        match self.general_mistake() {
            Some(mistake) => disabled_by(mistake),
            None => make(&mut self.resolver),
        }
    }

    /// Makes a plan of any recipe, and sees to it that the right people will hear of its result.
    pub fn adopt<W>(
        &mut self,
        name: &str,
        rules: KindRules,
        purpose: Purpose,
        recipe: Recipe<W>,
    ) -> Plan<W> {
        if purpose == Purpose::Monitor {
            self.monitored.push(name.to_owned());
        }
        let mut plan = Plan::new(name, rules, purpose, recipe);
        if purpose != Purpose::OneOff {
            plan.watch = Some(self.watch_of(&plan));
        }
        plan
    }

    fn watch_of<W>(&self, plan: &Plan<W>) -> Watch {
        let mut watch = self.config.watch(&plan.name);
        watch.aim.clone_from(&plan.recipe.aim);
        watch.settled = plan.rules.is_settled;
        let is_experiment =
            watch.source() == Source::Override && self.resolver.overrides.are_by_hand;
        watch.muted |= is_experiment || plan.purpose == Purpose::Awaited;
        watch
    }
}

fn disabled_by(mistake: &str) -> Recipe<Work> {
    Recipe::new(
        Err(Failure::disabled_by(mistake)),
        Limits::once(USUAL_TIMEOUT),
    )
}
