//! A unit is planned when its turn comes, and remembers what became of it.

use std::borrow::Borrow;
use std::cell::{Cell, RefCell};

use model::finding::Failure;
use model::kind::Kind;
use model::limits::Limits;
use model::recipe::Recipe;
use model::record::Record;
use model::text::errors::with_causes;
use probes::kind::{KindRules, USUAL_TIMEOUT};
use probes::kinds::llm;
use probes::llm::call::Author;
use probes::work::Work;

use super::account::{Fate, UnitAccount};
use super::preparation::{Preparation, Readiness, Unprepared, prepare};
use super::providers::Providers;
use super::unit_files::UnitFiles;
use crate::config::OneOffs;
use crate::plan::{Plan, Purpose};

const RULES: KindRules = KindRules::of(Kind::CALL).advising(llm::advice);

pub struct Unit {
    files: UnitFiles,
    fate: RefCell<Fate>,
    has_set_reply_aside: Cell<bool>,
}

pub struct UnitPlan<'a> {
    pub unit: &'a Unit,
    plan: Plan,
}

impl Borrow<Plan> for UnitPlan<'_> {
    fn borrow(&self) -> &Plan {
        &self.plan
    }
}

impl Unit {
    pub fn new(files: UnitFiles) -> Self {
        Self {
            files,
            fate: RefCell::default(),
            has_set_reply_aside: Cell::new(false),
        }
    }

    /// Gives `None` if the unit is finished. If an author is `required`, nobody else's reply counts.
    pub async fn plan(
        &self,
        providers: &Providers,
        required: Option<Author>,
    ) -> Option<UnitPlan<'_>> {
        let preparation = self.prepare_off_the_loop(required).await;
        self.has_set_reply_aside
            .set(preparation.has_set_reply_aside);
        let mut recipe = match preparation.readiness {
            Ok(Readiness::Finished) => {
                self.fate.replace(Fate::Skipped);
                return None;
            }
            Ok(Readiness::Checkpointed {
                chars,
                allows_streaming,
            }) => providers.recipe(chars, |mut endpoint, author| {
                endpoint.stream &= allows_streaming;
                self.files.task(endpoint, author)
            }),
            Err(why) => self.failing_recipe(&why),
        };
        recipe.details.unit = Some(self.files.input.to_string_lossy().into_owned());
        Some(UnitPlan {
            unit: self,
            plan: Plan::new(OneOffs::CALL, RULES, Purpose::OneOff, recipe),
        })
    }

    pub fn finish(&self, record: Record) {
        self.files.note_result(&record);
        self.fate.replace(Fate::of(record));
    }

    pub fn into_account(self) -> UnitAccount {
        let has_set_reply_aside = self.has_set_reply_aside.get();
        UnitAccount {
            fate: self.fate.into_inner(),
            provenance: self.files.provenance(),
            reply_set_aside: has_set_reply_aside.then(|| self.files.previous_reply()),
            input: self.files.input,
        }
    }

    async fn prepare_off_the_loop(&self, required: Option<Author>) -> Preparation {
        let files = self.files.clone();
        let preparing = tokio::task::spawn_blocking(move || prepare(&files, required.as_ref()));
        preparing.await.expect("nothing cancels the preparation")
    }

    fn failing_recipe(&self, why: &Unprepared) -> Recipe<Work> {
        let summary = format!("{}: {}", self.files.input.display(), with_causes(why));
        let failure =
            Failure::config(summary).advise("Fix the file, and run the same command again.");
        Recipe::new(Err(failure), Limits::once(USUAL_TIMEOUT))
    }
}
