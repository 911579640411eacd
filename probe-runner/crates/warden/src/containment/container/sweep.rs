//! Docker cannot kill an exec, so a script finds its processes in the container by a mark, and kills them.

use crate::services::id;

/// These shell functions find and kill all that carries the mark.
pub const SWEEP_FUNCTIONS: &str = include_str!("sweep.sh");
/// A second exec runs this, with the mark as its argument, and then `SPARE_DAEMONS` if they are to be left. It exits 0
/// if it found nothing, and otherwise with 8 plus 1 if it killed some and 2 if it left some.
pub const SWEEP: &str = concat!(
    include_str!("sweep.sh"),
    "_mark=$1 _spares_daemons=$2 _spared= _sessions= _born=0 killed=0 daemons=0; exec 2>/dev/null; ",
    "if look; then sweep || exit 1; killed=1; fi; exit $((killed + daemons ? 8 + killed + 2 * daemons : 0))"
);

pub(crate) const SPARE_DAEMONS: &str = "spare-daemons";

pub const MARK_VARIABLE: &str = "PROBE_RUNNER_RUN";

const KILLED_SOME: i64 = 1;
const LEFT_DAEMONS: i64 = 2;
/// Every mark has this bit set, and random bits below it.
const MARK_BITS: u32 = 50;

/// This is what a sweep that finished has done.
pub struct Swept {
    pub killed_some: bool,
    pub left_daemons: bool,
}

impl Swept {
    /// Gives `None` if the sweep did not finish, or never ran.
    pub fn from_exit_code(code: i64) -> Option<Self> {
        if !matches!(code, 0 | 9..=11) {
            return None;
        }
        Some(Self {
            killed_some: code & KILLED_SOME != 0,
            left_daemons: code & LEFT_DAEMONS != 0,
        })
    }
}

/// Gives a number that can also serve as a resource limit, in KiB, too large to matter.
pub fn new_mark() -> String {
    let random = id::entropy() >> (u64::BITS - MARK_BITS);
    ((1 << MARK_BITS) | random).to_string()
}

/// Gives the word that sets the mark in a command's environment.
pub(crate) fn mark_assignment(mark: &str) -> String {
    format!("{MARK_VARIABLE}={mark}")
}
