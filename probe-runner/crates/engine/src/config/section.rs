//! Every table of the file is in one of four sections.

use model::text::suggest::closest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Probes,
    Providers,
    Jobs,
    Notify,
}

impl Section {
    pub const ALL: [Self; 4] = [Self::Probes, Self::Providers, Self::Jobs, Self::Notify];

    /// Gives the section that has this key, or one very like it.
    pub fn meant_by(key: &str) -> Option<Self> {
        let meant = closest(key, Self::ALL.map(Self::key))?;
        Self::ALL.into_iter().find(|section| section.key() == meant)
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Probes => "probes",
            Self::Providers => "providers",
            Self::Jobs => "jobs",
            Self::Notify => "notify",
        }
    }

    /// The tables of `notify` are a list, and all others have names.
    pub fn names_its_tables(self) -> bool {
        self != Self::Notify
    }

    /// Shows how one of its tables begins.
    pub fn example_header(self) -> String {
        if self.names_its_tables() {
            format!("[{}.NAME]", self.key())
        } else {
            format!("[[{}]]", self.key())
        }
    }
}
