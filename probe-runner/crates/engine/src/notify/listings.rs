//! A guard or a long job may outlast the configuration that it read, and must not go by an old list of what should run.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use model::policy::incidents::Listings;
use store::Recorder;

use crate::config::{Config, ConfigFile};

pub(super) struct FreshListings {
    path: PathBuf,
    latest: RefCell<Reading>,
}

struct Reading {
    modified: Option<SystemTime>,
    listings: Arc<Listings>,
}

impl FreshListings {
    pub fn of(config: &Config) -> Self {
        let reading = Reading {
            modified: modified(&config.path),
            listings: Arc::new(config.listings()),
        };
        Self {
            path: config.path.clone(),
            latest: RefCell::new(reading),
        }
    }

    pub fn last_read(&self) -> Arc<Listings> {
        Arc::clone(&self.latest.borrow().listings)
    }

    /// Reads the file again, off the event loop, if it has changed.
    pub async fn current(&self, recorder: &Recorder) -> Arc<Listings> {
        let modified = modified(&self.path);
        if modified.is_some() && modified != self.latest.borrow().modified {
            let file = ConfigFile {
                path: self.path.clone(),
                is_chosen: true,
            };
            let listings = recorder.ask(move |_| Config::load(&file).listings()).await;
            self.latest.replace(Reading {
                modified,
                listings: Arc::new(listings),
            });
        }
        self.last_read()
    }
}

/// Gives `None` for what cannot be read twice, such as a pipe.
fn modified(path: &Path) -> Option<SystemTime> {
    let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    metadata.modified().ok()
}
