//! Any other ARM resource, in the shape of the azapi provider's `azapi_resource`.
//!
//! Nothing is known of the type: not whether it takes tags, nor whether its list is whole. So it is ours by the recorded
//! intent, and each one is read by itself.

mod body;
mod driver;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use self::driver::GenericDriver;
use super::id;
use super::place::within;
use super::properties::{AS_KEYS, location, resource_id, segment, tags};
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{Addressing, Naming, ResourceType, Rule, Scope, Value};

pub const TOKEN: &str = "azapi:index:Resource";
const GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let versioned = "a type and API version, such as `Microsoft.Storage/storageAccounts@2024-01-01`";
    let exported = "The dotted paths of the response that `output` holds, as a list or by name. `*`, the default, is all \
                    of it.";
    let identity = [
        choice("type", &["SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned", "None"])
            .required()
            .doc("Its kind."),
        resource_id("identityIds")
            .set()
            .wire("userAssignedIdentities")
            .codec(AS_KEYS)
            .doc("The user-assigned identities."),
        text("principalId").output().doc("The system-assigned identity's object ID."),
        text("tenantId").output().doc("That identity's tenant."),
    ];
    let properties = vec![
        text("type")
            .required()
            .pattern(r"^[\w.]+(/[\w-]+)+@[\w.-]+$", versioned)
            .case_blind()
            .write_only()
            .replaces_when(|before, after| !before.is_null() && type_of(before) != type_of(after))
            .unwired()
            .doc("The ARM type and its API version. Changing only the version does not replace the resource."),
        resource_id("parentId")
            .required()
            .replaces()
            .unwired()
            .doc("The subscription, group or resource that it is under."),
        segment("name").doc("Its name."),
        Property { required: false, ..location() },
        tags(),
        block("identity", identity).doc("Its managed identity."),
        any("body").unwired().doc("The request body. Only the members given here are compared."),
        any("sensitiveBody").secret().write_only().unwired().doc("Secret members, merged into `body` on every write."),
        any("responseExportValues").write_only().unwired().doc(exported),
        flag("schemaValidationEnabled").write_only().unwired().doc("Has no effect: Azure checks the body."),
        any("output").output().volatile().unwired().doc("What Azure reports, less what `sensitiveBody` gives."),
    ];
    let rules = vec![Rule {
        at: "parentId",
        message: "must be the ID of something that can hold this type",
        holds: |own| match (own.text("parentId"), own.text("type")) {
            (Some(parent), Some(kind)) => join(parent, kind, "name").is_some(),
            _ => true,
        },
    }];
    Block { properties, rules }
});

pub fn declare() -> ResourceType {
    ResourceType {
        token: TOKEN,
        terraform: &["azapi_resource"],
        cloud: Some(Cloud::Azure),
        doc: "Any ARM resource in the connection's subscription, by its type, API version and request body.",
        schema: SCHEMA.clone(),
        naming: Some(Naming { property: "name", max_length: 24, lower_case: true, punctuation: "" }),
        tagged: false,
        timeout: Duration::from_secs(30 * 60),
        addressing: Arc::new(ByType),
        review: None,
    }
}

fn type_of(versioned: &Value) -> Option<String> {
    Some(versioned.as_str()?.split_once('@')?.0.to_lowercase())
}

/// The ID of a resource of type `versioned`: a group, a child of its parent, or one that starts a provider's path.
fn join(parent: &str, versioned: &str, name: &str) -> Option<String> {
    let kind = versioned.split_once('@')?.0;
    let (above, last) = kind.rsplit_once('/')?;
    let collection = if kind.eq_ignore_ascii_case(GROUP_TYPE) {
        id::group(parent).is_none().then(|| "resourceGroups".to_owned())?
    } else if above.contains('/') {
        id::kind(parent)?.eq_ignore_ascii_case(above).then(|| last.to_owned())?
    } else {
        format!("providers/{kind}")
    };
    Some(format!("{parent}/{collection}/{name}")).filter(|joined| id::is_name(name) && id::is_id(joined))
}

struct ByType;

impl Addressing for ByType {
    fn id(&self, _scope: &Scope, inputs: &Value) -> Option<String> {
        join(inputs.get("parentId").as_str()?, inputs.get("type").as_str()?, inputs.get("name").as_str()?)
    }

    fn import(&self, scope: &Scope, given: &str) -> Result<String, String> {
        let id = given.trim().split('?').next().filter(|id| id::is_id(id) && id::segment(id, 2).is_some());
        within(scope, id.ok_or("must be an Azure resource ID, with or without `?api-version=`")?.to_owned())
    }

    fn lane(&self, id: Option<&str>, _inputs: &Value) -> Option<String> {
        id.and_then(id::top_level).map(str::to_lowercase)
    }
}
