//! A probe's aim is what it tests. No secret is part of it, so that a new key changes nothing.

use model::address;
use model::provider::Provider;
use model::provider::size::Size;
use model::redact::{Redactor, find};
use model::variables::Variables;
use model::watch::{Aim, ProviderSite, Source};
use url::Url;
use warden::id;

use super::resolver::Resolver;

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

/// Gives the aim of the guard's calls for one model.
pub fn aim_of_client(provider: ProviderSite, model: &str) -> Aim {
    let aim = aim_at_place(&provider.origin, Source::Client);
    Aim {
        id: fingerprint(&[&provider.origin, model]),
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

    /// A command is aimed at the first address that a variable in these texts holds, if any does.
    pub fn aim_of_command<'t>(&self, texts: impl IntoIterator<Item = &'t String>) -> Option<Aim> {
        let mut names = texts.into_iter().flat_map(|text| variables_named_in(text));
        names.find_map(|name| {
            let value = self.variables().get(name)?;
            // A proxy or a webhook is a means, and not what is tested.
            if name.to_ascii_lowercase().ends_with("proxy") || find::is_secret(name, &value) {
                return None;
            }
            let url = address::parse(&value).ok()?;
            let aim = self.aim_at_url(&format!("${{{name}}}"), &url);
            // The variable may never have been filled in by us, and so be unknown to the redactor.
            Some(Aim {
                address: address::origin(&url),
                ..aim
            })
        })
    }

    fn aim_at_url(&self, written: &str, url: &Url) -> Aim {
        let mut keys = Redactor::default();
        keys.extend(find::in_text(url.as_str()));
        let mut source = Source::File;
        for reference in Variables::references(written) {
            let Some(value) = self.variables().get(reference.name) else {
                continue;
            };
            keys.extend(find::in_value(reference.name, &value));
            if self.variables().in_file(reference.name) != Some(&value) {
                source = Source::Caller;
            }
        }
        let origin = address::origin(url);
        let path = url.path().trim_end_matches('/');
        let written = written.split('?').next().unwrap_or_default();
        Aim {
            id: fingerprint(&[&origin, &keys.text(path)]),
            definition: fingerprint(&[&keys.text(written)]),
            ..aim_at_place(
                &format!("{origin}{}", keys.text(&self.redactor.text(path))),
                source,
            )
        }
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

fn fingerprint(parts: &[&str]) -> String {
    format!("{:016x}", id::stable_hash(&parts.join("\n")))
}
