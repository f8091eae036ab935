//! Nothing is destroyed unasked.

use serde_json::json;

use super::*;

fn fixed_change(document: &Value) -> Value {
    setting(document, "set", json!({"platformFaultDomainCount": 2}))
}

#[tokio::test]
async fn a_plan_shows_what_forces_a_replacement_and_masks_secrets() {
    let app = App::start().await;
    let created = app.plan("main", machines()).await;
    assert_eq!(summary(&created["changes"], &["action"]), ["create"; 4]);
    app.get("stacks/main").await.refused(404, "NotFound");
    app.apply("main", machines()).await;

    let linux = json!({"linuxConfiguration": {"adminPassword": "Another-Passw0rd"}});
    let plan = app.plan("main", setting(&machines(), "set", json!({"instances": 1, "osProfile": linux}))).await;

    assert_eq!(summary(&plan["changes"], &["resource", "action", "destructive"]), ["set replace true"]);
    assert_eq!(
        summary(&plan["changes"][0]["diff"], &["path", "before", "after", "forcesReplacement"]),
        ["instances 2 1 false", "osProfile.linuxConfiguration.adminPassword [secret] [secret] true"]
    );
    assert!(!format!("{created}{plan}").contains("Passw0rd"));
}

#[tokio::test]
async fn a_replacement_under_the_same_name_needs_consent_and_deletes_first() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.forget_requests().await;

    let refusal =
        app.put("stacks/main?allowDestroy=group", fixed_change(&fleet())).await.refused(409, "DestructiveChange");
    assert!(refusal["plan"]["warnings"].to_string().contains("deleted before its replacement"));
    let operation = app.apply("main?allowDestroy=set", fixed_change(&fleet())).await;

    assert_eq!(summary(&operation["steps"], &["resource", "action"]), ["group none", "set replace"]);
    assert_eq!(app.write_log().await, ["DELETE web", "PUT web"]);
    app.assert_at_rest(&fixed_change(&fleet())).await;
}

#[tokio::test]
async fn a_replacement_under_a_new_name_creates_first_repoints_its_users_and_then_deletes() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    app.cloud.forget_requests().await;
    let moved = setting(&machines(), "subnet", json!({"name": "roomier", "addressPrefixes": ["10.0.2.0/23"]}));

    app.apply("main?allowDestroy=subnet", &moved).await;

    let log = app.write_log().await;
    assert_eq!((log.len(), log[0].as_str(), log[2].as_str()), (3, "PUT roomier", "DELETE workers"), "{log:?}");
    app.assert_at_rest(&moved).await;
}

#[tokio::test]
async fn what_lives_inside_a_replaced_parent_is_replaced_with_it() {
    let app = App::start().await;
    let document = setting(
        &setting(&machines(), "network", json!({"location": "westeurope"})),
        "set",
        json!({"location": "westeurope"}),
    );
    app.apply("main", &document).await;
    let moved = setting(&document, "group", json!({"location": "North Europe"}));

    assert_eq!(app.changes(&moved).await, ["group replace", "network replace", "set replace", "subnet replace"]);
    app.put("stacks/main?allowDestroy=group", &moved).await.refused(409, "DestructiveChange");
    app.apply("main?allowDestroy=*", &moved).await;

    assert_eq!(app.cloud_names().await, ["net", "web", "web-rg", "workers"]);
    app.assert_at_rest(&moved).await;
}

#[tokio::test]
async fn a_name_cannot_be_reused_while_a_survivor_uses_its_holder() {
    let app = App::start().await;
    app.apply("main", machines()).await;
    let moved = setting(&machines(), "network", json!({"location": "North Europe"}));

    let refusal = app.put("stacks/main?allowDestroy=*", &moved).await.refused(409, "InUse");

    assert!(refusal["detail"].as_str().unwrap().contains("in use by `set`"), "{refusal}");
}

