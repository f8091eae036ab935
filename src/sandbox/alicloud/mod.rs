//! Alibaba Cloud's ECS, VPC and STS. They share one origin here, and the API version tells them apart.

mod auth;
mod catalog;
mod groups;
mod instances;
mod pages;
mod params;
mod records;
mod security_groups;
mod tags;
mod templates;
mod vpc;

use serde_json::{Value, json};
use uuid::Uuid;

use super::exchange::{Refusal, Reply, Result, refuse};
use super::faults::Purpose;
use super::store::{Operation, Store, Verb};
use super::tree;
use super::world::Call;
pub use auth::{Nonces, connection};
use params::Params;
pub use records::plant;

const REGION: &str = "cn-shanghai";
const ACCOUNT: &str = "1234567890123456";
const DEFAULT_RESOURCE_GROUP: &str = "rg-sandboxdefault";

type Action = fn(&mut Call, &Params) -> Result<Value>;

/// The actions that honour `ClientToken`. The rest ignore one.
const IDEMPOTENT: [&str; 9] = [
    "AuthorizeSecurityGroup",
    "AuthorizeSecurityGroupEgress",
    "CreateAutoProvisioningGroup",
    "CreateSecurityGroup",
    "CreateVSwitch",
    "CreateVpc",
    "DeleteVpc",
    "RevokeSecurityGroup",
    "RevokeSecurityGroupEgress",
];

fn ecs_action(name: &str) -> Option<Action> {
    use security_groups::Direction::{Egress, Ingress};
    Some(match name {
        "DescribeZones" => catalog::zones,
        "DescribeImages" => catalog::images,
        "CreateSecurityGroup" => security_groups::create,
        "DescribeSecurityGroups" => security_groups::list,
        "DescribeSecurityGroupAttribute" => security_groups::describe,
        "ModifySecurityGroupAttribute" => security_groups::modify,
        "ModifySecurityGroupPolicy" => security_groups::modify_policy,
        "DeleteSecurityGroup" => security_groups::delete,
        "AuthorizeSecurityGroup" => |call, params| security_groups::authorize(call, params, Ingress),
        "AuthorizeSecurityGroupEgress" => |call, params| security_groups::authorize(call, params, Egress),
        "ModifySecurityGroupRule" => |call, params| security_groups::modify_rule(call, params, Ingress),
        "ModifySecurityGroupEgressRule" => |call, params| security_groups::modify_rule(call, params, Egress),
        "RevokeSecurityGroup" => |call, params| security_groups::revoke(call, params, Ingress),
        "RevokeSecurityGroupEgress" => |call, params| security_groups::revoke(call, params, Egress),
        "CreateLaunchTemplate" => templates::create,
        "DescribeLaunchTemplates" => templates::list,
        "DeleteLaunchTemplate" => templates::delete,
        "CreateLaunchTemplateVersion" => templates::create_version,
        "DescribeLaunchTemplateVersions" => templates::list_versions,
        "ModifyLaunchTemplateDefaultVersion" => templates::set_default_version,
        "DeleteLaunchTemplateVersion" => templates::delete_versions,
        "CreateAutoProvisioningGroup" => groups::create,
        "DescribeAutoProvisioningGroups" => groups::list,
        "DescribeAutoProvisioningGroupHistory" => groups::history,
        "ModifyAutoProvisioningGroup" => groups::modify,
        "DeleteAutoProvisioningGroup" => groups::delete,
        "DescribeAutoProvisioningGroupInstances" => instances::list_in_group,
        "DescribeInstances" => instances::list,
        "TagResources" => |call, params| tags::add(call, params, tags::ECS),
        "UntagResources" => |call, params| tags::remove(call, params, tags::ECS),
        _ => return None,
    })
}

fn vpc_action(name: &str) -> Option<Action> {
    Some(match name {
        "CreateVpc" => vpc::create_network,
        "DescribeVpcs" => vpc::list_networks,
        "DescribeVpcAttribute" => vpc::describe_network,
        "ModifyVpcAttribute" => vpc::modify_network,
        "DeleteVpc" => vpc::delete_network,
        "CreateVSwitch" => vpc::create_switch,
        "DescribeVSwitches" => vpc::list_switches,
        "DescribeVSwitchAttributes" => vpc::describe_switch,
        "ModifyVSwitchAttribute" => vpc::modify_switch,
        "DeleteVSwitch" => vpc::delete_switch,
        "TagResources" => |call, params| tags::add(call, params, tags::VPC),
        "UnTagResources" => |call, params| tags::remove(call, params, tags::VPC),
        _ => return None,
    })
}

