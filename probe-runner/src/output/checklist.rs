//! The lines of `preflight` and `check`.

use model::checklist::CheckLine;
use model::reason::Status;
use model::text::escape::plain;

use super::{Format, Palette, print, print_json};

/// Prints the lines, then the conclusion that fits: for all holding, or not. Returns the worst status.
pub fn show(lines: &[CheckLine], conclusions: [&str; 2], format: Format) -> anyhow::Result<Status> {
    let status = lines
        .iter()
        .filter_map(|line| line.status)
        .max()
        .unwrap_or(Status::Ok);
    let (conclusion, palette) = (
        conclusions[usize::from(status != Status::Ok)],
        Palette::for_stdout(),
    );
    if format == Format::Json {
        return print_json(
            &serde_json::json!({ "status": status, "summary": conclusion, "checks": lines }),
        )
        .map(|_| status);
    }
    let mut text = String::new();
    for line in lines {
        let mark = match line.status {
            None => palette.dim("note"),
            Some(Status::Ok) => palette.status(Status::Ok, "ok  "),
            Some(Status::Degraded) => palette.status(Status::Degraded, "warn"),
            Some(status) => palette.status(status, "NO  "),
        };
        text += &format!(
            "{mark}  {}{}{}\n",
            plain(&line.check),
            if line.detail.is_empty() { "" } else { ": " },
            plain(&line.detail)
        );
        line.advice
            .iter()
            .flat_map(|advice| advice.lines())
            .for_each(|advice| text += &format!("      {}\n", plain(advice)));
    }
    print(format!(
        "{text}\n{}\n",
        palette.status(status, plain(conclusion))
    ))
    .map(|_| status)
}
