//! A probe's aim is what it tests. No secret is part of it, so that a new key changes nothing.

use std::collections::BTreeSet;

use model::address;
use model::provider::Provider;
use model::provider::size::Size;
use model::redact::{Redactor, find};
use model::variables::{Reference, Variables};
use model::watch::{Aim, ProviderSite, Source};
use url::Url;
use warden::id;

use super::resolver::Resolver;

/// A variable whose name ends in one of these says where a command goes.
const PLACES: [&str; 9] = [
    "host",
    "pghost",
    "hostname",
    "stage",
    "env",
    "environment",
    "cluster",
    "namespace",
    "region",
];

/// Gives the aim of a probe that looks at something with no address, such as a file or a container.
pub fn aim_at_place(place: &str, source: Source) -> Aim {
    Aim {
        id: fingerprint(&[place]),
        definition: String::new(),
        source,
        address: place.to_owned(),
        provider: None,
        model: None,
        size: None,
    }
}

/// Gives the aim of the guard's calls for one model. `written` is the provider's address as its table has it.
pub fn aim_of_client(provider: ProviderSite, written: &str, model: &str) -> Aim {
    let aim = aim_at_place(&provider.origin, Source::Client);
    Aim {
        id: fingerprint(&[&provider.origin, model]),
        definition: definition_of(written),
        model: Some(model.to_owned()),
        provider: Some(provider),
        ..aim
    }
}

/// Adds one more thing that tells two aims apart, such as the container from which an address is asked.
pub fn narrowed(aim: Aim, part: &str) -> Aim {
    Aim {
        id: fingerprint(&[&aim.id, part]),
        definition: fingerprint(&[&aim.definition, part]),
        ..aim
    }
}

