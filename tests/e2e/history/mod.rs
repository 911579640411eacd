//! `history`, `show`, `status` and the SQL views read back what was recorded.

mod later_versions;
mod listing;
mod status;
mod summary;
