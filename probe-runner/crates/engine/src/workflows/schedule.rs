//! `schedule` divides probes among a scheduler's entries. The probes that share an interval run as one command, and
//! so alert in one message.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use model::policy::calendar::Calendar;
use model::policy::schedule::{USUAL_INTERVAL, line_for};
use model::time::{DAY, HOUR};
use probes::kinds::llm;
use probes::resolve::Overrides;
use warden::id;

use crate::config::{Config, NoSuchProbe, Probe};
use crate::context::{Context, GeneralMistake};
use crate::events::Warning;
use crate::plan::{Plan, Purpose};

const MONTH: Duration = DAY.saturating_mul(30);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const HEAL_INTERVAL: Duration = Duration::from_mins(5);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    NoSuchProbe(#[from] NoSuchProbe),
    #[error("an interval must be a second or more")]
    IntervalTooShort,
}

pub struct Request<'a> {
    /// With no names, the configured probes are scheduled, or else `large-context`.
    pub names: &'a [String],
    /// This replaces each probe's own `every`.
    pub every: Option<Duration>,
}

/// The scheduler runs one command for each entry.
pub struct Entry {
    pub every: Duration,
    /// It is off the hour, when everybody else's jobs hit the same providers.
    pub minute: u64,
    pub probes: EntryProbes,
    pub monthly_tokens: u64,
}

/// This says how an entry's command is to choose its probes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryProbes {
    All,
    /// It takes the configured probes whose turn has come, and leaves each to the entry that fits it best.
    Due {
        among: Vec<Duration>,
    },
    Named(Vec<String>),
    /// Some of these run less often than the entry does.
    NamedWhenDue(Vec<String>),
    /// It runs `hermes heal`, which chooses its own.
    OfHeal,
}

#[derive(Default)]
struct Group {
    names: Vec<String>,
    monthly_tokens: u64,
    has_rarer_probe: bool,
}

pub fn entries(context: &Context, config: &Config, request: &Request) -> Result<Vec<Entry>, Error> {
    let probes = request.probes(config)?;
    let intervals = request.entry_intervals(&probes);
    let mut planner = context.planner(config, Overrides::default())?;
    let mut groups = BTreeMap::<Duration, Group>::new();
    for probe in &probes {
        let every = request.interval_of(probe);
        if every < SHORTEST_INTERVAL {
            return Err(Error::IntervalTooShort);
        }
        let plan = planner.plan(probe, Purpose::Monitor);
        warn_of_trouble(context, probe, &plan, every);
        let interval = line_for(every, &intervals).unwrap_or(every);
        let group = groups.entry(interval).or_default();
        group.monthly_tokens += tokens_per_run(&plan) * monthly_runs(every);
        group.has_rarer_probe |= every > interval;
        group.names.push(plan.name);
    }
    let entry = |(every, group): (Duration, Group)| Entry {
        every,
        minute: group.minute(),
        monthly_tokens: group.monthly_tokens,
        probes: request.probes_of(group, config, &intervals),
    };
    Ok(groups.into_iter().map(entry).collect())
}

pub fn entry_for_heal(
    context: &Context,
    config: &Config,
    every: Option<Duration>,
) -> Result<Entry, Error> {
    if config.notify.is_empty() {
        context.warn(&Warning::NoChannel);
    }
    let every = every.unwrap_or(HEAL_INTERVAL);
    if every < SHORTEST_INTERVAL {
        return Err(Error::IntervalTooShort);
    }
    Ok(Entry {
        every,
        minute: 0,
        probes: EntryProbes::OfHeal,
        monthly_tokens: 0,
    })
}

impl Request<'_> {
    fn probes(&self, config: &Config) -> Result<Vec<Probe>, NoSuchProbe> {
        if !self.names.is_empty() {
            let mut seen = BTreeSet::new();
            let distinct = self.names.iter().filter(|name| seen.insert(*name));
            return distinct.map(|name| config.probe(name)).collect();
        }
        if config.probes.is_empty() {
            return Ok(vec![config.probe(llm::PROBE)?]);
        }
        let enabled = config.probes.iter().filter(|probe| probe.is_enabled());
        Ok(enabled.cloned().collect())
    }

    fn interval_of(&self, probe: &Probe) -> Duration {
        let own = probe.shared.every.map(|every| every.0);
        self.every.or(own).unwrap_or(USUAL_INTERVAL)
    }

    fn entry_intervals(&self, probes: &[Probe]) -> Vec<Duration> {
        let intervals = probes.iter().map(|probe| self.entry_interval_for(probe));
        let distinct: BTreeSet<_> = intervals.collect();
        distinct.into_iter().collect()
    }

    /// A long interval that no calendar has is kept by an entry that runs more often, and skips turns.
    fn entry_interval_for(&self, probe: &Probe) -> Duration {
        let every = self.interval_of(probe);
        let can_skip_turns = self.every.is_none() && every > HOUR;
        if can_skip_turns {
            Calendar::longest_within(every).unwrap_or(every)
        } else {
            every
        }
    }

    fn probes_of(&self, group: Group, config: &Config, intervals: &[Duration]) -> EntryProbes {
        let is_by_name = !self.names.is_empty() || config.probes.is_empty();
        if is_by_name && group.has_rarer_probe {
            EntryProbes::NamedWhenDue(group.names)
        } else if is_by_name {
            EntryProbes::Named(group.names)
        } else if self.every.is_some() {
            EntryProbes::All
        } else {
            EntryProbes::Due {
                among: intervals.to_vec(),
            }
        }
    }
}

impl Group {
    /// It follows from a name, so that printing the schedule again gives the same one.
    fn minute(&self) -> u64 {
        let last_name = self.names.last().map_or("", String::as_str);
        1 + id::stable_hash(last_name) % 59
    }
}

impl Entry {
    pub fn monthly_runs(&self) -> u64 {
        monthly_runs(self.every)
    }
}

fn monthly_runs(every: Duration) -> u64 {
    MONTH.as_secs() / every.as_secs()
}

fn tokens_per_run(plan: &Plan) -> u64 {
    match &plan.recipe.targets[0].provider {
        Some(provider) => provider.expected_tokens(),
        None => 0,
    }
}

fn warn_of_trouble(context: &Context, probe: &Probe, plan: &Plan, every: Duration) {
    let name = &plan.name;
    if probe.shared.every.is_some_and(|own| every > own.0 * 2) {
        context.warn(&Warning::WouldBeOverdue { probe: name });
    }
    if let Some(failure) = plan.failure() {
        context.warn(&Warning::CannotRunYet {
            probe: name,
            failure,
        });
    }
    let provider = plan.recipe.targets[0].provider.as_ref();
    let ceiling = provider.and_then(|provider| provider.tokens_per_day);
    let daily_tokens = tokens_per_run(plan) * DAY.as_secs() / every.as_secs();
    if ceiling.is_some_and(|ceiling| daily_tokens > ceiling) {
        context.warn(&Warning::WouldPassCeiling { probe: name });
    }
}
