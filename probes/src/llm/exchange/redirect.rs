//! Only a redirect within the same origin is followed, so the key and the prompt go nowhere else.

use hyper::{Response, StatusCode};
use model::finding::Failure;
use url::Url;

use crate::net::{self, Body};

const MOST_REDIRECTS: usize = 3;

#[derive(Default)]
pub struct Redirects {
    followed: usize,
}

impl Redirects {
    /// Gives the address to ask next.
    pub fn follow(&mut self, response: &Response<Body>, from: &Url) -> Result<Url, Failure> {
        let status = response.status();
        let Some(target) = net::location(response.headers(), from) else {
            return Err(not_followed(status, "nowhere"));
        };
        let repeats_request = matches!(
            status,
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let keeps_origin = target.origin() == from.origin();
        if !repeats_request || !keeps_origin || self.followed >= MOST_REDIRECTS {
            return Err(not_followed(status, &model::address::display(&target)));
        }
        self.followed += 1;
        Ok(target)
    }
}

fn not_followed(status: StatusCode, target: &str) -> Failure {
    let status = status.as_u16();
    let summary = format!("HTTP {status}: redirected to {target}, which was not followed");
    Failure::config(summary)
        .advise("If you trust that address with your key, make it the base_url.")
}
