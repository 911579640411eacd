//! `hermes guard` puts the jobs' providers behind the guard, once a call through it has worked, or takes them out.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use hermes::guard::{Candidate, Change, Choice, LeftDirect, digest, guarded_url, require_fit};
use hermes::{ProviderRoute, Settings, jobs};
use model::address;
use model::finding::Finding;

use model::provider::Provider;
use model::reason::Reason;
use model::redact::Redactor;
use probes::kinds::llm::probe::Spec;
use probes::resolve::Overrides;
use probes::work::Work;
use serde::Serialize;

use super::consent::Consent;
use super::error::Error;
use super::probing;
use crate::attempts::redacted;
use crate::config::Config;
use crate::context::Context;
use crate::planner::Planner;
use crate::session::{Setup, supervise};

/// The call shows only that the way through the guard is open, so it is small.
const TEST_CALL_CHARS: u64 = 2000;
const TEST_CALL_LIMIT: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Behind(SocketAddr),
    Undo,
}

pub struct PlannedChange<'a> {
    pub change: Change,
    pub providers: Vec<PlannedProvider>,
    pub left_direct: Vec<LeftDirect>,
    /// Hermes has a fallback for each of the jobs that would still work if the guard were down.
    pub has_direct_fallback: bool,
    pub direction: Direction,
    context: &'a Context,
    planner: Planner<'a>,
    settings: Settings,
    digest: String,
    /// Each is under the name of its provider.
    test_calls: Vec<(String, Work)>,
}

#[derive(Serialize)]
pub struct PlannedProvider {
    pub name: String,
    pub real_address: String,
    pub jobs: Vec<String>,
    /// The guard turns to these, which speak the same wire.
    pub fallbacks: Vec<String>,
    /// The user's chat goes to it too.
    pub serves_chat: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Conclusion {
    NothingToChange,
    NotConfirmed,
    CallFailed { provider: String, finding: Finding },
    Changed { backup: PathBuf },
}

impl<'a> PlannedChange<'a> {
    /// Reads the home, and changes nothing.
    pub fn new(
        context: &'a Context,
        config: &'a Config,
        direction: Direction,
    ) -> Result<Self, Error> {
        let settings = Settings::load(&context.hermes)?;
        let jobs = jobs::read(&context.hermes)?;
        let (choice, change) = match direction {
            Direction::Behind(guard) => {
                let choice = Choice::among(&settings, &jobs);
                let change = Change::guarding(&settings, &choice.candidates, guard)?;
                (choice, change)
            }
            Direction::Undo => (Choice::default(), Change::undoing(&settings, &jobs)?),
        };
        let mut planned = Self {
            planner: probing::planner(context, config, Overrides::default())?,
            has_direct_fallback: has_direct_fallback(&settings, &choice.candidates),
            left_direct: choice.left_direct,
            digest: digest(&settings, &jobs),
            providers: Vec::new(),
            test_calls: Vec::new(),
            change,
            direction,
            context,
            settings,
        };
        planned.note_secrets_in_addresses();
        if let Direction::Behind(guard) = direction {
            for candidate in choice.candidates {
                planned.add(candidate, guard)?;
            }
        }
        Ok(planned)
    }

    /// Whatever is shown of the change must pass through this.
    pub fn redactor(&self) -> &Redactor {
        &self.planner.resolver.redactor
    }

    pub fn carry_out(&mut self, consent: Consent) -> Result<Conclusion, Error> {
        if self.change.is_empty() && self.direction != Direction::Undo {
            return Ok(Conclusion::NothingToChange);
        }
        if consent == Consent::Withheld {
            return Ok(Conclusion::NotConfirmed);
        }
        if let Some(failed) = self.ask_guard() {
            return Ok(failed);
        }
        if let Some(failed) = self.call_through_guard()? {
            return Ok(failed);
        }
        Ok(Conclusion::Changed {
            backup: self.change.apply(&self.settings)?,
        })
    }

