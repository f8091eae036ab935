use serde_json::{Value, json};

use super::fixtures::{alibaba, choice, vswitch};
use super::*;
use crate::support::until;

const TYPES: [&str; 5] = ["Vpc", "VSwitch", "SecurityGroup", "LaunchTemplate", "AutoProvisioningGroup"];

async fn assert_one_of_each(app: &App) {
    for kind in TYPES {
        assert_eq!(ids_of(app, kind).await.len(), 1, "{kind}");
    }
}

async fn delivered(app: &App, count: usize) -> Vec<String> {
    until("the group's instances", async || ids_of(app, "Instance").await.len() == count).await;
    ids_of(app, "Instance").await
}

fn assert_warns(answer: &Value, parts: &[String]) {
    let warnings = answer["warnings"].to_string();
    assert!(warnings.contains("running and billing") && parts.iter().all(|part| warnings.contains(part)), "{answer}");
}

#[tokio::test]
async fn every_launch_template_config_is_sent_read_back_and_updated() {
    let (app, mut document) = (App::start().await, alibaba());
    let choices =
        |last| json!([choice("ecs.n1.small", "2.0"), choice("ecs.n1.tiny", "0.25"), choice("ecs.g6.large", last)]);
    properties(&mut document, "group")["launchTemplateConfigs"] = choices("1");
    settle(&app, "main", &document).await;

    properties(&mut document, "group")["launchTemplateConfigs"] = choices("3");
    assert_eq!(settle(&app, "main", &document).await, ["ModifyAutoProvisioningGroup"]);
    let read = app.status("group").await["outputs"]["launchTemplateConfigs"].take();
    let prices: Vec<_> = read.as_array().unwrap().iter().map(|choice| choice["maxPrice"].as_f64().unwrap()).collect();
    assert_eq!(prices, [2.0, 0.25, 3.0]);
}

#[tokio::test]
async fn a_group_reports_its_capacity_and_its_instances() {
    let app = App::start().await;
    app.apply("main", alibaba()).await;
    let mut ids = delivered(&app, 4).await;
    app.post("stacks/main/refresh?wait=60", json!({})).await.ended("succeeded");
    assert_eq!(app.status("group").await["capacity"], json!({"desired": 4, "actual": 4}));

    let instances = app.list("stacks/main/resources/group/instances").await;
    ids.retain(|id| !instances.iter().any(|instance| instance["id"] == *id && instance["size"] == "ecs.n1.small"));
    assert_eq!((instances.len(), ids.len()), (4, 0));
}

#[tokio::test]
async fn editing_a_template_adds_a_version_and_moves_the_default_only_when_told() {
    let (app, mut document) = (App::start().await, alibaba());
    let versions = async || {
        let (template, group) =
            (app.status("template").await["outputs"].take(), app.status("group").await["outputs"].take());
        json!([template["latestVersionNumber"], template["defaultVersionNumber"], group["launchTemplateVersion"]])
    };
    settle(&app, "main", &document).await;

    properties(&mut document, "template")["imageId"] = json!("${images.ids[1]}");
    assert_eq!(settle(&app, "main", &document).await, ["CreateLaunchTemplateVersion"]);
    assert_eq!(versions().await, json!([2, 1, "1"]));

    properties(&mut document, "template")["updateDefaultVersionNumber"] = json!(true);
    properties(&mut document, "template")["hostName"] = json!("worker");
    app.cloud.fault(json!({"contains": "CreateLaunchTemplateVersion", "effect": "dropReply", "times": 1})).await;
    settle(&app, "main", &document).await;
    assert_eq!(versions().await, json!([3, 3, "1"]));
}

#[tokio::test]
async fn a_full_template_drops_its_oldest_version_that_nothing_needs() {
    let app = App::start().await;
    // The group stays on version 1.
    app.apply("main", alibaba()).await;
    let mut operation = Value::Null;
    for version in 2..=31 {
        let patch = json!({"properties": {"hostName": format!("host{version}"), "defaultVersionNumber": 2}});
        operation = app.patch("stacks/main/resources/template?wait=60", patch).await.ended("succeeded");
    }
    assert!(operation["warnings"].to_string().contains("version 3 of lt-"), "{operation}");
    assert_eq!(app.status("template").await["outputs"]["latestVersionNumber"], 31);
}

