//! A link is the way from this machine to one provider. Sleep and a change of network break it, which is not the
//! provider's fault.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use model::address;
use model::finding::Finding;
use model::observation::Observation;
use model::policy::verdict;
use model::reason::Reason;
use model::sleep_log::{SHORTEST_SLEEP, SleepLog};
use model::time::Millis;
use probes::net::{Network, Pool};
use url::Url;
use warden::{clock, sys};

pub struct Link {
    pub pool: Pool,
    leaves_this_machine: bool,
    last_used_in: Cell<Circumstances>,
    sleep_log: RefCell<SleepLog>,
}

#[derive(Clone, Copy)]
pub struct Circumstances {
    at: Millis,
    asleep: Duration,
    /// A link over loopback depends on none.
    network: Option<Network>,
}

impl Link {
    pub fn to(url: &Url) -> Self {
        let leaves_this_machine = !address::is_loopback(url);
        let mut sleep_log = SleepLog::default();
        clock::update_sleep_log(&mut sleep_log);
        Self {
            pool: Pool::default(),
            leaves_this_machine,
            last_used_in: Cell::new(Circumstances::now(leaves_this_machine)),
            sleep_log: RefCell::new(sleep_log),
        }
    }

    /// Forgets the connections that may have died unnoticed, and gives the circumstances in which a request begins.
    pub fn prepare(&self) -> Circumstances {
        let now = Circumstances::now(self.leaves_this_machine);
        let earlier = self.last_used_in.replace(now);
        if now.slept_since(earlier) >= SHORTEST_SLEEP || now.network != earlier.network {
            self.pool.clear();
        }
        clock::update_sleep_log(&mut self.sleep_log.borrow_mut());
        now
    }

    /// Withdraws a failure that this machine may have caused since the request began.
    pub fn excuse(&self, seen: &mut Observation, began_in: Circumstances) {
        if !seen.reason().sleep_explains() || seen.relayed.has_error_status {
            return;
        }
        let now = Circumstances::now(self.leaves_this_machine);
        if now.network != began_in.network {
            let what_was_seen = &seen.finding.summary;
            let summary =
                format!("this machine's network changed, so this is not judged: {what_was_seen}");
            seen.finding = Finding::new(Reason::Offline, summary);
            return;
        }
        let has_just_woken = self.sleep_log.borrow().woke_shortly_before(began_in.at);
        verdict::excuse_sleep(seen, now.slept_since(began_in), has_just_woken);
    }
}

impl Circumstances {
    fn now(leaves_this_machine: bool) -> Self {
        Self {
            at: clock::now(),
            asleep: sys::time_asleep(),
            network: leaves_this_machine.then(Network::now),
        }
    }

    fn slept_since(self, earlier: Self) -> Duration {
        self.asleep.saturating_sub(earlier.asleep)
    }
}
