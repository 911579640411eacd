//! A percentile is always one of the values that were measured.

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Percentiles {
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
}

pub fn percentiles(values: &mut [u64]) -> Option<Percentiles> {
    values.sort_unstable();
    Some(Percentiles {
        p50: nearest_rank(values, 50)?,
        p95: nearest_rank(values, 95)?,
        p99: nearest_rank(values, 99)?,
    })
}

pub fn nearest_rank(sorted: &[u64], percent: usize) -> Option<u64> {
    let rank = (sorted.len() * percent).div_ceil(100);
    let index = rank.checked_sub(1)?;
    sorted.get(index).copied()
}
