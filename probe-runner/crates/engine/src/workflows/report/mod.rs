//! `report` reads the present state, and boils a period of history down to what one page can show.

mod digest;
mod track;

use std::time::Duration;

use jiff::tz::TimeZone;
use warden::clock;

use crate::context::Context;
use crate::overview::{self, Overview};

pub use self::digest::Digest;
pub use self::track::{BUCKETS, Bucket, Stretch, Track};

pub struct Report {
    pub overview: Overview,
    pub digest: Digest,
}

pub fn read(context: &Context, period: Duration) -> Result<Report, overview::Error> {
    let config = context.load_what_is_right();
    let store = context.store(&config);
    let overview = Overview::read(&config, &store, &[])?;
    let database = store.read()?;
    let digest = Digest::read(&database, period, clock::now(), &TimeZone::system())?;
    Ok(Report { overview, digest })
}
