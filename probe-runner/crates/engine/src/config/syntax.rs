//! A syntax error is kept to the table that it is in.

use toml::de::DeTable;

use super::header::Header;
use super::mistake::{Mistake, Place};
use super::section::Section;

/// Each repair parses the file again, and a file with more errors than this is hardly a configuration.
const MOST_REPAIRS: usize = 20;

pub struct Repaired {
    /// The tables that do not parse are blanked out, so that all else keeps its place.
    pub text: String,
    pub unparsed: Vec<UnparsedTable>,
    /// This is the first line that was blanked out among the top level's own settings.
    pub top_level_mistake: Option<Mistake>,
}

pub struct UnparsedTable {
    pub location: TableLocation,
    pub mistake: Mistake,
}

pub struct TableLocation {
    pub section: Section,
    /// This means nothing in a section that does not name its tables.
    pub name: String,
    /// This runs from its header up to the next.
    pub extent: Place,
}

/// The error is a mistake that is in no table of a section.
pub fn repair(text: &str) -> Result<Repaired, Mistake> {
    let mut text = text.to_owned();
    let mut unparsed = Vec::new();
    let mut in_top_level = Vec::new();
    while let Some(mistake) = first_mistake(&text) {
        if unparsed.len() + in_top_level.len() == MOST_REPAIRS {
            return Err(mistake);
        }
        let blamed = mistake.start.and_then(|start| table_to_blame(&text, start));
        if let Some(location) = blamed {
            blank_out(&mut text, location.extent.clone());
            unparsed.push(UnparsedTable { location, mistake });
        } else if let Some(line) = mistake.start.and_then(|start| setting_around(&text, start)) {
            blank_out(&mut text, line);
            in_top_level.push(mistake);
        } else {
            return Err(mistake);
        }
    }
    Ok(Repaired {
        text,
        unparsed,
        top_level_mistake: in_top_level.into_iter().next(),
    })
}

/// Any other line outside a table could be a dotted key that gates a job, so only these can be left out.
fn setting_around(text: &str, offset: usize) -> Option<Place> {
    let start = text
        .get(..offset)?
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next()?;
    let is_setting = ["env_file", "proxy", "retention"]
        .iter()
        .any(|key| line.trim_start().starts_with(key));
    is_setting.then_some(start..start + line.len())
}

fn first_mistake(text: &str) -> Option<Mistake> {
    DeTable::parse(text).err().map(Mistake::from)
}

fn blank_out(text: &mut String, extent: Place) {
    let blank: String = text[extent.clone()]
        .bytes()
        .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
        .collect();
    text.replace_range(extent, &blank);
}

/// A bracket or quote that is left open is noticed only in a later table, so the one to blame is the first that
/// does not parse by itself. If all do, as when one is defined twice, it is the one where the error was noticed.
fn table_to_blame(text: &str, noticed_at: usize) -> Option<TableLocation> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if start > noticed_at {
            break;
        }
        if Header::in_line(line).is_some() && starts_with_invalid_table(&text[start..]) {
            return table_around(text, start);
        }
        start += line.len();
    }
    table_around(text, noticed_at)
}

fn starts_with_invalid_table(text: &str) -> bool {
    table_around(text, 0).is_some_and(|table| DeTable::parse(&text[table.extent]).is_err())
}

fn table_around(text: &str, offset: usize) -> Option<TableLocation> {
    let mut last_header = None;
    let mut extent = 0..0;
    for line in text.split_inclusive('\n') {
        let line_start = extent.end;
        if let Some(header) = Header::in_line(line) {
            if line_start > offset {
                break;
            }
            last_header = Some(header);
            extent.start = line_start;
        }
        extent.end += line.len();
    }
    let Header { section, name } = last_header?;
    let section = section?;
    if section.names_its_tables() && name.is_empty() {
        return None;
    }
    Some(TableLocation {
        section,
        name,
        extent,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn damage_in_one_table_leaves_the_others(damage in "(x| |=|\"|'|:|é|\\{|\n|1){1,12}") {
            prop_assume!(!damage.contains("\"\"\"") && !damage.contains("'''"));
            let text = format!("[jobs.before]\nevery = '1h'\n[probes.damaged]\n{damage}\n[jobs.after]\nevery = '2h'\n");
            let Ok(repaired) = repair(&text) else { panic!("{text}") };
            for table in &repaired.unparsed {
                prop_assert_eq!(&table.location.name, "damaged", "{}", text);
            }
            prop_assert_eq!(repaired.text.len(), text.len());
            prop_assert!(repaired.text.contains("'1h'"));
            prop_assert!(repaired.text.contains("'2h'"));
        }
    }
}
