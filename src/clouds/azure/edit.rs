//! One change to one resource, and the writes that can make it.

use serde_json::json;

use super::arm::{Arm, Call};
use super::kind::ArmType;
use crate::clouds::changes::Changes;
use crate::clouds::wire;
use crate::model::{CloudError, Health, Json, Live, OWNER_TAG, Object, Path, Target, Write};

pub struct Edit<'a> {
    pub arm: &'a Arm,
    pub kind: &'static ArmType,
    pub id: &'a str,
    pub target: &'a Target,
    /// The whole wanted state.
    pub inputs: Object,
    /// `None` for a create.
    pub live: Option<&'a Live>,
    pub changes: Changes<'a>,
}

impl<'a> Edit<'a> {
    pub fn new(
        arm: &'a Arm,
        kind: &'static ArmType,
        target: &'a Target,
        live: Option<&'a Live>,
        changed: &'a [Path],
    ) -> Result<Self, CloudError> {
        Ok(Self { arm, kind, id: id_of(target)?, target, inputs: target.inputs(), live, changes: Changes(changed) })
    }

    /// A top-level input, or null.
    pub fn input(&self, property: &str) -> &Json {
        self.inputs.get(property).unwrap_or(&Json::Null)
    }

    /// The body that was read; null for a create.
    pub fn before(&self) -> &'a Json {
        self.live.map_or(&Json::Null, |live| &live.raw)
    }

    /// Whether nothing else differs, and the resource needs no repair.
    pub fn changes_only(&self, properties: &[&str]) -> bool {
        let is_sound = self.live.is_some_and(|live| live.health == Health::Ready);
        is_sound && self.changes.are_within(properties)
    }

    /// Every tag that it should have, ours included.
    pub fn tags(&self) -> Json {
        let mut tags = self.input("tags").as_object().cloned().unwrap_or_default();
        tags.insert(OWNER_TAG.to_owned(), self.target.owner.as_str().into());
        tags.into()
    }

    /// The whole body. It starts from what was read, since a PUT resets what it leaves out.
    pub fn body(&self) -> Json {
        let mut body = writable(self.before().clone());
        wire::overlay(&self.kind.schema, &self.inputs, &mut body);
        if self.kind.is_tagged() {
            wire::put(&mut body, "tags", self.tags());
        }
        self.kind.hooks.write(self, &mut body);
        body
    }

    pub fn put(&self) -> Write {
        let call = Call::put(self.id, self.kind.version, self.body());
        match self.live {
            Some(live) => self.arm.write("update", call.if_unchanged(&live.raw)),
            None if self.kind.creates_if_absent => self.arm.write("create", call.if_absent()),
            None => self.arm.write("create", call),
        }
    }

    pub fn patch(&self, body: Json) -> Write {
        self.arm.write("patch", Call::patch(self.id, self.kind.version, body).if_unchanged(self.before()))
    }

    /// A PATCH if only tags differ, and otherwise a PUT.
    pub fn lightest(&self) -> Write {
        let retags = self.kind.is_tagged() && self.changes_only(&["tags"]);
        if retags { self.patch(json!({ "tags": self.tags() })) } else { self.put() }
    }

    pub fn delete(&self) -> Write {
        self.arm.write("delete", Call::delete(self.id, self.kind.version))
    }
}

/// A body that was read, less the envelope that ARM puts around it.
pub fn writable(body: Json) -> Json {
    let mut body = if body.is_object() { body } else { json!({}) };
    for path in ["id", "name", "type", "etag", "systemData", "properties.provisioningState"] {
        wire::take(&mut body, path);
    }
    body
}

/// An ARM ID follows from the inputs, so a target without one has a name that cannot be part of an ID.
pub fn id_of(target: &Target) -> Result<&str, CloudError> {
    let invalid = || CloudError::permanent("InvalidResourceId", "its name and its parent do not make an Azure ID");
    target.id.as_deref().ok_or_else(invalid)
}
