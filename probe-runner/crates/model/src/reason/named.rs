//! Each status, class and reason has one name, by which it is stored, shown and typed.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Deserializer, Serialize};

use crate::text::cut;

/// Declares an enum with a name for each variant. After `or` comes the variant that holds any other stored name.
macro_rules! named {
    (
        $(#[$doc:meta])*
        $type:ident { $($variant:ident = $name:literal,)* }
        $(or $other:ident)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $type {
            $(
                #[serde(rename = $name)]
                $variant,
            )*
            $(
                #[serde(untagged)]
                #[schemars(skip)]
                $other(StoredName),
            )?
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    $(Self::$other(name) => name.as_str(),)?
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = UnknownName;

            fn from_str(name: &str) -> Result<Self, UnknownName> {
                let known = Self::ALL.iter().copied().find(|value| value.name() == name);
                known.ok_or(UnknownName { expected: &[$($name),*] })
            }
        }
    };
}

pub(super) use named;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected one of {}", expected.join(", "))]
pub struct UnknownName {
    pub(super) expected: &'static [&'static str],
}

/// A later version has stored this name. It is safe to print, and is kept once for the life of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct StoredName(&'static str);

impl StoredName {
    const LONGEST: usize = 64;

    pub(super) fn new(text: &str) -> Self {
        let is_unsafe = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        let name = cut::first_chars(text, Self::LONGEST).replace(is_unsafe, "-");
        Self(keep_once(name))
    }

    pub(super) fn as_str(self) -> &'static str {
        self.0
    }
}

impl<'de> Deserialize<'de> for StoredName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Self::new(&name))
    }
}

/// The name is leaked, so that a reason can stay `Copy`.
fn keep_once(name: String) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().expect("nothing panics under this lock");
    if let Some(known) = kept.get(name.as_str()) {
        return known;
    }
    let name: &'static str = name.leak();
    kept.insert(name);
    name
}
