//! In JUnit's XML, a failing or degraded probe is a failure, and one that could not tell is an error.

use maud::{Html, html};
use model::reason::Status;
use model::record::Record;
use model::text::escape::{plain, plain_lines};

use super::palette::Palette;
use super::text::{self, count_with};

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
const SUITE: &str = "probe-runner";

pub fn render(records: &[Record]) -> String {
    let tests = records.len();
    let failures = count_with(Status::Failing, records) + count_with(Status::Degraded, records);
    let errors = count_with(Status::Unknown, records);
    let time = seconds(records.iter().map(|record| record.duration_ms).sum());
    let suites = html! {
        testsuites name=(SUITE) tests=(tests) failures=(failures) errors=(errors) time=(time) {
            testsuite
                name=(SUITE) tests=(tests) failures=(failures) errors=(errors) skipped="0"
                time=(time)
            {
                @for record in records { (test_case(record)) }
            }
        }
    };
    format!("{DECLARATION}\n{}\n", suites.into_string())
}

fn test_case(record: &Record) -> Html {
    let class = format!("{SUITE}.{}", record.kind);
    let time = seconds(record.duration_ms);
    html! {
        testcase name=(plain(&record.probe)) classname=(class) time=(time) {
            (verdict(record))
            system-out { (plain_lines(&record.output.stdout)) }
            system-err { (plain_lines(&record.output.stderr)) }
        }
    }
}

fn verdict(record: &Record) -> Html {
    let summary = plain(&record.summary);
    let account = text::result(record, Palette::NONE);
    match record.status {
        Status::Ok => html! {},
        Status::Unknown => html! {
            error type=(record.reason) message=(summary) { (account) }
        },
        Status::Failing | Status::Degraded => html! {
            failure type=(record.reason) message=(summary) { (account) }
        },
    }
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.3}", milliseconds as f64 / 1000.0)
}
