//! GNU's grammar for a duration is whatever `strtod` reads, and then a unit.

use std::time::Duration;

/// Anything shorter would round to zero, which means no limit.
const SHORTEST_SECONDS: f64 = 1e-9;
/// Anything longer is for ever.
const LONGEST_SECONDS: f64 = 3e9;
const UNITS: [(char, f64); 4] = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];

#[derive(Debug, thiserror::Error)]
#[error("invalid time interval '{0}'")]
pub struct InvalidInterval(String);

pub fn parse(text: &str) -> Result<Duration, InvalidInterval> {
    let text = text.trim_start();
    // The number comes first, since a hexadecimal one may end in `d`.
    match number(text).or_else(|| number_with_unit(text)) {
        Some(0.0) => Ok(Duration::ZERO),
        Some(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(
            seconds.clamp(SHORTEST_SECONDS, LONGEST_SECONDS),
        )),
        _ => Err(InvalidInterval(text.to_owned())),
    }
}

fn number_with_unit(text: &str) -> Option<f64> {
    let (_, seconds) = UNITS.into_iter().find(|(unit, _)| text.ends_with(*unit))?;
    Some(number(&text[..text.len() - 1])? * seconds)
}

fn number(text: &str) -> Option<f64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => hexadecimal(digits),
        None => text.parse().ok(),
    }
}

/// Reads the `1.8p3` of `0x1.8p3`, whose exponent counts bits.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let fraction_bits = i32::try_from(4 * fraction.len()).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(fraction_bits);
    Some(mantissa as f64 * 2f64.powi(exponent))
}
