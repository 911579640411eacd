//! Two configurations, or two addresses, may use one name and must not share its breaker.

/// No name holds this, and no scope of a provider does.
const SEPARATOR: char = '\n';

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BreakerKey {
    pub name: String,
    /// This is a job's configuration, or a provider's origin. What was stored with none counts in every scope.
    pub scope: Option<String>,
    /// This is the id of a job's aim. What was stored with none counts at every aim.
    pub aim: Option<String>,
}

impl BreakerKey {
    pub fn of_provider(provider: &str, model: &str, origin: Option<&str>) -> Self {
        Self {
            name: format!("{provider}/{model}"),
            scope: origin.map(str::to_owned),
            aim: None,
        }
    }

    /// A provider's breakers are named `PROVIDER/MODEL`, and no job's name has a slash.
    pub fn provider_in(name: &str) -> Option<&str> {
        name.split_once('/').map(|(provider, _)| provider)
    }

    pub fn to_stored(&self) -> String {
        self.stored_forms().next().unwrap_or_default()
    }

    /// Gives its own stored form, and then those of the wider keys whose breaker it starts from.
    pub fn stored_forms(&self) -> impl Iterator<Item = String> {
        let mut forms = vec![self.name.clone()];
        for part in [&self.scope, &self.aim].into_iter().flatten() {
            forms.push(format!("{}{SEPARATOR}{part}", forms[forms.len() - 1]));
        }
        forms.into_iter().rev()
    }

    /// Reads a provider's key.
    pub fn from_stored(stored: &str) -> Self {
        let (name, scope) = match stored.rsplit_once(SEPARATOR) {
            Some((name, scope)) => (name, Some(scope.to_owned())),
            None => (stored, None),
        };
        Self {
            name: name.to_owned(),
            scope,
            aim: None,
        }
    }
}
