//! The headers of tables are found line by line, in text that does not parse as a whole.

use toml::de::{DeTable, DeValue};

use super::section::Section;

pub struct Header {
    /// This is `None` if its first key is like no section's.
    pub section: Option<Section>,
    /// This is empty if the header has only one key.
    pub name: String,
}

impl Header {
    /// A header that lacks one of its brackets still starts its table.
    pub fn in_line(line: &str) -> Option<Self> {
        let line = line.trim();
        let lacks_its_opening =
            starts_with_section(line) && line.ends_with(']') && !line.contains('=');
        if !line.starts_with('[') && !lacks_its_opening {
            return None;
        }
        let path = line.trim_start_matches('[').split(']').next()?.trim();
        let in_brackets = format!("[{path}]");
        match DeTable::parse(&in_brackets) {
            Ok(root) => Self::of_parsed_path(root.into_inner()),
            Err(_) => Self::of_invalid_path(path),
        }
    }

    fn of_parsed_path(root: DeTable) -> Option<Self> {
        let (key, value) = root.into_iter().next()?;
        let DeValue::Table(inner) = value.into_inner() else {
            return None;
        };
        let name = inner.keys().next().map(|name| name.get_ref().to_string());
        Some(Self {
            section: Section::meant_by(key.get_ref()),
            name: name.unwrap_or_default(),
        })
    }

    /// Its name probably needed quotes.
    fn of_invalid_path(path: &str) -> Option<Self> {
        if !starts_with_section(path) {
            return None;
        }
        let (key, name) = path.split_once('.')?;
        Some(Self {
            section: Section::meant_by(key),
            name: name.to_owned(),
        })
    }
}

fn starts_with_section(text: &str) -> bool {
    Section::ALL
        .iter()
        .any(|section| text.starts_with(section.key()))
}
