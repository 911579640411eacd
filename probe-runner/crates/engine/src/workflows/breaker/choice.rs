//! A name chooses a job's breaker, one model's, or those of all a provider's models.

use model::policy::breaker::BreakerKey;
use model::text::suggest::did_you_mean;
use store::Database;

use crate::breakers::{self, Circuit, Circuits};
use crate::config::{BadVariable, Config};
use crate::context::GeneralMistake;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Mistake(#[from] GeneralMistake),
    #[error(transparent)]
    BadVariable(#[from] BadVariable),
    #[error(transparent)]
    Breakers(#[from] breakers::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("there is no breaker `{name}`{hint}")]
    NoSuchBreaker { name: String, hint: String },
}

#[derive(Clone, Copy)]
pub struct Choice<'a> {
    /// With no name, every breaker is chosen.
    pub name: Option<&'a str>,
}

impl Choice<'_> {
    pub(super) fn includes(self, breaker: &str) -> bool {
        let Some(name) = self.name else { return true };
        breaker == name || BreakerKey::provider_in(breaker) == Some(name)
    }

    /// A name that chooses none is an error.
    pub(super) fn circuits(
        self,
        config: &Config,
        database: &Database,
    ) -> Result<Vec<Circuit>, Error> {
        let mut circuits = Circuits::configured(config)?.all(database)?;
        let is_chosen = |circuit: &Circuit| self.includes(&circuit.key.name);
        if let Some(name) = self.name
            && !circuits.iter().any(is_chosen)
        {
            let known = circuits.iter().map(|circuit| circuit.key.name.as_str());
            return Err(Error::NoSuchBreaker {
                name: name.to_owned(),
                hint: did_you_mean(name, known),
            });
        }
        circuits.retain(is_chosen);
        Ok(circuits)
    }
}
