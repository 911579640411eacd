//! Several records are summed up by status.

use model::reason::Status;
use model::record::Record;

/// Gives a text such as "2 ok, 1 failing".
pub fn totals(records: &[Record]) -> String {
    let mut parts = Vec::new();
    for &status in Status::ALL {
        let count = count_with(status, records);
        if count > 0 {
            parts.push(format!("{count} {status}"));
        }
    }
    parts.join(", ")
}

pub fn count_with(status: Status, records: &[Record]) -> usize {
    let matching = records.iter().filter(|record| record.status == status);
    matching.count()
}