#[tokio::test]
async fn lost_replies_make_no_twins() {
    let app = App::start().await;
    for action in TYPES.map(|kind| format!("Create{kind}")).into_iter().chain(["AuthorizeSecurityGroup".into()]) {
        app.cloud.fault(json!({"contains": action, "effect": "dropReply", "times": 1})).await;
    }
    settle(&app, "main", alibaba()).await;
    assert_one_of_each(&app).await;

    for kind in TYPES {
        app.cloud.fault(json!({"contains": format!("Delete{kind}"), "effect": "dropReply", "times": 1})).await;
    }
    app.destroy("main").await;
    assert_eq!(ids_of(&app, "Vpc").await, [""; 0]);
}

#[tokio::test]
async fn an_object_deleted_by_hand_is_made_again() {
    let (app, mut document) = (App::start().await, alibaba());
    remove(&mut document, "group");
    app.apply("main", &document).await;
    let gone = cloud_id(&app, "vswitch").await;
    app.cloud.remove(&gone).await;

    assert_eq!(settle(&app, "main", &document).await, ["CreateVSwitch"]);
    assert_ne!(cloud_id(&app, "vswitch").await, gone);
}

#[tokio::test]
async fn a_strangers_template_of_the_same_name_is_left_alone() {
    let app = App::start().await;
    let template = json!({"type": "alicloud:ecs:EcsLaunchTemplate", "properties": {"name": "taken"}});
    app.apply("stranger", json!({"resources": {"template": template}})).await;
    app.cloud.forget_requests().await;

    let operation = app.put("stacks/main?wait=60", json!({"resources": {"template": template}})).await.ended("failed");
    assert_eq!(step_error(&operation, "template").0, "AlreadyExists");
    app.destroy("main").await;
    assert_eq!(take_writes(&app).await, [""; 0]);
}

#[tokio::test]
async fn the_vswitches_of_one_vpc_take_turns() {
    let (app, mut document) = (App::start().await, alibaba());
    app.cloud.settings(json!({"operationSeconds": 0.2})).await;
    for number in 1..=4 {
        let properties = vswitch(&format!("172.16.{number}.0/24"));
        document["resources"][format!("more{number}")] =
            json!({"type": "alicloud:vpc:Switch", "properties": properties});
    }
    let writes = settle(&app, "main", &document).await;
    assert_eq!(writes.iter().filter(|write| *write == "CreateVSwitch").count(), 5);
    assert_eq!(ids_of(&app, "VSwitch").await.len(), 5);
}

#[tokio::test]
async fn a_vswitch_that_grows_is_deleted_before_its_replacement_is_made() {
    let (app, mut document) = (App::start().await, alibaba());
    remove(&mut document, "group");
    app.apply("main", &document).await;
    properties(&mut document, "vswitch")["cidrBlock"] = json!("172.16.0.0/23");
    assert_eq!(settle(&app, "main?allowDestroy=vswitch", &document).await, ["DeleteVSwitch", "CreateVSwitch"]);
}

#[tokio::test]
async fn a_vpc_that_holds_something_foreign_stays_tracked_until_that_is_gone() {
    let app = App::start().await;
    app.apply("main", alibaba()).await;
    let mut by_hand = vswitch("172.16.9.0/24");
    by_hand["vpcId"] = cloud_id(&app, "vpc").await.into();
    app.apply("other", json!({"resources": {"vswitch": {"type": "alicloud:vpc:Switch", "properties": by_hand}}})).await;

    let operation = app.delete("stacks/main?wait=60").await.ended("failed");
    assert!(step_error(&operation, "vpc").0.starts_with("DependencyViolation"), "{operation}");
    assert_eq!(ids_of(&app, "Vpc").await, [cloud_id(&app, "vpc").await]);
    assert_eq!(ids_of(&app, "VSwitch").await.len(), 1);

    app.destroy("other").await;
    app.destroy("main").await;
    assert_eq!(ids_of(&app, "Vpc").await, [""; 0]);
}

