//! Hermes saves the request of a call that failed. Those show the jobs' size when no call has succeeded.

use std::path::Path;

use model::policy::summary::nearest_rank;
use model::provider::size;

use crate::loose_json;

const FOLDER: &str = "sessions";
const NAME_START: &str = "request_dump_cron_";
const SAMPLE: usize = 10;

/// Nine in ten of the latest requests stay within this size, by the usual estimate.
pub fn usual_prompt_tokens(folder: &Path) -> Option<u64> {
    let entries = folder.join(FOLDER).read_dir().ok()?.flatten();
    let dumps = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(NAME_START));
    let mut dumps: Vec<_> = dumps
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    dumps.sort_unstable();
    let mut sizes: Vec<_> = dumps
        .iter()
        .rev()
        .take(SAMPLE)
        .filter_map(|(_, path)| tokens_in(path))
        .collect();
    sizes.sort_unstable();
    nearest_rank(&sizes, 90)
}

/// Bytes are counted, since a Chinese character is nearer three letters than one in tokens.
fn tokens_in(dump: &Path) -> Option<u64> {
    let body = loose_json::read(dump)["request"]["body"].take();
    body.is_object()
        .then(|| size::tokens_in(body.to_string().len() as u64))
}
