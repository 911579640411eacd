//! A probe's `expect` table says what a success looks like.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pattern::{Minimums, Pattern};
use crate::values::Several;

/// What must hold for a run to count as a success.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// The exit codes that mean success (default 0).
    pub exit_code: Several<i32>,
    /// The HTTP statuses that mean success (default 200 to 299).
    pub status: Several<u16>,
    /// Patterns that must appear.
    pub matches: Several<Pattern>,
    /// Patterns that must not appear.
    pub not_matches: Several<Pattern>,
    /// Patterns whose first group, in their last match, must be at least the given number.
    #[schemars(with = "BTreeMap<String, f64>")]
    pub min: Minimums,
}

/// This says how well a body must be understood for patterns to be trusted on it. The least need comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    /// ASCII that is found is there, whatever surrounds it.
    FindAscii,
    /// ASCII that is not found is absent only if the body is text.
    RuleOutAscii,
    /// Other letters can be neither found nor ruled out unless every byte was decoded.
    ReadUnicode,
}

impl Expect {
    pub fn accepts_exit(&self, code: i32) -> bool {
        if self.exit_code.0.is_empty() {
            code == 0
        } else {
            self.exit_code.0.contains(&code)
        }
    }

    pub fn reads_output(&self) -> bool {
        self.patterns().next().is_some()
    }

    /// There is no need if there is no pattern.
    pub fn need(&self) -> Option<Need> {
        if !self.reads_output() {
            None
        } else if !self.patterns().all(Pattern::is_ascii) {
            Some(Need::ReadUnicode)
        } else if self.not_matches.0.is_empty() {
            Some(Need::FindAscii)
        } else {
            Some(Need::RuleOutAscii)
        }
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let of_minimums = self.min.0.iter().map(|minimum| &minimum.pattern);
        self.matches
            .0
            .iter()
            .chain(&self.not_matches.0)
            .chain(of_minimums)
    }
}
