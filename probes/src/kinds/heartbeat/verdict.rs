//! The three signals together tell a healthy job from a stuck one and a dead one.

use model::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Beat {
    Fresh,
    OldOrMissing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Moving,
    /// The output is frozen or is not watched, and nothing requires it to move.
    Still,
    /// The output is required to move, and has not.
    Overdue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Process {
    Alive,
    Gone,
    Unknown,
}

pub fn reason(beat: Beat, output: Output, process: Process) -> Reason {
    match (beat, output, process) {
        (_, Output::Moving, _) | (Beat::Fresh, Output::Still, _) => Reason::Ok,
        (Beat::Fresh, Output::Overdue, _) => Reason::Empty,
        (Beat::OldOrMissing, _, Process::Alive) => Reason::Stuck,
        (Beat::OldOrMissing, _, Process::Gone) => Reason::Zombie,
        (Beat::OldOrMissing, _, Process::Unknown) => Reason::Stale,
    }
}

/// Says whether a newer file, had we been able to see one, would change the verdict.
pub fn rests_on_output(beat: Beat, output: Output) -> bool {
    reason(beat, output, Process::Unknown) != reason(beat, Output::Moving, Process::Unknown)
}

/// Says whether a process, had we been able to see one, would change the verdict.
pub fn rests_on_process(beat: Beat, output: Output) -> bool {
    reason(beat, output, Process::Alive) != reason(beat, output, Process::Gone)
}

#[cfg(test)]
mod tests {
    use super::Beat::{Fresh, OldOrMissing};
    use super::Output::{Moving, Overdue, Still};
    use super::Process::{Alive, Gone, Unknown};
    use super::*;

    const ANY_PROCESS: &[Process] = &[Alive, Gone, Unknown];

    #[test]
    fn every_combination_of_signals_has_its_reason() {
        for (beat, output, processes, expected) in [
            (Fresh, Moving, ANY_PROCESS, Reason::Ok),
            (Fresh, Still, ANY_PROCESS, Reason::Ok),
            (Fresh, Overdue, ANY_PROCESS, Reason::Empty),
            (OldOrMissing, Moving, ANY_PROCESS, Reason::Ok),
            (OldOrMissing, Still, &[Alive], Reason::Stuck),
            (OldOrMissing, Still, &[Gone], Reason::Zombie),
            (OldOrMissing, Still, &[Unknown], Reason::Stale),
            (OldOrMissing, Overdue, &[Alive], Reason::Stuck),
            (OldOrMissing, Overdue, &[Gone], Reason::Zombie),
            (OldOrMissing, Overdue, &[Unknown], Reason::Stale),
        ] {
            for &process in processes {
                assert_eq!(
                    reason(beat, output, process),
                    expected,
                    "{beat:?}, {output:?}, {process:?}"
                );
            }
        }
    }

    #[test]
    fn a_hidden_signal_matters_only_where_it_could_change_the_verdict() {
        for (beat, output, on_output, on_process) in [
            (Fresh, Moving, false, false),
            (Fresh, Still, false, false),
            (Fresh, Overdue, true, false),
            (OldOrMissing, Moving, false, false),
            (OldOrMissing, Still, true, true),
            (OldOrMissing, Overdue, true, true),
        ] {
            assert_eq!(
                rests_on_output(beat, output),
                on_output,
                "{beat:?}, {output:?}"
            );
            assert_eq!(
                rests_on_process(beat, output),
                on_process,
                "{beat:?}, {output:?}"
            );
        }
    }
}
