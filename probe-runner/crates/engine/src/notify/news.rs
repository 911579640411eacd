//! A piece of news is what one channel is to be told about one probe.

use model::policy::alerts::{Notice, Outage};
use model::record::Record;
use model::text::escape::plain;
use model::text::human;
use model::time;
use warden::clock;

#[derive(Clone)]
pub struct News {
    pub notice: Notice,
    pub outage: Outage,
    pub record: Record,
    /// The guard has spent this many tokens on fallbacks during the outage.
    pub fallback_tokens: u64,
}

impl News {
    pub fn headline(&self) -> String {
        let event = self.event();
        match self.fallback_tokens {
            0 => event,
            tokens => format!(
                "{event} (fallbacks have cost {} tokens)",
                human::count(tokens)
            ),
        }
    }

    fn event(&self) -> String {
        let name = plain(&self.record.probe);
        let status = self.record.status.name().to_uppercase();
        let since = clock::local_text(self.outage.since);
        let lasted = human::duration(time::between(self.outage.since, self.record.started_at.0));
        match self.notice {
            Notice::Alert => format!("{status} {name} since {since}"),
            Notice::Reminder => format!("STILL {status} {name} since {since}"),
            Notice::Recovery if self.outage.told_at.is_none() => {
                format!(
                    "RECOVERED {name} after failing for {lasted} from {since}; that alert never got through"
                )
            }
            Notice::Recovery => format!("RECOVERED {name} after {lasted}"),
        }
    }
}
