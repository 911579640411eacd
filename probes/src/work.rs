//! Work is what one attempt of a probe does: it runs a user's command, or a built-in task.

use std::rc::Rc;

use model::expect::Expect;
use model::finding::Failure;
use model::recipe::Fact;
use warden::sys::Launch;

use crate::task::{AnyTask, Task};

/// The shell runs these itself, so no program has to exist for them.
const SHELL_WORDS: &str = ". case cd command eval exec exit export for if kill read set source trap type ulimit umask unset until wait while";

#[derive(Clone, Debug)]
pub struct Work {
    pub program: Program,
    pub expect: Expect,
}

#[derive(Clone, Debug)]
pub enum Program {
    Command {
        launch: Launch,
        stdin: Option<Vec<u8>>,
    },
    BuiltIn(Rc<dyn AnyTask>),
}

impl Work {
    pub fn command(launch: Launch, stdin: Option<Vec<u8>>) -> Self {
        Self {
            program: Program::Command { launch, stdin },
            expect: Expect::default(),
        }
    }

    pub fn built_in(task: impl Task) -> Self {
        Self {
            program: Program::BuiltIn(Rc::new(task)),
            expect: Expect::default(),
        }
    }

    pub fn expecting(self, expect: &Expect) -> Self {
        Self {
            expect: expect.clone(),
            ..self
        }
    }

    /// Says what it depends on in its surroundings, or why it cannot run, without running it.
    pub fn facts(&self) -> Result<Vec<Fact>, Failure> {
        match &self.program {
            Program::Command { launch, .. } => Ok(vec![("program", find_program(launch)?)]),
            Program::BuiltIn(task) => task.facts(),
        }
    }
}

/// Says where a command's program is. For a shell line, that is the program that it plainly starts with.
pub fn find_program(launch: &Launch) -> Result<String, Failure> {
    let mut launch = launch.clone();
    if let Some(program) = first_program_of_script(&launch) {
        launch.program = program.into();
    }
    let folder = launch.cwd.clone().unwrap_or_default();
    match launch.locate().map(|path| folder.join(path)) {
        Ok(path) if path.is_file() => Ok(path.display().to_string()),
        _ => Err(Failure::config(format!(
            "the program {} was not found",
            launch.program.display()
        ))
        .advise("Give its full path, or set PATH in the probe's `env`.")),
    }
}

fn first_program_of_script(launch: &Launch) -> Option<&str> {
    let [_, option, script, ..] = &launch.arguments[..] else {
        return None;
    };
    if launch.program != "sh" || option != "-c" {
        return None;
    }
    let word = script.to_str()?.split_whitespace().next()?;
    let is_plain = word
        .chars()
        .all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    let is_shells_own = SHELL_WORDS.split(' ').any(|own| own == word);
    (is_plain && !is_shells_own).then_some(word)
}
