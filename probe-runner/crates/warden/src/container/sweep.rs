//! Docker cannot kill an exec, so a script finds its processes in the container by a mark, and kills them.

use crate::id;

/// These shell functions find and kill all that carries the mark.
pub const SWEEP_FUNCTIONS: &str = include_str!("sweep.sh");
/// For a second exec, with the mark as its argument, and then `SPARE_DAEMONS` if they are to be left. It exits 0 if it
/// found nothing, and otherwise with 8 plus 1 if it killed some and 2 if it left some.
pub const SWEEP: &str = concat!(
    include_str!("sweep.sh"),
    "_mark=$1 _spares_daemons=$2 _spared= _sessions= _born=0 killed=0 daemons=0; exec 2>/dev/null; ",
    "if look; then sweep || exit 1; killed=1; fi; exit $((killed + daemons ? 8 + killed + 2 * daemons : 0))"
);

pub const SPARE_DAEMONS: &str = "spare-daemons";

pub const MARK_VARIABLE: &str = "PROBE_RUNNER_RUN";

/// What a sweep that finished has done.
pub struct Swept {
    pub killed_some: bool,
    pub left_daemons: bool,
}

impl Swept {
    pub fn from_exit_code(code: i64) -> Option<Self> {
        matches!(code, 0 | 9..=11).then_some(Self {
            killed_some: code & 1 != 0,
            left_daemons: code & 2 != 0,
        })
    }
}

/// A number that can also serve as a resource limit, in KiB, too large to matter.
pub fn new_mark() -> String {
    (1 << 50 | id::entropy() >> 14).to_string()
}
