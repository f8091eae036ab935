//! The main job, and what is refused at the door.

use serde_json::json;

use super::*;
use crate::support::{Body, until};

#[tokio::test]
async fn a_document_becomes_a_scale_set_in_dependency_order_and_is_destroyed_in_reverse() {
    let app = App::start().await;
    let document = merged(machines(), json!({"outputs": {"id": "${set.id}"}}));

    let accepted = app.put("stacks/main", &document).await;
    assert!(accepted.header("location").ends_with(accepted.expect(202)["id"].as_str().unwrap()));
    let operation = app.finish(&accepted.json, "succeeded").await;

    assert_eq!(operation["counts"]["succeeded"], 4);
    assert_eq!(app.write_log().await, ["PUT web-rg", "PUT net", "PUT workers", "PUT web"]);
    let status = app.status("set").await;
    assert_eq!((&status["state"], &status["capacity"]), (&json!("ready"), &json!({"desired": 2, "actual": 2})));
    assert_eq!(status["inputs"]["location"], "West Europe");
    let stack = app.get("stacks/main").await.expect(200);
    assert_eq!((&stack["state"], &stack["outputs"]["id"]), (&json!("ready"), &json!(set_id("web"))));
    assert_eq!(app.list("stacks/main/resources/set/instances").await.len(), 2);
    app.assert_at_rest(&document).await;

    app.destroy("main").await;
    let deletes: Vec<_> = app.write_log().await.into_iter().filter(|write| write.starts_with("DELETE")).collect();
    assert_eq!(deletes, ["DELETE web", "DELETE workers", "DELETE net", "DELETE web-rg"]);
    app.get("stacks/main").await.refused(404, "NotFound");
    assert!(app.list("resources").await.is_empty());
}

#[tokio::test]
async fn accepted_means_stored_and_calls_no_cloud() {
    let app = App::api_only().await;
    let operation = app.put("stacks/main", fleet()).await.expect(202);

    assert_eq!((&operation["state"], &app.status("set").await["state"]), (&json!("queued"), &json!("pending")));
    assert_eq!(app.get("stacks/main").await.json["state"], "changing");
    assert!(app.cloud.requests().await.is_empty());

    let _worker = app.worker().await;
    app.finish(&operation, "succeeded").await;
}

#[tokio::test]
async fn one_reply_lists_every_fault_with_its_line_and_nothing_is_stored() {
    let app = App::start().await;
    let document = "\
resources:
  group:
    type: azure:core:ResourceGrupe
  set:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      resourceGroupName: ${absent.name}
      location: ''
      platformFaultDomainCount: many
      instanses: 3
      priority: Spot
    options:
      ignoreChanges: [instanses]
";
    let errors = app.put("stacks/main", document).await.refused(422, "InvalidDocument")["errors"].take();

    let lines: Vec<_> = errors.as_array().unwrap().iter().map(|fault| fault["line"].as_u64().unwrap()).collect();
    for line in [3, 7, 8, 9, 10, 13] {
        assert!(lines.contains(&line), "nothing at line {line}: {errors:#}");
    }
    assert!(errors.to_string().contains("did you mean `instances`"));
    app.get("stacks/main").await.refused(404, "NotFound");
    assert!(app.list("operations").await.is_empty());
}

#[tokio::test]
async fn bodies_that_are_not_documents_are_refused_by_kind() {
    let app = App::start().await;
    app.put("stacks/main", Body::Raw("application/json", "{".into())).await.refused(400, "InvalidSyntax");
    app.put("stacks/main", Body::Raw("text/plain", "a".into())).await.refused(415, "UnsupportedMediaType");
    app.put("stacks/main", Body::Raw("application/yaml", vec![b' '; (8 << 20) + 1])).await.refused(413, "TooLarge");
    app.put("stacks/main", json!({})).await.refused(422, "InvalidDocument");
    app.put("stacks/main?wait=301", fleet()).await.refused(400, "InvalidRequest");
}

