//! `init` looks at what is on this machine, and drafts a first configuration for it.

mod draft;
mod hermes_cron;
mod saving;
mod survey;

pub use self::draft::draft;
pub use self::saving::{SaveError, require_vacant, save};
pub use self::survey::{Survey, SurveyError};
