//! A record for a person at 2 a.m.: the verdict, the evidence, the next step.

use std::fmt::Write;

use model::reason::{Reason, Status};
use model::record::{Attempt, Cleanup, Record, Role};
use model::text::escape::plain;
use model::text::human;

use super::{LocalClock, Palette};

const OUTPUT_LINES: usize = 6;
const LONGEST_LINE: usize = 200;

/// As `run` prints it: one line if all is well.
pub fn result(record: &Record, palette: Palette) -> String {
    let mut text = headline(record, palette);
    if record.status == Status::Ok && record.advice.is_none() {
        return format!("{text}  {}\n", plain(&record.summary));
    }
    text += &evidence(record, palette, OUTPUT_LINES);
    text + &format!("  {}\n", palette.dim(format_args!("id {}", record.id)))
}

/// As `show` prints it: everything.
pub fn whole(record: &Record, palette: Palette, clock: &LocalClock) -> String {
    let mut text = headline(record, palette) + &evidence(record, palette, usize::MAX);
    let mut facts = vec![
        ("id".to_owned(), record.id.clone()),
        ("kind".to_owned(), record.kind.to_string()),
    ];
    facts.push((
        "started".into(),
        format!(
            "{} ({})",
            clock.date_and_time(record.started_at),
            clock.ago(record.started_at)
        ),
    ));
    if let Some(process) = &record.process {
        let end = [
            process.exit_code.map(|code| format!("exit code {code}, ")),
            process
                .signal
                .as_ref()
                .map(|signal| format!("signal {signal}, ")),
        ];
        let cleanup = if process.cleanup == Cleanup::Confirmed {
            "confirmed"
        } else {
            "unconfirmed"
        };
        facts.push((
            "process".into(),
            format!(
                "{}{} leaked, cleanup {cleanup}",
                end.into_iter().flatten().collect::<String>(),
                process.leaked
            ),
        ));
    }
    facts.extend(
        record
            .metrics
            .iter()
            .map(|(name, value)| (name.to_owned(), value.to_string())),
    );
    facts.extend(record.details.to_object().iter().map(|(name, value)| {
        (
            name.clone(),
            value.as_str().map_or(value.to_string(), str::to_owned),
        )
    }));
    text.push('\n');
    facts.iter().for_each(|(name, value)| {
        _ = writeln!(
            text,
            "  {} {}",
            palette.dim(format_args!("{:<20}", plain(name))),
            plain(value)
        )
    });
    text
}

fn headline(record: &Record, palette: Palette) -> String {
    let status = palette.status(
        record.status,
        format_args!("{:<8}", record.status.name().to_uppercase()),
    );
    let cause = record.class.map_or(String::new(), |class| {
        format!("  {} ({class})", record.reason)
    });
    format!(
        "{status} {}{cause}  {}",
        palette.bold(plain(&record.probe)),
        human::milliseconds(record.duration_ms)
    )
}

fn evidence(record: &Record, palette: Palette, output_lines: usize) -> String {
    let mut text = format!("\n  {}\n", plain(&record.summary));
    if record.kind == probes::kinds::wechat_ban::ask::KIND {
        text += &wechat_lines(record);
    }
    if record.attempts.len() > 1
        || record
            .attempts
            .iter()
            .any(|attempt| attempt.provider.is_some())
    {
        record
            .attempts
            .iter()
            .for_each(|attempt| _ = writeln!(text, "  {}", attempt_line(attempt)));
    }
    if let Some(phase) = record
        .details
        .phase
        .as_ref()
        .map(ToString::to_string)
        .filter(|phase| {
            matches!(record.reason, Reason::Deadline | Reason::Slept)
                && !record.summary.contains(phase)
        })
    {
        let _ = writeln!(text, "  killed while {}", plain(&phase));
    }
    if record
        .process
        .as_ref()
        .is_some_and(|process| process.cleanup == Cleanup::Unconfirmed)
    {
        text += "  cleanup unconfirmed: some of its processes may still be running\n";
    }
    for (name, output) in [
        ("stdout", &record.output.stdout),
        ("stderr", &record.output.stderr),
    ] {
        let lines: Vec<_> = output.trim_end().lines().collect();
        for line in &lines[lines.len().saturating_sub(output_lines)..] {
            let cut = line
                .char_indices()
                .nth(LONGEST_LINE)
                .filter(|_| output_lines < usize::MAX)
                .map(|(end, _)| format!("{}…", &line[..end]));
            let _ = writeln!(
                text,
                "  {} {}",
                palette.dim(format_args!("{name} |")),
                plain(cut.as_deref().unwrap_or(line))
            );
        }
    }
    for (index, line) in record
        .advice
        .iter()
        .flat_map(|advice| advice.lines())
        .enumerate()
    {
        let _ = writeln!(
            text,
            "  {}{}",
            if index == 0 {
                palette.bold("Next: ")
            } else {
                String::new()
            },
            plain(line)
        );
    }
    text
}

/// Scripts grep for these, so they start their lines. A code of 0 that is not a pass gets both.
fn wechat_lines(record: &Record) -> String {
    match probes::kinds::wechat_ban::ask::Evidence::of(&record.details).ret {
        Some(0) if !record.reason.succeeded() => format!("RET=0\nERROR={}\n", record.reason),
        Some(ret) => format!("RET={ret}\n"),
        None => format!("ERROR={}\n", record.reason),
    }
}

pub fn attempt_line(attempt: &Attempt) -> String {
    let label = if attempt.role == Role::Control {
        "control  ".to_owned()
    } else {
        format!("attempt {}", attempt.attempt)
    };
    let size = attempt
        .prompt_chars
        .map(|chars| format!("  {} chars", human::count(chars)))
        .unwrap_or_default();
    let target = attempt.provider.as_ref().map(|provider| {
        format!(
            "  {provider} {}{size}",
            attempt.model.as_deref().unwrap_or_default()
        )
    });
    let theirs = attempt
        .provider_request_id
        .as_ref()
        .map(|id| format!("  request {id}"));
    let request = theirs.or(attempt
        .client_request_id
        .as_ref()
        .map(|id| format!("  our request {id}")));
    plain(&format!(
        "{label}{}  {} after {}{}",
        target.unwrap_or_default(),
        attempt.reason,
        human::milliseconds(attempt.duration_ms),
        request.unwrap_or_default()
    ))
}

/// Such as "2 ok, 1 failing".
pub fn totals(records: &[Record]) -> String {
    let counts = Status::ALL.iter().map(|status| {
        (
            records
                .iter()
                .filter(|record| record.status == *status)
                .count(),
            status,
        )
    });
    counts
        .filter(|(count, _)| *count > 0)
        .map(|(count, status)| format!("{count} {status}"))
        .collect::<Vec<_>>()
        .join(", ")
}
