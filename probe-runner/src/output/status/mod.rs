//! The overview is shown as text, JSON or metrics.

mod json;
mod metrics;
mod text;

pub use self::json::json_lines;
pub use self::metrics::metrics;
pub use self::text::{spending_line, status_label, text};
