//! `--format` chooses the renderer of records.

use model::record::Record;

use super::palette::Palette;
use super::{junit, nagios, prometheus, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Nagios,
    Prometheus,
}

impl Format {
    /// Says whether each record can be printed as it comes.
    pub fn is_incremental(self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }

    pub fn render(self, records: &[Record], palette: Palette) -> String {
        match self {
            Self::Text => records
                .iter()
                .map(|record| text::result(record, palette))
                .collect(),
            Self::Json => records
                .iter()
                .map(|record| record.to_json() + "\n")
                .collect(),
            Self::Junit => junit::render(records),
            Self::Nagios => nagios::render(records),
            Self::Prometheus => prometheus::render(records),
        }
    }
}
