//! Which outgoing requests go through the proxy that the environment names.

use reqwest::{Client, ClientBuilder, NoProxy, Proxy};
use url::{Host, Url};

/// A proxy would take these to mean its own machine.
const LOCAL_HOSTS: &str = "localhost,127.0.0.0/8,0.0.0.0,::1,::";
const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// A client that honours the usual proxy variables, except for this machine. reqwest's own reading of them takes no
/// further exceptions.
pub fn client() -> ClientBuilder {
    client_in(|name| std::env::var(name).ok())
}

fn client_in(environment: impl Fn(&str) -> Option<String>) -> ClientBuilder {
    let variable = |name: &str| environment(name).or_else(|| environment(&name.to_lowercase()));
    let direct = NoProxy::from_string(&format!("{LOCAL_HOSTS},{}", variable("NO_PROXY").unwrap_or_default()));
    // One that reqwest does not know, such as GNOME's `socks://`, would fail every request.
    let is_spoken = |url: &String| url.split_once("://").is_none_or(|(scheme, _)| PROXY_SCHEMES.contains(&scheme));
    let address = |name| variable(name).filter(is_spoken);
    let proxies = [
        address("HTTPS_PROXY").map(Proxy::https),
        address("HTTP_PROXY").map(Proxy::http),
        address("ALL_PROXY").map(Proxy::all),
    ];
    let usable = proxies.into_iter().filter_map(|proxy| proxy?.ok());
    usable.map(|proxy| proxy.no_proxy(direct.clone())).fold(Client::builder().no_proxy(), ClientBuilder::proxy)
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use tokio::net::TcpListener;

    use super::*;

    async fn answering(text: &'static str) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(move || async move { text })).into_future());
        address
    }

    #[tokio::test]
    async fn only_this_machine_and_listed_hosts_skip_the_proxy() {
        let (proxy, origin) = (answering("proxied").await, answering("direct").await);
        let builder = client_in(|name| match name {
            "http_proxy" => Some(proxy.to_string()),
            "HTTPS_PROXY" => Some(String::new()),
            "ALL_PROXY" => Some(format!("socks://{proxy}/")),
            "NO_PROXY" => Some("listed.test".into()),
            _ => None,
        });
        let client = builder.resolve("listed.test", origin).resolve("other.test", origin).build().unwrap();
        for (host, way) in
            [("127.0.0.1", "direct"), ("localhost", "direct"), ("listed.test", "direct"), ("other.test", "proxied")]
        {
            let reply = client.get(format!("http://{host}:{}", origin.port())).send().await.unwrap();
            assert_eq!(reply.text().await.unwrap(), way, "{host}");
        }
    }
}
