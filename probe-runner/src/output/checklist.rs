//! `preflight` and `check` print a marked line for each check, and then a conclusion.

use anyhow::Result;
use model::checklist::CheckLine;
use model::reason::Status;
use model::text::escape::plain;
use serde_json::json;

use super::format::Format;
use super::palette::Palette;
use super::phrases::join_lines;
use super::terminal::print;

#[derive(Clone, Copy)]
pub struct Conclusions<'a> {
    pub if_all_hold: &'a str,
    pub otherwise: &'a str,
}

/// Prints the lines and their conclusion, and gives the worst status.
pub fn show(lines: &[CheckLine], conclusions: Conclusions, format: Format) -> Result<Status> {
    print(render(lines, conclusions, format, Palette::for_stdout()))?;
    Ok(worst(lines))
}

pub fn render(
    lines: &[CheckLine],
    conclusions: Conclusions,
    format: Format,
    palette: Palette,
) -> String {
    let status = worst(lines);
    let conclusion = if status == Status::Ok {
        conclusions.if_all_hold
    } else {
        conclusions.otherwise
    };
    if format == Format::Json {
        let object = json!({ "status": status, "summary": conclusion, "checks": lines });
        return format!("{object}\n");
    }
    let checks: String = lines.iter().map(|line| check(line, palette)).collect();
    let conclusion = palette.status(status, plain(conclusion));
    format!("{checks}\n{conclusion}\n")
}

fn worst(lines: &[CheckLine]) -> Status {
    let statuses = lines.iter().filter_map(|line| line.status);
    statuses.max().unwrap_or(Status::Ok)
}

fn check(line: &CheckLine, palette: Palette) -> String {
    let mut first = format!("{}  {}", mark(line.status, palette), plain(&line.check));
    if !line.detail.is_empty() {
        first.push_str(": ");
        first.push_str(&plain(&line.detail));
    }
    let mut lines = vec![first];
    for advice in line.advice.as_deref().unwrap_or_default().lines() {
        lines.push(format!("      {}", plain(advice)));
    }
    join_lines(lines)
}

fn mark(status: Option<Status>, palette: Palette) -> String {
    let Some(status) = status else {
        return palette.dim("note");
    };
    let word = match status {
        Status::Ok => "ok  ",
        Status::Degraded => "warn",
        Status::Failing | Status::Unknown => "NO  ",
    };
    palette.status(status, word)
}
