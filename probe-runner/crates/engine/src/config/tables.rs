//! Reading the file table by table, so that a mistake disables only the table that it is in.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use model::name::check_name;
use model::provider::ProviderSettings;
use model::text::suggest::closest;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::mistake::{Mistake, Source};
use super::settings::File;
use super::syntax::{self, Lost};
use super::{Config, JobSettings, NotifySettings, Probe, SECTIONS};

/// One `[section.NAME]` or `[[notify]]`, before its keys are read.
pub struct Table<'a> {
    pub name: String,
    /// Of its name.
    pub place: Range<usize>,
    pub keys: DeTable<'a>,
    /// One that was found before its keys were read.
    pub mistake: Option<Mistake>,
    /// It did not parse, so `keys` are not all that it has.
    pub is_lost: bool,
}

pub fn read(source: &Source, text: &str) -> Config {
    if let Ok(root) = DeTable::parse(text) {
        return Reader {
            source,
            mistakes: Vec::new(),
        }
        .read(root.into_inner(), Vec::new());
    }
    match syntax::repair(text) {
        Ok((repaired, lost)) => {
            let root = DeTable::parse(&repaired).expect("it was repaired until it parsed");
            Reader {
                source,
                mistakes: Vec::new(),
            }
            .read(root.into_inner(), lost)
        }
        Err(mistake) => Config::unreadable(source.describe(&mistake)),
    }
}

struct Reader<'a> {
    source: &'a Source<'a>,
    mistakes: Vec<String>,
}

impl Reader<'_> {
    fn read(mut self, root: DeTable, lost: Vec<Lost>) -> Config {
        let (top_level, mut sections) = split(root);
        for table in lost {
            add_lost(sections.entry(table.section.clone()).or_default(), table);
        }
        let mut section = |name: &str| {
            let mut tables = sections.remove(name).unwrap_or_default();
            // Where a misspelt section or a lost part shares a table's name, its mistake must stand.
            tables.sort_by_key(|table| table.mistake.is_none());
            let mut names = HashSet::new();
            tables.retain(|table| name == "notify" || names.insert(table.name.clone()));
            tables.sort_by_key(|table| table.place.start);
            tables
        };
        let (file, mistake) = salvage::<File>(top_level, 0..0);
        let top_level_mistake = self.note(mistake);
        let probes: Vec<_> = section("probes")
            .into_iter()
            .map(|table| self.probe(table))
            .collect();
        Config {
            providers: self.providers(section("providers")),
            jobs: self.jobs(section("jobs"), &probes),
            notify: section("notify")
                .into_iter()
                .map(|table| self.channel(table))
                .collect(),
            probes,
            env_file: file.env_file,
            proxy: file.proxy,
            retention: file.retention,
            top_level_mistake,
            mistakes: self.mistakes,
            ..Config::default()
        }
    }

    fn probe(&mut self, table: Table) -> Probe {
        Probe::read(&table).unwrap_or_else(|mistake| {
            let mistake = self.note(Some(mistake)).unwrap_or_default();
            Probe::disabled(&table, mistake)
        })
    }

    fn providers(&mut self, tables: Vec<Table>) -> BTreeMap<String, ProviderSettings> {
        let mut providers = BTreeMap::new();
        let mut places = Vec::new();
        for table in tables {
            let (settings, mistake) = salvage::<ProviderSettings>(table.keys, table.place.clone());
            let mistake = self.note(table.mistake.or(mistake));
            providers.insert(
                table.name.clone(),
                ProviderSettings {
                    mistake,
                    ..settings
                },
            );
            places.push((table.name, table.place));
        }
        for (name, place) in places {
            let provider = &providers[&name];
            if provider.mistake.is_none() {
                let mistake = self.note(super::settings::provider_contradiction(
                    provider, &name, place, &providers,
                ));
                providers
                    .entry(name)
                    .and_modify(|provider| provider.mistake = mistake);
            }
        }
        providers
    }

    fn jobs(&mut self, tables: Vec<Table>, probes: &[Probe]) -> BTreeMap<String, JobSettings> {
        if tables.is_empty() {
            return BTreeMap::new();
        }
        let configured = probes.iter().map(|probe| probe.name.as_str());
        let probe_names: HashSet<_> = configured
            .chain(probes::kinds::built_in_probes().map(|name| name as &str))
            .collect();
        let mut jobs = BTreeMap::new();
        for table in tables {
            let (mut job, mistake) = salvage::<JobSettings>(table.keys, table.place.clone());
            let mistake = table
                .mistake
                .or(mistake)
                .or_else(|| job.contradiction(&table.name, table.place, &probe_names));
            job.mistake = self.note(mistake);
            if job.mistake.is_some() {
                job.needs.clear();
            }
            jobs.insert(table.name, job);
        }
        jobs
    }

    fn channel(&mut self, table: Table) -> NotifySettings {
        let (channel, mistake) = salvage::<NotifySettings>(table.keys, table.place.clone());
        let mistake = table
            .mistake
            .or(mistake)
            .or_else(|| channel.contradiction(table.place));
        NotifySettings {
            mistake: self.note(mistake),
            ..channel
        }
    }

    fn note(&mut self, mistake: Option<Mistake>) -> Option<String> {
        let described = self.source.describe(&mistake?);
        self.mistakes.push(described.clone());
        Some(described)
    }
}