fn sts_action(name: &str) -> Option<Action> {
    Some(match name {
        "GetCallerIdentity" => auth::caller_identity,
        "AssumeRole" => auth::assume_role,
        _ => return None,
    })
}

pub fn purpose(action: &str) -> Purpose {
    match sts_action(action) {
        Some(_) => Purpose::SignIn,
        None if action.starts_with("Describe") => Purpose::Read,
        None => Purpose::Write,
    }
}

pub fn handle(call: &mut Call, nonces: &mut Nonces) -> Result<Reply> {
    let name = call.request.header("x-acs-action").unwrap_or_default();
    auth::authenticate(call, nonces)?;
    let params = Params::read(call.request)?;
    let action = match call.request.header("x-acs-version") {
        Some("2014-05-26") => params.required("RegionId").map(|_| ecs_action(name))?,
        Some("2016-04-28") => vpc_action(name),
        Some("2015-04-01") => sts_action(name),
        _ => refuse!(400, "InvalidVersion", "Specified parameter Version is not valid."),
    };
    let Some(action) = action else { refuse!(404, "InvalidAction.NotFound", "The action {name} is not found.") };
    // Only a provisioning group can report a failure after it was accepted.
    if !matches!(name, "CreateAutoProvisioningGroup" | "ModifyAutoProvisioningGroup") {
        call.fail_if_told()?;
    }
    if params.flag("DryRun")? == Some(true) {
        refuse!(400, "DryRunOperation", "Request validation has been passed with DryRun flag set.");
    }
    let mut answer = match params.text("ClientToken").filter(|_| IDEMPOTENT.contains(&name)) {
        Some(token) => once(call, &params, &format!("token {name} {token}"), action)?,
        None => action(call, &params)?,
    };
    tree::set(&mut answer, "RequestId", request_id());
    Ok(Reply::json(200, &answer))
}

/// Runs an action unless its client token has been seen. The answer is kept as a finished operation.
fn once(call: &mut Call, params: &Params, key: &str, action: Action) -> Result<Value> {
    if params.text("ClientToken").is_some_and(|token| token.len() > 64 || !token.is_ascii()) {
        refuse!(400, "InvalidClientToken.ValueNotSupported", "A ClientToken is at most 64 ASCII characters.");
    }
    if let Some(first) = call.store.operation(key) {
        if first.memo["params"] != *params.tree() {
            refuse!(400, "IdempotentParameterMismatch", "The client token was already used with other parameters.");
        }
        return Ok(first.memo["answer"].clone());
    }
    let answer = action(call, params)?;
    let memo = json!({ "params": params.tree(), "answer": answer });
    let remembered = Operation { done: true, memo, ..call.operation(key.to_owned(), Verb::Create, "", "") };
    call.store.track(remembered);
    Ok(answer)
}

pub fn finish(store: &mut Store, operation: &Operation) {
    let Some(mut body) = store.body(&operation.target) else { return };
    match (records::kind_of(&operation.target), operation.verb) {
        (Some(kind), _) if kind.name == records::GROUP.name => groups::finish(store, operation, body),
        (Some(kind), Verb::Create | Verb::Update) => {
            tree::set(&mut body, "Status", "Available");
            kind.save(store, &body);
        }
        _ => store.remove(&operation.target),
    }
}

fn request_id() -> String {
    Uuid::new_v4().to_string().to_uppercase()
}

pub fn error(refusal: &Refusal, call: &Call) -> Reply {
    let (code, message, host) = (&refusal.code, &refusal.message, call.request.host());
    let body = json!({ "RequestId": request_id(), "HostId": host, "Code": code, "Message": message });
    let reply = Reply::json(refusal.status, &body);
    let milliseconds = u64::from(call.settings.retry_after_seconds) * 1000;
    if code.contains("Throttling") { reply.header("x-acs-retry-after", milliseconds) } else { reply }
}
