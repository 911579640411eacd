//! `demo` shows the real supervisor and probes at work, against a simulated provider.

use std::path::{Path, PathBuf};
use std::{slice, thread};

use anyhow::Result;
use engine::workflows::demo::{self, Stage};
use model::record::Record;
use simulator::Simulator;
use warden::files;

use super::invocation::Invocation;
use crate::output::{self, Format, Palette, say};

const ANY_PORT: u16 = 0;
const FAREWELL: &str = "
Each hang was killed, and no process is left. Now try yours:
  probe-runner run large-context --base-url URL --model MODEL --api-key-env VARIABLE
";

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
            return serve_until_stopped(port, self.tls.as_deref());
        }
        let mut stage = TerminalStage {
            format: invocation.format,
            provider: None,
        };
        let context = invocation.with_progress();
        demo::play(&context, &mut stage, async |session, base_url, stage| {
            guard::demo::play(&context, session, base_url, stage).await
        })?;
        stage.narrate(FAREWELL)?;
        Ok(0)
    }
}

fn serve_until_stopped(port: u16, pem_file: Option<&Path>) -> Result<u8> {
    let pem = match pem_file {
        Some(path) => Some(files::read_text(path, files::MIB)?),
        None => None,
    };
    let provider = Simulator::bind(port, pem.as_deref(), simulator::by_model)?;
    let scheme = if pem.is_some() { "https" } else { "http" };
    let base_url = provider.base_url().replacen("http", scheme, 1);
    output::print(format!("{base_url}\n"))?;
    say(format_args!(
        "a SIMULATED provider; its models are {}, {}",
        simulator::MODELS,
        simulator::FAULTS.join(", ")
    ));
    loop {
        thread::park();
    }
}

struct TerminalStage {
    format: Format,
    /// It serves for as long as it is kept.
    provider: Option<Simulator>,
}

impl TerminalStage {
    fn narrate(&self, words: &str) -> Result<()> {
        if self.format == Format::Text {
            output::print(words)?;
        }
        Ok(())
    }
}

impl Stage for TerminalStage {
    type Error = anyhow::Error;

    fn start_provider(&mut self) -> Result<String> {
        let provider = Simulator::bind(ANY_PORT, None, simulator::by_model)?;
        let base_url = provider.base_url();
        self.provider = Some(provider);
        self.narrate(&format!(
            "The probes are real. The provider is SIMULATED, at {base_url}. Nothing is recorded.\n"
        ))?;
        Ok(base_url)
    }

    fn introduce(&mut self, story: &str) -> Result<()> {
        let comment = Palette::for_stdout().dim(format_args!("# {story}"));
        self.narrate(&format!("\n{comment}\n"))
    }

    fn show(&mut self, result: &Record) -> Result<()> {
        output::print(
            self.format
                .render(slice::from_ref(result), Palette::for_stdout()),
        )?;
        Ok(())
    }
}
