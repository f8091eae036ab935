//! `plan`, `apply` and `destroy`.

use serde_json::json;

use super::{User, groups, run};
use crate::support::edits::merged;
use crate::support::{App, SUBSCRIPTION};

#[tokio::test]
async fn a_document_is_planned_applied_and_destroyed() {
    let user = User::start().await;
    let mut document = groups(&["one"]);
    document["outputs"] = json!({"place": "${one.location}"});
    user.write("fleet.json", document);

    user.run("plan fleet.json --exit-code").await.says(6, &["+ create one", "1 to create."]);
    assert!(user.app.list("stacks").await.is_empty());
    let applied = user.run("apply fleet.json").await;
    applied.says(0, &["✓ one  created", "Applied revision 1 of fleet", "place: \"westeurope\""]);
    assert!(!applied.out.contains(['\u{1b}', '\r']));
    user.run("plan fleet.json --exit-code").await.says(0, &["No resource changes."]);

    user.run("destroy fleet.json").await.says(4, &["- delete  one", "--yes"]);
    assert_eq!(user.in_the_cloud().await, ["one"]);
    assert_eq!(user.run("destroy fleet.json --yes --json").await.json(0)["state"], "succeeded");
    assert!(user.in_the_cloud().await.is_empty());
    user.run("destroy fleet --yes").await.says(1, &["there is no stack `fleet`"]);
}

#[tokio::test]
async fn nothing_is_destroyed_without_consent() {
    let user = User::start().await;
    user.write("fleet.json", groups(&["kept", "old"]));
    user.run("apply fleet.json").await.exits(0);

    user.write("fleet.json", groups(&["kept", "new"]));
    user.run("apply fleet.json").await.says(4, &["- delete old", "`old`", "no terminal"]);
    assert_eq!(user.in_the_cloud().await, ["kept", "old"]);
    user.run("apply fleet.json --yes").await.says(0, &["old  deleted"]);
    assert_eq!(user.in_the_cloud().await, ["kept", "new"]);

    user.run("destroy fleet --retain --yes").await.says(0, &["- forget  kept", "kept  forgotten", "Forgot fleet"]);
    assert_eq!(user.in_the_cloud().await, ["kept", "new"]);
}

#[tokio::test]
async fn a_resource_that_is_gone_already_can_be_dropped_from_the_document() {
    let user = User::start().await;
    user.write("fleet.json", groups(&["kept", "gone"]));
    user.run("apply fleet.json").await.exits(0);
    user.app.cloud.remove(&format!("{}/resourceGroups/gone", crate::support::SUBSCRIPTION)).await;

    user.write("fleet.json", groups(&["kept"]));
    user.run("apply fleet.json --yes").await.exits(0);
    assert_eq!(user.app.list("resources").await.len(), 1);
}

#[tokio::test]
async fn consent_for_more_names_than_fit_in_a_url_still_works() {
    let user = User::start().await;
    let password = json!({"type": "random:RandomPassword", "properties": {"length": 8}});
    let resources =
        serde_json::Value::from_iter((0..200).map(|index| (format!("password-number-{index:030}"), password.clone())));
    user.write("fleet.json", json!({"resources": resources}));
    let applied = user.run("apply fleet.json").await;
    applied.says(0, &["200 to create.", "--verbose"]);
    assert_eq!(applied.out.matches("  created").count(), 200);

    user.write("fleet.json", groups(&["only"]));
    user.run("apply fleet.json --yes").await.says(0, &["200 to delete"]);
}

#[tokio::test]
async fn a_reviewed_plan_binds_the_apply() {
    let user = User::start().await;
    user.write("fleet.json", groups(&["reviewed"]));
    let plan = user.run("plan fleet.json --json").await.json(0);
    let apply = format!("apply fleet.json --plan {}", plan["digest"].as_str().unwrap());

    user.write("fleet.json", groups(&["other"]));
    user.run(&apply).await.says(4, &["plan again"]);
    user.write("fleet.json", groups(&["reviewed"]));
    user.run(&apply).await.exits(0);
    assert_eq!(user.in_the_cloud().await, ["reviewed"]);
}

#[tokio::test]
async fn two_paths_with_one_name_do_not_share_a_stack_unasked() {
    let user = User::start().await;
    user.write("shop/infra/Pulumi.yaml", groups(&["shop"]));
    user.write("blog/infra/Pulumi.yaml", groups(&["blog"]));
    user.run("apply shop/infra").await.exits(0);
    user.run("apply ./shop/../shop/infra/Pulumi.yaml").await.exits(0);

    for command in ["plan blog/infra", "apply blog/infra --yes", "destroy blog/infra --yes"] {
        user.run(command).await.says(4, &["shop/infra", "--stack infra"]);
    }
    for command in ["get blog/infra", "watch blog/infra", "cancel blog/infra"] {
        user.run(command).await.says(4, &["shop/infra", "give its name: infra"]);
    }
    assert_eq!(user.in_the_cloud().await, ["shop"]);

    user.run("apply blog/infra --stack blog").await.exits(0);
    let mut get = user.command("get blog/infra --json");
    get.env("FLEETPLANE_STACK", "blog");
    assert_eq!(run(get).await.json(0)["name"], "blog");
    user.run("destroy blog --stack blog --yes").await.exits(0);

    user.run("apply blog/infra --stack infra --yes").await.exits(0);
    user.run("plan blog/infra").await.exits(0);
    user.run("plan shop/infra").await.exits(4);
}

