//! A record is shown briefly when it is made, and whole when it is asked for.

use model::reason::Status;
use model::record::Record;
use model::text::escape::plain;
use model::text::human;

use super::evidence::{OutputShown, evidence};
use super::facts::facts;
use crate::output::local_clock::LocalClock;
use crate::output::palette::Palette;

/// This is what `run` prints, which is one line if all is well.
pub fn result(record: &Record, palette: Palette) -> String {
    let headline = headline(record, palette);
    if record.status == Status::Ok && record.advice.is_none() {
        return format!("{headline}  {}\n", plain(&record.summary));
    }
    let evidence = evidence(record, OutputShown::LastLines, palette);
    let id = palette.dim(format_args!("id {}", record.id));
    format!("{headline}\n{evidence}  {id}\n")
}

/// This is what `show` prints, which is everything.
pub fn whole(record: &Record, palette: Palette, clock: &LocalClock) -> String {
    let headline = headline(record, palette);
    let evidence = evidence(record, OutputShown::All, palette);
    let facts = facts(record, palette, clock);
    format!("{headline}\n{evidence}\n{facts}")
}

fn headline(record: &Record, palette: Palette) -> String {
    let label = record.status.name().to_uppercase();
    let status = palette.status(record.status, format_args!("{label:<8}"));
    let probe = palette.bold(plain(&record.probe));
    let took = human::milliseconds(record.duration_ms);
    match record.class {
        Some(class) => format!("{status} {probe}  {} ({class})  {took}", record.reason),
        None => format!("{status} {probe}  {took}"),
    }
}
