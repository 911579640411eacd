//! `completions`, `schema` and the man pages, all made from the definitions that the program itself uses.

use std::path::PathBuf;

use anyhow::Result;

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  probe-runner completions zsh > ~/.zfunc/_probe-runner")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  probe-runner schema config > probe-runner.schema.json")]
pub struct SchemaArgs {
    #[arg(value_parser = ["config", "record"])]
    of: String,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  probe-runner man-pages ~/.local/share/man/man1")]
pub struct ManArgs {
    folder: PathBuf,
}

impl CompletionsArgs {
    pub fn run(self, mut command: clap::Command) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "probe-runner", &mut script);
        output::print(String::from_utf8(script)?).map(|_| 0)
    }
}

impl SchemaArgs {
    pub fn run(self) -> Result<u8> {
        let schema = if self.of == "config" {
            schemars::schema_for!(engine::config::TopLevel)
        } else {
            schemars::schema_for!(model::record::Record)
        };
        output::print(serde_json::to_string_pretty(&schema)? + "\n").map(|_| 0)
    }
}

impl ManArgs {
    pub fn run(self, command: clap::Command) -> Result<u8> {
        std::fs::create_dir_all(&self.folder)?;
        Ok(clap_mangen::generate_to(command, self.folder).map(|()| 0)?)
    }
}
