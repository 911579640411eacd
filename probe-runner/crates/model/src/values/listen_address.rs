//! The guard can lend keys, so it listens only where no other machine can reach it.

use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// A loopback address with its port, such as "127.0.0.1:7762".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct ListenAddress(SocketAddr);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ListenAddressError {
    #[error("expected an address and a port, such as 127.0.0.1:7762")]
    Malformed,
    #[error("the guard listens only on loopback, such as 127.0.0.1 or [::1]")]
    NotLoopback,
}

impl ListenAddress {
    pub const USUAL: Self = Self::on_port(7762);
    pub const ANY_FREE_PORT: Self = Self::on_port(0);

    const fn on_port(port: u16) -> Self {
        Self(SocketAddr::new(
            std::net::IpAddr::V4(Ipv4Addr::LOCALHOST),
            port,
        ))
    }

    pub fn socket(self) -> SocketAddr {
        self.0
    }
}

impl FromStr for ListenAddress {
    type Err = ListenAddressError;

    /// A port alone, or one after `localhost`, is on 127.0.0.1.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let text = text
            .strip_prefix("http://")
            .unwrap_or(text)
            .trim_end_matches('/');
        if let Ok(port) = text.strip_prefix("localhost:").unwrap_or(text).parse() {
            return Ok(Self::on_port(port));
        }
        let socket: SocketAddr = text.parse().map_err(|_| ListenAddressError::Malformed)?;
        if socket.ip().is_loopback() {
            Ok(Self(socket))
        } else {
            Err(ListenAddressError::NotLoopback)
        }
    }
}

impl TryFrom<String> for ListenAddress {
    type Error = ListenAddressError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_typing_the_usual_address_means_it() {
        for text in [
            "127.0.0.1:7762",
            "7762",
            "localhost:7762",
            " http://127.0.0.1:7762/ ",
        ] {
            assert_eq!(text.parse(), Ok(ListenAddress::USUAL), "{text}");
        }
    }

    #[test]
    fn an_address_that_others_could_reach_is_refused() {
        for text in ["0.0.0.0:7762", "[::]:7762", "192.168.1.2:7762"] {
            assert_eq!(
                text.parse::<ListenAddress>(),
                Err(ListenAddressError::NotLoopback)
            );
        }
    }
}
