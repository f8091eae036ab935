//! A marker in every secret property of every type, which must come out nowhere. The server is a real process, so
//! that all of its log can be searched.

use std::sync::Arc;

use axum::Router;
use base64::prelude::*;
use fleetplane::model::schema::Block;
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;
use tokio::net::TcpListener;

use super::serve::{on, serve};
use crate::support::{App, Body, Client, KEY, SUBSCRIPTION, until};

/// Passes as a password and as Base64.
const MARKER: &str = "MarkerPassw0rdXy";

fn document(secret: &str) -> Value {
    let placed = |kind: &str, name: &str, mut properties: Value| {
        let place = json!({"name": name, "resourceGroupName": "${group.name}", "location": "${group.location}"});
        json_patch::merge(&mut properties, &place);
        json!({"type": kind, "properties": properties})
    };
    let subnet =
        format!("{SUBSCRIPTION}/resourceGroups/shared/providers/Microsoft.Network/virtualNetworks/n/subnets/a");
    let scale_set = |name, os_profile: Value| {
        let properties = json!({
            "platformFaultDomainCount": 1, "skuName": "Standard_D2s_v5", "instances": 1,
            "osProfile": os_profile, "userDataBase64": secret,
            "osDisk": {"caching": "ReadWrite", "storageAccountType": "Premium_LRS"},
            "sourceImageReference": {"publisher": "Some", "offer": "image", "sku": "server", "version": "latest"},
            "networkInterfaces": [
                {"name": "nic", "primary": true, "ipConfigurations": [{"name": "ip", "primary": true, "subnetId": subnet}]},
            ],
            "extensions": [{
                "name": "script", "publisher": "Some", "type": "CustomScript", "typeHandlerVersion": "2.1",
                "protectedSettings": json!({"token": secret}).to_string(),
            }],
        });
        placed("azure:compute:OrchestratedVirtualMachineScaleSet", name, properties)
    };
    let windows = json!({
        "adminUsername": "ops", "adminPassword": secret,
        "additionalUnattendContents": [{"setting": "AutoLogon", "content": format!("<AutoLogon>{secret}</AutoLogon>")}],
    });
    let linux = json!({"adminUsername": "ops", "adminPassword": secret, "disablePasswordAuthentication": false});
    let cluster = json!({
        "clientConnectionPort": 19000, "httpGatewayPort": 19080, "username": "ops", "password": secret,
        "lbRules": [{"frontendPort": 443, "backendPort": 8443, "protocol": "tcp", "probeProtocol": "tcp"}],
    });
    let vault = json!({
        "type": "Microsoft.KeyVault/vaults@2024-11-01", "parentId": "${group.id}", "name": "vault",
        "location": "westeurope", "body": {"properties": {}}, "sensitiveBody": {"properties": {"token": secret}},
    });
    json!({
        "variables": {"hidden": {"fn::secret": secret}},
        "resources": {
            "group": {"type": "azure:core:ResourceGroup", "properties": {"name": "rg", "location": "westeurope"}},
            "linux": scale_set("linux", json!({"customData": secret, "linuxConfiguration": linux})),
            "windows": scale_set("windows", json!({"windowsConfiguration": windows})),
            "cluster": placed("azure:servicefabric:ManagedCluster", "cluster", cluster),
            "vault": {"type": "azapi:index:Resource", "properties": vault},
        },
        "outputs": {
            "derived": {"fn::toBase64": "a ${hidden}"},
            "copied": "${linux.userDataBase64}",
            "returned": "${vault.output}",
        },
    })
}

/// The secret inputs of a block that none of these values of it plants the marker in.
fn unplanted(at: &str, block: &Block, values: &[&Value]) -> Vec<String> {
    let mut missed = Vec::new();
    for property in block.inputs() {
        let at = format!("{at}.{}", property.name);
        let given = values.iter().filter_map(|value| value.get(property.name));
        let given: Vec<_> =
            given.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |all| all)).collect();
        if property.secret && !given.iter().any(|value| value.to_string().contains(MARKER)) {
            missed.push(at);
        } else if let Some(inner) = property.shape.block() {
            missed.extend(unplanted(&at, inner, &given));
        }
    }
    missed
}

