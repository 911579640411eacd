//! Keeping a syntax error to the table that it is in.

use std::ops::Range;

use model::text::suggest::closest;
use toml::de::{DeTable, DeValue};

use super::SECTIONS;
use super::mistake::Mistake;

/// Each repair parses the file again, and a file with more errors than this is hardly a configuration.
const MOST_REPAIRS: usize = 20;

/// A table that could not be parsed.
pub struct Lost {
    /// `probes`, `providers`, `jobs` or `notify`.
    pub section: String,
    /// For `notify`, which has no names, this is empty.
    pub name: String,
    pub header: Range<usize>,
    pub mistake: Mistake,
}

/// `text` with the tables that do not parse blanked out, so that all else keeps its place. The error is a mistake
/// that is in no such table.
pub fn repair(text: &str) -> Result<(String, Vec<Lost>), Mistake> {
    let mut text = text.to_owned();
    let mut lost = Vec::new();
    loop {
        let Err(error) = DeTable::parse(&text) else {
            return Ok((text, lost));
        };
        let mistake = Mistake::from(error);
        let found = mistake
            .start()
            .filter(|_| lost.len() < MOST_REPAIRS)
            .and_then(|start| culprit(&text, start));
        let Some((table, extent)) = found else {
            return Err(mistake);
        };
        let blank = text[extent.clone()]
            .bytes()
            .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
            .collect::<String>();
        text.replace_range(extent, &blank);
        lost.push(Lost {
            section: table.section,
            name: table.name,
            header: table.line,
            mistake,
        });
    }
}

struct Header {
    section: String,
    name: String,
    line: Range<usize>,
}

/// A bracket or quote that is left open is noticed only in a later table, so the one to blame is the first that
/// does not parse by itself. If all do, as when one is defined twice, it is the one where the error was noticed.
fn culprit(text: &str, noticed_at: usize) -> Option<(Header, Range<usize>)> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if start > noticed_at {
            break;
        }
        if header(line, 0..0).is_some()
            && let Some((_, extent)) = table_around(&text[start..], 0)
            && DeTable::parse(&text[start..][extent]).is_err()
        {
            return table_around(text, start);
        }
        start += line.len();
    }
    table_around(text, noticed_at)
}

/// The table that holds `place`, and its extent up to the next header.
fn table_around(text: &str, place: usize) -> Option<(Header, Range<usize>)> {
    let mut current = None;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let extent = end..end + line.len();
        if let Some(header) = header(line, extent.clone()) {
            if extent.start > place {
                break;
            }
            current = Some(header);
        }
        end = extent.end;
    }
    let header = current.filter(|header| match header.section.as_str() {
        "probes" | "providers" | "jobs" => !header.name.is_empty(),
        section => section == "notify",
    })?;
    let extent = header.line.start..end;
    Some((header, extent))
}

/// A header that lacks one of its brackets still starts its table.
fn header(line: &str, extent: Range<usize>) -> Option<Header> {
    let line = line.trim();
    let is_ours = |path: &str| SECTIONS.iter().any(|section| path.starts_with(section));
    let lacks_its_opening = is_ours(line) && line.ends_with(']') && !line.contains('=');
    if !line.starts_with('[') && !lacks_its_opening {
        return None;
    }
    let path = line.trim_start_matches('[').split(']').next()?.trim();
    let text = format!("[{path}]");
    let Ok(root) = DeTable::parse(&text) else {
        // Its name probably needed quotes.
        let (section, name) = path.split_once('.').filter(|_| is_ours(path))?;
        return Some(Header {
            section: section_meant_by(section),
            name: name.to_owned(),
            line: extent,
        });
    };
    let (section, inner) = root.into_inner().into_iter().next()?;
    let DeValue::Table(inner) = inner.into_inner() else {
        return None;
    };
    let name = inner
        .into_iter()
        .next()
        .map(|(name, _)| name.into_inner().into_owned());
    Some(Header {
        section: section_meant_by(section.get_ref()),
        name: name.unwrap_or_default(),
        line: extent,
    })
}

fn section_meant_by(key: &str) -> String {
    closest(key, SECTIONS).unwrap_or(key).to_owned()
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
            let Ok((repaired, lost)) = repair(&text) else { panic!("{text}") };
            prop_assert!(lost.iter().all(|table| table.name == "damaged"), "{text}");
            prop_assert!(repaired.len() == text.len() && repaired.contains("'1h'") && repaired.contains("'2h'"));
        }
    }
}