impl Resolver<'_> {
    /// Gives `None` if `written` does not come to an address.
    pub fn aim_at_address(&mut self, written: &str) -> Option<Aim> {
        let url = self.url("url", written).ok()?;
        Some(self.aim_at_url(written, &url))
    }

    pub fn aim_at_provider(&mut self, provider: &Provider, size: Size) -> Option<Aim> {
        let written = provider.settings.base_url.as_deref()?;
        let url = self.url("base_url", written).ok()?;
        let model = provider.settings.model.clone().unwrap_or_default();
        let size = match size {
            Size::Auto => "auto".to_owned(),
            Size::Chars(chars) => chars.to_string(),
        };
        let aim = narrowed(narrowed(self.aim_at_url(written, &url), &model), &size);
        Some(Aim {
            provider: Some(ProviderSite {
                name: provider.name.clone(),
                origin: address::origin(&url),
            }),
            model: Some(model),
            size: Some(size),
            ..aim
        })
    }

    /// A command is aimed at what its variables say of where to go: addresses, hosts and stages.
    pub fn aim_of_variables_in<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Option<Aim> {
        self.aim_of_variables(texts.into_iter().flat_map(variables_named_in).collect())
    }

    /// With no such variable, it is aimed at the origins of the addresses in it. Their paths often hold a date.
    pub fn aim_of_command(&self, texts: &[impl AsRef<str>], source: Source) -> Aim {
        let texts = || texts.iter().map(AsRef::as_ref);
        let words: Vec<_> = texts()
            .flat_map(|text| text.split([' ', '"', '\'', '=']))
            .collect();
        let mut names: BTreeSet<_> = texts().flat_map(variables_named_in).collect();
        let filled_in = match source {
            Source::Caller => variables_filled_into(&words),
            Source::File | Source::Override | Source::Client | Source::Hermes => Vec::new(),
        };
        names.extend(filled_in.iter().map(String::as_str));
        let aim_at_origin = |url: Url| aim_at_place(&address::origin(&url), source);
        let of_origins = || {
            words
                .iter()
                .copied()
                .filter_map(address::parse_any)
                .map(aim_at_origin)
                .reduce(joined)
        };
        self.aim_of_variables(names)
            .or_else(of_origins)
            .unwrap_or_else(|| aim_at_place("", source))
    }

    fn aim_of_variables(&self, names: BTreeSet<&str>) -> Option<Aim> {
        names
            .into_iter()
            .filter_map(|name| self.aim_of_variable(name))
            .reduce(joined)
    }

    fn aim_of_variable(&self, name: &str) -> Option<Aim> {
        let value = self.variables().get(name)?;
        let lower_name = name.to_ascii_lowercase();
        // A proxy or a webhook is a means, and not what is tested.
        if lower_name.ends_with("proxy") || find::is_secret(name, &value) {
            return None;
        }
        if let Some(url) = address::parse_any(&value) {
            let aim = self.aim_at_url(&format!("${{{name}}}"), &url);
            // The variable may never have been filled in by us, and so be unknown to the redactor.
            return Some(Aim {
                address: shown_in_part(&address::origin(&url), &url, &aim.id),
                ..aim
            });
        }
        let last_word = lower_name.rsplit('_').next()?;
        // `VIRTUAL_ENV` and its like hold a folder.
        let is_place = PLACES.contains(&last_word) && !value.starts_with('/');
        is_place.then(|| Aim {
            definition: fingerprint(&[name]),
            address: self.redactor.line(&value),
            ..aim_at_place(&value, self.source_of(name, &value))
        })
    }

    /// Only a variable's name shows that a part of a path is a key. A tenant's id looks just as random.
    fn aim_at_url(&self, written: &str, url: &Url) -> Aim {
        let mut keys = Redactor::default();
        let mut source = Source::File;
        for Reference { name, .. } in Variables::references(written) {
            let Some(value) = self.variables().get(name) else {
                continue;
            };
            if find::is_secret(name, &value) {
                keys.extend(find::in_value(name, &value));
            }
            if self.source_of(name, &value) == Source::Caller {
                source = Source::Caller;
            }
        }
        let origin = address::origin(url);
        let path = url.path().trim_end_matches('/');
        let id = fingerprint(&[&origin, &keys.text(path)]);
        keys.extend(find::in_text(url.as_str()));

        let shown = format!("{origin}{}", keys.text(&self.redactor.text(path)));
        Aim {
            definition: definition_of(written),
            address: shown_in_part(&shown, url, &id),
            id,
            ..aim_at_place("", source)
        }
    }

    fn source_of(&self, variable: &str, value: &str) -> Source {
        if self.variables().in_file(variable) == Some(value) {
            Source::File
        } else {
            Source::Caller
        }
    }
}

/// Where a part of an address is hidden, a few letters of its id tell it from others that are shown alike.
fn shown_in_part(shown: &str, url: &Url, id: &str) -> String {
    if shown.ends_with(url.path().trim_end_matches('/')) {
        shown.to_owned()
    } else {
        format!("{shown} #{}", &id[id.len() - 4..])
    }
}

#[expect(
    clippy::needless_pass_by_value,
    reason = "`reduce` passes both by value"
)]
fn joined(first: Aim, second: Aim) -> Aim {
    Aim {
        id: fingerprint(&[&first.id, &second.id]),
        definition: fingerprint(&[&first.definition, &second.definition]),
        source: if first.source == second.source {
            first.source
        } else {
            Source::Caller
        },
        address: format!("{}, {}", first.address, second.address),
        ..first
    }
}

/// A shell also reads `$NAME`, with no braces.
fn variables_named_in(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).filter_map(|rest| {
        let mut words = rest
            .trim_start_matches('{')
            .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.next().filter(|name| !name.is_empty())
    })
}

/// The caller's shell has replaced these by their values, as it does in a crontab's line.
fn variables_filled_into(words: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    for (name, value) in std::env::vars_os() {
        let value = value.to_string_lossy();
        let has_value = |word: &&str| {
            word.strip_prefix(value.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':', '?']))
        };
        if words.iter().any(has_value) {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    names
}

fn definition_of(written_address: &str) -> String {
    fingerprint(&[written_address.split('?').next().unwrap_or_default()])
}

fn fingerprint(parts: &[&str]) -> String {
    format!("{:016x}", id::stable_hash(&parts.join("\n")))
}
