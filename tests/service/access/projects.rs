use serde_json::json;

use crate::support::App;

#[tokio::test]
async fn projects_are_created_once_and_listed_in_pages() {
    let app = App::api_only().await;
    let created = app.put("/v1/projects/b", json!({})).await.expect(201);
    assert_eq!(app.put("/v1/projects/b", json!({})).await.expect(200), created);
    app.put("/v1/projects/b", json!({})).header("if-none-match", "*").await.refused(412, "PreconditionFailed");
    app.put("/v1/projects/a", json!({})).await.expect(201);

    let names = |projects: Vec<serde_json::Value>| projects.iter().map(|it| it["name"].clone()).collect::<Vec<_>>();
    assert_eq!(names(app.list("/v1/projects?limit=1").await), ["a", "b", "default"]);
    assert_eq!(app.get("/v1/projects?limit=3").await.expect(200)["nextCursor"], json!(null));
    let own = json!({"name": "b", "createdAt": created["createdAt"], "role": "viewer"});
    assert_eq!(app.in_project("b").as_role("viewer").await.list("/v1/projects").await, [own]);
}

#[tokio::test]
async fn a_project_needs_a_plain_name() {
    let app = App::api_only().await;
    for name in ["a%2Fb", "-a", "a%20b", "a%00", "%FF", "caf%C3%A9", &"a".repeat(64)] {
        app.put(&format!("/v1/projects/{name}"), json!({})).await.refused(400, "InvalidRequest");
        assert!([400, 404].contains(&app.get(&format!("/v1/projects/{name}/tokens")).await.status));
    }
}

#[tokio::test]
async fn a_new_project_inherits_nothing_from_a_deleted_one_of_its_name() {
    let app = App::api_only().await;
    let admin = app.as_role("admin").await;
    assert_eq!(admin.list("connections").await.len(), 3);

    app.delete("/v1/projects/default").await.expect(204);
    app.get("connections").await.refused(404, "NotFound");
    app.put("/v1/projects/default", json!({})).await.expect(201);
    admin.get("connections").await.refused(401, "Unauthenticated");
    assert!(app.list("connections").await.is_empty());
}

#[tokio::test]
async fn a_project_that_holds_a_stack_is_kept_whole() {
    let app = App::start().await;
    app.apply("main", super::one_group()).await;
    let events = app.list("events").await;
    app.delete("/v1/projects/default").await.refused(409, "InUse");
    assert_eq!(app.list("events").await, events);

    app.destroy("main").await;
    app.delete("/v1/projects/default").await.expect(204);
}

#[tokio::test]
async fn an_operation_cannot_be_reached_through_another_project() {
    let app = App::api_only().await;
    let path =
        format!("operations/{}", app.put("stacks/main", super::one_group()).await.expect(202)["id"].as_str().unwrap());
    let outsider = app.project("other").await.as_role("admin").await;
    outsider.get(&path).await.refused(404, "NotFound");
    outsider.post(&format!("{path}/cancel"), json!({})).await.refused(404, "NotFound");
    for collection in ["stacks", "resources", "operations"] {
        assert!(outsider.list(collection).await.is_empty());
    }
    assert_eq!(app.get(&path).await.expect(200)["state"], "queued");
}

#[tokio::test]
async fn a_repeated_delete_gets_its_first_answer_and_spares_a_new_project_of_the_name() {
    let app = App::api_only().await;
    let delete = || app.delete("/v1/projects/default").header("idempotency-key", "once");
    delete().await.expect(204);
    delete().await.expect(204);

    app.put("/v1/projects/default", json!({})).await.expect(201);
    assert_eq!(delete().await.header("idempotent-replayed"), "true");
    app.get("/v1/projects/default").await.expect(200);
}
