//! `hermes skill` prints, or installs, a skill that teaches Hermes's agent the runbook.

use anyhow::Result;
use hermes::skill;
use model::text::escape::{plain, shell_line};
use serde_json::json;

use crate::cli::invocation::Invocation;
use crate::cli::own_command::OwnCommand;
use crate::output;

const TEMPLATE: &str = include_str!("skill.md");

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  probe-runner hermes skill --yes\n\nInstall it again if you move probe-runner or its configuration."
)]
pub struct Args {
    /// Install it in the Hermes home; without this it is only printed
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Result<u8> {
        let context = &invocation.context;
        // The agent's terminal may have neither our folder on its path nor the user's variables.
        let words = OwnCommand::new(context, &context.read_config(), &["--format", "json"])?
            .keeping_to_profile(context)
            .into_words();
        let text = TEMPLATE.replace(
            "{probe-runner}",
            &shell_line(words.iter().map(String::as_str)),
        );
        let installed = self
            .yes
            .then(|| skill::install(&context.hermes, &text))
            .transpose()?;
        let path = installed
            .as_ref()
            .map(|installed| installed.path.to_string_lossy());
        let backup = installed
            .as_ref()
            .and_then(|installed| Some(installed.backup.as_ref()?.to_string_lossy()));
        if invocation.is_json() {
            output::print_json(&json!({ "skill": text, "path": path, "backup": backup }))?;
        } else if let Some(path) = path {
            let saved = backup
                .map_or_default(|folder| format!(" The one that it replaced is in {folder}."));
            output::print(plain(&format!("Installed {path}.{saved}")) + "\n")?;
        } else {
            output::print(text)?;
        }
        Ok(0)
    }
}