#[tokio::test]
async fn instances_that_outlive_their_group_are_warned_of_and_listed() {
    let (app, mut document) = (App::start().await, alibaba());
    properties(&mut document, "group")["terminateInstances"] = Value::Null;
    app.apply("main", &document).await;
    let instances = delivered(&app, 4).await;

    properties(&mut document, "group")["totalTargetCapacity"] = json!(3);
    assert_warns(&app.plan("main", &document).await, &[]);
    assert_warns(&app.apply("main", &document).await, &instances);

    let members = app.list("stacks/main/resources/group/instances").await;
    let members: Vec<_> = members.iter().map(|instance| instance["id"].as_str().unwrap().to_owned()).collect();
    remove(&mut document, "group");
    assert_warns(&app.plan("main", &document).await, &[]);
    assert_warns(&app.apply("main?allowDestroy=group", &document).await, &members);
    assert_eq!(ids_of(&app, "Instance").await, instances);

    let operation = app.delete("stacks/main?wait=60").await.ended("failed");
    assert!(step_error(&operation, "vswitch").1.contains(&instances[0]), "{operation}");
}

#[tokio::test]
async fn terminate_instances_can_be_switched_on_just_before_a_delete() {
    let (app, mut document) = (App::start().await, alibaba());
    properties(&mut document, "group")["terminateInstances"] = json!(false);
    app.apply("main", &document).await;
    delivered(&app, 4).await;

    assert_eq!(settle(&app, "main", alibaba()).await, [""; 0]);
    assert_eq!(app.destroy("main").await["warnings"], json!([]));
    assert_eq!(ids_of(&app, "Instance").await, [""; 0]);
}

#[tokio::test]
async fn a_group_that_cannot_start_instances_fails_with_the_reason_and_can_be_retried() {
    let app = App::start().await;
    app.cloud.fault(json!({"contains": "CreateAutoProvisioningGroup", "effect": "failOperation", "times": 1})).await;
    let operation = app.put("stacks/main?wait=60", alibaba()).await.ended("failed");
    let history = app.cloud.body(&cloud_id(&app, "group").await).await.unwrap()["History"].to_string();
    let (code, message) = step_error(&operation, "group");
    assert!(history.contains(code) && history.contains(message), "{operation} {history}");

    assert_eq!(settle(&app, "main", alibaba()).await, ["ModifyAutoProvisioningGroup"]);
    delivered(&app, 4).await;
}

#[tokio::test]
async fn a_slow_release_of_instances_is_waited_for_even_if_the_reply_is_lost() {
    let app = App::start().await;
    app.apply("main", alibaba()).await;
    delivered(&app, 4).await;
    app.cloud.settings(json!({"operationSeconds": 2})).await;
    app.cloud.fault(json!({"contains": "DeleteAutoProvisioningGroup", "effect": "dropReply", "times": 1})).await;
    app.destroy("main").await;
    assert_eq!(app.cloud.resources().await, Vec::<Value>::new());
}

#[tokio::test]
async fn an_outbound_rule_names_its_destination() {
    let (app, mut document) = (App::start().await, alibaba());
    properties(&mut document, "rule")["type"] = json!("egress");
    app.apply("main", &document).await;
    let sent =
        app.cloud.writes().await.into_iter().find(|write| write["action"] == "AuthorizeSecurityGroupEgress").unwrap();
    assert_eq!(sent["query"]["Permissions.1.DestCidrIp"], "10.0.0.0/8");

    properties(&mut document, "rule")["description"] = json!("outbound");
    assert_eq!(settle(&app, "main", &document).await, ["ModifySecurityGroupEgressRule"]);
    remove(&mut document, "rule");
    assert_eq!(settle(&app, "main?allowDestroy=rule", &document).await, ["RevokeSecurityGroupEgress"]);
}

#[tokio::test]
async fn an_object_stays_in_its_region_when_the_document_stops_naming_it() {
    let app = App::start().await;
    let mut document =
        json!({"resources": {"vpc": {"type": "alicloud:vpc:Network", "properties": {"region": "eu-central-1"}}}});
    settle(&app, "main", &document).await;
    *properties(&mut document, "vpc") = json!({});
    assert_eq!(settle(&app, "main", &document).await, [""; 0]);
    assert_eq!(app.status("vpc").await["outputs"]["regionId"], "eu-central-1");
    app.destroy("main").await;
    assert_eq!(ids_of(&app, "Vpc").await, [""; 0]);
}

