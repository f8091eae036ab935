//! The messages of the API's protocol buffers, and their JSON mapping.

use heck::ToLowerCamelCase;
use serde_json::{Map, Value};

use self::Shape::{Bool, Enum, Int32, Int64, List, Message, Output, Required, Text, TextMap};
use crate::sandbox::exchange::{Result, refuse};

pub enum Shape {
    Text,
    Bool,
    Int32,
    Int64,
    TextMap,
    Enum(&'static [&'static str]),
    List(&'static Shape),
    Message(&'static [(&'static str, Shape)]),
    Required(&'static Shape),
    /// Set by the service, and ignored in a request.
    Output,
}

const NEEDED_TEXT: Shape = Required(&Text);
const SSH: Shape = Required(&Message(&[("authorizedKey", NEEDED_TEXT)]));
const DISK: Shape = Message(&[("sizeGib", Int32)]);
const PROXY: Shape = Message(&[("resourceGroupId", Text), ("secretId", Text)]);
const CONFIG_ENCRYPTION: Shape = Message(&[("keyId", NEEDED_TEXT), ("publicKey", Text)]);
const SWITCH: Shape = Message(&[("enabled", Bool)]);

pub const CLIENT: Shape = Message(&[
    ("name", Output),
    ("tenantId", NEEDED_TEXT),
    ("applicationId", NEEDED_TEXT),
    ("annotations", TextMap),
    ("reconciling", Output),
    ("pemCertificate", Output),
    ("uid", Output),
    ("createTime", Output),
    ("updateTime", Output),
]);

const NETWORKING: Shape = Message(&[
    ("virtualNetworkId", NEEDED_TEXT),
    ("podAddressCidrBlocks", Required(&List(&Text))),
    ("serviceAddressCidrBlocks", Required(&List(&Text))),
    ("serviceLoadBalancerSubnetId", Text),
]);

const CONTROL_PLANE: Shape = Message(&[
    ("version", NEEDED_TEXT),
    ("subnetId", Text),
    ("vmSize", Text),
    ("sshConfig", SSH),
    ("rootVolume", DISK),
    ("mainVolume", DISK),
    ("databaseEncryption", Message(&[("keyId", NEEDED_TEXT)])),
    ("proxyConfig", PROXY),
    ("configEncryption", CONFIG_ENCRYPTION),
    ("tags", TextMap),
    ("replicaPlacements", List(&Message(&[("subnetId", NEEDED_TEXT), ("azureAvailabilityZone", NEEDED_TEXT)]))),
    ("endpointSubnetId", Text),
]);

const AUTHORIZATION: Shape = Message(&[
    ("adminUsers", List(&Message(&[("username", NEEDED_TEXT)]))),
    ("adminGroups", List(&Message(&[("group", NEEDED_TEXT)]))),
]);

const LOGGED_COMPONENTS: Shape = Message(&[("enableComponents", List(&Enum(&["SYSTEM_COMPONENTS", "WORKLOADS"])))]);

pub const CLUSTER: Shape = Message(&[
    ("name", Output),
    ("description", Text),
    ("azureRegion", NEEDED_TEXT),
    ("resourceGroupId", NEEDED_TEXT),
    ("azureClient", Text),
    ("networking", Required(&NETWORKING)),
    ("controlPlane", Required(&CONTROL_PLANE)),
    ("authorization", Required(&AUTHORIZATION)),
    ("azureServicesAuthentication", Message(&[("tenantId", NEEDED_TEXT), ("applicationId", NEEDED_TEXT)])),
    ("fleet", Required(&Message(&[("project", NEEDED_TEXT), ("membership", Output)]))),
    ("loggingConfig", Message(&[("componentConfig", LOGGED_COMPONENTS)])),
    ("monitoringConfig", Message(&[("managedPrometheusConfig", SWITCH), ("cloudMonitoringConfig", SWITCH)])),
    ("annotations", TextMap),
    ("etag", Text),
    ("state", Output),
    ("endpoint", Output),
    ("uid", Output),
    ("reconciling", Output),
    ("createTime", Output),
    ("updateTime", Output),
    ("workloadIdentityConfig", Output),
    ("clusterCaCertificate", Output),
    ("managedResources", Output),
    ("errors", Output),
]);

