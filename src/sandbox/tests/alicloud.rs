//! Alibaba Cloud: signatures, client tokens, templates and provisioning groups.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use itertools::Itertools;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Answer, Fixture};
use crate::sandbox::tree;

const ECS: &str = "2014-05-26";
const VPC: &str = "2016-04-28";
const STS: &str = "2015-04-01";

fn own_key(cloud: &Fixture) -> Value {
    let connection = &cloud.sandbox.connections()[2].1;
    json!({ "AccessKeyId": connection["accessKeyId"], "AccessKeySecret": connection["accessKeySecret"] })
}

/// `call` is an action and its parameters, such as `CreateVpc VpcName=a`.
fn signed(cloud: &Fixture, key: &Value, version: &str, call: &str) -> RequestBuilder {
    let (action, parameters) = call.split_once(' ').unwrap_or((call, ""));
    let pairs = parameters.split_whitespace().chain(["RegionId=cn-shanghai"]).map(|pair| pair.split_once('=').unwrap());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs.sorted()).finish();
    let hash = |text: &str| hex::encode(digest(&SHA256, text.as_bytes()));
    let mut headers = BTreeMap::from([
        ("host", cloud.sandbox.url().replace("https://", "")),
        ("x-acs-action", action.to_owned()),
        ("x-acs-version", version.to_owned()),
        ("x-acs-date", chrono::Utc::now().format("%FT%TZ").to_string()),
        ("x-acs-signature-nonce", uuid::Uuid::new_v4().to_string()),
        ("x-acs-content-sha256", hash("")),
    ]);
    headers.extend(key["SecurityToken"].as_str().map(|token| ("x-acs-security-token", token.to_owned())));
    let (names, lines) =
        (headers.keys().join(";"), headers.iter().map(|(name, value)| format!("{name}:{value}\n")).join(""));
    let text = format!("ACS3-HMAC-SHA256\n{}", hash(&format!("POST\n/\n{query}\n{lines}\n{names}\n{}", hash(""))));
    let secret = hmac::Key::new(hmac::HMAC_SHA256, tree::text(key, "AccessKeySecret").as_bytes());
    let (id, signature) = (tree::text(key, "AccessKeyId"), hex::encode(hmac::sign(&secret, text.as_bytes())));
    headers.remove("host");
    headers.insert(
        "authorization",
        format!("ACS3-HMAC-SHA256 Credential={id},SignedHeaders={names},Signature={signature}"),
    );
    headers
        .into_iter()
        .fold(cloud.request("POST", &format!("/?{query}")), |request, (name, value)| request.header(name, value))
}

async fn call(cloud: &Fixture, version: &str, call: &str) -> Answer {
    Answer::to(signed(cloud, &own_key(cloud), version, call)).await
}

/// Creates a resource and gives the parameter that names it, such as `VpcId=vpc-1`.
async fn create(cloud: &Fixture, version: &str, kind: &str, parameters: &str) -> String {
    let made = call(cloud, version, &format!("Create{kind} {parameters}")).await.ok();
    format!("{kind}Id={}", tree::text(&made, &format!("{kind}Id")))
}

#[tokio::test]
async fn signatures_nonces_and_security_tokens_are_checked() {
    let cloud = Fixture::start().await;
    let request = signed(&cloud, &own_key(&cloud), STS, "GetCallerIdentity");
    let altered = request.try_clone().unwrap().query(&[("Extra", "1")]);
    assert_eq!(Answer::to(altered).await.error(), (400, "SignatureDoesNotMatch"));
    Answer::to(request.try_clone().unwrap()).await.ok();
    assert_eq!(Answer::to(request).await.error(), (400, "SignatureNonceUsed"));

    for (seconds, outcome) in [(3600, (200, "")), (0, (400, "InvalidSecurityToken.Expired"))] {
        cloud.set(json!({ "tokenSeconds": seconds })).await;
        let role = call(&cloud, STS, "AssumeRole RoleArn=acs:ram::1:role/r RoleSessionName=s").await.ok();
        assert_eq!(Answer::to(signed(&cloud, &role["Credentials"], VPC, "DescribeVpcs")).await.error(), outcome);
    }
}

