//! Every table of the file is in one of five sections.

use model::text::suggest::closest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Probes,
    Providers,
    Jobs,
    Notify,
    Guard,
}

impl Section {
    pub const ALL: [Self; 5] = [
        Self::Probes,
        Self::Providers,
        Self::Jobs,
        Self::Notify,
        Self::Guard,
    ];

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
            Self::Guard => "guard",
        }
    }

    /// The tables of `notify` are a list, `guard` is one table, and all others have names.
    pub fn names_its_tables(self) -> bool {
        !matches!(self, Self::Notify | Self::Guard)
    }

    /// Shows how one of its tables begins.
    pub fn example_header(self) -> String {
        let key = self.key();
        match self {
            Self::Notify => format!("[[{key}]]"),
            Self::Guard => format!("[{key}]"),
            Self::Probes | Self::Providers | Self::Jobs => format!("[{key}.NAME]"),
        }
    }
}
