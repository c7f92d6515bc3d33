//! Rows as aligned columns.

use std::io::{self, Write};

/// The first `text_columns` are set to the left, and the rest, which hold numbers, to the right.
pub fn write<const COLUMNS: usize>(
    out: &mut impl Write,
    headings: [&str; COLUMNS],
    text_columns: usize,
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> io::Result<()> {
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    for row in &rows {
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            let gap = if column == 0 { "" } else { "  " };
            let padding = " ".repeat(width - cell.chars().count());
            match column < text_columns {
                true => write!(out, "{gap}{cell}{padding}")?,
                false => write!(out, "{gap}{padding}{cell}")?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}
