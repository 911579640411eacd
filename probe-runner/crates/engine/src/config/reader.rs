//! The reader turns each table into settings, and lists the mistakes that it meets.

use std::collections::{BTreeMap, HashSet};

use model::provider::ProviderSettings;
use probes::kinds;
use toml::de::DeTable;

use super::channel::NotifySettings;
use super::configuration::Config;
use super::guard::GuardSettings;
use super::job::JobSettings;
use super::mistake::{Mistake, START_OF_FILE};
use super::outline::Outline;
use super::probe::Probe;
use super::provider::{self, Providers};
use super::section::Section;
use super::source_file::SourceFile;
use super::syntax;
use super::table::{Table, read_valid_keys};
use super::top_level::TopLevel;

pub fn read(source: &SourceFile) -> Config {
    let reader = Reader {
        source,
        mistakes: Vec::new(),
    };
    if let Ok(root) = DeTable::parse(source.text) {
        return reader.read(Outline::of(root.into_inner()), None);
    }
    let repaired = match syntax::repair(source.text) {
        Ok(repaired) => repaired,
        Err(mistake) => return Config::unreadable(source.describe(&mistake)),
    };
    let root = DeTable::parse(&repaired.text).expect("it was repaired until it parsed");
    let mut outline = Outline::of(root.into_inner());
    for table in repaired.unparsed {
        outline.add_unparsed(table);
    }
    reader.read(outline, repaired.top_level_mistake)
}

struct Reader<'a> {
    source: &'a SourceFile<'a>,
    mistakes: Vec<String>,
}

impl Reader<'_> {
    fn read(mut self, mut outline: Outline, in_top_level_syntax: Option<Mistake>) -> Config {
        let top_level = read_valid_keys::<TopLevel>(&outline.top_level, &START_OF_FILE);
        let top_level_mistake = self.note_if_any(in_top_level_syntax.or(top_level.mistake));
        let probes = self.probes(&outline.take(Section::Probes));
        let providers = self.providers(&outline.take(Section::Providers));
        let jobs = self.jobs(&outline.take(Section::Jobs), &probes);
        let notify = self.channels(&outline.take(Section::Notify));
        let guard = self.guard(&outline.take(Section::Guard));
        Config {
            guard,
            env_file: top_level.settings.env_file,
            proxy: top_level.settings.proxy,
            retention: top_level.settings.retention,
            providers,
            probes,
            jobs,
            notify,
            mistakes: self.mistakes,
            top_level_mistake,
            ..Config::default()
        }
    }

    fn probes(&mut self, tables: &[Table]) -> Vec<Probe> {
        let mut probes = Vec::new();
        for table in tables {
            let probe = match Probe::read(table) {
                Ok(probe) => probe,
                Err(mistake) => Probe::disabled(table, self.note(&mistake)),
            };
            probes.push(probe);
        }
        probes
    }

    fn providers(&mut self, tables: &[Table]) -> Providers {
        let mut providers = Providers::new();
        for table in tables {
            let read = table.read::<ProviderSettings>();
            let mut provider = read.settings;
            provider.mistake = self.note_if_any(read.mistake);
            providers.insert(table.name.clone(), provider);
        }
        // A fallback may come later in the file, so all are read before any is checked.
        for table in tables {
            if providers[&table.name].mistake.is_none()
                && let Some(mistake) = provider::contradiction(table, &providers)
                && let Some(provider) = providers.get_mut(&table.name)
            {
                provider.mistake = Some(self.note(&mistake));
            }
        }
        providers
    }

    fn jobs(&mut self, tables: &[Table], probes: &[Probe]) -> BTreeMap<String, JobSettings> {
        let mut jobs = BTreeMap::new();
        if tables.is_empty() {
            return jobs;
        }
        let mut probe_names: HashSet<_> = probes.iter().map(|probe| probe.name.as_str()).collect();
        for name in kinds::built_in_probes() {
            probe_names.insert(name);
        }
        for table in tables {
            jobs.insert(table.name.clone(), self.job(table, &probe_names));
        }
        jobs
    }

    fn job(&mut self, table: &Table, probe_names: &HashSet<&str>) -> JobSettings {
        let read = table.read::<JobSettings>();
        let mut job = read.settings;
        let mistake = read
            .mistake
            .or_else(|| job.contradiction(table, probe_names));
        if let Some(mistake) = mistake {
            job.mistake = Some(self.note(&mistake));
            job.needs.clear();
        }
        job
    }

    fn channels(&mut self, tables: &[Table]) -> Vec<NotifySettings> {
        let mut channels = Vec::new();
        for table in tables {
            let read = table.read::<NotifySettings>();
            let mut channel = read.settings;
            let mistake = read.mistake.or_else(|| channel.contradiction(&table.place));
            channel.mistake = self.note_if_any(mistake);
            channels.push(channel);
        }
        channels
    }

    /// There are several tables only if one is misspelt or does not parse, and then its mistake stands.
    fn guard(&mut self, tables: &[Table]) -> GuardSettings {
        let mut guard = GuardSettings::default();
        for table in tables {
            let read = table.read::<GuardSettings>();
            let mistake = self.note_if_any(read.mistake).or(guard.mistake);
            guard = GuardSettings {
                mistake,
                ..read.settings
            };
        }
        guard
    }

    /// Adds a mistake to the list, and gives its description for the table that it disables.
    fn note(&mut self, mistake: &Mistake) -> String {
        let described = self.source.describe(mistake);
        self.mistakes.push(described.clone());
        described
    }

    fn note_if_any(&mut self, mistake: Option<Mistake>) -> Option<String> {
        Some(self.note(&mistake?))
    }
}
