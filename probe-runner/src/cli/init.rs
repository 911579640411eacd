//! `init`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use engine::config::Config;
use engine::planner::Planner;
use model::name::check_name;
use model::provider::known::PROVIDERS;
use model::reason::Reason;
use probes::docker;
use probes::net::proxy;
use probes::resolve::Overrides;
use warden::environment::home;

use crate::cli::invocation::Invocation;
use crate::output;
use engine::session::{Setup, supervise};

const HEARTBEAT_FOLDERS: [&str; 3] = ["wiki/heartbeat", "heartbeat", ".heartbeat"];
const DOCKER_LIMIT: Duration = Duration::from_secs(3);

const ANY_PROVIDER: &str = r#"
# A large request to your provider. Fill this in and remove the leading marks.
# [providers.main]
# base_url = "https://api.example.com/v1"
# model = "MODEL"
# api_key_env = "MY_API_KEY"
#
# [probes.large-context]
# kind = "llm"
# every = "1h"
"#;
const ALWAYS: &str = r#"
# Any command can be a probe. `expect` catches one that exits 0 without doing its work.
[probes.disk]
kind = "command"
command = "df -Pk . | awk 'NR == 2 { print \"free_mb=\" int($4 / 1024) }'"
expect = { min = { 'free_mb=(\d+)' = 200 } }

# One message for each outage. Slack, Feishu, WeCom, Telegram and ntfy are known by their addresses.
# [[notify]]
# webhook = "${ALERT_URL}"
"#;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  probe-runner init && probe-runner check --cron\n\nIt never overwrites a configuration."
)]
pub struct Args {
    /// Print the configuration instead of writing it
    #[arg(long)]
    print: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let path = invocation.context.config_file.path.clone();
        ensure!(
            self.print || path.symlink_metadata().is_err(),
            "{} already exists, and was left alone; `init --print` shows what would be written",
            path.display()
        );
        let empty = Config::default();
        let (text, found) = compose(
            &mut invocation.context.planner(&empty, Overrides::default())?,
            invocation,
        )?;
        if self.print {
            return output::print(text).map(|_| 0);
        }
        let write = || {
            path.parent().into_iter().try_for_each(fs::create_dir_all)?;
            File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?
                .write_all(text.as_bytes())
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        let found = if found.is_empty() {
            "nothing to probe, so it holds examples".to_owned()
        } else {
            found.join(", ")
        };
        output::print(format!(
            "Wrote {}\nFound: {}\nNext: probe-runner run --all, then probe-runner schedule\n",
            path.display(),
            model::text::escape::plain(&found)
        ))
        .map(|_| 0)
    }
}

