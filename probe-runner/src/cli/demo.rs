//! `demo`: the real supervisor and probes, against a simulated provider.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use engine::config::Config;
use model::reason::Reason;
use model::record::Cleanup;
use probes::resolve::Overrides;
use simulator::Simulator;
use warden::files;

use crate::cli::invocation::Invocation;
use crate::output::{self, Palette};
use engine::session::{Setup, supervise};

/// A story, the probe that tells it, and how it must end.
const SCENES: [(&str, &str, Reason); 4] = [
    (
        "A healthy provider reads all 80,000 characters.",
        "large-context",
        Reason::Ok,
    ),
    (
        "This one answers small requests, and sends only keep-alives for large ones.",
        "large-context-in-a-wave",
        Reason::Deadline,
    ),
    (
        "A process tree ignores TERM and holds the pipe.",
        "stuck-tree",
        Reason::Deadline,
    ),
    (
        "A job exits 0 having fetched nothing.",
        "collector",
        Reason::Expectation,
    ),
];
const CONFIGURATION: &str = r#"
providers.simulated = { base_url = "BASE_URL", model = "healthy" }
probes.large-context = { kind = "llm" }
probes.large-context-in-a-wave = { kind = "llm", model = "large-hangs", timeout = "2s", retries = 0 }
probes.stuck-tree = { kind = "command", timeout = "1s", kill_after = "500ms", command = """
  trap '' TERM; sleep 600 & (sleep 600 &); echo 'started two children that ignore TERM'; wait""" }
probes.collector = { kind = "command", command = "echo 'Done: 30/30 ok, 0 err, new_articles=0'", expect.min.'new_articles=(\d+)' = 1 }
"#;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  probe-runner demo
  probe-runner demo --serve 18080

It needs no key, network or configuration, and leaves your history alone.")]
pub struct Args {
    /// Only run the simulated provider, on this loopback port (0 for any), until stopped
    #[arg(long, value_name = "PORT")]
    serve: Option<u16>,
    /// Serve TLS, with the certificate and key in this PEM file
    #[arg(long, value_name = "FILE", requires = "serve")]
    tls: Option<PathBuf>,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        if let Some(port) = self.serve {
            let pem = self
                .tls
                .map(|path| files::read_text(&path, files::MIB))
                .transpose()?;
            let server = Simulator::bind(port, pem.as_deref(), simulator::by_model)?;
            output::print(
                server
                    .base_url()
                    .replacen("http", if pem.is_some() { "https" } else { "http" }, 1)
                    + "\n",
            )?;
            output::say(format_args!(
                "a SIMULATED provider; its models are {}",
                simulator::MODELS
            ));
            loop {
                std::thread::park();
            }
        }
        let palette = Palette::for_stdout();
        let tell = |text: String| {
            if invocation.is_json() {
                Ok(true)
            } else {
                output::print(text)
            }
        };
        let empty = Config::default();
        let mut planner = invocation.context.planner(&empty, Overrides::default())?;
        // The simulator has threads, so it starts after the wardens are forked.
        supervise(
            &invocation.with_progress(),
            &mut planner,
            Setup::with_slots(2, engine::session::History::Untouched),
            async |supervisor| {
                let server = Simulator::bind(0, None, simulator::by_model)?;
                let config = Config::parse(
                    &CONFIGURATION.replace("BASE_URL", &server.base_url()),
                    "/demo.toml".into(),
                );
                let mut planner = invocation.context.planner(&config, Overrides::default())?;
                tell(format!(
                    "The probes are real. The provider is SIMULATED, at {}. Nothing is recorded.\n",
                    server.base_url()
                ))?;
                for (story, name, ending) in SCENES {
                    tell(format!("\n{}\n", palette.dim(format_args!("# {story}"))))?;
                    let records = supervisor
                        .run_all([&planner.plan(&config.probe(name)?, engine::plan::Purpose::Gate)])
                        .await;
                    output::print(invocation.format.render(&records, palette))?;
                    let is_clean = records[0]
                        .process
                        .as_ref()
                        .is_some_and(|process| process.cleanup == Cleanup::Confirmed);
                    ensure!(
                        records[0].reason == ending && is_clean,
                        "the demo stopped: this should have ended in `{ending}`, with nothing left running"
                    );
                }
                tell("\nEach hang was killed, and no process is left. Now try yours:\n  probe-runner run large-context --base-url URL --model MODEL --api-key-env VARIABLE\n".into())?;
                Ok(0)
            },
        )?
    }
}