/// The top level's own keys, and the tables of each section.
fn split(root: DeTable<'_>) -> (DeTable<'_>, BTreeMap<String, Vec<Table<'_>>>) {
    let mut top_level = DeTable::new();
    let mut sections = BTreeMap::<String, Vec<Table>>::new();
    for (key, value) in root {
        let holds_tables = matches!(value.get_ref(), DeValue::Table(_) | DeValue::Array(_));
        let Some(section) = closest(key.get_ref(), SECTIONS).filter(|_| holds_tables) else {
            top_level.insert(key, value);
            continue;
        };
        let mut tables = tables_in(section, &key, value);
        // `[job.sync]` is meant to gate `sync`, which must not run as if it had no table.
        if key.get_ref() != section {
            let message = format!("unknown key `{}`; did you mean `{section}`?", key.get_ref());
            for table in &mut tables {
                table.mistake = Some(Mistake::at(table.place.clone(), &message));
            }
        }
        sections
            .entry(section.to_owned())
            .or_default()
            .extend(tables);
    }
    (top_level, sections)
}

fn tables_in<'a>(
    section: &str,
    key: &Spanned<Cow<str>>,
    value: Spanned<DeValue<'a>>,
) -> Vec<Table<'a>> {
    let form = if section == "notify" {
        "[[notify]]".to_owned()
    } else {
        format!("[{section}.NAME]")
    };
    let misshapen = |name: &str, place: Range<usize>| Table {
        name: name.to_owned(),
        mistake: Some(Mistake::at(
            place.clone(),
            format!("write each of these as {form}"),
        )),
        place,
        keys: DeTable::new(),
        is_lost: true,
    };
    let table = |name: &str, place: Range<usize>, value: DeValue<'a>| match value {
        DeValue::Table(keys) => Table {
            name: name.to_owned(),
            place,
            keys,
            mistake: None,
            is_lost: false,
        },
        _ => misshapen(name, place),
    };
    match (section, value.into_inner()) {
        ("notify", DeValue::Array(items)) => items
            .into_iter()
            .map(|item| table("", item.span(), item.into_inner()))
            .collect(),
        ("probes" | "providers" | "jobs", DeValue::Table(named)) => {
            let tables = named
                .into_iter()
                .map(|(name, value)| table(name.get_ref(), name.span(), value.into_inner()));
            tables.map(with_usable_name).collect()
        }
        _ => vec![misshapen(section, key.span())],
    }
}

/// A table whose name is the mistake still needs a name to be recorded under.
fn with_usable_name(mut table: Table) -> Table {
    if let Err(error) = check_name(&table.name) {
        table.mistake = Some(Mistake::at(table.place.clone(), error.to_string()));
        let letters = table.name.chars().take(40).map(|letter| {
            if letter.is_alphanumeric() {
                letter
            } else {
                '_'
            }
        });
        table.name = letters.chain(['_']).collect();
    }
    table
}

fn add_lost(tables: &mut Vec<Table>, lost: Lost) {
    let table = Table {
        name: lost.name,
        place: lost.header,
        keys: DeTable::new(),
        mistake: None,
        is_lost: true,
    };
    let table = if lost.section == "notify" {
        table
    } else {
        with_usable_name(table)
    };
    tables.push(Table {
        mistake: Some(lost.mistake),
        ..table
    });
}

/// Reads settings whose keys are all optional. After a mistake, it gives those keys that are right, so that a
/// disabled table still has its `every` and its `ping_url`.
pub fn salvage<T: DeserializeOwned + Default>(
    keys: DeTable,
    place: Range<usize>,
) -> (T, Option<Mistake>) {
    let read = |keys: DeTable| T::deserialize(deserializer(place.clone(), keys));
    match read(keys.clone()) {
        Ok(settings) => (settings, None),
        Err(error) => {
            let sound = keys
                .into_iter()
                .filter(|entry| read([entry.clone()].into_iter().collect()).is_ok());
            (
                read(sound.collect()).unwrap_or_default(),
                Some(error.into()),
            )
        }
    }
}

pub fn deserializer(place: Range<usize>, keys: DeTable) -> ValueDeserializer {
    Spanned::new(place, DeValue::Table(keys)).into()
}