#[tokio::test]
async fn a_client_token_makes_one_vpc_which_its_tag_finds() {
    let cloud = Fixture::start().await;
    let tagged = "Tag.1.Key=owner Tag.1.Value=me";
    let first = create(&cloud, VPC, "Vpc", &format!("ClientToken=t {tagged}")).await;
    assert_eq!(create(&cloud, VPC, "Vpc", &format!("ClientToken=t {tagged}")).await, first);
    assert_eq!(call(&cloud, VPC, "CreateVpc ClientToken=t").await.error(), (400, "IdempotentParameterMismatch"));
    create(&cloud, VPC, "Vpc", "").await;

    assert_eq!(call(&cloud, VPC, "DescribeVpcs").await.ok()["TotalCount"], 2);
    assert_eq!(call(&cloud, VPC, &format!("DescribeVpcs {tagged}")).await.ok()["TotalCount"], 1);
    assert_eq!(call(&cloud, VPC, "DescribeVpcAttribute VpcId=vpc-none").await.ok()["VpcId"], "");
    cloud.slow_down().await;
    let switch = |range| format!("CreateVSwitch {first} ZoneId=cn-shanghai-b CidrBlock=172.16.{range}.0/24");
    call(&cloud, VPC, &switch(0)).await.ok();
    assert_eq!(call(&cloud, VPC, &switch(1)).await.error(), (400, "OperationConflict"));
    assert_eq!(call(&cloud, VPC, &format!("DeleteVpc {first}")).await.error(), (400, "DependencyViolation.VSwitch"));
}

#[tokio::test]
async fn a_template_has_a_unique_name_and_a_default_version_that_stays() {
    let cloud = Fixture::start().await;
    let template = create(&cloud, ECS, "LaunchTemplate", "LaunchTemplateName=t ImageId=a").await;
    let twin = call(&cloud, ECS, "CreateLaunchTemplate LaunchTemplateName=t").await;
    assert_eq!(twin.error(), (403, "LaunchTemplateName.Duplicated"));
    call(&cloud, ECS, &format!("CreateLaunchTemplateVersion {template} DataDisk.1.Size=40")).await.ok();

    let listed = call(&cloud, ECS, &format!("DescribeLaunchTemplateVersions {template} MinVersion=2")).await.ok();
    let second = &listed["LaunchTemplateVersionSets"]["LaunchTemplateVersionSet"][0];
    assert_eq!(second["LaunchTemplateData"], json!({ "DataDisks": { "DataDisk": [{ "Size": 40 }] } }));
    assert_eq!(second["DefaultVersion"], false);
    assert_eq!(
        call(&cloud, ECS, &format!("DeleteLaunchTemplateVersion {template} DeleteVersion.1=1")).await.status,
        403
    );
}

#[tokio::test]
async fn instances_outlive_a_scale_in_and_their_group_unless_told_otherwise() {
    let cloud = Fixture::start().await;
    let network = create(&cloud, VPC, "Vpc", "").await;
    let switch =
        create(&cloud, VPC, "VSwitch", &format!("{network} ZoneId=cn-shanghai-b CidrBlock=172.16.0.0/24")).await;
    let config = format!("LaunchTemplateConfig.1.{switch} LaunchTemplateConfig.1.WeightedCapacity=2");
    let group = create(&cloud, ECS, "AutoProvisioningGroup", &format!("TotalTargetCapacity=8 {config}")).await;
    let steps = [
        ("Modify", "TotalTargetCapacity=6", 4),
        ("Modify", "TotalTargetCapacity=4 ExcessCapacityTerminationPolicy=termination", 3),
        ("Delete", "", 3),
    ];
    for (verb, parameters, running) in steps {
        call(&cloud, ECS, &format!("{verb}AutoProvisioningGroup {group} {parameters}")).await.ok();
        assert_eq!(cloud.stored("Instance").await.len(), running, "{verb} {parameters}");
    }
    let blocked = call(&cloud, VPC, &format!("DeleteVSwitch {switch}")).await;
    assert_eq!(blocked.error(), (400, "DependencyViolation.EcsInstance"));
}

#[tokio::test]
async fn a_group_that_cannot_deliver_is_still_active() {
    let cloud = Fixture::start().await;
    cloud.fault(json!({ "contains": "AutoProvisioningGroup", "effect": "failOperation", "times": 1 })).await;
    create(&cloud, ECS, "AutoProvisioningGroup", "TotalTargetCapacity=2").await;
    let listed = call(&cloud, ECS, "DescribeAutoProvisioningGroups").await.ok();
    let group = &listed["AutoProvisioningGroups"]["AutoProvisioningGroup"][0];
    assert_eq!((&group["Status"], &group["State"]), (&json!("active"), &json!("error")));
    assert_eq!(group["CapacitySpecification"]["TotalCapacity"], 0.0);
}
