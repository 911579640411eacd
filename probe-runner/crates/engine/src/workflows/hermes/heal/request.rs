//! A request says how a step is to be taken.

use std::num::NonZeroUsize;

use probes::resolve::Overrides;

use crate::workflows::hermes::consent::Consent;

pub struct Request {
    pub batch_size: NonZeroUsize,
    pub overrides: Overrides,
    /// Without it nothing is recorded, told, probed or re-run.
    pub consent: Consent,
}
