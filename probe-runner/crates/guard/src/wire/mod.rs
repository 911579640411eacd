//! These read what a client sends, and write what it gets. Nothing here does I/O.

mod address;
mod caller;
mod headers;
mod reply;
mod request_body;

pub use self::address::{Addressed, Delivery, LIVE, Resource};
pub use self::caller::{Caller, Credentials, KEY_HEADERS, is_from_this_machine};
pub use self::headers::{announced_timeout, for_fallback, for_provider};
pub use self::reply::{ClientReply, OwnError, ProviderReply, ReplyBody, Stamp};
pub use self::request_body::RequestBody;
