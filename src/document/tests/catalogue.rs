//! Two types and a lookup, with one property of each kind that the readers treat differently.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde_json::json;

use crate::document::Lookup;
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{Addressing, Catalogue, LookupType, ResourceType, Scope, Value};

pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let common =
        || [text("name"), text("location"), text("project"), text("tags").map(), text("addresses").list().output()];
    let machine = [
        integer("instances").default(1),
        flag("spot"),
        text("version"),
        text("zones").set(),
        text("groupId"),
        text("customData").secret(),
        any("settings"),
        block("profile", [text("user"), text("password").secret()]),
        blocks("extensions", [text("name").required(), text("command"), text("token").secret()]).keyed_by("name"),
        blocks("listeners", [integer("port"), text("hostName"), text("certificate").secret()]),
        integer("hour"),
        text("skuName").aliases(&["sku"]),
        text("diskSize").terraform(&["disk_size_gb", "disk_gb"]),
    ];
    let images = LookupType {
        token: "test:index:getImages",
        terraform: "azurerm_images",
        cloud: Cloud::Azure,
        doc: "",
        schema: Block::new([
            text("owner").required(),
            integer("limit").default(2),
            blocks("images", [text("imageId")]).output(),
        ]),
    };
    let types = vec![
        kind("test:core:Group", &["azurerm_group", "google_group"], Block::new(common())),
        kind("test:core:Machine", &["azurerm_machine"], Block::new(common().into_iter().chain(machine))),
    ];
    Catalogue::new(types, vec![images])
});

pub fn answer(lookup: &Lookup) -> (String, Value) {
    let owner = serde_json::from_str::<serde_json::Value>(&lookup.arguments).unwrap()["owner"].take();
    let image = |number: u8| json!({"imageId": format!("{}-{number}", owner.as_str().unwrap())});
    (lookup.key(), json!({"images": [image(1), image(2)]}).into())
}

fn kind(token: &'static str, terraform: &'static [&'static str], schema: Block) -> ResourceType {
    let (cloud, addressing) = (Some(Cloud::Azure), Arc::new(Nowhere));
    ResourceType {
        token,
        terraform,
        cloud,
        doc: "",
        schema,
        naming: None,
        tagged: false,
        timeout: Duration::ZERO,
        addressing,
        review: None,
    }
}

struct Nowhere;

impl Addressing for Nowhere {
    fn id(&self, _: &Scope, _: &Value) -> Option<String> {
        None
    }

    fn import(&self, _: &Scope, given: &str) -> Result<String, String> {
        Ok(given.to_owned())
    }
}