#[tokio::test]
async fn a_security_group_that_holds_someone_elses_rules_is_not_deleted() {
    let app = App::start().await;
    app.apply("main", alibaba()).await;
    let firewall = cloud_id(&app, "firewall").await;
    let mut rules = app.cloud.body(&firewall).await.unwrap()["Permissions"]["Permission"].take();
    for (id, ports, source_ports) in [("sgr-plain", "80/80", ""), ("sgr-narrow", "53/53", "53/53")] {
        let mut theirs = rules[0].clone();
        json_patch::merge(
            &mut theirs,
            &json!({"SecurityGroupRuleId": id, "PortRange": ports, "SourcePortRange": source_ports}),
        );
        rules.as_array_mut().unwrap().push(theirs);
    }
    app.cloud.patch(&firewall, json!({"Permissions": {"Permission": rules}})).await;

    let operation = app.delete("stacks/main?wait=60").await.ended("failed");
    let theirs = format!("`{firewall}:ingress:tcp:80/80:intranet:10.0.0.0/8:accept:1`, `sgr-narrow`");
    assert_eq!(
        step_error(&operation, "firewall"),
        ("NotEmpty", &*format!("deleting {firewall} would also delete {theirs}"))
    );

    app.cloud.patch(&firewall, json!({"Permissions": {"Permission": []}})).await;
    app.destroy("main").await;
}

#[tokio::test]
async fn a_refresh_lists_vpcs_and_does_not_read_each() {
    let app = App::start().await;
    let vpcs = (0..60).map(|number| (format!("vpc{number}"), json!({"type": "alicloud:vpc:Network"})));
    app.apply("main", json!({"resources": Value::from_iter(vpcs)})).await;
    app.cloud.forget_requests().await;
    app.post("stacks/main/refresh?wait=60", json!({})).await.ended("succeeded");
    assert!(app.cloud.requests().await.len() <= 10);
}

#[tokio::test]
async fn terraforms_older_spellings_still_work() {
    let app = App::start().await;
    let files = Body::hcl(
        r##"
        resource "alicloud_vpc" "main" {
          name       = "old"
          cidr_block = "10.0.0.0/8"
        }
        resource "alicloud_vswitch" "main" {
          name              = "old"
          vpc_id            = alicloud_vpc.main.id
          availability_zone = "cn-shanghai-b"
          cidr_block        = "10.1.0.0/16"
        }
        resource "alicloud_security_group" "main" {
          name         = "old"
          vpc_id       = alicloud_vpc.main.id
          inner_access = false
        }
        resource "alicloud_launch_template" "main" {
          name             = "old"
          userdata         = "#!/bin/sh"
          system_disk_size = 50
        }
        "##,
    );
    settle(&app, "main", files).await;
    assert_eq!(app.status("alicloud_vswitch.main").await["outputs"]["zoneId"], "cn-shanghai-b");
    assert_eq!(app.status("alicloud_security_group.main").await["outputs"]["innerAccessPolicy"], "Drop");
    let template = app.cloud.body(&cloud_id(&app, "alicloud_launch_template.main").await).await.unwrap();
    let data = &template["Versions"][0]["LaunchTemplateData"];
    let sent = json!([template["LaunchTemplateName"], data["UserData"], data["SystemDisk"]["Size"]]);
    assert_eq!(sent, json!(["old", "IyEvYmluL3No", 50]));
}

#[tokio::test]
async fn documents_that_the_cloud_would_refuse_are_refused_first() {
    let app = App::start().await;
    for (resource, property, value, at, saying) in [
        ("group", "spotTargetCapacity", json!(5), "totalTargetCapacity", "at least"),
        ("group", "validUntil", json!("tomorrow"), "validUntil", "UTC"),
        ("vpc", "tags", json!({"fleetplane-id": "mine"}), "tags", "marks ownership"),
        ("template", "templateTags", json!({"fleetplane-id": "mine"}), "templateTags", "marks ownership"),
        ("rule", "portRange", json!("22"), "portRange", "first/last"),
        ("rule", "prefixListId", json!("pl-1"), "cidrIp", "exactly one"),
        ("vpc", "region", json!("example.test/"), "region", "region's ID"),
        ("vswitch", "cidrBlock", json!("172.16.0.0/30"), "cidrBlock", "/16 to /29"),
    ] {
        let mut document = alibaba();
        properties(&mut document, resource)[property] = value;
        assert_invalid(&app, &document, at, saying).await;
    }
}