#[test]
fn the_document_covers_every_secret_property() {
    let (catalogue, document) = (fleetplane::clouds::catalogue(), document(MARKER));
    let missed = catalogue.types().iter().flat_map(|kind| {
        let of_kind = document["resources"].as_object().unwrap().values().filter(|it| it["type"] == kind.token);
        unplanted(kind.token, &kind.schema, &of_kind.map(|resource| &resource["properties"]).collect::<Vec<_>>())
    });
    assert_eq!(missed.collect::<Vec<_>>(), [""; 0]);
}

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    // Base64 spells the same bytes in three ways, by where they start.
    let in_base64 = (0..3).map(|start| BASE64_STANDARD.encode(&MARKER[start..start + 12]));
    for form in in_base64.chain([MARKER.to_owned(), hex::encode(MARKER)]) {
        assert_eq!(text.lines().find(|line| line.contains(&form)), None, "{place} holds {form}");
    }
}

/// Every collection, and every row of every table.
async fn assert_nothing_stored_or_shown(app: &App, client: &Client) {
    for path in [
        "stacks",
        "stacks/main/revisions/1",
        "stacks/main/resources",
        "resources",
        "operations",
        "events",
        "connections",
    ] {
        assert_clean(path, &client.get(path).await.expect(200).to_string());
    }
    let tables = "select relid::regclass::text from pg_stat_user_tables";
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(app.store.pool()).await.unwrap() {
        let rows = sqlx::query_scalar::<_, String>(AssertSqlSafe(format!("select row::text from {table} as row")));
        assert_clean(&table, &rows.fetch_all(app.store.pool()).await.unwrap().join("\n"));
    }
}

async fn receive_webhooks(client: &Client) -> Arc<Mutex<String>> {
    let (listener, received) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<String>>::default());
    client.put("webhooks/all", json!({"url": format!("http://{}/", listener.local_addr().unwrap())})).await.expect(201);
    let bodies = received.clone();
    let receiver = Router::new().fallback(async move |body: String| bodies.lock().push_str(&(body + "\n")));
    tokio::spawn(axum::serve(listener, receiver).into_future());
    received
}

#[tokio::test]
async fn a_secret_is_in_no_reply_log_event_webhook_or_table() {
    let app = App::api_only().await;
    let command = on(&app.database.url, KEY, &["serve", "--log", "debug", "--webhook-allow", "127.0.0.1"]);
    let (mut server, client) = serve(command, app.token.as_deref().unwrap()).await;
    let webhooks = receive_webhooks(&client).await;
    let (first, second) = (document(MARKER), document(&format!("{MARKER}AAAA")));
    let mut connection = client.get("connections/azure").await.expect(200);
    (connection["name"], connection["clientSecret"]) = ("spare".into(), MARKER.into());

    let mut replies = vec![
        client.put("connections/spare", connection).header("idempotency-key", "a").await.expect(201),
        client.plan("main", &first).await,
        client.put("stacks/main?wait=60", &first).header("idempotency-key", "b").await.ended("succeeded"),
        client.plan("main", &second).await,
        client.put("stacks/main", &second).await.refused(409, "DestructiveChange"),
        client
            .put("stacks/main", document(&format!("{MARKER} {}", "!".repeat(200))))
            .await
            .refused(422, "InvalidDocument"),
        client
            .put("stacks/main", Body::Raw("application/json", first.to_string().replace("Xy\"", "Xy").into()))
            .await
            .expect(400),
    ];
    assert!(json!(app.cloud.resources().await).to_string().contains(MARKER));

    let linux = format!("{SUBSCRIPTION}/resourceGroups/rg/providers/Microsoft.Compute/virtualMachineScaleSets/linux");
    let drifted = json!({"properties": {"virtualMachineProfile": {"userData": format!("{MARKER}BBBB")}}});
    app.cloud.patch(&linux, drifted).await;
    replies.push(client.post("stacks/main/refresh?wait=60", json!({})).await.ended("succeeded"));
    replies.push(client.get(&format!("describe?id={linux}")).await.expect(200));
    assert_nothing_stored_or_shown(&app, &client).await;

    let echo = format!("the cloud dislikes {MARKER}AAAA");
    let fault = json!({"method": "PUT", "contains": "ScaleSets", "effect": "status", "status": 400, "message": echo, "times": 1});
    app.cloud.fault(fault).await;
    replies.push(client.put("stacks/main?wait=60&allowDestroy=*", &second).await.ended("failed"));
    assert_nothing_stored_or_shown(&app, &client).await;
    replies.iter().for_each(|reply| assert_clean("a reply", &format!("{reply:#}")));

    until("the failure's webhook", async || webhooks.lock().contains("operation.failed")).await;
    assert_clean("a webhook", &webhooks.lock());
    server.signal(Signal::SIGTERM).await;
    assert_clean("the log", &server.log());
}
