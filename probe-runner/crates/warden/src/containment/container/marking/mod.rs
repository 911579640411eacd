//! A command that is itself `docker exec …` gets a mark, and yields the command that sweeps its container.

mod exec;
mod script;
#[cfg(test)]
mod tests;
mod wrappers;

use std::ffi::OsString;

use self::exec::mark_exec;
use self::script::FirstCommand;
use self::wrappers::{Unwrapped, file_name};
use super::sweep::SWEEP;

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// A script sees this as `$0`.
const SCRIPT_NAME: &str = "probe-runner";

/// If `command` starts with an attached `docker exec`, marks what it will start and returns a command that kills all
/// so marked. That may be behind wrappers, and be the start of a shell's `-c` script.
pub fn mark_command(command: &mut Vec<OsString>, mark: &str) -> Option<Vec<OsString>> {
    let unwrapped = Unwrapped::of(command);
    let into_container = match command.get_mut(unwrapped.program_index..)? {
        [shell, option, script] if SHELLS.contains(&file_name(shell)) && option == "-c" => {
            mark_script(shell, script, mark)?
        }
        _ => mark_exec(command, unwrapped.program_index, mark)?,
    };
    let mut sweep = unwrapped.environment;
    sweep.extend(into_container);
    sweep.extend(["sh", "-c", SWEEP, SCRIPT_NAME, mark].map(OsString::from));
    Some(sweep)
}

/// Marks a script's first command, and returns the words that run another command in its container.
fn mark_script(shell: &OsString, script: &mut OsString, mark: &str) -> Option<Vec<OsString>> {
    let FirstCommand { mut words, rest } = FirstCommand::of(script.to_str()?);
    let unwrapped = Unwrapped::of(&words);
    let mut into_container = unwrapped.environment;
    into_container.extend(mark_exec(&mut words, unwrapped.program_index, mark)?);
    *script = format!("{}{rest}", joined(&words).display()).into();
    // The same shell reads the same words, so that quotes and variables name the same container.
    let sweep_script = format!("{} \"$@\"", joined(&into_container).display());
    Some(vec![
        shell.clone(),
        "-c".into(),
        sweep_script.into(),
        SCRIPT_NAME.into(),
    ])
}

fn joined(words: &[OsString]) -> OsString {
    words.join(" ".as_ref())
}
