use engine::workflows::call::{Account, Fate, UnitAccount};
use insta::assert_snapshot;
use model::reason::Status;
use probes::llm::call::{Author, Provenance};

use super::fixtures::{HOSTILE, failing};
use crate::output::call;

fn author(provider: &str) -> Author {
    Author {
        provider: provider.to_owned(),
        host: format!("{provider}.example"),
        model: "large".to_owned(),
    }
}

fn unit(input: &str, fate: Fate, provenance: Option<Provenance>) -> UnitAccount {
    UnitAccount {
        input: input.into(),
        fate,
        provenance,
        reply_set_aside: None,
    }
}

fn account_of(units: Vec<UnitAccount>) -> String {
    let asked = Some(author("ark"));
    call::account(&Account { units, asked })
}

#[test]
fn a_complete_account_is_one_line() {
    let answered = unit("01.txt", Fate::Answered(Status::Ok), None);
    assert_eq!(account_of(vec![answered]), "1 of 1 unit done");
}

#[test]
fn a_partial_account_lists_every_unit_and_what_done_would_hide() {
    let capped_elsewhere = Provenance {
        author: author("deepseek"),
        capped: true,
    };
    let mut redone = unit("02.txt", Fate::Answered(Status::Ok), None);
    redone.reply_set_aside = Some("/out/02.txt.reply.previous".into());
    assert_snapshot!(account_of(vec![
        unit("01.txt", Fate::Skipped, Some(capped_elsewhere)),
        redone,
        unit("03.txt", Fate::Unanswered(Box::new(failing())), None),
        unit(HOSTILE, Fate::NotStarted, None),
    ]));
}
