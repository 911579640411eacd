//! People and monitors are told what happened. Nothing here changes a verdict, and all of it ends within ten seconds.

mod channel;
mod due;
mod message;
mod news;
mod notifier;
mod ping;
mod request;

pub use self::channel::{Channel, PAUSE_AFTER_FAILURE, Transport, Undelivered};
pub use self::news::News;
pub use self::notifier::{Notifier, on_change};
