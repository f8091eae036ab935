//! Arithmetic on IPv4 and IPv6 prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::{Builtin, MANY, function};
use crate::document::expr::{Expr, Outcome};

pub(super) static ALL: &[Builtin] = &[
    function("cidrhost", 2, 2, |args| {
        let (network, host) = (prefix(&args[0])?, args[1].integer()?);
        let (last, distance) = (number(network.hostmask()), u128::from(host.unsigned_abs()));
        let offset = if host < 0 { last.checked_sub(distance - 1) } else { (distance <= last).then_some(distance) };
        Ok(address(&network, offset.ok_or("the prefix has no such host")?).to_string().into())
    }),
    function("cidrnetmask", 1, 1, |args| match prefix(&args[0])? {
        IpNet::V4(network) => Ok(network.netmask().to_string().into()),
        IpNet::V6(_) => Err("an IPv6 prefix has no netmask".into()),
    }),
    function("cidrsubnet", 3, 3, |args| {
        let network = prefix(&args[0])?;
        let (length, last) = extend(&network, &args[1])?;
        let offset = (args[2].natural()? as u128).checked_mul(last.saturating_add(1));
        subnet(&network, offset, length)
    }),
    function("cidrsubnets", 1, MANY, |args| {
        let (network, mut free) = (prefix(&args[0])?, Some(0u128));
        let next = |bits: &Expr| {
            let (length, last) = extend(&network, bits)?;
            if length == network.prefix_len() {
                return Err("each subnet must extend the prefix by at least one bit".into());
            }
            let start = free.and_then(|free| free.checked_next_multiple_of(last + 1));
            free = start.and_then(|start| start.checked_add(last + 1));
            subnet(&network, start, length)
        };
        args[1..].iter().map(next).collect()
    }),
    function("cidrcontains", 2, 2, |args| {
        let outer = prefix(&args[0])?;
        let inner = args[1].text()?.parse::<IpAddr>().map(IpNet::from).or_else(|_| prefix(&args[1]))?;
        match outer.max_prefix_len() == inner.max_prefix_len() {
            true => Ok(outer.contains(&inner).into()),
            false => Err("one is IPv4 and the other IPv6".into()),
        }
    }),
];

fn prefix(text: &Expr) -> Outcome<IpNet> {
    Ok(text.text()?.parse::<IpNet>().or(Err("expected a prefix such as 10.0.0.0/16"))?.trunc())
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// `offset` must be within the network.
fn address(network: &IpNet, offset: u128) -> IpAddr {
    let bits = number(network.network()) | offset;
    match network {
        IpNet::V4(_) => Ipv4Addr::from_bits(bits as u32).into(),
        IpNet::V6(_) => Ipv6Addr::from_bits(bits).into(),
    }
}

/// The length of a prefix that is `bits` longer, and the offset of its last address.
fn extend(network: &IpNet, bits: &Expr) -> Outcome<(u8, u128)> {
    let length = u8::try_from(bits.natural()?).ok().and_then(|bits| bits.checked_add(network.prefix_len()));
    let longer = length.and_then(|length| IpNet::new(network.network(), length).ok());
    let longer = longer.ok_or("the prefix cannot be extended by that many bits")?;
    Ok((longer.prefix_len(), number(longer.hostmask())))
}

fn subnet(network: &IpNet, offset: Option<u128>, length: u8) -> Outcome {
    let offset = offset.filter(|offset| *offset <= number(network.hostmask()));
    Ok(format!("{}/{length}", address(network, offset.ok_or("the prefix has no room for that subnet")?)).into())
}
