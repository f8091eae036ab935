//! What the driver needs to know about one type, and the writes that types build from.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{Listing, Region};
use crate::clouds::changes::Changes;
use crate::clouds::pace;
use crate::clouds::wire::{text_at, to_wire};
use crate::model::schema::{Block, Shape};
use crate::model::{CloudError, Health, Instance, Json, Live, Object, Pending, Receipt, Write};

/// How a type is spelt in the API.
pub struct Api {
    /// As in `Create{noun}`, `Delete{noun}` and `{noun}Id`.
    pub noun: &'static str,
    pub listing: Listing,
    /// The filter that lists one object.
    pub by_id: fn(&str) -> Json,
    /// The property that holds the object's own tags, and their parameter in a create or a list.
    pub tags: (&'static str, &'static str),
    /// Its name in `TagResources`; `None` if it can be tagged only as it is created.
    pub tag_type: Option<&'static str>,
    pub takes_client_token: bool,
    /// Where a listed object has what a request puts elsewhere: from, and to.
    pub moved: &'static [(&'static str, &'static str)],
}

impl Api {
    pub fn id_parameter(&self) -> String {
        format!("{}Id", self.noun)
    }
}

/// A type whose IDs the cloud picks. The defaults suit a type with nothing irregular.
#[async_trait]
pub trait Kind: Send + Sync {
    fn api(&self) -> &'static Api;

    fn schema(&self) -> &'static Block;

    /// The filter that finds the only object that these inputs could be, for a type whose names are unique.
    fn by_name(&self, _inputs: &Object) -> Option<(&'static str, String)> {
        None
    }

    /// `None` if the listed object is only the record of a deleted one.
    fn health(&self, listed: &Json) -> Option<Health> {
        match text_at(listed, "Status") {
            None | Some("Available") => Some(Health::Ready),
            Some(_) => Some(Health::Busy),
        }
    }

    /// Adds what a list leaves out.
    async fn complete(&self, _region: &Region, _inputs: &Object, _live: &mut Live) -> Result<(), CloudError> {
        Ok(())
    }

    /// The create's request, less its tags and its client token.
    fn creation(&self, inputs: &Object) -> Json {
        to_wire(self.schema(), inputs)
    }

    /// Every write of an update but those for tags.
    fn modify(&self, edit: &Edit<'_>) -> Vec<Write>;

    /// A write to make before the delete, for what can no longer be asked afterwards.
    fn before_removal(&self, _subject: &Subject, _inputs: &Object) -> Option<Write> {
        None
    }

    /// Whether a delete is still at work, although lists no longer show the object.
    async fn lingers(&self, _region: &Region, _memo: &Json) -> Result<bool, CloudError> {
        Ok(false)
    }

    /// What a delete would take with it.
    async fn contents(&self, _subject: &Subject) -> Result<Vec<String>, CloudError> {
        Ok(Vec::new())
    }

    async fn remove(&self, subject: Subject, _inputs: Object) -> Result<Receipt, CloudError> {
        subject.delete(json!({})).await
    }

    async fn instances(&self, _subject: &Subject) -> Result<Option<Vec<Instance>>, CloudError> {
        Ok(None)
    }
}

/// One object that exists.
#[derive(Clone)]
pub struct Subject {
    pub region: Region,
    pub api: &'static Api,
    pub id: String,
}

impl Subject {
    /// Calls an action about this object.
    pub async fn call(&self, action: &str, mut request: Json) -> Result<Json, CloudError> {
        request[self.api.id_parameter()] = self.id.as_str().into();
        self.region.call(self.api.listing.product, action, &request).await
    }

    /// The same, as a write.
    pub fn write(&self, action: &'static str, mut request: Json) -> Write {
        request[self.api.id_parameter()] = self.id.as_str().into();
        self.region.write(action, self.api.listing.product, action, request)
    }

    pub async fn delete(&self, request: Json) -> Result<Receipt, CloudError> {
        let gone_already = format!("Invalid{}", self.api.noun);
        match self.call(&format!("Delete{}", self.api.noun), request).await {
            Err(error) if !(error.code.starts_with(&gone_already) && error.code.ends_with("NotFound")) => Err(error),
            _ => Ok(self.until(Goal::Gone)),
        }
    }

    pub fn until(&self, goal: Goal) -> Receipt {
        let wait = Wait { region: self.region.name.clone(), id: self.id.clone(), goal, since: Utc::now() };
        Receipt { pending: Some(wait.pending()), ..Receipt::default() }
    }
}

/// A poll's token. Alibaba has no operations to ask about, so a write is watched through its object.
#[derive(Serialize, Deserialize)]
pub struct Wait {
    pub region: String,
    pub id: String,
    pub goal: Goal,
    pub since: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
pub enum Goal {
    Rest,
    Gone,
}

impl Wait {
    pub fn pending(&self) -> Pending {
        Pending { token: json!(self), retry_after: pace::next_poll(self.since) }
    }
}

/// An update, as a type sees it.
pub struct Edit<'a> {
    pub subject: Subject,
    pub schema: &'static Block,
    pub inputs: &'a Object,
    pub live: &'a Live,
    pub changes: Changes<'a>,
}

impl Edit<'_> {
    /// A request with those of `properties` that change, if any does. One that is dropped is sent blank.
    pub fn request(&self, properties: &[&str]) -> Option<Json> {
        let blank = |name: &str| match self.schema.property(name).map(|property| &property.shape) {
            Some(Shape::Flag) => json!(false),
            Some(Shape::Integer { .. } | Shape::Number { .. }) => json!(0),
            _ => json!(""),
        };
        let wanted = |name: &&str| ((*name).to_owned(), self.inputs.get(*name).cloned().unwrap_or_else(|| blank(name)));
        let changing: Object = properties.iter().filter(|name| self.changes.touch(name)).map(wanted).collect();
        (!changing.is_empty()).then(|| to_wire(self.schema, &changing))
    }
}
