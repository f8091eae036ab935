//! What a GKE type declares, and the pieces that the three share.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::names::{Pattern, is_segment};
use crate::clouds::http::is_host_label;
use crate::clouds::owner_tag::{RESERVED, is_free};
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{Naming, ResourceType, Review, Rule, Transition};

pub const PREVENTED: &str = "`deletionPolicy` is PREVENT; apply another policy first";

/// Ends the description of every type.
macro_rules! with_sunset {
    ($doc:literal) => {
        concat!($doc, " Google turns GKE on Azure off on 2027-03-17.")
    };
}
pub(super) use with_sunset;

pub struct Kind {
    pub token: &'static str,
    pub terraform: &'static [&'static str],
    pub doc: &'static str,
    pub pattern: Pattern,
    /// The query parameter that names a new one.
    pub id_parameter: &'static str,
    pub schema: LazyLock<Block>,
    /// What `updateMask` may name: a property's path, and the cloud's where that differs.
    pub updatable: &'static [(&'static str, Option<&'static str>)],
    /// The collection that lives inside one.
    pub children: Option<&'static str>,
}

impl Kind {
    /// The ownership tag is an annotation, which an imported object gets by an update.
    pub fn is_tagged(&self) -> bool {
        self.updatable.iter().any(|(path, _)| *path == "annotations")
    }

    pub fn declaration(&self) -> ResourceType {
        let mut schema = self.schema.clone();
        if self.is_tagged() {
            schema.rules.push(Rule { at: "annotations", message: RESERVED, holds: |own| is_free(own, "annotations") });
        }
        ResourceType {
            token: self.token,
            terraform: self.terraform,
            cloud: Some(Cloud::Gcp),
            doc: self.doc,
            schema,
            naming: Some(Naming { property: "name", max_length: 63, lower_case: true, punctuation: "-" }),
            tagged: self.is_tagged(),
            timeout: Duration::from_secs(20 * 60),
            addressing: Arc::new(self.pattern),
            review: Some(review),
        }
    }
}

fn review(change: Transition<'_>, review: &mut Review) {
    match (change.after, change.before.get("deletionPolicy").as_str()) {
        (None, Some("PREVENT")) => review.refuse("deletionPolicy", PREVENTED),
        (None, Some("ABANDON")) => review.warn("`deletionPolicy` is ABANDON, so it keeps running in the cloud"),
        _ => {}
    }
}

pub fn project() -> Property {
    text("project")
        .check(is_segment, "a project's ID or number")
        .doc("The Google project. By default, the connection's.")
}

pub fn location() -> Property {
    text("location").check(is_host_label, "a Google region, such as us-west1").doc("The Google region that manages it.")
}

/// What every type has.
pub fn basics() -> Vec<Property> {
    let meaning = "2 to 63 lower-case letters, digits and inner hyphens, starting with a letter";
    vec![
        text("name").pattern("^[a-z][a-z0-9-]{0,61}[a-z0-9]$", meaning).replaces().unwired().doc("Its name."),
        project().synonyms(&["projectId", "projectNumber"]).kept().replaces().unwired(),
        text("projectId").output().unwired().doc("The project's ID, unless it was created or imported by number."),
        text("projectNumber").output().unwired().doc("The project's number."),
        location().required().replaces().unwired(),
        choice("deletionPolicy", &["DELETE", "PREVENT", "ABANDON"])
            .write_only()
            .unwired()
            .doc("PREVENT refuses a delete, and ABANDON leaves it in the cloud."),
        text("uid").output().doc("An ID that is never reused."),
        text("createTime").output().doc("When it was created."),
    ]
}

/// What clusters and node pools both have.
pub fn lifecycle() -> Vec<Property> {
    vec![
        text("annotations").map().doc("Annotations, under Kubernetes' rules."),
        text("effectiveAnnotations")
            .map()
            .wire("annotations")
            .output()
            .volatile()
            .doc("Its annotations, whoever set them."),
        text("state").output().volatile().doc("PROVISIONING, RUNNING, RECONCILING, STOPPING, DEGRADED or ERROR."),
        flag("reconciling").output().volatile().doc("Whether a change is under way."),
        text("etag").output().volatile().doc("Changes whenever it does."),
        text("updateTime").output().volatile().doc("When it last changed."),
    ]
}

pub fn azure_id(name: &'static str) -> Property {
    text(name).case_blind().pattern("(?i)^/subscriptions/", "an Azure resource ID")
}

pub fn application() -> [Property; 2] {
    [
        text("applicationId").case_blind().required().doc("The Entra application that Google acts as."),
        text("tenantId").case_blind().required().doc("That application's tenant."),
    ]
}

pub fn ssh_config() -> Property {
    let key = text("authorizedKey").required().equal_by(|left, right| left.trim() == right.trim());
    block("sshConfig", [key.doc("A public key, as a line of `authorized_keys`.")])
        .required()
        .doc("SSH access to the machines.")
}

pub fn proxy_config() -> Property {
    let members = [
        azure_id("resourceGroupId").required().doc("The resource group of the key vault."),
        text("secretId").required().doc("The URL of the secret, with its version."),
    ];
    block("proxyConfig", members).doc("Where the settings of an outbound proxy are kept.")
}

pub fn volume(name: &'static str) -> Property {
    block(name, [integer("sizeGib").range(1, 32_767).kept().doc("Its size.")]).kept()
}

pub fn vm_size() -> Property {
    text("vmSize").case_blind().kept().doc("The size of the machines. Google's default is Standard_DS2_v2.")
}
