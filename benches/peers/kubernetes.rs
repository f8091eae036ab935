//! kube-apiserver on etcd, holding scale sets as custom resources: the store under Crossplane and its kind.

use anyhow::Context;
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::load::{self, Client, Tls};
use crate::{documents, process};

pub const NAME: &str = "kube-apiserver and etcd";
const TOKEN: &str = "bench-token";
const COLLECTION: &str = "/apis/bench.example.test/v1/namespaces/default/scalesets";

pub struct Kubernetes {
    client: Client,
    processes: [Child; 2],
    _folder: TempDir,
}

impl Kubernetes {
    pub async fn start() -> anyhow::Result<Self> {
        let (programs, folder) = (process::peers().await?.join("bin"), TempDir::new()?);
        let (tls, log) = (Tls::generate(folder.path())?, folder.path().join("log"));
        let etcd_url = format!("http://127.0.0.1:{}", process::free_port()?);
        let mut etcd = Command::new(programs.join("etcd"));
        etcd.current_dir(&folder).args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        etcd.args(["--listen-peer-urls", &format!("http://127.0.0.1:{}", process::free_port()?)]);

        std::fs::write(folder.path().join("tokens.csv"), format!("{TOKEN},bench,1,\"system:masters\"\n"))?;
        let port = process::free_port()?;
        let url = format!("https://127.0.0.1:{port}");
        let mut server = Command::new(programs.join("kube-apiserver"));
        server.current_dir(&folder).args([
            format!("--etcd-servers={etcd_url}"),
            format!("--secure-port={port}"),
            format!("--service-account-issuer={url}"),
        ]);
        server.args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]);
        server.args([
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]);
        server.arg("--tls-cert-file").arg(&tls.certificate).arg("--service-account-key-file").arg(&tls.certificate);
        server.arg("--tls-private-key-file").arg(&tls.key).arg("--service-account-signing-key-file").arg(&tls.key);

        let processes = [process::spawn(&mut etcd, &log)?, process::spawn(&mut server, &log)?];
        let client = Client::new(url, &tls.pem, TOKEN)?;
        process::until(NAME, async || load::send(client.get("/api/v1/namespaces/default")).await.is_ok()).await?;
        let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
        load::send(client.with_json(Method::POST, definitions, definition().to_string())).await?;
        process::until("the custom resource", async || load::send(client.get(COLLECTION)).await.is_ok()).await?;
        Ok(Self { client, processes, _folder: folder })
    }

    /// A request that creates a scale set with any name.
    pub fn creator(&self) -> impl Fn(&str) -> RequestBuilder {
        let (metadata, spec) = (json!({"name": "NAME"}), documents::properties("NAME"));
        let body =
            json!({"apiVersion": "bench.example.test/v1", "kind": "ScaleSet", "metadata": metadata, "spec": spec})
                .to_string();
        move |name| self.client.with_json(Method::POST, COLLECTION, body.replace("NAME", name))
    }

    pub fn get(&self, name: &str) -> RequestBuilder {
        self.client.get(&format!("{COLLECTION}/{name}"))
    }

    pub fn memory_mib(&self) -> anyhow::Result<f64> {
        self.processes.iter().map(|child| child.id().map(process::memory_mib).context("a peer has exited")).sum()
    }
}

fn definition() -> Value {
    let schema = json!({"type": "object", "properties": {"spec": schema_of(&documents::properties("any"))}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "scalesets.bench.example.test"},
        "spec": {
            "group": "bench.example.test",
            "scope": "Namespaced",
            "names": {"plural": "scalesets", "kind": "ScaleSet"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

/// Types only, for just the properties in use: less than Fleetplane checks.
fn schema_of(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let properties: Map<_, _> =
                members.iter().map(|(name, member)| (name.clone(), schema_of(member))).collect();
            json!({"type": "object", "properties": properties})
        }
        Value::Array(items) => json!({"type": "array", "items": schema_of(&items[0])}),
        Value::Number(_) => json!({"type": "integer"}),
        Value::Bool(_) => json!({"type": "boolean"}),
        _ => json!({"type": "string"}),
    }
}
