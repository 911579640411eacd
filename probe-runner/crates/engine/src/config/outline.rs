//! The outline divides the file into the top level's own keys and the tables of each section.

use std::collections::{BTreeMap, HashSet};

use toml::de::{DeTable, DeValue};

use super::mistake::{Mistake, Place};
use super::section::Section;
use super::syntax::UnparsedTable;
use super::table::Table;

#[derive(Default)]
pub struct Outline<'a> {
    pub top_level: DeTable<'a>,
    sections: BTreeMap<Section, Vec<Table<'a>>>,
}

impl<'a> Outline<'a> {
    pub fn of(root: DeTable<'a>) -> Self {
        let mut outline = Self::default();
        for (key, value) in root {
            let Some(section) = section_of(key.get_ref(), value.get_ref()) else {
                outline.top_level.insert(key, value);
                continue;
            };
            let mut tables = tables_in(section, key.span(), value.into_inner());
            if key.get_ref() != section.key() {
                disable_as_misspelt(&mut tables, key.get_ref(), section);
            }
            outline.sections.entry(section).or_default().extend(tables);
        }
        outline
    }

    pub fn add_unparsed(&mut self, unparsed: UnparsedTable) {
        let UnparsedTable { location, mistake } = unparsed;
        let section = location.section;
        let mut table = Table::unreadable(&location.name, location.extent, mistake);
        if section.names_its_tables() {
            // The syntax error is the mistake to show, even if the name is another.
            table.replace_invalid_name();
        }
        self.sections.entry(section).or_default().push(table);
    }

    /// Gives a section's tables in the file's order, with one for each name.
    pub fn take(&mut self, section: Section) -> Vec<Table<'a>> {
        let mut tables = self.sections.remove(&section).unwrap_or_default();
        if section.names_its_tables() {
            // Where a misspelt section or an unparsed part shares a table's name, its mistake must stand.
            tables.sort_by_key(|table| table.mistake.is_none());
            let mut seen = HashSet::new();
            tables.retain(|table| seen.insert(table.name.clone()));
        }
        tables.sort_by_key(|table| table.place.start);
        tables
    }
}

fn section_of(key: &str, value: &DeValue) -> Option<Section> {
    match value {
        DeValue::Table(_) | DeValue::Array(_) => Section::meant_by(key),
        _ => None,
    }
}

/// `[job.sync]` is meant to gate `sync`, which must not run as if it had no table.
fn disable_as_misspelt(tables: &mut [Table], written: &str, meant: Section) {
    let message = format!("unknown key `{written}`; did you mean `{}`?", meant.key());
    for table in tables {
        table.mistake = Some(Mistake::at(&table.place, &message));
    }
}

fn tables_in(section: Section, place: Place, value: DeValue<'_>) -> Vec<Table<'_>> {
    let mut tables = Vec::new();
    match value {
        DeValue::Table(named) if section.names_its_tables() => {
            for (name, value) in named {
                let mut table = table_of(section, name.get_ref(), name.span(), value.into_inner());
                if let Some(mistake) = table.replace_invalid_name() {
                    table.mistake = Some(mistake);
                }
                tables.push(table);
            }
        }
        DeValue::Table(keys) if section == Section::Guard => {
            tables.push(Table::new("", place, keys));
        }
        DeValue::Array(items) if section == Section::Notify => {
            for item in items {
                tables.push(table_of(section, "", item.span(), item.into_inner()));
            }
        }
        _ => tables.push(misshapen(section, section.key(), place)),
    }
    tables
}

fn table_of<'a>(section: Section, name: &str, place: Place, value: DeValue<'a>) -> Table<'a> {
    match value {
        DeValue::Table(keys) => Table::new(name, place, keys),
        _ => misshapen(section, name, place),
    }
}

fn misshapen<'a>(section: Section, name: &str, place: Place) -> Table<'a> {
    let message = format!("write each of these as {}", section.example_header());
    let mistake = Mistake::at(&place, message);
    Table::unreadable(name, place, mistake)
}
