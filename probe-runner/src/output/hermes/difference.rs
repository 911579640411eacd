//! A value that is to change is shown before and after.

use std::fmt::Display;

use model::reason::Status;
use model::text::escape::plain;

use crate::output::palette::Palette;

pub fn difference(
    name: &str,
    place: &str,
    before: impl Display,
    after: impl Display,
    palette: Palette,
) -> String {
    let name = palette.bold(plain(name));
    let place = plain(place);
    let before = palette.status(Status::Failing, plain(&format!("- {before}")));
    let after = palette.status(Status::Ok, plain(&format!("+ {after}")));
    format!("{name} ({place})\n  {before}\n  {after}\n")
}
