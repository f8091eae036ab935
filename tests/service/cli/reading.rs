//! `get`, `watch` and `completions`.

use serde_json::json;

use super::{User, groups};
use crate::commands::Process;
use crate::support::SUBSCRIPTION;

#[tokio::test]
async fn get_shows_stacks_resources_drift_and_outputs() {
    let user = User::start().await;
    let mut document = groups(&["one"]);
    document["resources"]["one"]["properties"]["tags"] = json!({"team": "a"});
    document["outputs"] = json!({"name": "${one.name}", "key": {"fn::secret": "hidden-value"}});
    user.app.apply("fleet", document).await;
    user.app.cloud.patch(&format!("{SUBSCRIPTION}/resourceGroups/one"), json!({"tags": {"team": "b"}})).await;
    user.app.post("stacks/fleet/refresh?wait=60", json!({})).await.ended("succeeded");

    user.run("get").await.says(0, &["fleet  ready, drifted"]);
    user.run("get fleet").await.says(0, &["azure:core:ResourceGroup", r#"~ tags.team: "a" → "b""#, "key: [secret]"]);
    assert_eq!(user.run("get fleet one --json").await.json(0), user.app.get("stacks/fleet/resources/one").await.json);
    user.run("get fleet ../../x").await.says(1, &["there is no resource `../../x`"]);

    assert_eq!(user.run("get fleet --output name").await.exits(0), "one\n");
    assert_eq!(user.run("get fleet --output key").await.exits(1), "");
    assert_eq!(user.run("get fleet --output key --reveal").await.exits(0), "hidden-value\n");
}

#[tokio::test]
async fn watch_streams_events_and_recalls_the_last_operation() {
    let user = User::start().await;
    let mut watcher = Process::spawn(&mut user.command("watch"));
    watcher.until("the stream", |watcher| watcher.log().contains("Watching").then_some(())).await;
    user.app.apply("fleet", groups(&["one"])).await;
    watcher.until("the event", |watcher| watcher.log().contains("operation.succeeded").then_some(())).await;
    assert!(watcher.log().contains("fleet/one"), "{}", watcher.log());

    user.run("watch fleet").await.says(0, &["one  created"]);
    user.run("watch other").await.exits(1);
}

#[tokio::test]
async fn the_path_that_was_applied_names_its_stack_to_get_and_watch() {
    let user = User::start().await;
    user.write("infra/fleet.json", groups(&["one"]));
    user.run("apply infra/fleet.json").await.exits(0);

    assert_eq!(user.run("get infra/fleet.json --json").await.json(0)["name"], "fleet");
    user.run("watch infra/fleet.json").await.says(0, &["one  created"]);
    user.run("get infra/absent.json").await.says(2, &["cannot read infra/absent.json"]);
}

#[tokio::test]
async fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        super::run(crate::commands::fleetplane(&["completions", shell])).await.says(0, &["destroy", "var-file"]);
    }
}