    fn add(
        &mut self,
        Candidate { mut provider, jobs }: Candidate,
        guard: SocketAddr,
    ) -> Result<(), Error> {
        let name = provider.name.clone();
        let resolver = &mut self.planner.resolver;
        let unusable = |failure| Error::Unguardable {
            provider: name.clone(),
            failure,
        };
        let real = resolver.resolve_base(&provider).map_err(unusable)?;
        if address::is_local_port(&real.destination.url, guard.port()) {
            return Err(Error::GuardedByHand(name));
        }
        let served = resolver.provider_behind_guard(&name).map_err(unusable)?;
        let ours = resolver.resolve_base(&served).map_err(unusable)?;
        let real_address = address::display(&real.destination.url);
        let is_same_address =
            address::is_same_base(&address::display(&ours.destination.url), &real_address);
        if !is_same_address || ours.key.map_err(unusable)? != real.key.map_err(unusable)? {
            return Err(Error::OtherProviderOfName { name, real_address });
        }
        let chat = self
            .settings
            .resolve(&ProviderRoute::default())
            .ok()
            .flatten();
        self.providers.push(PlannedProvider {
            real_address,
            jobs: jobs.into_iter().map(|job| job.name).collect(),
            fallbacks: probing::fallbacks_of_guard(&mut self.planner, &name)
                .into_iter()
                .map(|fallback| fallback.name)
                .collect(),
            serves_chat: chat.is_some_and(|chat| chat.name == name),
            name: name.clone(),
        });
        provider.settings.base_url = Some(guarded_url(guard, &name));
        let mut endpoint = self
            .planner
            .resolver
            .resolve_provider(&provider, None)
            .endpoint
            .map_err(unusable)?;
        endpoint.stream = !provider.is_called_unstreamed;
        let call = Spec {
            endpoint,
            chars: TEST_CALL_CHARS,
            required_words: 0,
            tests_guard: true,
        };
        self.test_calls.push((name, Work::built_in(call)));
        Ok(())
    }

    /// A guard on another profile would take this one's key to the wrong provider, so this comes before any call.
    fn ask_guard(&self) -> Option<Conclusion> {
        let Direction::Behind(guard) = self.direction else {
            return None;
        };
        self.providers.iter().find_map(|provider| {
            let trouble = require_fit(guard, &provider.name, &self.digest).err()?;
            let finding = Finding::new(Reason::Connect, trouble.to_string());
            Some(Conclusion::CallFailed {
                provider: provider.name.clone(),
                finding,
            })
        })
    }

    fn call_through_guard(&mut self) -> Result<Option<Conclusion>, Error> {
        let failed = supervise(
            self.context,
            &mut self.planner,
            Setup::unrecorded(),
            async |session| {
                for (provider, call) in &self.test_calls {
                    let finding = session.run_unrecorded(call, TEST_CALL_LIMIT).await.finding;
                    if !finding.reason.succeeded() {
                        return Some((provider.clone(), finding));
                    }
                }
                None
            },
        )?;
        Ok(failed.map(|(provider, finding)| Conclusion::CallFailed {
            provider,
            finding: redacted(finding, self.redactor()),
        }))
    }

    fn note_secrets_in_addresses(&mut self) {
        let change = &self.change;
        let in_settings = change
            .settings
            .iter()
            .flat_map(|setting| [&setting.before, &setting.after]);
        let in_variables = change
            .variables
            .iter()
            .flat_map(|variable| variable.before.iter().chain(&variable.after));
        let in_pins = change
            .pins
            .iter()
            .flat_map(|pin| [&pin.before, &pin.after])
            .filter_map(|pin| pin.base_url());
        probing::note_secrets_in(
            &mut self.planner,
            in_settings
                .chain(in_variables)
                .map(String::as_str)
                .chain(in_pins),
        );
    }
}

fn has_direct_fallback(settings: &Settings, candidates: &[Candidate]) -> bool {
    let is_direct = |fallback: &Provider| {
        candidates
            .iter()
            .all(|candidate| candidate.provider.name != fallback.name)
    };
    let mut jobs = candidates.iter().flat_map(|candidate| &candidate.jobs);
    jobs.all(|job| settings.fallbacks_of(job).iter().any(is_direct))
}
