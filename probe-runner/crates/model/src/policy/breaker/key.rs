//! Two configurations, or two addresses of a provider, may use one name and must not share its breaker.

/// No name holds this, and no scope of a provider does.
const SEPARATOR: char = '\n';

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BreakerKey {
    pub name: String,
    /// This is a job's configuration, or a provider's origin. What was stored with none counts in every scope.
    pub scope: Option<String>,
}

impl BreakerKey {
    pub fn of_provider(provider: &str, model: &str, origin: Option<&str>) -> Self {
        Self {
            name: format!("{provider}/{model}"),
            scope: origin.map(str::to_owned),
        }
    }

    /// A provider's breakers are named `PROVIDER/MODEL`, and no job's name has a slash.
    pub fn provider_in(name: &str) -> Option<&str> {
        name.split_once('/').map(|(provider, _)| provider)
    }

    pub fn to_stored(&self) -> String {
        match &self.scope {
            Some(scope) => format!("{}{SEPARATOR}{scope}", self.name),
            None => self.name.clone(),
        }
    }

    pub fn from_stored(stored: &str) -> Self {
        let (name, scope) = match stored.rsplit_once(SEPARATOR) {
            Some((name, scope)) => (name, Some(scope.to_owned())),
            None => (stored, None),
        };
        Self {
            name: name.to_owned(),
            scope,
        }
    }
}
