//! The kernel's routes tell a machine that is offline from a host that is down.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use model::reason::Reason;

const DISCARD_PORT: u16 = 9;

/// An address family is tested with a remote address that is reserved for documentation.
struct AddressFamily {
    local: IpAddr,
    remote: IpAddr,
}

const IPV4: AddressFamily = AddressFamily {
    local: IpAddr::V4(Ipv4Addr::UNSPECIFIED),
    remote: IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)),
};
const IPV6: AddressFamily = AddressFamily {
    local: IpAddr::V6(Ipv6Addr::UNSPECIFIED),
    remote: IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1)),
};

impl AddressFamily {
    /// Connecting a UDP socket asks for a route and sends nothing.
    fn own_address(&self) -> Option<IpAddr> {
        let socket = UdpSocket::bind((self.local, 0)).ok()?;
        socket.connect((self.remote, DISCARD_PORT)).ok()?;
        Some(socket.local_addr().ok()?.ip())
    }
}

/// A network is known by the address from which this machine reaches the outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network(Option<IpAddr>);

impl Network {
    /// IPv4 comes first, since a machine changes its IPv6 address by itself every so often.
    pub fn now() -> Self {
        Self(IPV4.own_address().or_else(|| IPV6.own_address()))
    }
}

/// Says why a host could not be found or reached. It is not to blame if this machine has no route at all.
pub fn reason_for_unreachable_host() -> Reason {
    match Network::now() {
        Network(Some(_)) => Reason::Connect,
        Network(None) => Reason::Offline,
    }
}
