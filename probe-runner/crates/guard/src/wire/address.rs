//! `/NAME` stands for the base URL of the provider NAME, and `/live/NAME` does too.

use hyper::{Method, Uri};
use model::provider::Api;
use percent_encoding::percent_decode_str;
use url::Url;

/// No provider can have this name.
pub const LIVE: &str = "live";
/// The wires' other endpoints start with these. Any other path goes nowhere.
const OTHER_ENDPOINTS: [&str; 14] = [
    "audio",
    "batches",
    "chat",
    "completions",
    "conversations",
    "embeddings",
    "files",
    "images",
    "messages",
    "models",
    "moderations",
    "rerank",
    "responses",
    "vector_stores",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The reply is held until it is whole.
    Held,
    /// A stream is passed on from its first output.
    Live,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    /// A model is asked for an answer, on this wire.
    Model(Api),
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Addressed {
    pub provider: String,
    pub delivery: Delivery,
    pub resource: Resource,
    /// This is the path after the provider's name, as it came.
    rest: String,
    query: Option<String>,
}

impl Addressed {
    /// Gives `None` for a path that is none of a wire's.
    pub fn parse(method: &Method, uri: &Uri) -> Option<Self> {
        let path = uri.path().strip_prefix('/')?;
        let (delivery, path) = match path.split_once('/')? {
            (LIVE, after) => (Delivery::Live, after),
            _ => (Delivery::Held, path),
        };
        let (name, rest) = path.split_once('/')?;
        // A base URL that ends in a slash makes some clients send two.
        let rest = format!("/{}", rest.trim_start_matches('/'));
        Some(Self {
            provider: percent_decode_str(name).decode_utf8().ok()?.into_owned(),
            delivery,
            resource: resource_at(method, &rest)?,
            rest,
            query: uri.query().map(str::to_owned),
        })
    }

    /// Our own errors take the shape of this wire.
    pub fn wire(&self) -> Api {
        match self.resource {
            Resource::Model(api) => api,
            Resource::Other if without_version(&self.rest).starts_with("/messages") => {
                Api::Messages
            }
            Resource::Other => Api::Chat,
        }
    }

    /// Gives the address below `base` that this stands for. The client's query wins over the base's.
    pub fn below(&self, base: &Url) -> Url {
        let base_path = base.path().trim_end_matches('/');
        // Anthropic's clients add `/v1` by themselves.
        let rest = if base_path.ends_with("/v1") {
            without_version(&self.rest)
        } else {
            &self.rest
        };
        let mut url = base.clone();
        url.set_path(&format!("{base_path}{rest}"));
        url.set_query(self.query.as_deref());
        for (name, value) in base.query_pairs() {
            if !url.query_pairs().any(|(given, _)| given == name) {
                url.query_pairs_mut().append_pair(&name, &value);
            }
        }
        url
    }
}

fn resource_at(method: &Method, rest: &str) -> Option<Resource> {
    if could_climb(rest) {
        return None;
    }
    let path = without_version(rest).trim_end_matches('/');
    if method == Method::POST
        && let Some(api) = Api::at_path(path)
    {
        return Some(Resource::Model(api));
    }
    let first = path.split('/').nth(1)?;
    OTHER_ENDPOINTS.contains(&first).then_some(Resource::Other)
}

/// No path may lead out from under the base URL, however a server decodes it.
fn could_climb(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    decoded.contains('\\') || decoded.split('/').any(|part| part.starts_with(".."))
}

fn without_version(path: &str) -> &str {
    let after = path.strip_prefix("/v1");
    after.filter(|after| after.starts_with('/')).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn post(path: &str) -> Option<Addressed> {
        Addressed::parse(&Method::POST, &path.parse().ok()?)
    }

    #[test]
    fn a_name_stands_for_its_base_url() {
        let cases = [
            (
                "/ark/chat/completions",
                "http://h/api/v3",
                "http://h/api/v3/chat/completions",
            ),
            (
                "/live/ark//chat/completions",
                "http://h/v1/",
                "http://h/v1/chat/completions",
            ),
            (
                "/a/v1/messages?beta=true",
                "http://h",
                "http://h/v1/messages?beta=true",
            ),
            ("/a/v1/messages", "http://h/v1", "http://h/v1/messages"),
            (
                "/a/embeddings?v=2",
                "http://h/x?v=1&k=s",
                "http://h/x/embeddings?v=2&k=s",
            ),
        ];
        for (path, base, expected) in cases {
            assert_eq!(
                post(path).unwrap().below(&base.parse().unwrap()).as_str(),
                expected
            );
        }
    }

    #[test]
    fn a_path_names_its_delivery_and_its_provider() {
        let cases = [
            ("/live/ark/responses", "ark", Delivery::Live),
            ("/lively/responses", "lively", Delivery::Held),
            ("/my%20ark/responses", "my ark", Delivery::Held),
        ];
        for (path, provider, delivery) in cases {
            let addressed = post(path).unwrap();
            assert_eq!(
                (addressed.provider.as_str(), addressed.delivery),
                (provider, delivery),
                "{path}"
            );
        }
    }

    #[test]
    fn other_paths_go_nowhere() {
        for path in [
            "/",
            "/ark",
            "/api/tags",
            "/ark/props",
            "/ark/models/../../admin",
            "/ark/models/%2e%2e/x",
        ] {
            assert_eq!(post(path), None, "{path}");
        }
    }

    proptest! {
        #[test]
        fn no_path_leaves_the_base(rest in r"(/|\.|\\|%2e|%2F|%5c|@|models|v1|\?|x){0,12}") {
            if let Some(addressed) = post(&format!("/p/models/{rest}")) {
                let url = addressed.below(&"https://host/base".parse().unwrap());
                prop_assert!(url.as_str().starts_with("https://host/base/models"), "{url}");
            }
        }
    }
}
