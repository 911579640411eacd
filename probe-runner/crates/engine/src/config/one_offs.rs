//! Runs with no name of their own share a few names, so the last result under one says nothing about any one thing.

#[derive(Clone)]
pub struct OneOffs {
    /// The configuration gives these names a meaning of their own.
    taken: Vec<String>,
}

impl OneOffs {
    pub const COMMAND: &str = "command";
    pub const URL: &str = "url";
    pub const JOB: &str = "timeout";
    pub const CALL: &str = "call";
    /// A probe of one of Hermes's providers has a name that starts with this.
    pub const HERMES_PREFIX: &str = "hermes:";

    pub(super) fn beside<'a>(configured: impl Iterator<Item = &'a String>) -> Self {
        Self {
            taken: configured
                .filter(|name| Self::is_shared(name))
                .cloned()
                .collect(),
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        Self::is_shared(name) && !self.taken.iter().any(|taken| taken == name)
    }

    fn is_shared(name: &str) -> bool {
        [Self::COMMAND, Self::URL, Self::JOB, Self::CALL].contains(&name)
            || name.starts_with(Self::HERMES_PREFIX)
    }
}
