//! A [`Resolver`] turns what is written in settings into what a task needs, and notes each secret that it meets.
//!
//! All of that happens before any run starts, so that every secret is known before anything is recorded.

mod aim;
mod destination;
mod endpoint;
mod expand;
mod key;
mod overrides;
mod provider;
mod resolver;

pub use self::aim::{aim_at_place, aim_of_client, narrowed};
pub use self::destination::Access;
pub use self::endpoint::{ProviderBase, ResolvedProvider};
pub use self::expand::refuse_variables;
pub use self::overrides::{LimitOverrides, Overrides, ProviderOverrides};
pub use self::resolver::{Resolver, Sources, path_from};
