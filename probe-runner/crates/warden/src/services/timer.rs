//! A wait may have no end.

use std::time::Instant;

/// With `None`, it never resolves.
pub async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