#[tokio::test]
async fn deleting_first_spreads_to_former_users_up_to_a_limit() {
    let app = App::start().await;
    let chain = |location: &str, linked: bool, deleted_first: usize| {
        let group = |index: usize| {
            let next = if linked && index < 16 { format!("${{g{:02}.id}}", index + 1) } else { "none".to_owned() };
            let group = json!({
                "type": "azure:core:ResourceGroup",
                "properties": {"location": location, "tags": {"next": next}},
                "options": {"deleteBeforeReplace": index == deleted_first},
            });
            (format!("g{index:02}"), group)
        };
        json!({"resources": (0..=16).map(group).collect::<serde_json::Map<_, _>>()})
    };
    app.apply("main", chain("westeurope", true, 0)).await;

    let plan = app.plan("main", chain("northeurope", false, 15)).await;
    assert!(plan["warnings"][0].as_str().unwrap().starts_with("`g00`, `g01`, `g02`"), "{plan}");
    let plan = app.plan("main", chain("northeurope", true, 16)).await;
    assert!(plan["warnings"].to_string().contains("`g00`"), "{plan}");

    let refusal = app.put("stacks/main?allowDestroy=*", chain("northeurope", false, 16)).await.refused(409, "InUse");
    assert!(refusal["detail"].as_str().unwrap().contains("more than 16 times"), "{refusal}");
}

#[tokio::test]
async fn a_new_key_for_the_same_cloud_name_replaces_unless_an_alias_says_it_is_a_rename() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    let renamed = with(&with(&fleet(), "set", Value::Null), "pool", empty_set("web"));
    assert_eq!(app.changes(&renamed).await, ["pool create", "set delete"]);

    let aliased = with(&renamed, "pool", json!({"options": {"aliases": ["set"]}}));
    app.assert_at_rest(&aliased).await;
    assert_eq!(
        summary(&app.list("stacks/main/resources").await.into(), &["name", "status/state"]),
        ["group ready", "pool ready"]
    );

    app.apply("main", &renamed).await;
    app.apply("main?allowDestroy=pool", fleet()).await;
    assert_eq!(app.write_log().await, ["DELETE web", "PUT web"]);
}

#[tokio::test]
async fn protection_holds_until_a_write_of_its_own_lifts_it() {
    let app = App::start().await;
    let protected = with(&fleet(), "set", json!({"options": {"protect": true}}));
    app.apply("main", &protected).await;

    for document in [fixed_change(&protected), fixed_change(&fleet()), with(&fleet(), "set", Value::Null)] {
        app.put("stacks/main?allowDestroy=*", document).await.refused(409, "Protected");
    }
    for path in ["stacks/main", "stacks/main?retain=true", "stacks/main/resources/set"] {
        app.delete(path).await.refused(409, "Protected");
    }
    app.apply("main", fleet()).await;
    app.destroy("main").await;
}

#[tokio::test]
async fn a_container_that_holds_something_retained_or_foreign_is_not_deleted() {
    let app = App::start().await;
    app.apply("main", with(&fleet(), "set", json!({"options": {"retainOnDelete": true}}))).await;

    let operation = app.delete("stacks/main?wait=60").await.ended("failed");

    assert_eq!(outcomes(&operation), ["group failed NotEmpty", "set succeeded"]);
    assert!(operation["error"]["message"].as_str().unwrap().to_lowercase().contains(&set_id("web").to_lowercase()));
    assert_eq!((app.cloud_names().await.len(), &app.status("group").await["state"]), (2, &json!("failed")));
    app.cloud.remove(&set_id("web")).await;
    app.destroy("main").await;
    assert!(app.cloud_names().await.is_empty());
}

#[tokio::test]
async fn retain_forgets_without_calling_the_cloud() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.forget_requests().await;

    app.destroy("main?retain=true").await;

    assert!(app.cloud.requests().await.is_empty());
    app.get("stacks/main").await.refused(404, "NotFound");
}

