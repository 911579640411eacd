//! Policy decides how often a provider is asked: it covers retries, fallbacks, the search for a
//! limit, `wait` and the spending ceiling.

mod find_limit;
mod quick_probe;
mod retries;
mod spending;
mod wait;
