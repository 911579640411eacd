//! These rules say what an error's words mean. A word that could be there in passing counts only under a status that
//! agrees with it.

mod access;
mod load;
mod money;
mod request;
mod size;

use super::rule::{Meaning, Rule};
use super::wording::Wording;

/// The first rule that holds decides, so the order matters both here and within each group.
const IN_ORDER: &[&[Rule]] = &[
    money::PAYMENT_REQUIRED,
    size::STATED,
    money::ALLOWANCES,
    request::CONTENT,
    request::SETTINGS,
    access::RULES,
    load::RULES,
    size::IMPLIED,
    request::VAGUE_TYPES,
];

fn all() -> impl Iterator<Item = &'static Rule> {
    IN_ORDER.iter().copied().flatten()
}

pub fn meaning(wording: &Wording, status: Option<u16>) -> Option<Meaning> {
    let rule = all().find(|rule| rule.holds(wording, status))?;
    Some(rule.meaning)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classify::rule::Words;

    #[test]
    fn every_phrase_is_written_so_that_it_can_match() {
        for rule in all() {
            let phrases = match rule.words {
                Words::OneOf(phrases) => phrases.to_vec(),
                Words::Near(first, second) | Words::Both(first, second) => [first, second].concat(),
            };
            for phrase in phrases {
                assert!(Wording::of(phrase).has(&[phrase]), "{phrase}");
            }
        }
    }
}
