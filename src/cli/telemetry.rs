//! Logs and metrics.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::http::header;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::{flags, server};
use crate::api::listener;

/// From a cached read to a cloud operation.
const BUCKETS_IN_SECONDS: &[f64] =
    &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0, 1800.0];

#[derive(clap::Args)]
#[command(next_help_heading = "Logs and metrics")]
pub struct Telemetry {
    /// What to log. `warn,fleetplane=debug` adds a line for each request.
    #[arg(long, env = "FLEETPLANE_LOG", default_value = "warn,fleetplane=info", value_name = "FILTER")]
    log: String,
    /// How to write logs, which go to standard error.
    #[arg(long, env = "FLEETPLANE_LOG_FORMAT", value_enum, ignore_case = true, default_value_t = Format::Text)]
    log_format: Format,
    /// Serve Prometheus metrics at /metrics on this address. They need no token.
    #[arg(long, env = "FLEETPLANE_METRICS_LISTEN", value_name = "ADDR", value_parser = flags::address)]
    metrics_listen: Option<SocketAddr>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Telemetry {
    /// Both run until the process ends.
    pub fn start(self) -> anyhow::Result<()> {
        let filter = EnvFilter::try_new(&self.log).context("--log is not a filter")?;
        // Reporting a failed write to the same closed stream would panic.
        let logs =
            tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
        match self.log_format {
            Format::Text => logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
            Format::Json => logs.json().flatten_event(true).with_span_list(false).init(),
        }
        if let Some(address) = self.metrics_listen {
            serve_metrics(address)?;
        }
        Ok(())
    }
}

fn serve_metrics(address: SocketAddr) -> anyhow::Result<()> {
    let socket = server::bind(address)?;
    tracing::info!(url = format!("http://{}/metrics", socket.local_addr()?), "serving metrics");
    let recorder = PrometheusBuilder::new().set_buckets(BUCKETS_IN_SECONDS)?.install_recorder()?;

    let scraped = recorder.clone();
    let scrape = async move || ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], scraped.render());
    tokio::spawn(listener::serve(socket, None, Router::new().route("/metrics", get(scrape)), CancellationToken::new()));
    // Samples pile up until something folds them into their buckets.
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            recorder.run_upkeep();
        }
    });
    Ok(())
}
