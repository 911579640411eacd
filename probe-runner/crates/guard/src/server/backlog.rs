//! Calls are stored, and their providers' outages told, in batches and after their clients have had their replies.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use engine::session::Session;
use model::policy::guard::GuardCall;
use model::record::Record;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::routes::Routes;

const STORING_DELAY: Duration = Duration::from_millis(250);
const TELLING_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Backlog {
    has_unstored: Notify,
    has_untold: Notify,
    /// This is the latest call under each name that says anything about its provider.
    untold: RefCell<BTreeMap<String, Record>>,
    closing: CancellationToken,
}

impl Backlog {
    pub fn note(&self, record: Record) {
        self.has_unstored.notify_one();
        if GuardCall::of(&record)
            .and_then(GuardCall::provider_reason)
            .is_some()
        {
            self.untold
                .borrow_mut()
                .insert(record.probe.clone(), record);
            self.has_untold.notify_one();
        }
    }

    pub fn close(&self) {
        self.closing.cancel();
    }

    /// Ends once it is closed, and all that was noted has been dealt with.
    pub async fn keep(&self, session: &Session<'_>, routes: impl Fn() -> Rc<Routes>) {
        let store = async || session.recorder().commit().await;
        let tell = async || {
            let results: Vec<_> = self.untold.take().into_values().collect();
            if !results.is_empty() {
                let routes = routes();
                session
                    .tell(&routes.notifier, &routes.redactor, &results)
                    .await;
            }
        };
        tokio::join!(
            self.repeat(&self.has_unstored, STORING_DELAY, store),
            self.repeat(&self.has_untold, TELLING_DELAY, tell),
        );
    }

    async fn repeat(&self, has_work: &Notify, delay: Duration, work: impl AsyncFn()) {
        loop {
            self.closing.run_until_cancelled(has_work.notified()).await;
            // More calls may end meanwhile, and share the work.
            let is_last = timeout(delay, self.closing.cancelled()).await.is_ok();
            work().await;
            if is_last {
                return;
            }
        }
    }
}
