//! Settings that several commands share. Each flag has an environment variable.

mod periods;

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::http::HeaderValue;
use clap::builder::RangedU64ValueParser;
use url::Url;

use self::periods::Keep;
pub use self::periods::period;
use super::server::{Config, Role};
use crate::api::auth::oidc;
use crate::store::Store;
use crate::store::keys::RootKey;
use crate::{api, engine, webhooks};

// Keys stay text until they are used, because clap would quote one that it cannot parse.
#[derive(clap::Args)]
#[command(next_help_heading = "Database")]
pub struct Database {
    /// A Postgres URL, such as postgres://user:password@host/database.
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: String,
    /// The root key, from `fleetplane key generate`. Prefer the variable: other users can see a flag.
    #[arg(long, env = "FLEETPLANE_KEY", hide_env_values = true)]
    key: String,
}

impl Database {
    pub fn root_key(&self) -> anyhow::Result<RootKey> {
        self.key.parse().context("FLEETPLANE_KEY is not usable")
    }

    pub async fn connect(&self, pool_size: u32) -> anyhow::Result<Store> {
        Ok(Store::connect(&self.database_url, &self.root_key()?, pool_size).await?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Server {
    /// What this server does.
    #[arg(long, env = "FLEETPLANE_ROLE", value_enum, ignore_case = true, default_value_t = Role::All)]
    role: Role,
    /// Where to listen. Port 0 picks a free one.
    #[arg(long, env = "FLEETPLANE_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDR", value_parser = address)]
    listen: SocketAddr,
    /// The size of the main pool of database connections.
    #[arg(long, env = "FLEETPLANE_POOL_SIZE", default_value_t = 16, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=1000))]
    pub pool_size: u32,
    /// How often to look for drift.
    #[arg(long, env = "FLEETPLANE_SWEEP_INTERVAL", default_value = "5m", value_name = "TIME", value_parser = period)]
    sweep_interval: Duration,
    /// How many steps a worker acts on at once. Steps that wait for a cloud do not count.
    #[arg(long, env = "FLEETPLANE_CONCURRENCY", default_value_t = engine::Config::default().concurrency)]
    #[arg(value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=100_000))]
    concurrency: usize,
    /// Requests past this many at once get 503. Long polls and event streams do not count.
    #[arg(long, env = "FLEETPLANE_MAX_IN_FLIGHT", default_value_t = api::Config::MAX_IN_FLIGHT, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1_000_000))]
    max_in_flight: usize,
    /// Requests a second for each token but the server admin's; 0 for no limit.
    #[arg(long, env = "FLEETPLANE_RATE_LIMIT", default_value_t = api::Config::RATE_LIMIT, value_name = "N")]
    rate_limit: u32,
    /// Origins whose pages may call the API, such as https://portal.example.com.
    #[arg(long, env = "FLEETPLANE_CORS_ORIGINS", value_delimiter = ',', value_name = "ORIGIN", value_parser = origin)]
    cors_origins: Vec<HeaderValue>,
    /// Serve HTTPS with this PEM certificate chain.
    #[arg(long, env = "FLEETPLANE_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM key.
    #[arg(long, env = "FLEETPLANE_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    webhooks: webhooks::Settings,
    #[command(flatten)]
    keep: Keep,
    #[command(flatten)]
    oidc: Oidc,
}

#[derive(clap::Args)]
#[command(next_help_heading = "OpenID Connect")]
struct Oidc {
    /// Accept tokens from this issuer too, written as in their `iss` claim.
    #[arg(long, env = "FLEETPLANE_OIDC_ISSUER", requires = "oidc_audience", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// What their `aud` claim must hold.
    #[arg(long, env = "FLEETPLANE_OIDC_AUDIENCE", requires = "oidc_issuer", value_name = "TEXT")]
    oidc_audience: Option<String>,
    /// The claim whose values grant roles: its name, or a dotted path.
    #[arg(long, env = "FLEETPLANE_OIDC_ROLES_CLAIM", default_value = "roles", value_name = "CLAIM")]
    oidc_roles_claim: String,
    /// What values of that claim grant: VALUE=PROJECT:ROLE or VALUE=server-admin.
    #[arg(long, env = "FLEETPLANE_OIDC_GRANTS", requires = "oidc_issuer", value_delimiter = ',', value_name = "GRANT")]
    oidc_grants: Vec<oidc::Grant>,
    /// Let a value made of this prefix and PROJECT:ROLE grant that role.
    #[arg(long, env = "FLEETPLANE_OIDC_ROLE_PREFIX", requires = "oidc_issuer", value_name = "PREFIX")]
    oidc_role_prefix: Option<String>,
}

impl Server {
    pub fn config(self) -> anyhow::Result<Config> {
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| api::listener::tls(&certificate, &key));
        Ok(Config {
            role: self.role,
            listen: self.listen,
            tls: tls.transpose()?,
            oidc: self.oidc.config()?,
            engine: engine::Config {
                sweep_interval: self.sweep_interval,
                concurrency: self.concurrency,
                ..engine::Config::default()
            },
            webhooks: self.webhooks,
            retention: self.keep.into(),
            api: api::Config {
                max_in_flight: self.max_in_flight,
                rate_limit: NonZeroU32::new(self.rate_limit),
                cors_origins: self.cors_origins,
            },
        })
    }
}

impl Oidc {
    fn config(self) -> anyhow::Result<Option<oidc::Config>> {
        let Some((issuer, audience)) = self.oidc_issuer.zip(self.oidc_audience) else { return Ok(None) };
        let (roles_claim, role_prefix, grants) = (self.oidc_roles_claim, self.oidc_role_prefix, self.oidc_grants);
        ensure!(
            role_prefix.is_some() || !grants.is_empty(),
            "the issuer's tokens would have no role: set --oidc-grants or --oidc-role-prefix"
        );
        Ok(Some(oidc::Config { issuer, audience, roles_claim, role_prefix, grants }))
    }
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .map_err(|_| "write an address and port, such as 127.0.0.1:8080")
}

/// An origin as browsers write it: lower case, with no default port and no slash.
fn origin(text: &str) -> anyhow::Result<HeaderValue> {
    let url = Url::parse(text).ok().filter(|url| url.origin().is_tuple() && url.path() == "/" && !text.contains('*'));
    let url = url.context("write a scheme and a host, such as https://portal.example.com")?;
    Ok(url.origin().ascii_serialization().try_into()?)
}