/// The configuration, and what was found for it.
fn compose(planner: &mut Planner, invocation: &Invocation) -> Result<(String, Vec<String>)> {
    let (mut text, mut found) = (
        "# probe-runner. After a change, run `probe-runner check --cron`.\n".to_owned(),
        Vec::new(),
    );
    let hermes = planner.resolver.hermes.folder().ok();
    text += &match hermes.as_ref().map(|home| home.join(".env")).filter(|file| file.is_file()) {
        Some(file) => format!("\n# Keys are looked up here, since cron does not read your shell's profile.\nenv_file = {}\n", quoted_path(&file)),
        None => "\n# Cron does not read your shell's profile, so keep keys in a file of NAME=value lines.\n# env_file = \".env\"\n".to_owned(),
    };
    if let Some((variable, address)) = proxy::VARIABLES[..6].iter().find_map(|name| {
        Some((
            name,
            proxy::parse(&planner.resolver.variables().get(name)?).ok()?,
        ))
    }) {
        found.push("a proxy".to_owned());
        let has_exceptions = proxy::VARIABLES[6..]
            .iter()
            .any(|name| planner.resolver.variables().get(name).is_some());
        text += &match proxy::credentials(&address) {
            None if has_exceptions => format!(
                "\n# Cron sees neither {variable} nor no_proxy, so put both in the env_file.\nproxy = \"env\"\n"
            ),
            None => format!(
                "\n# From {variable}, which cron would not see.\nproxy = {}\n",
                quoted(address.as_str().trim_end_matches('/'))
            ),
            Some(_) => format!(
                "\n# {variable} holds a password, so it is not copied here. For cron, put it in the env_file.\nproxy = \"env\"\n"
            ),
        };
    }

    let has_provider = planner
        .resolver
        .hermes
        .provider(None)
        .is_ok_and(|provider| provider.is_some());
    let keyed: Vec<_> = PROVIDERS
        .iter()
        .filter_map(|known| {
            Some((
                known.names[0],
                known
                    .key_variables
                    .iter()
                    .find(|name| planner.resolver.variables().get(name).is_some())?,
            ))
        })
        .collect();
    found.extend(
        hermes
            .iter()
            .map(|_| "Hermes".to_owned())
            .chain(keyed.iter().map(|(_, variable)| (**variable).to_owned())),
    );
    if has_provider {
        text += "\n# Hermes's own provider, model and key, at the size that its jobs send. Some coding plans forbid other clients.\n";
        text += "[probes.large-context]\nkind = \"llm\"\nsize = \"auto\"\nevery = \"1h\"\n";
    } else if let Some((first, _)) = keyed.first() {
        text += "\n# These keys are set. Name a model and remove the leading marks.\n";
        keyed.iter().for_each(|(name, variable)| {
            text += &format!(
                "# [providers.{name}]\n# model = \"MODEL\"\n# api_key_env = \"{variable}\"\n#\n"
            )
        });
        text += &format!(
            "# [probes.large-context]\n# kind = \"llm\"\n# provider = \"{first}\"\n# every = \"1h\"\n"
        );
    } else {
        text += ANY_PROVIDER;
    }
    if hermes.is_some_and(|home| home.join("cron/jobs.json").is_file()) {
        text += "\n# Failed, stuck, dead and falsely successful Hermes jobs.\n[probes.hermes-cron]\nkind = \"hermes-cron\"\nevery = \"1h\"\n";
    }
    if has_wechat_container(planner, invocation)? {
        found.push("the we-mp-rss container".to_owned());
        text += "\n# Each run is one request to WeChat, so run it by hand or as a job's `needs` rather than often.\n";
        text += "[probes.wechat-ban]\nkind = \"wechat-ban\"\ncontainer = \"we-mp-rss\"\nevery = \"24h\"\n";
    }
    let entries = HEARTBEAT_FOLDERS.iter().flat_map(|folder| {
        fs::read_dir(home().join(folder))
            .into_iter()
            .flatten()
            .flatten()
    });
    let files = entries.filter_map(|entry| {
        Some((
            format!(
                "{}-heartbeat",
                entry.file_name().to_str()?.strip_suffix(".last-run")?
            ),
            entry.path(),
        ))
    });
    for (name, path) in files
        .filter(|(name, _)| check_name(name).is_ok())
        .collect::<std::collections::BTreeMap<_, _>>()
    {
        text += &format!(
            "\n[probes.{}]\nkind = \"heartbeat\"\nfile = {}\nmax_age = \"2h\"    # a little over the job's interval\n",
            quoted(&name),
            quoted_path(&path)
        );
        found.push(name);
    }
    Ok((text + ALWAYS, found))
}

fn has_wechat_container(planner: &mut Planner, invocation: &Invocation) -> Result<bool> {
    let command = vec!["true".to_owned()];
    let spec = docker::Spec {
        engine: planner.resolver.docker_engine(),
        container: probes::kinds::wechat_ban::ask::DEFAULT_CONTAINER.into(),
        command,
        stdin_file: None,
        user: None,
        cwd: None,
        env: Vec::new(),
    };
    let finding = supervise(
        &invocation.context,
        planner,
        Setup::unrecorded(),
        async |supervisor| {
            supervisor
                .run_unrecorded(&probes::work::Work::built_in(spec), DOCKER_LIMIT)
                .await
                .finding
        },
    )?;
    Ok(finding.reason.succeeded()
        || (finding.reason == Reason::ContainerDown
            && finding.hint != Some(model::finding::Hint::NoSuchContainer)))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn quoted_path(path: &Path) -> String {
    quoted(
        &path
            .strip_prefix(home())
            .map_or(path.to_owned(), |rest| Path::new("~").join(rest))
            .to_string_lossy(),
    )
}
