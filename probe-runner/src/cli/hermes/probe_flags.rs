//! These flags say how a provider is probed before jobs are sent to it.

use model::provider::size::Size;
use probes::resolve::Overrides;

use crate::cli::flags::LimitFlags;

/// How a provider is probed before jobs are sent to it.
#[derive(Clone, clap::Args)]
pub struct ProbeFlags {
    /// How much the probe sends [default: what the jobs send]
    #[arg(long)]
    size: Option<Size>,
    #[command(flatten)]
    limits: LimitFlags,
}

impl ProbeFlags {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            limits: self.limits.overrides(),
            size: self.size,
            ..Overrides::default()
        }
    }
}
