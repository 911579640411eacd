//! A provider's key is read from a variable, a file, or Hermes's own settings.

use std::path::Path;
use std::time::{Duration, Instant};

use model::finding::Failure;
use model::provider::{KeySource, Provider};
use model::secret::Secret;
use warden::files;

use super::expand::unset;
use super::resolver::Resolver;

/// This is enough for a writer that is already waiting.
const SHORTEST_PIPE_WAIT: Duration = Duration::from_millis(50);
const LARGEST_KEY_FILE: u64 = 64 << 10;
/// A name this long with small letters in it is a key that was pasted in the wrong place.
const SHORTEST_PASTED_KEY: usize = 32;

impl Resolver<'_> {
    pub(super) fn key_of(&mut self, provider: &Provider) -> Result<Option<Secret>, Failure> {
        if let Some(variables) = &provider.variables {
            self.redactor.extend(variables.secrets());
        }
        let key = match &provider.key {
            KeySource::None => return Ok(None),
            KeySource::Found { value, .. } => value.expose().to_owned(),
            KeySource::File(path) => self.key_in_file(path)?,
            KeySource::Variables(names) => self.key_in_variables(names, provider)?,
        };
        let key = key.trim();
        self.redactor.add(key);
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let source = provider.key.source();
            return Err(Failure::config(format!(
                "the key in {source} is empty, or holds a space or a character that is not ASCII"
            )));
        }
        Ok(Some(Secret::new(key)))
    }

    fn key_in_file(&mut self, path: &Path) -> Result<String, Failure> {
        let left = self
            .sources
            .pipes_due
            .saturating_duration_since(Instant::now());
        let read = || {
            files::read_text_within(path, LARGEST_KEY_FILE, left.max(SHORTEST_PIPE_WAIT)).map_err(
                |error| {
                    Failure::config(format!(
                        "cannot read the key in {}: {error}",
                        path.display()
                    ))
                },
            )
        };
        self.key_files
            .entry(path.to_owned())
            .or_insert_with(read)
            .clone()
    }

    fn key_in_variables(
        &mut self,
        names: &[String],
        provider: &Provider,
    ) -> Result<String, Failure> {
        if !names.iter().all(|name| is_variable_name(name)) {
            self.redactor.extend(names);
            return Err(Failure::config(
                "api_key_env takes the name of a variable, not the key itself",
            ));
        }
        let in_hermes = |name: &str| {
            provider
                .variables
                .as_ref()?
                .in_file(name)
                .map(str::to_owned)
        };
        let value = names
            .iter()
            .find_map(|name| in_hermes(name).or_else(|| self.variables().get(name)));
        let belongs_in = provider.variables.as_ref().unwrap_or(self.variables());
        value.ok_or_else(|| unset(&names.join(" or "), belongs_in))
    }
}

fn is_variable_name(name: &str) -> bool {
    let is_plain = name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let looks_like_a_key = name.len() >= SHORTEST_PASTED_KEY && name.contains(char::is_lowercase);
    is_plain && !looks_like_a_key
}
