//! A table's keys become settings here, even if some of them are wrong.

use model::name::check_name;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::mistake::{Mistake, Place};

/// A name that is a mistake is cut to this many characters.
const LONGEST_SUBSTITUTE_NAME: usize = 40;

/// This is one `[section.NAME]` or `[[notify]]`, before its keys are read.
pub struct Table<'a> {
    pub name: String,
    /// This is where its name is.
    pub place: Place,
    pub keys: DeTable<'a>,
    /// This one was found before its keys were read.
    pub mistake: Option<Mistake>,
    /// It could not be parsed as a table, so `keys` are not all that it has.
    pub has_unread_keys: bool,
}

/// After a mistake the settings have those keys that are right, so that a disabled table still has its `every` and
/// its `ping_url`.
pub struct BestEffort<T> {
    pub settings: T,
    pub mistake: Option<Mistake>,
}

impl<'a> Table<'a> {
    pub fn new(name: &str, place: Place, keys: DeTable<'a>) -> Self {
        Self {
            name: name.to_owned(),
            place,
            keys,
            mistake: None,
            has_unread_keys: false,
        }
    }

    pub fn unreadable(name: &str, place: Place, mistake: Mistake) -> Self {
        Self {
            mistake: Some(mistake),
            has_unread_keys: true,
            ..Self::new(name, place, DeTable::new())
        }
    }

    /// A table whose name is the mistake still needs a name to be recorded under.
    pub fn replace_invalid_name(&mut self) -> Option<Mistake> {
        let error = check_name(&self.name).err()?;
        self.name = substitute_for(&self.name);
        Some(Mistake::at(&self.place, error.to_string()))
    }

    /// A mistake that was found earlier comes before any in the keys.
    pub fn read<T: DeserializeOwned + Default>(&self) -> BestEffort<T> {
        let read = read_valid_keys(&self.keys, &self.place);
        BestEffort {
            settings: read.settings,
            mistake: self.mistake.clone().or(read.mistake),
        }
    }
}

fn substitute_for(name: &str) -> String {
    let mut substitute = String::new();
    for letter in name.chars().take(LONGEST_SUBSTITUTE_NAME) {
        let is_allowed = letter.is_alphanumeric();
        substitute.push(if is_allowed { letter } else { '_' });
    }
    substitute + "_"
}

/// All the keys of `T` must be optional, so that each can be tried alone.
pub fn read_valid_keys<T: DeserializeOwned + Default>(
    keys: &DeTable,
    place: &Place,
) -> BestEffort<T> {
    let read = |keys: DeTable| T::deserialize(deserializer(keys, place));
    let error = match read(keys.clone()) {
        Ok(settings) => {
            return BestEffort {
                settings,
                mistake: None,
            };
        }
        Err(error) => error,
    };
    let mut valid = DeTable::new();
    for (key, value) in keys {
        let alone = DeTable::from_iter([(key.clone(), value.clone())]);
        if read(alone).is_ok() {
            valid.insert(key.clone(), value.clone());
        }
    }
    BestEffort {
        settings: read(valid).unwrap_or_default(),
        mistake: Some(error.into()),
    }
}

pub fn deserializer<'a>(keys: DeTable<'a>, place: &Place) -> ValueDeserializer<'a> {
    Spanned::new(place.clone(), DeValue::Table(keys)).into()
}
