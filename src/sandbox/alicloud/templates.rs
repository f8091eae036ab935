//! Launch templates, which are stored with their versions. What a version holds is not checked until it is used.

use serde_json::{Value, json};

use super::pages::{self, MAX_PAGE_SIZE};
use super::params::{Params, invalid, missing, timestamp};
use super::records::{self, TEMPLATE, by};
use super::{ACCOUNT, DEFAULT_RESOURCE_GROUP};
use crate::sandbox::exchange::{Refusal, Result, refuse};
use crate::sandbox::store::Store;
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const VERSIONS: &str = "Versions";
const MAX_TEMPLATES: usize = 30;
const MAX_VERSIONS: usize = 30;

/// The parameters that describe the template itself, and not its instances.
const OWN_PARAMETERS: &[&str] = &[
    "ClientToken",
    "Format",
    "LaunchTemplateId",
    "LaunchTemplateName",
    "RegionId",
    "TemplateResourceGroupId",
    "TemplateTag",
    "VersionDescription",
];
const INTEGERS: &[&str] = &[
    "AutoRenewPeriod",
    "HttpPutResponseHopLimit",
    "InternetMaxBandwidthIn",
    "InternetMaxBandwidthOut",
    "Iops",
    "Ipv6AddressCount",
    "Period",
    "ProvisionedIops",
    "Size",
    "SpotDuration",
];
const FLAGS: &[&str] = &[
    "AutoRenew",
    "BurstingEnabled",
    "DeleteOnRelease",
    "DeleteWithInstance",
    "DeletionProtection",
    "EnableVmOsConfig",
    "LoginAsNonRoot",
    "PasswordInherit",
];

/// A parameter as it reads back: typed, and with each list inside an object of its own.
fn read_back(name: &str, value: &Value) -> Result<(String, Value)> {
    let value = match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| read_back(name, field)).collect::<Result<_>>()?,
        Value::Array(members) => {
            let (outer, inner) = match name {
                "Tag" => ("Tags".to_owned(), "InstanceTag"),
                "SecurityGroupIds" => (name.to_owned(), "SecurityGroupId"),
                _ => (format!("{name}s"), name),
            };
            let members = members.iter().map(|member| Ok(read_back("", member)?.1)).collect::<Result<Value>>()?;
            return Ok((outer, json!({ inner: members })));
        }
        Value::String(text) if INTEGERS.contains(&name) => text.parse::<i64>().map_err(|_| invalid(name))?.into(),
        Value::String(text) if FLAGS.contains(&name) => {
            text.to_lowercase().parse::<bool>().map_err(|_| invalid(name))?.into()
        }
        Value::String(text) if name == "SpotPriceLimit" => text.parse::<f64>().map_err(|_| invalid(name))?.into(),
        other => other.clone(),
    };
    Ok((name.to_owned(), value))
}

/// Adds a version to `template` and answers with its number.
fn add_version(call: &mut Call, params: &Params, mut template: Value) -> Result<Value> {
    let mut data = params.tree().clone();
    OWN_PARAMETERS.iter().for_each(|name| tree::remove(&mut data, name));
    // Numbers are never used twice, even after the latest version is deleted.
    let number = template["VersionsMade"].as_u64().unwrap_or(0) + 1;
    let version = json!({
        "VersionNumber": number,
        "VersionDescription": params.text_or("VersionDescription", ""),
        "LaunchTemplateData": read_back("", &data)?.1,
        "CreatedBy": ACCOUNT,
        "CreateTime": timestamp(call.now),
        "ModifiedTime": timestamp(call.now),
    });
    tree::edit_list(&mut template, VERSIONS, |versions| versions.push(version));
    template["VersionsMade"] = number.into();
    let answer = json!({ "LaunchTemplateId": TEMPLATE.id(&template), "LaunchTemplateVersionNumber": number });
    save(call, template);
    Ok(answer)
}

fn save(call: &mut Call, mut template: Value) {
    template["LatestVersionNumber"] = numbers(&template).max().into();
    template["ModifiedTime"] = timestamp(call.now).into();
    TEMPLATE.save(call.store, &template);
}

fn numbers(template: &Value) -> impl Iterator<Item = u64> {
    tree::items(template, VERSIONS).iter().filter_map(|version| version["VersionNumber"].as_u64())
}

fn with_name(store: &Store, params: &Params) -> Option<Value> {
    store.body(TEMPLATE.select(store, params, "", &[by(params, "LaunchTemplateName")]).first()?)
}

/// The template that the call names, by ID or by name.
fn named(store: &Store, params: &Params) -> Result<Value> {
    match params.text("LaunchTemplateName").filter(|_| params.text("LaunchTemplateId").is_none()) {
        Some(name) => with_name(store, params).ok_or_else(|| TEMPLATE.not_found(name)),
        None => TEMPLATE.named(store, params),
    }
}

/// The `LaunchTemplateData` of one version, or null.
pub fn data(store: &Store, id: &str, number: &str) -> Value {
    let (template, number) = (store.body(id).unwrap_or_default(), number.parse::<u64>().ok());
    let version = tree::items(&template, VERSIONS).iter().find(|version| version["VersionNumber"].as_u64() == number);
    version.map(|version| version["LaunchTemplateData"].clone()).unwrap_or_default()
}