#[tokio::test]
async fn a_name_cannot_change_which_url_is_called() {
    let app = App::start().await;
    for name in ["a/b", "a?b", "a#b", "..", "../other"] {
        for (resource, property) in [("group", "name"), ("set", "name"), ("set", "resourceGroupName")] {
            app.put("stacks/main", setting(&fleet(), resource, json!({property: name})))
                .await
                .refused(422, "InvalidDocument");
        }
    }
    assert!(app.cloud.requests().await.is_empty());
}

#[tokio::test]
async fn two_resources_cannot_be_one_cloud_resource() {
    let app = App::start().await;
    let refusal =
        app.put("stacks/main", with(&fleet(), "twin", empty_set("WEB"))).await.refused(422, "InvalidDocument");
    assert!(refusal["detail"].as_str().unwrap().contains("same cloud resource"));
}

#[tokio::test]
async fn an_omitted_name_is_made_from_the_key_and_kept_until_the_resource_is_replaced() {
    let app = App::start().await;
    let document = setting(&fleet(), "set", json!({"name": null}));
    app.apply("main", &document).await;
    let first = app.status("set").await["inputs"]["name"].take();
    assert!(first.as_str().is_some_and(|name| name.starts_with("set") && name.len() == 11));

    app.apply("main", setting(&document, "set", json!({"tags": {"a": "b"}}))).await;
    assert_eq!(app.status("set").await["inputs"]["name"], first);

    app.apply("main?allowDestroy=set", setting(&document, "set", json!({"platformFaultDomainCount": 2}))).await;
    assert_ne!(app.status("set").await["inputs"]["name"], first);
    assert_eq!(app.cloud_names().await.len(), 2);
}

#[tokio::test]
async fn a_parent_named_in_plain_text_is_still_made_first_and_deleted_last() {
    let app = App::start().await;
    let document = setting(&fleet(), "set", json!({"resourceGroupName": "web-rg", "location": "westeurope"}));
    app.apply("main", &document).await;
    app.destroy("main").await;
    assert!(app.cloud_names().await.is_empty());
}

#[tokio::test]
async fn siblings_under_one_network_take_turns() {
    let app = App::start().await;
    let mut document = with(&machines(), "set", Value::Null);
    for index in 2..12 {
        let properties = json!({"name": format!("s{index}"), "addressPrefixes": [format!("10.0.{index}.0/24")]});
        document["resources"][format!("s{index}")] =
            merged(document["resources"]["subnet"].clone(), json!({"properties": properties}));
    }
    app.apply("main", &document).await;
    app.destroy("main").await;

    assert!(app.cloud.writes().await.iter().all(|write| write["status"].as_u64().unwrap() < 300));
}

#[tokio::test]
async fn a_repeated_idempotency_key_gets_the_first_answer_even_when_sent_at_once_to_two_servers() {
    let app = App::start().await;
    let other = app.join(crate::support::Role::Api).await;
    let clients = [app.client.clone(), app.through(&other)];
    let send = async |index: usize| {
        clients[index % 2].put("stacks/main", fleet()).header("Idempotency-Key", "k").await.expect(202)["id"].take()
    };

    let ids = futures::future::join_all((0..8).map(send)).await;

    assert!(ids.iter().all(|id| *id == ids[0]));
    assert_eq!(app.list("operations").await.len(), 1);
    let changed = setting(&fleet(), "set", json!({"zones": ["1"]}));
    app.put("stacks/main", changed).header("Idempotency-Key", "k").await.refused(422, "IdempotencyKeyReused");
}

#[tokio::test]
async fn labels_filter_lists_and_ride_on_events() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.apply("other", json!({"resources": {}})).await;
    app.patch("stacks/main", json!({"labels": {"team": "web"}})).await.expect(200);

    assert_eq!(summary(&app.list("stacks?label=team=web").await.into(), &["name"]), ["main"]);
    assert_eq!(app.list("resources?label=team=db").await.len(), 0);
    let id = app.apply("main", fleet()).await["id"].take();
    until("the operation's event", async || {
        let events = app.list("events?type=operation.succeeded").await;
        events.iter().any(|event| event["data"]["id"] == id && event["data"]["labels"]["team"] == "web")
    })
    .await;
}
