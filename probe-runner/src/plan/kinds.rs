//! Each kind's settings, turned into work.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use model::details::Details;
use model::finding::Failure;
use model::limits::Limits;
use model::redact::find;
use model::time::{DAY, HOUR};
use model::values::CommandLine;
use probes::docker;
use probes::kinds::hermes_cron::{Inquiry, Question};
use warden::environment::expand_home;
use warden::sys::{Launch, Placement};

use super::expand::refuse_variables;
use super::{Plan, Planner, Work};
use crate::config::{self, Kind, Probe};
use crate::supervisor::builtin::{BuiltIn, Owner};

const QUICK: Duration = Duration::from_secs(10);
const USUAL: Duration = Duration::from_secs(60);

impl Planner<'_> {
    pub fn plan(&mut self, probe: &Probe) -> Plan {
        if let Some(mistake) = self.general_mistake() {
            return Plan::new(
                &probe.name,
                model::kind::Kind::named(probe.kind.name()),
                Err(Failure::disabled_by(mistake)),
                Limits::once(USUAL),
            );
        }
        let (work, timeout, expect) = match &probe.kind {
            Kind::Disabled(disabled) => (Err(Failure::disabled_by(&disabled.mistake)), USUAL, None),
            Kind::Llm(settings) => return self.llm(probe, settings),
            Kind::Command(settings) => (self.command(settings), USUAL, Some(&settings.expect)),
            Kind::DockerExec(settings) => {
                (self.docker_exec(settings), USUAL, Some(&settings.expect))
            }
            Kind::WechatBan(settings) => (self.wechat_ban(settings), USUAL, None),
            Kind::Http(settings) => (
                self.http(settings, probe.common.proxy.as_deref()),
                QUICK,
                Some(&settings.expect),
            ),
            Kind::Heartbeat(settings) => (self.heartbeat(settings), QUICK, None),
            Kind::HermesCron(settings) => (
                Ok(self.ask_hermes(Question::Verdict(
                    settings.since.map_or(DAY, |since| since.0),
                ))),
                USUAL,
                None,
            ),
        };
        let mut limits = super::under(Limits::once(timeout), &probe.common, &self.overrides.limits);
        let mut details = Details::default();
        if let Ok(Work::BuiltIn(task)) = &work
            && let BuiltIn::WechatBan(spec) = &**task
        {
            limits.retries = 0;
            // A result for another login, or from a mock, must not open a gate.
            details.add_evidence("container", self.redactor.text(&spec.container));
            details.add_evidence("base_url", self.redactor.text(&spec.base_url));
        }
        let command = match &probe.kind {
            Kind::Command(settings) => Some((&settings.command.0, &settings.env)),
            Kind::DockerExec(settings) => Some((&settings.command.0, &settings.env)),
            _ => None,
        };
        let mut doubt = None;
        if let Some((words, env)) = command {
            self.redactor.extend(find::in_command(words));
            doubt = self.unfilled_variable(words, &env.keys().collect::<Vec<_>>());
        }
        Plan {
            expect: expect.cloned().unwrap_or_default(),
            doubt,
            details,
            ..Plan::new(
                &probe.name,
                model::kind::Kind::named(probe.kind.name()),
                work,
                limits,
            )
        }
    }

    /// For `run -- COMMAND`.
    pub fn plan_command(&mut self, launch: Launch) -> Plan {
        let words: Vec<_> = launch
            .arguments
            .iter()
            .map(|word| word.to_string_lossy())
            .collect();
        self.redactor.extend(find::in_command(&words));
        let limits = super::under(
            Limits::once(USUAL),
            &config::Common::default(),
            &self.overrides.limits,
        );
        let work = match self.general_mistake() {
            Some(mistake) => Err(Failure::disabled_by(mistake)),
            None => Ok(Work::Command {
                launch,
                stdin: None,
            }),
        };
        Plan::new("command", model::kind::Kind::named("command"), work, limits)
    }

    /// A command from the configuration, which starts in the configuration's folder.
    pub fn launch(&self, command: &CommandLine) -> Launch {
        let word = |word: &String| {
            if word.starts_with("~/") {
                expand_home(Path::new(word)).into()
            } else {
                OsString::from(word)
            }
        };
        Launch {
            cwd: Some(self.config.folder().to_owned()),
            ..Launch::new(command.0.iter().map(word).collect(), Placement::Session)
        }
    }

    pub fn engine(&self) -> docker::engine::Choice {
        docker::engine::Choice::from_variables(
            |name| self.variables.get(name),
            &warden::environment::home(),
        )
    }

    pub fn ask_hermes(&mut self, question: Question) -> Work {
        self.note_hermes_secrets();
        BuiltIn::Hermes(Inquiry {
            home: self.hermes.clone(),
            rules: crate::config::job_rules(self.config),
            sleep_log: Default::default(),
            redactor: Default::default(),
            question,
        })
        .into()
    }

    /// Hermes's error texts may quote its keys.
    pub fn note_hermes_secrets(&mut self) {
        hermes::Settings::load(&self.hermes)
            .iter()
            .flat_map(hermes::Settings::secrets)
            .for_each(|secret| self.redactor.add(&secret));
    }

    fn command(&mut self, settings: &config::Command) -> Result<Work, Failure> {
        let mut launch = Launch {
            env: self.expand_values(&settings.env)?,
            ..self.launch(&settings.command)
        };
        if let Some(cwd) = settings.cwd.as_ref().map(|cwd| self.config.resolve(cwd)) {
            launch.cwd = Some(cwd);
        }
        Ok(Work::Command {
            launch,
            stdin: None,
        })
    }

    fn docker_exec(&mut self, settings: &config::DockerExec) -> Result<Work, Failure> {
        let spec = docker::Spec {
            engine: self.engine(),
            container: container_name(&settings.container)?,
            command: settings.command.0.clone(),
            stdin_file: settings
                .stdin_file
                .as_ref()
                .map(|path| self.config.resolve(path)),
            user: settings.user.clone(),
            cwd: settings.cwd.clone(),
            env: self.expand_values(&settings.env)?,
        };
        Ok(BuiltIn::DockerExec(spec).into())
    }

    fn wechat_ban(&mut self, settings: &config::WechatBan) -> Result<Work, Failure> {
        let spec = probes::kinds::wechat_ban::ask::Spec {
            engine: self.engine(),
            container: container_name(
                settings
                    .container
                    .as_deref()
                    .unwrap_or(probes::kinds::wechat_ban::ask::DEFAULT_CONTAINER),
            )?,
            fakeid: settings.fakeid.clone(),
            python: settings.python.clone(),
            base_url: self
                .url(
                    "base_url",
                    settings
                        .base_url
                        .as_deref()
                        .unwrap_or(probes::kinds::wechat_ban::ask::DEFAULT_BASE_URL),
                )?
                .into(),
        };
        Ok(BuiltIn::WechatBan(spec).into())
    }

    fn http(&mut self, settings: &config::Http, proxy: Option<&str>) -> Result<Work, Failure> {
        let url = self.url("url", &settings.url)?;
        let ca_file = self.overrides.provider.ca_file.clone().or(settings
            .ca_file
            .as_ref()
            .map(|path| self.config.resolve(path)));
        let spec = probes::kinds::http::fetch::Spec {
            destination: self.destination(url, &settings.headers, proxy, ca_file, None)?,
            method: settings
                .method
                .as_deref()
                .unwrap_or(if settings.body.is_some() {
                    "POST"
                } else {
                    "GET"
                })
                .to_ascii_uppercase(),
            body: self.expand_body(settings.body.as_deref().unwrap_or_default())?,
            statuses: settings.expect.status.0.clone(),
            patterns: settings.expect.need(),
        };
        probes::net::validate(&spec.destination, &spec.method)?;
        Ok(BuiltIn::Http(spec).into())
    }

    fn heartbeat(&self, settings: &config::Heartbeat) -> Result<Work, Failure> {
        for (key, path) in [
            ("file", Some(&settings.file)),
            ("output", settings.output.as_ref()),
            ("pid_file", settings.pid_file.as_ref()),
        ] {
            refuse_variables(
                key,
                &path.map(|path| path.to_string_lossy()).unwrap_or_default(),
            )?;
        }
        let spec = probes::kinds::heartbeat::signals::Spec {
            file: self.config.resolve(&settings.file),
            max_age: settings.max_age.map_or(2 * HOUR, |age| age.0),
            time_from: settings.time_from,
            output: settings
                .output
                .as_ref()
                .map(|pattern| match pattern.strip_prefix("~") {
                    Ok(rest) => probes::kinds::heartbeat::signals::pattern_under(
                        &warden::environment::home(),
                        rest,
                    ),
                    Err(_) => probes::kinds::heartbeat::signals::pattern_under(
                        self.config.folder(),
                        pattern,
                    ),
                }),
            output_max_age: settings.output_max_age.map(|age| age.0),
            sleep_log: Default::default(),
        };
        let owner = (settings
            .process
            .as_ref()
            .map(|pattern| Owner::Matching(pattern.0.to_string())))
        .or_else(|| {
            settings
                .pid_file
                .as_ref()
                .map(|path| Owner::PidFile(self.config.resolve(path)))
        })
        .or_else(|| {
            settings
                .hermes_job
                .clone()
                .map(|job| Owner::HermesJob(self.hermes.clone(), job))
        });
        Ok(BuiltIn::Heartbeat(spec, owner).into())
    }
}

/// It becomes part of a path in Docker's API.
fn container_name(name: &str) -> Result<String, Failure> {
    let valid = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
    valid
        .then(|| name.to_owned())
        .ok_or_else(|| Failure::config(format!("{name:?} is not a container's name or id")))
}
