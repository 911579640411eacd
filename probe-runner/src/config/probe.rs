//! A probe's table. `kind` is read first and then the keys of that kind, because serde's own ways of doing this lose
//! both unknown keys and line numbers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use model::expect::{Expect, Pattern};
use model::provider::size::Size;
use model::text::suggest::{closest, did_you_mean};
use model::values::{CommandLine, Limit, Span};
use probes::kinds::heartbeat::signals::TimeFrom;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, ValueDeserializer};

use super::mistake::Mistake;
use super::tables::{Table, deserializer, salvage};

/// Probes that exist with no configuration, and their kinds.
pub const BUILT_IN: [(&str, &str); 3] = [
    ("large-context", "llm"),
    ("wechat-ban", "wechat-ban"),
    ("hermes-cron", "hermes-cron"),
];
pub const MOST_RETRIES: u32 = 10;
const UNKNOWN_KIND: &str = "unknown";
const COMMON_KEYS: [&str; 10] = [
    "timeout",
    "attempt_timeout",
    "kill_after",
    "slow_after",
    "retries",
    "backoff",
    "tags",
    "every",
    "ping_url",
    "proxy",
];

#[derive(Clone)]
pub struct Probe {
    pub name: String,
    pub common: Common,
    pub kind: Kind,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Common {
    /// The whole run, retries and waits included (default "5m" for llm, "10s" for http and heartbeat, else "60s").
    pub timeout: Option<Limit>,
    /// The total time for one attempt (default "90s" for llm, else the whole run).
    pub attempt_timeout: Option<Limit>,
    /// From TERM to KILL (default "1s").
    pub kill_after: Option<Span>,
    /// A pass that takes longer is `slow`. For llm it is the time to the first token (default "30s").
    pub slow_after: Option<Limit>,
    /// Default 2 for llm, else 0.
    pub retries: Option<u32>,
    /// The waits before retries (default ["3s", "15s"]). The last one repeats.
    pub backoff: Option<Vec<Span>>,
    pub tags: Vec<String>,
    /// For `schedule`. After twice this with no run, `status` says overdue.
    pub every: Option<Limit>,
    /// An outside dead-man monitor.
    pub ping_url: Option<String>,
    /// "env", "none" or a URL.
    pub proxy: Option<String>,
}

macro_rules! kinds {
    ($($variant:ident($settings:ty) = $name:literal),* $(,)?) => {
        #[derive(Clone)]
        pub enum Kind { $($variant(Box<$settings>),)* Disabled(Box<Disabled>) }

        impl Kind {
            const NAMES: &[&str] = &[$($name),*];

            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name,)* Self::Disabled(disabled) => disabled.kind }
            }

            fn read(name: &str, keys: ValueDeserializer) -> Option<Result<Self, toml::de::Error>> {
                match name { $($name => Some(Deserialize::deserialize(keys).map(Self::$variant)),)* _ => None }
            }

            fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
                vec![$(($name, <$settings>::json_schema(generator))),*]
            }
        }
    };
}

kinds! {
    Llm(Llm) = "llm",
    Command(Command) = "command",
    DockerExec(DockerExec) = "docker-exec",
    WechatBan(WechatBan) = "wechat-ban",
    Http(Http) = "http",
    Heartbeat(Heartbeat) = "heartbeat",
    HermesCron(HermesCron) = "hermes-cron",
}

