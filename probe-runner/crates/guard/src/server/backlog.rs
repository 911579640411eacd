//! Calls are stored, and their providers' incidents told, in batches and after their clients have had their replies.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use engine::notify::PAUSE_AFTER_FAILURE;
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
    /// For each provider and model, this is the latest call that says anything about its health.
    untold: RefCell<BTreeMap<(String, String), Record>>,
    closing: CancellationToken,
}

impl Backlog {
    pub fn note(&self, record: Record) {
        self.has_unstored.notify_one();
        if let Some(call) = GuardCall::of(&record)
            && call.provider_reason().is_some()
        {
            let subject = (record.probe.clone(), call.model().to_owned());
            self.untold.borrow_mut().insert(subject, record);
            self.has_untold.notify_one();
        }
    }

    pub fn close(&self) {
        self.closing.cancel();
    }

    /// Ends once it is closed, and all that was noted has been dealt with.
    pub async fn keep(&self, session: &Session<'_>, routes: impl Fn() -> Rc<Routes>) {
        let has_unstored = async || self.has_unstored.notified().await;
        let has_untold = async || {
            // Time alone makes a probe overdue, ends a silence, and lets a failed delivery be tried again.
            let _ = timeout(PAUSE_AFTER_FAILURE, self.has_untold.notified()).await;
        };
        let store = async || session.recorder().commit().await;
        let tell = async || self.tell(session, &routes()).await;
        tokio::join!(
            self.repeat(has_unstored, STORING_DELAY, store),
            self.repeat(has_untold, TELLING_DELAY, tell),
        );
    }

    async fn repeat(&self, has_work: impl AsyncFn(), delay: Duration, work: impl AsyncFn()) {
        loop {
            self.closing.run_until_cancelled(has_work()).await;
            // More calls may end meanwhile, and share the work.
            let is_last = timeout(delay, self.closing.cancelled()).await.is_ok();
            work().await;
            if is_last {
                return;
            }
        }
    }

    async fn tell(&self, session: &Session<'_>, routes: &Routes) {
        let results: Vec<_> = self.untold.take().into_values().collect();
        let has_nothing_to_add = results.is_empty() && self.closing.is_cancelled();
        if has_nothing_to_add || routes.notifier.channels.is_empty() {
            return;
        }
        // Each of these calls is judged with the others, which must therefore be stored.
        session.recorder().commit().await;
        session
            .tell(&routes.notifier, &routes.redactor, &results)
            .await;
    }
}