pub fn create(call: &mut Call, params: &Params) -> Result<Value> {
    let name = params.required("LaunchTemplateName")?;
    if with_name(call.store, params).is_some() {
        refuse!(403, "LaunchTemplateName.Duplicated", "The launch template name \"{name}\" is already in use.");
    }
    if TEMPLATE.with(call.store, "RegionId", params.region()).count() >= MAX_TEMPLATES {
        refuse!(403, "LaunchTemplateLimitExceed", "A region holds at most {MAX_TEMPLATES} launch templates.");
    }
    let mut template = TEMPLATE.new_body(params, "TemplateTag")?;
    let fields = json!({
        "LaunchTemplateName": name,
        "ResourceGroupId": params.text_or("TemplateResourceGroupId", DEFAULT_RESOURCE_GROUP),
        "DefaultVersionNumber": 1,
        "CreatedBy": ACCOUNT,
        "CreateTime": timestamp(call.now),
    });
    tree::fill(&mut template, fields);
    add_version(call, params, template)
}

pub fn create_version(call: &mut Call, params: &Params) -> Result<Value> {
    let template = named(call.store, params)?;
    if numbers(&template).count() >= MAX_VERSIONS {
        refuse!(403, "LaunchTemplateVersionLimitExceed", "A launch template holds at most {MAX_VERSIONS} versions.");
    }
    add_version(call, params, template)
}

pub fn list(call: &mut Call, params: &Params) -> Result<Value> {
    let filters = [by(params, "LaunchTemplateId"), by(params, "LaunchTemplateName")];
    let found = TEMPLATE.select(call.store, params, "TemplateTag", &filters);
    let show = |id: &&str| records::without(call.store, id, &[VERSIONS, "VersionsMade", "RegionId"]);
    pages::numbered(params, "LaunchTemplateSets.LaunchTemplateSet", MAX_PAGE_SIZE, &found, show)
}

pub fn list_versions(call: &mut Call, params: &Params) -> Result<Value> {
    let template = named(call.store, params)?;
    let (listed, default) = (params.texts("LaunchTemplateVersion"), &template["DefaultVersionNumber"]);
    let range = params.parsed("MinVersion")?.unwrap_or(0)..=params.parsed("MaxVersion")?.unwrap_or(u64::MAX);
    let (only_default, detailed) =
        (params.flag("DefaultVersion")? == Some(true), params.flag("DetailFlag")? != Some(false));
    let wanted = |version: &&Value| {
        let number = version["VersionNumber"].as_u64().unwrap_or(0);
        range.contains(&number)
            && (listed.is_empty() || listed.contains(&number.to_string()))
            && (!only_default || *default == number)
    };
    let found: Vec<_> = tree::items(&template, VERSIONS).iter().filter(wanted).collect();
    pages::numbered(params, "LaunchTemplateVersionSets.LaunchTemplateVersionSet", MAX_PAGE_SIZE, &found, |&version| {
        let mut shown = json!({ "DefaultVersion": version["VersionNumber"] == *default });
        tree::copy(&template, &mut shown, "LaunchTemplateId");
        tree::copy(&template, &mut shown, "LaunchTemplateName");
        tree::fill(&mut shown, version.clone());
        if !detailed {
            tree::remove(&mut shown, "LaunchTemplateData");
        }
        shown
    })
}

fn version_number(template: &Value, text: &str) -> Result<u64> {
    let refusal =
        || Refusal::new(404, "InvalidLaunchTemplateVersion.NotFound", format!("Version {text} does not exist."));
    numbers(template).find(|number| text.parse() == Ok(*number)).ok_or_else(refusal)
}

pub fn set_default_version(call: &mut Call, params: &Params) -> Result<Value> {
    let mut template = named(call.store, params)?;
    template["DefaultVersionNumber"] = version_number(&template, params.required("DefaultVersionNumber")?)?.into();
    let answer = json!({ "LaunchTemplateId": TEMPLATE.id(&template) });
    save(call, template);
    Ok(answer)
}

pub fn delete_versions(call: &mut Call, params: &Params) -> Result<Value> {
    let (mut template, mut deleted) = (named(call.store, params)?, Vec::new());
    for text in params.texts("DeleteVersion") {
        let number = version_number(&template, &text)?;
        if template["DefaultVersionNumber"] == number {
            refuse!(403, "InvalidOperation.DeleteDefaultVersion", "The default version cannot be deleted.");
        }
        tree::edit_list(&mut template, VERSIONS, |versions| versions.retain(|one| one["VersionNumber"] != number));
        deleted.push(json!({ "LaunchTemplateId": TEMPLATE.id(&template), "LaunchTemplateVersionNumber": number }));
    }
    if deleted.is_empty() {
        return Err(missing("DeleteVersion"));
    }
    save(call, template);
    Ok(json!({ "LaunchTemplateVersions": { "LaunchTemplateVersion": deleted } }))
}

pub fn delete(call: &mut Call, params: &Params) -> Result<Value> {
    let template = named(call.store, params)?;
    let (id, numbers) = (TEMPLATE.id(&template), Vec::from_iter(numbers(&template)));
    call.store.remove(id);
    Ok(json!({ "LaunchTemplateId": id, "LaunchTemplateVersionNumbers": { "versionNumbers": numbers } }))
}
