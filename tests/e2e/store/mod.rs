//! Each run has exactly one record, whatever happens to us or to the store.

mod concurrency;
mod damage;
mod released_formats;
mod soak;