const TAINT: Shape = Message(&[
    ("key", NEEDED_TEXT),
    ("value", NEEDED_TEXT),
    ("effect", Required(&Enum(&["NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"]))),
]);

const NODE_CONFIG: Shape = Message(&[
    ("vmSize", Text),
    ("rootVolume", DISK),
    ("tags", TextMap),
    ("imageType", Text),
    ("sshConfig", SSH),
    ("proxyConfig", PROXY),
    ("configEncryption", CONFIG_ENCRYPTION),
    ("taints", List(&TAINT)),
    ("labels", TextMap),
]);

pub const NODE_POOL: Shape = Message(&[
    ("name", Output),
    ("version", NEEDED_TEXT),
    ("config", Required(&NODE_CONFIG)),
    ("subnetId", NEEDED_TEXT),
    ("autoscaling", Required(&Message(&[("minNodeCount", Required(&Int32)), ("maxNodeCount", Required(&Int32))]))),
    ("maxPodsConstraint", Required(&Message(&[("maxPodsPerNode", Required(&Int64))]))),
    ("azureAvailabilityZone", Text),
    ("management", Message(&[("autoRepair", Bool)])),
    ("annotations", TextMap),
    ("etag", Text),
    ("state", Output),
    ("uid", Output),
    ("reconciling", Output),
    ("createTime", Output),
    ("updateTime", Output),
    ("errors", Output),
]);

impl Shape {
    /// A request's value as the service would write it back: null for a zero value, and 64-bit numbers as strings.
    pub fn read(&self, value: &Value, at: &str) -> Result<Value> {
        let number = || value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let unless = |zero: bool, value: Value| if zero { Value::Null } else { value };
        let read = match (self, value) {
            (Output, _) | (_, Value::Null) => Some(Value::Null),
            (Required(inner), _) => Some(inner.read(value, at)?),
            (Text, Value::String(text)) => Some(unless(text.is_empty(), value.clone())),
            (Bool, Value::Bool(on)) => Some(unless(!on, value.clone())),
            (Int32, _) => number().and_then(|wide| i32::try_from(wide).ok()).map(|n| unless(n == 0, n.into())),
            (Int64, _) => number().map(|n| unless(n == 0, n.to_string().into())),
            (Enum(names), Value::String(name)) => names.contains(&name.as_str()).then(|| value.clone()),
            (TextMap, Value::Object(map)) => {
                map.values().all(Value::is_string).then(|| unless(map.is_empty(), value.clone()))
            }
            (List(inner), Value::Array(members)) => {
                let read = members.iter().map(|member| inner.read(member, at)).collect::<Result<Value>>()?;
                Some(unless(members.is_empty(), read))
            }
            (Message(fields), Value::Object(given)) => Some(read_message(fields, given, at)?),
            _ => None,
        };
        let Some(read) = read else { refuse!(400, "INVALID_ARGUMENT", "Invalid value at '{at}': {value}.") };
        Ok(read)
    }

    /// Refuses a value, as [`Shape::read`] gives it, that lacks a required field.
    pub fn ensure_complete(&self, value: &Value, at: &str) -> Result<()> {
        match (self, value) {
            (Required(_), Value::Null) => refuse!(400, "INVALID_ARGUMENT", "The field '{at}' is required."),
            (Required(inner), _) => inner.ensure_complete(value, at),
            (List(inner), Value::Array(members)) => members.iter().try_for_each(|one| inner.ensure_complete(one, at)),
            (Message(fields), Value::Object(_)) => {
                fields.iter().try_for_each(|(name, shape)| shape.ensure_complete(&value[name], &format!("{at}.{name}")))
            }
            _ => Ok(()),
        }
    }
}

fn read_message(fields: &[(&str, Shape)], given: &Map<String, Value>, at: &str) -> Result<Value> {
    let mut message = Map::new();
    for (key, value) in given {
        let name = key.to_lower_camel_case();
        let Some((_, shape)) = fields.iter().find(|(field, _)| *field == name) else {
            refuse!(400, "INVALID_ARGUMENT", "Invalid JSON payload received. Unknown name \"{key}\" at '{at}'.");
        };
        let read = shape.read(value, &format!("{at}.{name}"))?;
        if !read.is_null() {
            message.insert(name, read);
        }
    }
    Ok(message.into())
}
