//! A bar for each hour of the day shows when failures happen.

use super::palette::Palette;
use super::phrases::join_lines;

const LONGEST_BAR: usize = 40;

/// Gives nothing if there was no failure.
pub fn render(failures_by_hour: &[usize; 24], palette: Palette) -> String {
    let most = failures_by_hour.iter().copied().max().unwrap_or(0);
    if most == 0 {
        return String::new();
    }
    // A failure never gets more than one block.
    let full_scale = most.max(LONGEST_BAR);
    let mut lines = vec![palette.bold("Failures by hour of day (local time)")];
    for (hour, &count) in failures_by_hour.iter().enumerate() {
        if count > 0 {
            let bar = "█".repeat((count * LONGEST_BAR).div_ceil(full_scale));
            lines.push(format!("  {hour:02}:00  {bar} {count}"));
        }
    }
    join_lines(lines)
}
