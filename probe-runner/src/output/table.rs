//! Aligned columns.

use model::reason::Status;
use model::text::escape::plain;
use unicode_width::UnicodeWidthStr;

use super::Palette;

pub struct Cell {
    text: String,
    status: Option<Status>,
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self {
            text: plain(text.as_ref()),
            status: None,
        }
    }
}

impl Cell {
    pub fn coloured(status: Status, text: impl AsRef<str>) -> Self {
        Self {
            status: Some(status),
            ..text.into()
        }
    }
}

pub fn render<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
    palette: Palette,
) -> String {
    let rows: Vec<_> = [headings.map(Cell::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].text.width())
            .max()
            .unwrap_or(0)
    });
    let mut table = String::new();
    for (number, row) in rows.iter().enumerate() {
        for (cell, width) in row.iter().zip(widths) {
            table += &match cell.status {
                Some(status) => palette.status(status, &cell.text),
                None if number == 0 => palette.dim(&cell.text),
                None => cell.text.clone(),
            };
            table += &" ".repeat(width - cell.text.width() + 2);
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}
