//! A wait may have no end.

use std::time::Instant;

/// Never resolves for `None`.
pub async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
