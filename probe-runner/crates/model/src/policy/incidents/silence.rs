//! A silence holds messages back for a while. Results are still recorded and judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::time::Millis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Silence {
    pub since: Millis,
    pub until: Millis,
    pub reason: Option<String>,
}

/// Those that have ended are kept, since they say what was held back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Silences {
    pub of_everything: Option<Silence>,
    pub by_name: BTreeMap<String, Silence>,
}

impl Silence {
    pub fn is_on(&self, now: Millis) -> bool {
        now < self.until
    }
}

impl Silences {
    /// Gives the silence over a name that ends last.
    pub fn over(&self, name: &str) -> Option<&Silence> {
        self.all_over(name).max_by_key(|silence| silence.until)
    }

    pub(super) fn covered(&self, name: &str, moment: Millis) -> bool {
        self.all_over(name)
            .any(|silence| (silence.since..silence.until).contains(&moment))
    }

    /// Silences these names, or everything if there are none.
    pub fn begin(&mut self, names: &[String], silence: &Silence) {
        // To extend a silence must not uncover what it has held so far.
        let extended = |earlier: Option<&Silence>| match earlier {
            Some(earlier) if earlier.is_on(silence.since) => Silence {
                since: earlier.since,
                ..silence.clone()
            },
            _ => silence.clone(),
        };
        if names.is_empty() {
            self.of_everything = Some(extended(self.of_everything.as_ref()));
        }
        for name in names {
            self.by_name
                .insert(name.clone(), extended(self.by_name.get(name)));
        }
    }

    /// Ends the silences of these names, or every silence if there are none. Says how many were on.
    pub fn end(&mut self, names: &[String], now: Millis) -> usize {
        let of_everything = self.of_everything.iter_mut().filter(|_| names.is_empty());
        let by_name = self
            .by_name
            .iter_mut()
            .filter(|(name, _)| names.is_empty() || names.contains(name));
        let mut count = 0;
        for silence in of_everything.chain(by_name.map(|(_, silence)| silence)) {
            if silence.is_on(now) {
                silence.until = now;
                count += 1;
            }
        }
        count
    }

    fn all_over(&self, name: &str) -> impl Iterator<Item = &Silence> {
        self.of_everything.iter().chain(self.by_name.get(name))
    }
}
