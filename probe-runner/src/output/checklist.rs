//! The lines of `preflight` and `check`.

use model::checklist::CheckLine;
use model::reason::Status;
use model::text::escape::plain;

use super::{Format, Palette, print};

/// Prints the lines, then the conclusion that fits: for all holding, or not. Returns the worst status.
pub fn show(lines: &[CheckLine], conclusions: [&str; 2], format: Format) -> anyhow::Result<Status> {
    let status = worst(lines);
    print(render(lines, conclusions, format, Palette::for_stdout()))?;
    Ok(status)
}

pub fn render(
    lines: &[CheckLine],
    conclusions: [&str; 2],
    format: Format,
    palette: Palette,
) -> String {
    let status = worst(lines);
    let conclusion = conclusions[usize::from(status != Status::Ok)];
    if format == Format::Json {
        return serde_json::json!({ "status": status, "summary": conclusion, "checks": lines })
            .to_string()
            + "\n";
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
    format!("{text}\n{}\n", palette.status(status, plain(conclusion)))
}

fn worst(lines: &[CheckLine]) -> Status {
    let statuses = lines.iter().filter_map(|line| line.status);
    statuses.max().unwrap_or(Status::Ok)
}