#[tokio::test]
async fn variables_fill_a_documents_config() {
    let user = User::start().await;
    user.write(
        "fleet.yaml",
        "config: {version: {type: string}, size: {type: integer}, zones: {type: 'List<string>'}, word: {type: string}}\n\
         resources: {}\n\
         outputs: {version: '${version}', size: '${size}', zones: '${zones}', word: '${word}'}\n",
    );
    let mut command =
        user.command(r#"apply fleet.yaml --json --var version=1.10 --var size=3 --var zones=["a"] --var word"#);
    command.env("word", "a=b c");
    assert_eq!(
        run(command).await.json(0)["outputs"],
        json!({"version": "1.10", "size": 3, "zones": ["a"], "word": "a=b c"})
    );
    user.run("plan fleet.yaml --var unset").await.says(2, &["environment variable"]);
}

#[tokio::test]
async fn destroy_lists_what_a_removed_block_keeps_as_forgotten() {
    let user = User::of(App::api_only().await);
    let group = |name| {
        format!(
            "resource \"azurerm_resource_group\" \"{name}\" {{\n name = \"{name}\"\n location = \"westeurope\"\n}}\n"
        )
    };
    let worker = user.app.worker().await;
    user.write("fleet/main.tf", group("kept") + &group("other"));
    user.run("apply fleet").await.exits(0);
    worker.stop().await;

    let removed = "removed {\n from = azurerm_resource_group.kept\n lifecycle { destroy = false }\n}\n";
    user.write("fleet/main.tf", group("other") + removed);
    user.run("apply fleet --no-wait").await.exits(0);
    let fates = ["- forget  azurerm_resource_group.kept", "- delete  azurerm_resource_group.other"];
    user.run("destroy fleet").await.says(4, &fates);
}

#[tokio::test]
async fn destroy_lists_what_an_earlier_delete_retains_as_forgotten() {
    let user = User::of(App::api_only().await);
    let worker = user.app.worker().await;
    user.app.apply("fleet", groups(&["kept", "other"])).await;
    worker.stop().await;

    user.app.delete("stacks/fleet/resources/kept?retain=true").await.expect(202);
    user.run("destroy fleet").await.says(4, &["- forget  kept", "- delete  other"]);
}

#[tokio::test]
async fn destroy_does_not_claim_to_delete_a_strangers_resource() {
    let user = User::start().await;
    user.app.cloud.plant(&format!("{SUBSCRIPTION}/resourceGroups/taken"), json!({"location": "westeurope"})).await;
    user.write("fleet.json", groups(&["taken"]));
    user.run("apply fleet.json").await.says(1, &["AlreadyExists"]);
    user.run("destroy fleet --yes").await.says(0, &["- forget  taken", "forgotten"]);
    assert_eq!(user.in_the_cloud().await, ["taken"]);
}

#[tokio::test]
async fn protection_stops_a_destroy_before_the_question_and_its_lifting_shows_in_a_plan() {
    let user = User::start().await;
    user.write("fleet.json", merged(groups(&["kept"]), json!({"resources": {"kept": {"options": {"protect": true}}}})));
    user.run("apply fleet.json").await.exits(0);
    user.run("destroy fleet").await.says(4, &["`protect` is set on `kept`"]);

    user.write("fleet.json", groups(&["kept"]));
    user.run("plan fleet.json --exit-code").await.says(6, &["no longer protected: `kept`", "the document differs"]);
}

#[tokio::test]
async fn a_plan_shows_a_rename() {
    let user = User::start().await;
    user.write("fleet.json", groups(&["old"]));
    user.run("apply fleet.json").await.exits(0);

    let mut group = groups(&["old"])["resources"]["old"].take();
    group["options"] = json!({"aliases": ["old"]});
    user.write("fleet.json", json!({"resources": {"new": group}}));
    user.run("plan fleet.json --exit-code").await.says(6, &["→ rename old to new", "1 to rename."]);
    assert_eq!(user.run("plan fleet.json --json").await.json(0)["renames"], json!([{"from": "old", "to": "new"}]));
    user.run("apply fleet.json").await.exits(0);
    user.run("plan fleet.json --exit-code").await.says(0, &["No resource changes."]);
}