#[tokio::test]
async fn a_write_with_retain_forgets_what_has_left_the_document() {
    let app = App::start().await;
    app.apply("main", fleet()).await;

    app.apply("main?retain=true", with(&fleet(), "set", Value::Null)).await;

    assert_eq!((app.list("resources").await.len(), app.cloud_names().await.len()), (1, 2));
}

#[tokio::test]
async fn dropping_a_data_disk_needs_consent_and_scaling_in_only_warns() {
    let app = App::start().await;
    let disk = |lun| json!({"lun": lun, "diskSizeGb": 32, "caching": "None", "storageAccountType": "Premium_LRS"});
    let with_disks = |disks| setting(&machines(), "set", json!({"dataDisks": disks}));
    app.apply("main", with_disks(json!([disk(0), disk(1)]))).await;
    let smaller = setting(&with_disks(json!([disk(1)])), "set", json!({"instances": 1}));

    app.put("stacks/main", &smaller).await.refused(409, "DestructiveChange");
    let operation = app.apply("main?allowDestroy=set", &smaller).await;

    assert_eq!(summary(&operation["steps"], &["action"]), ["none", "none", "none", "update"]);
    assert!(operation["warnings"].to_string().contains("scales in"));
    app.assert_at_rest(&smaller).await;
}

#[tokio::test]
async fn a_digest_binds_a_write_to_its_document_and_revision() {
    let app = App::start().await;
    let bound = async |document: &Value| {
        format!("stacks/main?wait=60&plan={}", app.plan("main", document).await["digest"].as_str().unwrap())
    };
    let (path, other) = (bound(&fleet()).await, setting(&fleet(), "set", json!({"zones": ["1"]})));

    app.put(&path, &other).await.refused(409, "PlanChanged");
    app.put(&path, fleet()).await.ended("succeeded");
    app.put(&path, fleet()).await.refused(409, "PlanChanged");
    app.put(&bound(&other).await, &other).await.ended("succeeded");
}

#[tokio::test]
async fn replace_on_changes_turns_an_update_into_a_replacement() {
    let app = App::start().await;
    let watching = |colour| {
        with(
            &fleet(),
            "set",
            json!({"properties": {"tags": {"colour": colour}}, "options": {"replaceOnChanges": ["tags.colour"]}}),
        )
    };
    app.apply("main", watching("blue")).await;
    app.cloud.forget_requests().await;

    app.put("stacks/main", watching("green")).await.refused(409, "DestructiveChange");
    app.apply("main?allowDestroy=set", watching("green")).await;

    assert_eq!(app.write_log().await, ["DELETE web", "PUT web"]);
}

#[tokio::test]
async fn a_replacement_that_only_drift_calls_for_stops_for_consent() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.patch(&set_id("web"), json!({"properties": {"platformFaultDomainCount": 3}})).await;

    let operation = app.put("stacks/main?wait=60", fleet()).await.ended("failed");
    assert_eq!(outcomes(&operation), ["group succeeded", "set failed ConsentRequired"]);
    assert_eq!(app.changes(&fleet()).await, ["set replace"]);

    let replaced = app.apply("main?allowDestroy=set", fleet()).await;
    assert_eq!(summary(&replaced["steps"], &["resource", "action"]), ["group none", "set replace"]);
    assert_eq!(app.cloud.body(&set_id("web")).await.unwrap()["properties"]["platformFaultDomainCount"], 1);
}

#[tokio::test]
async fn a_document_may_follow_a_fixed_property_that_has_drifted() {
    let app = App::start().await;
    app.apply("main", fleet()).await;
    app.cloud.patch(&set_id("web"), json!({"properties": {"platformFaultDomainCount": 2}})).await;
    app.post("stacks/main/refresh?wait=60", json!({})).await.ended("succeeded");

    app.assert_at_rest(&fixed_change(&fleet())).await;
}
