//! `alicloud:ecs:SecurityGroup`.

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::json;

use super::client::{Listing, Paging, Product, Region};
use super::declare::*;
use super::kind::{Api, Edit, Kind, Subject};
use super::{machines, security_group_rule};
use crate::clouds::wire::text_at;
use crate::model::schema::*;
use crate::model::{CloudError, Json, Live, Object, Purpose, Receipt, ResourceType, Write};

pub const TOKEN: &str = "alicloud:ecs:SecurityGroup";

/// The two spellings of the one setting that neither a create nor a list carries.
const INNER_ACCESS: &[&str] = &["innerAccessPolicy", "innerAccess"];

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    Block::new([
        region(),
        text("vpcId").replaces().doc("The VPC that it is in."),
        label("securityGroupName", 2, 128).aliases(&["name"]).doc("The name shown in the console."),
        label("description", 2, 256).doc("What the group is for."),
        choice("securityGroupType", &["normal", "enterprise"]).default("normal").replaces().doc("Basic, or advanced."),
        choice("innerAccessPolicy", &["Accept", "Drop"]).kept().unwired().doc("Whether members can reach each other."),
        flag("innerAccess").kept().unwired().doc("The older form of `innerAccessPolicy`, which it overrides."),
        text("resourceGroupId").kept().doc("The resource group. A change is refused."),
        tags("tags", "Tag").doc("The group's tags."),
        create_time(),
    ])
});

pub fn declaration() -> ResourceType {
    ResourceType {
        terraform: &["alicloud_security_group"],
        doc: "A firewall for instances. It is deleted only when it has no rules.",
        naming: named_by("securityGroupName"),
        review: Some(keep_resource_group),
        ..resource_type(TOKEN, &SCHEMA, PickedId::starting(&["sg-"]).inside_vpc())
    }
}

pub struct SecurityGroup;

#[async_trait]
impl Kind for SecurityGroup {
    fn api(&self) -> &'static Api {
        &Api {
            noun: "SecurityGroup",
            listing: Listing {
                product: Product::Ecs,
                action: "DescribeSecurityGroups",
                items: "SecurityGroups.SecurityGroup",
                paging: Paging::ByToken(100),
            },
            by_id: |id| json!({"SecurityGroupIds": json!([id]).to_string()}),
            tags: ("tags", "Tag"),
            tag_type: Some("securitygroup"),
            takes_client_token: true,
            moved: &[],
        }
    }

    fn schema(&self) -> &'static Block {
        &SCHEMA
    }

    async fn complete(&self, region: &Region, inputs: &Object, live: &mut Live) -> Result<(), CloudError> {
        if region.purpose == Purpose::Sweep && !INNER_ACCESS.iter().any(|name| inputs.contains_key(*name)) {
            live.unseen = INNER_ACCESS;
            return Ok(());
        }
        let request = json!({"SecurityGroupId": live.id, "MaxResults": 10});
        let detail = region.call(Product::Ecs, "DescribeSecurityGroupAttribute", &request).await?;
        if let Some(policy) = text_at(&detail, "InnerAccessPolicy") {
            live.properties.insert("innerAccessPolicy".to_owned(), policy.into());
            if inputs.contains_key("innerAccess") {
                live.properties.insert("innerAccess".to_owned(), (policy == "Accept").into());
            }
        }
        Ok(())
    }

    fn modify(&self, edit: &Edit<'_>) -> Vec<Write> {
        let attributes = edit.request(&["securityGroupName", "description"]);
        let older =
            edit.inputs.get("innerAccess").and_then(Json::as_bool).map(|open| if open { "Accept" } else { "Drop" });
        let policy = older.or(edit.inputs.get("innerAccessPolicy").and_then(Json::as_str));
        let policy = policy.filter(|_| INNER_ACCESS.iter().any(|name| edit.changes.touch(name)));
        let writes = [
            attributes.map(|request| edit.subject.write("ModifySecurityGroupAttribute", request)),
            policy.map(|policy| edit.subject.write("ModifySecurityGroupPolicy", json!({"InnerAccessPolicy": policy}))),
        ];
        writes.into_iter().flatten().collect()
    }

    async fn contents(&self, subject: &Subject) -> Result<Vec<String>, CloudError> {
        security_group_rule::ids_in(&subject.region, &subject.id).await
    }

    async fn remove(&self, subject: Subject, _inputs: Object) -> Result<Receipt, CloudError> {
        machines::delete_if_unused(&subject).await
    }
}
