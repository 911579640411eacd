//! Just before its turn, a unit is found to be finished, or gets its checkpoint. All of this waits for the disk.

use std::io;
use std::path::PathBuf;

use probes::llm::call::{Author, UnitRequest, read_checkpoint};
use warden::files;

use super::input::{BadInput, Input};
use super::unit_files::UnitFiles;

const OWNER_ONLY: u32 = 0o600;

#[derive(Debug, thiserror::Error)]
pub enum Unprepared {
    #[error(transparent)]
    Input(#[from] BadInput),
    #[error("cannot move {} aside", path.display())]
    CannotClear { path: PathBuf, source: io::Error },
    #[error("cannot write {}", path.display())]
    CannotCheckpoint { path: PathBuf, source: io::Error },
}

pub enum Readiness {
    /// Its checkpoint is this very request, and it has a reply.
    Finished,
    Checkpointed {
        chars: u64,
        allows_streaming: bool,
    },
}

pub struct Preparation {
    pub readiness: Result<Readiness, Unprepared>,
    /// An earlier reply was moved out of the way, even if a later step then failed.
    pub has_set_reply_aside: bool,
}

/// If an author is `required`, nobody else's reply counts.
pub fn prepare(unit: &UnitFiles, required: Option<&Author>) -> Preparation {
    let had_reply = unit.reply().exists();
    let readiness = make_ready(unit, required);
    Preparation {
        readiness,
        has_set_reply_aside: had_reply && !unit.reply().exists(),
    }
}

fn make_ready(unit: &UnitFiles, required: Option<&Author>) -> Result<Readiness, Unprepared> {
    let input = Input::read(&unit.input)?;
    let earlier = read_checkpoint(&unit.checkpoint());
    let is_unchanged = earlier.is_ok_and(|earlier| earlier == input.request);
    if is_unchanged && has_reply_by(unit, required) {
        return Ok(Readiness::Finished);
    }
    // This comes first, or a kill in between would leave the old reply standing for the new request.
    clear_answer(unit).map_err(|source| Unprepared::CannotClear {
        path: unit.reply(),
        source,
    })?;
    if !is_unchanged {
        write_checkpoint(unit, &input.request).map_err(|source| Unprepared::CannotCheckpoint {
            path: unit.checkpoint(),
            source,
        })?;
    }
    Ok(Readiness::Checkpointed {
        chars: input.chars,
        allows_streaming: input.allows_streaming(),
    })
}

fn has_reply_by(unit: &UnitFiles, required: Option<&Author>) -> bool {
    if !unit.reply().exists() {
        return false;
    }
    let Some(required) = required else {
        return true;
    };
    let provenance = unit.provenance();
    provenance.is_some_and(|provenance| provenance.author == *required)
}

fn clear_answer(unit: &UnitFiles) -> io::Result<()> {
    if unit.reply().exists() {
        unit.set_answer_aside()
    } else {
        unit.remove_unfinished_answer()
    }
}

fn write_checkpoint(unit: &UnitFiles, request: &UnitRequest) -> io::Result<()> {
    let bytes = serde_json::to_vec(request)?;
    files::write_atomically(&unit.checkpoint(), &bytes, OWNER_ONLY)
}