/// A probe whose table has a mistake. Running it gives `config`.
#[derive(Clone)]
pub struct Disabled {
    kind: &'static str,
    pub mistake: String,
    /// The mistake may be in its tags, so no run by tag may pass it over.
    may_have_any_tag: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Llm {
    pub provider: Option<String>,
    /// Instead of the provider's own.
    pub model: Option<String>,
    /// Default "80k chars".
    pub size: Option<Size>,
    /// Default true.
    pub stream: Option<bool>,
    /// By default a probe tests only the provider that it names.
    pub use_fallback: bool,
    /// How many of the three code words a finished answer must repeat (default 1).
    #[schemars(range(max = 3))]
    pub code_words: Option<usize>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub command: CommandLine,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// By default the configuration's folder.
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DockerExec {
    pub container: String,
    pub command: CommandLine,
    /// A file on this machine to give the command on stdin.
    pub stdin_file: Option<PathBuf>,
    pub user: Option<String>,
    pub cwd: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Clone, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct WechatBan {
    /// The we-mp-rss container [default: we-mp-rss]
    #[arg(long)]
    pub container: Option<String>,
    /// The account to ask about [default: one of your feeds]
    #[arg(long)]
    pub fakeid: Option<String>,
    /// The interpreter inside the container [default: the app's own]
    #[arg(long)]
    pub python: Option<String>,
    /// WeChat's address as the container sees it [default: https://mp.weixin.qq.com]
    #[arg(long)]
    pub base_url: Option<String>,
}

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

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    pub file: PathBuf,
    /// Default "2h".
    pub max_age: Option<Limit>,
    #[serde(default)]
    pub time_from: TimeFrom,
    /// A pattern for the job's command line.
    pub process: Option<Pattern>,
    pub pid_file: Option<PathBuf>,
    /// The name or id of a Hermes job.
    pub hermes_job: Option<String>,
    /// A glob for the job's work product.
    pub output: Option<PathBuf>,
    /// The output must have changed this recently.
    pub output_max_age: Option<Limit>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HermesCron {
    /// How far back to look (default "24h").
    pub since: Option<Limit>,
}

impl Llm {
    pub fn streams(&self) -> bool {
        self.stream.unwrap_or(true)
    }
}

impl Probe {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.to_owned(),
            common: Common::default(),
            kind,
        }
    }

    pub fn may_have_tag(&self, tag: &str) -> bool {
        let may_have_any =
            matches!(&self.kind, Kind::Disabled(disabled) if disabled.may_have_any_tag);
        may_have_any || self.common.tags.iter().any(|own| own == tag)
    }

    pub(super) fn built_in(name: &str) -> Option<Self> {
        Some(Self::new(
            name,
            Kind::read(implied_kind(name)?, deserializer(0..0, DeTable::new()))?.ok()?,
        ))
    }

    /// For a name that an unreadable file may define.
    pub(super) fn unknowable(name: &str, mistake: String) -> Self {
        let kind = implied_kind(name).unwrap_or(UNKNOWN_KIND);
        Self::new(
            name,
            Kind::Disabled(
                Disabled {
                    kind,
                    mistake,
                    may_have_any_tag: true,
                }
                .into(),
            ),
        )
    }

    pub(super) fn disabled(table: &Table, mistake: String) -> Self {
        let (mut common, _) = salvage::<Common>(table.keys.clone(), table.place.clone());
        let written = table
            .keys
            .get("kind")
            .and_then(|kind| kind.get_ref().as_str());
        let known = Kind::NAMES
            .iter()
            .copied()
            .find(|kind| Some(*kind) == written);
        let meant_tags = table
            .keys
            .keys()
            .any(|key| closest(key.get_ref(), ["tags"]).is_some());
        let disabled = Disabled {
            kind: known.or(implied_kind(&table.name)).unwrap_or(UNKNOWN_KIND),
            mistake,
            may_have_any_tag: table.is_lost || (meant_tags && common.tags.is_empty()),
        };
        if common.tags.is_empty() {
            // They may be under another key, such as `labels`.
            let lists = table
                .keys
                .values()
                .filter_map(|value| value.get_ref().as_array());
            common.tags = lists
                .flatten()
                .filter_map(|item| item.get_ref().as_str())
                .map(str::to_owned)
                .collect();
        }
        Self {
            name: table.name.clone(),
            common,
            kind: Kind::Disabled(disabled.into()),
        }
    }

    pub(super) fn read(table: &Table) -> Result<Self, Mistake> {
        if let Some(mistake) = &table.mistake {
            return Err(mistake.clone());
        }
        let Table { name, place, .. } = table;
        let here = |message: String| Mistake::at(place.clone(), message);
        let mut own = table.keys.clone();
        let common = COMMON_KEYS
            .iter()
            .filter_map(|key| own.remove_entry(*key))
            .collect();
        let common = Common::deserialize(deserializer(place.clone(), common))?;

        let kinds = Kind::NAMES.join(", ");
        let written = own.remove("kind");
        let kind = written
            .as_ref()
            .map(|kind| kind.get_ref().as_str().unwrap_or_default())
            .or(implied_kind(name));
        let kind =
            kind.ok_or_else(|| here(format!("the probe `{name}` needs a kind: one of {kinds}")))?;
        let Some(kind) = Kind::read(kind, deserializer(place.clone(), own)) else {
            let hint = did_you_mean(kind, Kind::NAMES.iter().copied());
            let place = written.as_ref().map_or(place.clone(), Spanned::span);
            return Err(Mistake::at(
                place,
                format!("unknown kind: expected one of {kinds}{hint}"),
            ));
        };
        let kind = kind.map_err(|error| Mistake::from(error).also_expecting(&COMMON_KEYS))?;
        let probe = Self {
            name: name.clone(),
            common,
            kind,
        };
        probe
            .contradiction()
            .map_or(Ok(probe), |message| Err(here(message.to_owned())))
    }

    /// A setting that could not take effect, and would so give a false sense of safety.
    fn contradiction(&self) -> Option<&'static str> {
        Some(match &self.kind {
            _ if self.common.retries > Some(MOST_RETRIES) => "retries can be 10 at most",
            Kind::Llm(llm) if llm.code_words > Some(3) => "code_words can be 3 at most",
            Kind::WechatBan(_) if self.common.retries > Some(0) => {
                "wechat-ban never retries, since each request may count against the account"
            }
            Kind::Http(http) if !http.expect.exit_code.0.is_empty() => {
                "an http probe has no exit code: use expect.status"
            }
            Kind::Command(command) if !command.expect.status.0.is_empty() => {
                "a command has no status: use expect.exit_code"
            }
            Kind::DockerExec(exec) if !exec.expect.status.0.is_empty() => {
                "a command has no status: use expect.exit_code"
            }
            Kind::Heartbeat(beat) if beat.output_max_age.is_some() && beat.output.is_none() => {
                "output_max_age needs output"
            }
            Kind::Heartbeat(beat)
                if [
                    beat.process.is_some(),
                    beat.pid_file.is_some(),
                    beat.hermes_job.is_some(),
                ]
                .map(u8::from)
                .iter()
                .sum::<u8>()
                    > 1 =>
            {
                "set only one of process, pid_file and hermes_job"
            }
            _ => return None,
        })
    }
}

fn implied_kind(name: &str) -> Option<&'static str> {
    BUILT_IN
        .into_iter()
        .find(|(built_in, _)| *built_in == name)
        .map(|(_, kind)| kind)
}

/// The schema of the `probes` table: for each kind, its own keys with the common ones.
pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let common = Common::json_schema(generator).to_value()["properties"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let complete = |(kind, schema): (&str, Schema)| {
        let mut schema = schema.to_value();
        schema["properties"]["kind"] = serde_json::json!({ "const": kind });
        schema["properties"]
            .as_object_mut()
            .into_iter()
            .for_each(|own| own.extend(common.clone()));
        schema
    };
    let kinds: Vec<_> = Kind::schemas(generator).into_iter().map(complete).collect();
    schemars::json_schema!({ "type": "object", "additionalProperties": { "anyOf": kinds } })
}
