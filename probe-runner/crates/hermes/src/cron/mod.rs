//! The `cron` folder holds the jobs, the scheduler's heartbeats and our backups.

pub mod backups;
pub mod job;
pub mod jobs_file;
pub mod pin;
pub mod schedule;
pub mod ticker;
