//! This module reads the lines of a journal.

use std::collections::BTreeMap;

use model::record::{Record, SCHEMA};

#[derive(Default)]
pub struct Contents {
    /// This holds the last line of each run, by its id.
    pub records: BTreeMap<String, Record>,
    pub is_damaged: bool,
}

/// A later version wrote the journal, and will import it.
pub struct LaterSchema;

impl Contents {
    pub fn parse(lines: &[u8]) -> Result<Self, LaterSchema> {
        let mut contents = Self::default();
        contents.add(lines)?;
        Ok(contents)
    }

    pub fn add(&mut self, lines: &[u8]) -> Result<(), LaterSchema> {
        for line in lines.split(|byte| *byte == b'\n') {
            match serde_json::from_slice::<Record>(line) {
                Ok(record) => {
                    self.records.insert(record.id.clone(), record);
                }
                Err(error) if error.is_data() && has_later_schema(line) => return Err(LaterSchema),
                // A line that merely stops was torn by a full disk, and its writer said so.
                Err(error) if error.is_eof() => {}
                Err(_) => self.is_damaged = true,
            }
        }
        Ok(())
    }
}

fn has_later_schema(line: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct Versioned {
        schema: u64,
    }
    serde_json::from_slice::<Versioned>(line).is_ok_and(|record| record.schema > SCHEMA.into())
}
