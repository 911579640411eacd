//! A table's columns are aligned by the width that a terminal gives their text.

use std::iter;

use model::reason::Status;
use model::text::escape::plain;
use unicode_width::UnicodeWidthStr;

use super::palette::Palette;

const GAP: usize = 2;

pub struct Cell {
    text: String,
    style: CellStyle,
}

#[derive(Clone, Copy)]
enum CellStyle {
    Plain,
    Heading,
    Status(Status),
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(CellStyle::Plain, text.as_ref())
    }
}

impl Cell {
    pub fn coloured(status: Status, text: impl AsRef<str>) -> Self {
        Self::styled(CellStyle::Status(status), text.as_ref())
    }

    fn styled(style: CellStyle, text: &str) -> Self {
        Self {
            text: plain(text),
            style,
        }
    }

    fn write_to(&self, table: &mut String, palette: Palette) {
        match self.style {
            CellStyle::Plain => table.push_str(&self.text),
            CellStyle::Heading => table.push_str(&palette.dim(&self.text)),
            CellStyle::Status(status) => table.push_str(&palette.status(status, &self.text)),
        }
    }
}

pub fn render<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
    palette: Palette,
) -> String {
    let headings = headings.map(|heading| Cell::styled(CellStyle::Heading, heading));
    let rows: Vec<_> = iter::once(headings).chain(rows).collect();
    let widths = column_widths(&rows);
    let mut table = String::new();
    for row in &rows {
        for (cell, width) in row.iter().zip(widths) {
            cell.write_to(&mut table, palette);
            let padding = width - cell.text.width() + GAP;
            table.extend(iter::repeat_n(' ', padding));
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}

fn column_widths<const N: usize>(rows: &[[Cell; N]]) -> [usize; N] {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.text.width().max(*width);
        }
    }
    widths
}
