//! JUnit XML: a failing probe is a failure, one that could not tell is an error.

use maud::html;
use model::reason::Status;
use model::record::Record;
use model::text::escape::{plain, plain_lines};

use super::{Palette, text};

pub fn render(records: &[Record]) -> String {
    let count = |statuses: &[Status]| {
        records
            .iter()
            .filter(|record| statuses.contains(&record.status))
            .count()
    };
    let (failures, errors) = (
        count(&[Status::Failing, Status::Degraded]),
        count(&[Status::Unknown]),
    );
    let seconds = |milliseconds: u64| format!("{:.3}", milliseconds as f64 / 1000.0);
    let time = seconds(records.iter().map(|record| record.duration_ms).sum());
    let suites = html! {
        testsuites name="probe-runner" tests=(records.len()) failures=(failures) errors=(errors) time=(time) {
            testsuite name="probe-runner" tests=(records.len()) failures=(failures) errors=(errors) skipped="0" time=(time) {
                @for record in records {
                    testcase name=(plain(&record.probe)) classname={ "probe-runner." (record.kind) } time=(seconds(record.duration_ms)) {
                        @let (summary, account) = (plain(&record.summary), text::result(record, Palette::NONE));
                        @match record.status {
                            Status::Ok => {}
                            Status::Unknown => error type=(record.reason) message=(summary) { (account) },
                            Status::Failing | Status::Degraded => failure type=(record.reason) message=(summary) { (account) },
                        }
                        system-out { (plain_lines(&record.output.stdout)) }
                        system-err { (plain_lines(&record.output.stderr)) }
                    }
                }
            }
        }
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
        suites.into_string()
    )
}
