//! People and monitors are told what happened. Nothing here changes a verdict.
//!
//! What is to be told is the business of [`model::policy::incidents`]. `review` applies that for one channel, with
//! the results that `feed` reads. `news` and `wording` make a message of what is due, and `notifier` takes it to each `channel`.

mod channel;
mod feed;
mod listings;
mod message;
mod news;
mod notifier;
mod on_change;
mod ping;
mod request;
mod review;
mod subscription;
mod wave_wording;
mod wording;

pub use self::channel::{Channel, PAUSE_AFTER_FAILURE, Transport, Undelivered};
pub use self::news::{Item, News};
pub use self::notifier::{ChannelTrouble, Notifier};
pub use self::on_change::on_change;
pub use self::wording::headline;
