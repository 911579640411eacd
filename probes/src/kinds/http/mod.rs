//! The `http` kind sends one request, and judges the status and the body of its reply.

pub mod fetch;
mod print;

use std::collections::BTreeMap;
use std::path::PathBuf;

use model::address;
use model::expect::Expect;
use model::finding::{Failure, Finding};
use model::kind::Kind;
use model::limits::Limits;
use model::recipe::{Fact, Recipe};
use schemars::JsonSchema;
use serde::Deserialize;

use self::fetch::Spec;
use crate::kind::{KindRules, ProbeKind, QUICK_TIMEOUT};
use crate::net;
use crate::reporter::Reporter;
use crate::resolve::{Access, Resolver};
use crate::shared_settings::SharedSettings;
use crate::task::{Briefing, Task, TaskRunner, require_file};
use crate::work::Work;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    pub url: String,
    /// Default GET, or POST with a body.
    pub method: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub body: Option<String>,
    /// PEM certificates to trust instead of the system's.
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub expect: Expect,
}

impl ProbeKind for Http {
    const RULES: KindRules = KindRules::of(Kind::named("http"));
    const TASK: Option<TaskRunner> = Some(TaskRunner::of::<Spec>());

    fn contradiction(&self, _: &SharedSettings) -> Option<&'static str> {
        let expects_exit_code = !self.expect.exit_code.0.is_empty();
        expects_exit_code.then_some("an http probe has no exit code: use expect.status")
    }

    fn recipe(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Recipe<Work> {
        let limits = resolver.limits(Limits::once(QUICK_TIMEOUT), shared);
        let mut recipe = Recipe::new(self.work(shared, resolver), limits);
        recipe.aim = resolver.aim_at_address(&self.url);
        recipe
    }
}

impl Http {
    fn work(&self, shared: &SharedSettings, resolver: &mut Resolver) -> Result<Work, Failure> {
        let url = resolver.url("url", &self.url)?;
        let own_ca_file = self.ca_file.as_ref().map(|path| resolver.path(path));
        let access = Access {
            proxy: shared.proxy.as_deref(),
            ca_file: resolver.overrides.provider.ca_file.clone().or(own_ca_file),
            variables: None,
        };
        let spec = Spec {
            destination: resolver.destination(url, &self.headers, access)?,
            method: self.method(),
            body: resolver.expand_body(self.body.as_deref().unwrap_or_default())?,
            statuses: self.expect.status.0.clone(),
            patterns: self.expect.need(),
        };
        net::validate(&spec.destination, &spec.method)?;
        Ok(Work::built_in(spec).expecting(&self.expect))
    }

    fn method(&self) -> String {
        let usual = if self.body.is_some() { "POST" } else { "GET" };
        self.method.as_deref().unwrap_or(usual).to_ascii_uppercase()
    }
}

impl Task for Spec {
    const NAME: &'static str = "http";

    async fn run(self, _: &Briefing, reporter: &Reporter) -> Result<Finding, Failure> {
        fetch::run(&self, reporter).await
    }

    fn facts(&self) -> Result<Vec<Fact>, Failure> {
        require_file("ca_file", self.destination.ca_file.as_deref())?;
        Ok(vec![
            ("url", address::display(&self.destination.url)),
            ("proxy", self.destination.display_proxy()),
        ])
    }
}
