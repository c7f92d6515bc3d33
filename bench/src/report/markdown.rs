//! A report as Markdown tables, padded so that they also read well in a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Check, Figure, Metric, Report, Target};
use crate::engines::BACKGROUND_THREADS;

pub const ABSENT: &str = "–";

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "### {:?} table\n", self.table)?;
        writeln!(
            f,
            "Budget {} MiB, {BACKGROUND_THREADS} background threads, median of {} ± half the range.",
            self.budget >> 20,
            self.runs,
        )?;
        if let Some(rate) = self.disk_read_rate {
            writeln!(f, "The disk serves {rate:.0} random reads a second in parallel.")?;
        }
        for table in [self.targets(), self.means(), self.costs()] {
            write_table(f, &table)?;
        }
        Ok(())
    }
}

/// Lines of cells, of which the first is the heading.
pub type Cells = Vec<Vec<String>>;

impl Report {
    fn targets(&self) -> Cells {
        let mut heading = strings(["Row", "Measure"]);
        heading.extend(self.engines.iter().map(ToString::to_string));
        heading.extend(strings(["Ratio", "Target", "Result"]));
        let mut table = vec![heading];
        for row in &self.rows {
            for check in &row.checks {
                let mut line = strings([&row.name, &check.measure]);
                let figures = self.engines.iter().map(|engine| check.figures.get(engine));
                line.extend(figures.map(|figure| figure.map_or(ABSENT.to_owned(), with_spread)));
                line.extend(verdict(check));
                table.push(line);
            }
        }
        table
    }

    fn means(&self) -> Cells {
        let mut table = vec![strings(["Summary", "Ratio", "Target", "Result"])];
        for check in &self.summary {
            table.push([check.measure.clone()].into_iter().chain(verdict(check)).collect());
        }
        table
    }

    /// Each cell holds all the engines, in the order that the heading names them.
    fn costs(&self) -> Cells {
        let metrics = [Metric::CPU, Metric::MEMORY, Metric::WRITTEN, Metric::DISK];
        let engines: Vec<_> = self.engines.iter().map(ToString::to_string).collect();
        let mut heading =
            strings([&format!("Row ({})", engines.join(" / ")), "Data", "Page cache"]);
        heading.extend(metrics.map(|metric| metric.label.to_owned()));
        let mut table = vec![heading];
        for row in &self.rows {
            let mut line = strings([&row.name, &row.spec.shape.to_string(), row.page_cache]);
            line.extend(metrics.map(|metric| {
                let figures = self.engines.iter().map(|&engine| row.figure(engine, metric));
                let medians =
                    figures.map(|figure| figure.map_or(ABSENT.into(), |f| number(f.median)));
                medians.collect::<Vec<_>>().join(" / ")
            }));
            table.push(line);
        }
        table
    }
}

pub fn strings<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}

pub fn verdict(check: &Check) -> [String; 3] {
    let ratio = check.ratio.map(|ratio| format!("{ratio:.2}x"));
    let target = check.target.map(|target| match target {
        Target::AtLeast(bound) => format!("≥ {bound}x"),
        Target::AtMost(bound) => format!("≤ {bound}x"),
    });
    let result = check.met.map(|met| if met { "met" } else { "missed" }.to_owned());
    [ratio, target, result].map(|cell| cell.unwrap_or(ABSENT.to_owned()))
}

pub fn with_spread(&Figure { median, min, max }: &Figure) -> String {
    if min < max && median > 0.0 {
        format!("{} ±{:.0}%", number(median), 50.0 * (max - min) / median)
    } else {
        number(median)
    }
}

pub fn number(value: f64) -> String {
    let decimals = match value {
        100.0.. | 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

pub fn write_table(f: &mut Formatter<'_>, table: &Cells) -> fmt::Result {
    let Some((heading, body @ [_, ..])) = table.split_first() else { return Ok(()) };
    let width = |column: usize| table.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..heading.len()).filter_map(width).collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    writeln!(f)?;
    for line in [heading, &rule].into_iter().chain(body) {
        for (cell, width) in line.iter().zip(&widths) {
            write!(f, "| {cell:width$} ")?;
        }
        writeln!(f, "|")?;
    }
    Ok(())
}
