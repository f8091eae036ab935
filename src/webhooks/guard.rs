//! Keeps webhooks from reaching into the server's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

const LONGEST_URL: usize = 2048;

const fn v4(a: u8, b: u8, c: u8, d: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const NOT_PUBLIC_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 0, 8),        // This host.
    v4(10, 0, 0, 0, 8),       // Private.
    v4(100, 64, 0, 0, 10),    // Carrier-grade NAT, and Alibaba Cloud's metadata service.
    v4(127, 0, 0, 0, 8),      // Loopback.
    v4(168, 63, 129, 16, 32), // Azure's host agent.
    v4(169, 254, 0, 0, 16),   // Link-local, and most metadata services.
    v4(172, 16, 0, 0, 12),    // Private.
    v4(192, 0, 0, 0, 24),     // Protocol assignments.
    v4(192, 0, 2, 0, 24),     // Documentation.
    v4(192, 88, 99, 0, 24),   // 6to4 relays.
    v4(192, 168, 0, 0, 16),   // Private.
    v4(198, 18, 0, 0, 15),    // Benchmarks.
    v4(198, 51, 100, 0, 24),  // Documentation.
    v4(203, 0, 113, 0, 24),   // Documentation.
    v4(224, 0, 0, 0, 3),      // Multicast, reserved and broadcast.
];
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Teredo and other protocol assignments, 6to4, and the two ranges for documentation.
const NOT_PUBLIC_V6: [Ipv6Net; 4] = [v6(0x2001, 0, 23), v6(0x2002, 0, 16), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

pub const LOOPBACK: [IpNet; 2] =
    [IpNet::V4(v4(127, 0, 0, 0, 8)), IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128))];

/// Where webhooks may be sent.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "webhooks")]
pub struct Settings {
    /// Loopback, private or link-local ranges that webhooks may be sent to, such as 10.20.0.0/16
    #[arg(long = "webhook-allow", env = "FLEETPLANE_WEBHOOK_ALLOW", value_name = "RANGES", value_parser = ranges)]
    allow: Vec<Ranges>,
}

#[derive(Clone, Debug)]
struct Ranges(Vec<IpNet>);

fn ranges(list: &str) -> Result<Ranges, String> {
    let range = |text: &str| {
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range.map_err(|_| format!("`{text}` is not an IP address or a range such as 10.20.0.0/16"))
    };
    list.split([',', ' ']).filter(|text| !text.is_empty()).map(range).collect::<Result<_, _>>().map(Ranges)
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address, and the server's FLEETPLANE_WEBHOOK_ALLOW does not list it")]
pub struct NotPublic(String);

impl Settings {
    /// Public addresses, and this machine.
    pub fn loopback() -> Self {
        Self::default().and_loopback()
    }

    pub fn and_loopback(mut self) -> Self {
        self.allow.push(Ranges(LOOPBACK.into()));
        self
    }

    /// What can be told about a webhook's URL without resolving it. The message does not quote the URL.
    pub fn check_url(&self, text: &str) -> Result<Url, String> {
        let url = Url::parse(text).map_err(|error| format!("not a URL: {error}"))?;
        if url.as_str().len() > LONGEST_URL {
            return Err(format!("longer than {LONGEST_URL} characters"));
        }
        if !["http", "https"].contains(&url.scheme()) {
            return Err("must begin with https:// or http://".into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("must not hold a user name or password; check the signature instead".into());
        }
        let is_localhost =
            url.domain().is_some_and(|name| name.trim_end_matches('.').rsplit('.').next() == Some("localhost"));
        if is_localhost && !self.permits(Ipv4Addr::LOCALHOST.into()) && !self.permits(Ipv6Addr::LOCALHOST.into()) {
            return Err(NotPublic("localhost".into()).to_string());
        }
        self.check_literal_address(&url).map_err(|refusal| refusal.to_string())?;
        Ok(url)
    }

    /// An address in the URL itself never reaches the resolver.
    pub(super) fn check_literal_address(&self, url: &Url) -> Result<(), NotPublic> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            Some(Host::Domain(_)) | None => return Ok(()),
        };
        self.permits(address).then_some(()).ok_or_else(|| NotPublic(address.to_string()))
    }

    fn permits(&self, address: IpAddr) -> bool {
        // An IPv4 address in IPv6 dress is judged as itself.
        let address = match address.to_canonical() {
            IpAddr::V6(address) if NAT64.contains(&address) => Ipv4Addr::from_bits(address.to_bits() as u32).into(),
            address => address,
        };
        is_public(address) || self.allow.iter().flat_map(|ranges| &ranges.0).any(|range| range.contains(&address))
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !NOT_PUBLIC_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&address))
        }
    }
}

/// The client connects to the very addresses that were judged, so a name cannot change its answer in between.
impl Resolve for Settings {
    fn resolve(&self, name: Name) -> Resolving {
        let settings = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let permitted: Vec<SocketAddr> = found.filter(|found| settings.permits(found.ip())).collect();
            if permitted.is_empty() {
                // Naming the address would tell a tenant about the server's network.
                return Err(NotPublic(format!("the address of {}", name.as_str())).into());
            }
            Ok(Box::new(permitted.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(list: &str) -> Settings {
        Settings { allow: vec![ranges(list).unwrap()] }
    }

    #[test]
    fn only_public_addresses_are_permitted() {
        let permits = |address: &str| Settings::default().permits(address.parse().unwrap());
        let inside = "0.0.0.0 10.1.2.3 100.100.100.200 127.9.9.9 168.63.129.16 169.254.169.254 172.31.255.255 192.168.0.1 \
                      224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2001::1 \
                      2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 ff02::1";
        for address in inside.split_whitespace() {
            assert!(!permits(address), "{address}");
        }
        for address in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "::ffff:1.1.1.1", "64:ff9b::101:101"] {
            assert!(permits(address), "{address}");
        }
    }

    #[test]
    fn a_listed_range_is_permitted_and_its_neighbours_are_not() {
        let settings = allowing("10.20.0.0/16, fd00::7");
        let permits = |address: &str| settings.permits(address.parse().unwrap());
        assert!(permits("10.20.3.4") && permits("::ffff:10.20.3.4") && permits("fd00::7"));
        assert!(!permits("10.21.0.1") && !permits("fd00::8"));
        assert!(!allowing("").permits(Ipv4Addr::LOCALHOST.into()));
        assert!(ranges("10.0.0.0/33").is_err());
    }

    #[test]
    fn no_spelling_of_loopback_passes_for_a_url() {
        for host in
            ["127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::1]", "[::ffff:7f00:1]", "LOCALHOST.", "a.localhost"]
        {
            let url = format!("http://{host}:8080/");
            assert!(Settings::default().check_url(&url).unwrap_err().contains("not a public address"), "{host}");
            assert!(Settings::loopback().check_url(&url).is_ok(), "{host}");
        }
    }

    #[test]
    fn a_url_is_http_and_has_no_credentials() {
        let check = |url| Settings::default().check_url(url);
        assert!(check("https://portal.example.com/hooks?token=1").is_ok());
        assert!(
            ["file:///hooks", "portal.example.com", "https://me:word@example.com"]
                .iter()
                .all(|url| check(url).is_err())
        );
    }
}
