//! Aligned columns that fit the terminal.

use ::console::{Term, measure_text_width, truncate_str};
use anstyle::Style;
use jiff::Timestamp;

use super::console::{Console, DIM, PLAIN};
use crate::base::text::printable;

const GAP: usize = 2;
/// No column is cut narrower than this to fit.
const NARROWEST: usize = 8;

pub type Cell = (Style, String);

/// Prints `rows` under `headings`. A column with nothing in it is left out.
pub fn print(console: &Console, headings: &[&str], rows: Vec<Vec<Cell>>) {
    let mut used: Vec<usize> = (0..headings.len()).filter(|&at| rows.iter().any(|row| !row[at].1.is_empty())).collect();
    let heading = headings.iter().map(|&text| (DIM, text.to_owned())).collect();
    let rows: Vec<Vec<Cell>> = [heading].into_iter().chain(rows).collect();
    let width_of = |at: &usize| rows.iter().map(|row| measure_text_width(&printable(&row[*at].1))).max().unwrap_or(0);
    let mut widths: Vec<usize> = used.iter().map(width_of).collect();
    let available = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    while widths.len() > 1 && widths.iter().sum::<usize>() + GAP * (widths.len() - 1) > available {
        match widths.iter_mut().filter(|width| **width > NARROWEST).max() {
            Some(widest) => *widest -= 1,
            // The last columns matter least.
            None => drop((widths.pop(), used.pop())),
        }
    }
    for row in rows.iter().filter(|_| !used.is_empty()) {
        let mut parts: Vec<Cell> = Vec::new();
        let last = used.iter().rposition(|&at| !row[at].1.is_empty()).unwrap_or(0);
        for (column, (&at, &width)) in used.iter().zip(&widths).enumerate().take(last + 1) {
            let text = printable(&row[at].1);
            let text = if measure_text_width(&text) > width {
                truncate_str(&text, width, "…").into_owned()
            } else {
                text.into_owned()
            };
            let padding = if column == last { 0 } else { width.saturating_sub(measure_text_width(&text)) + GAP };
            parts.extend([(row[at].0, text), (PLAIN, " ".repeat(padding))]);
        }
        console.styled(&parts.iter().map(|(style, text)| (*style, text.as_str())).collect::<Vec<_>>());
    }
}

/// How long ago, in the one largest unit.
pub fn age(time: Timestamp) -> String {
    let seconds = Timestamp::now().duration_since(time).as_secs().max(0);
    let units = [(365 * 86400, "y"), (7 * 86400, "w"), (86400, "d"), (3600, "h"), (60, "m")];
    units
        .iter()
        .find(|(length, _)| seconds >= *length)
        .map_or(format!("{seconds}s"), |(length, unit)| format!("{}{unit}", seconds / length))
}
