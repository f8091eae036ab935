//! How an ARM type is declared.
//!
//! An ordinary type is its path, its API version and its properties. [`Hooks`] cover what is irregular.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::arm::Arm;
use super::contents::Container;
use super::edit::Edit;
use super::part::{Part, PartAddressing};
use super::place::Place;
use super::properties;
use crate::clouds::{owner_tag, wire};
use crate::model::connection::Cloud;
use crate::model::schema::{Block, Property};
use crate::model::{
    Addressing, CloudError, Instance, Json, Live, Naming, Purpose, ResourceType, Review, Rule, Target, Transition,
    View, Write,
};

pub struct ArmType {
    pub token: &'static str,
    pub terraform: &'static [&'static str],
    pub doc: &'static str,
    pub place: Place,
    pub version: &'static str,
    pub schema: Block,
    pub naming: Option<Naming>,
    pub timeout: Duration,
    pub review: Option<fn(Transition<'_>, &mut Review)>,
    pub hooks: &'static dyn Hooks,
    /// Set for what has no URL to write to, and lives in its parent's body.
    pub part: Option<Part>,
    /// The lists in its body whose items a delete takes with it.
    pub children: &'static [&'static str],
    /// The collections under its URL whose members a delete takes with it.
    pub collections: &'static [&'static str],
    /// What a read asks for with `$expand`, and the properties that a list therefore cannot see.
    pub expand: Option<(&'static str, &'static [&'static str])>,
    /// Whether the provider honours `If-None-Match: *`.
    pub creates_if_absent: bool,
}

/// The irregular parts of a type. Each has the ordinary behaviour as its default.
#[async_trait]
pub trait Hooks: Send + Sync {
    /// Finishes a request body, which already holds what the declarations map.
    fn write(&self, _edit: &Edit<'_>, _body: &mut Json) {}

    /// Adds to a body that was just read whatever takes further calls, such as a cluster's node types.
    async fn complete(&self, _arm: &Arm, _id: &str, _purpose: Purpose, _body: &mut Json) -> Result<(), CloudError> {
        Ok(())
    }

    /// Finishes a reading. `live.raw` is the body, and `live.properties` holds what the declarations map.
    fn read(&self, _target: &Target, _live: &mut Live) {}

    fn update(&self, edit: &Edit<'_>) -> Result<Vec<Write>, CloudError> {
        Ok(vec![edit.lightest()])
    }

    fn delete(&self, edit: &Edit<'_>) -> Result<Vec<Write>, CloudError> {
        Ok(vec![edit.delete()])
    }

    /// What a delete would take with it, beyond [`ArmType::children`], [`ArmType::collections`] and associations.
    async fn contents(&self, _arm: &Arm, _container: Container<'_>) -> Result<Vec<String>, CloudError> {
        Ok(Vec::new())
    }

    async fn instances(&self, _arm: &Arm, _id: &str) -> Result<Option<Vec<Instance>>, CloudError> {
        Ok(None)
    }
}

struct Ordinary;

impl Hooks for Ordinary {}

impl ArmType {
    /// `path` follows a group's `providers/`, and names the properties that fill it in:
    /// `Microsoft.Network/virtualNetworks/{virtualNetworkName}/subnets/{name}`. A child shares its top-level
    /// resource's lane.
    pub fn new(token: &'static str, path: &'static str, version: &'static str) -> Self {
        Self {
            token,
            terraform: &[],
            doc: "",
            place: Place::new(path),
            version,
            schema: Block::default(),
            naming: None,
            timeout: Duration::from_secs(30 * 60),
            review: None,
            hooks: &Ordinary,
            part: None,
            children: &[],
            collections: &[],
            expand: None,
            creates_if_absent: false,
        }
    }

    pub fn terraform(self, terraform: &'static [&'static str]) -> Self {
        Self { terraform, ..self }
    }

    pub fn doc(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }

    /// Declares the property that names it. An omitted name is generated, with at most `max_length` characters.
    pub fn named(self, name: Property, max_length: usize) -> Self {
        let naming = Naming { property: name.name, max_length, lower_case: false, punctuation: "-" };
        Self { naming: Some(naming), ..self.with([name]) }
    }

    /// Declares `resourceGroupName`, `location` and `tags`.
    pub fn in_group(self) -> Self {
        self.with([properties::resource_group_name(), properties::location()]).tagged()
    }

    /// Declares `tags`, among which goes the ownership tag.
    pub fn tagged(self) -> Self {
        self.with([properties::tags()]).rule("tags", owner_tag::RESERVED, |own| owner_tag::is_free(own, "tags"))
    }

    /// Declares the property that gives the parent by its ID, in place of the path's `{}` names and the group.
    pub fn under(mut self, parent: Property) -> Self {
        self.place.parent_id = Some(parent.name);
        self.with([parent.required().replaces().unwired()])
    }

    /// Declares properties whose wire paths start at the top of the body.
    pub fn with(mut self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.schema.properties.extend(properties);
        self
    }

    /// Declares properties whose wire paths start inside the body's `properties`.
    pub fn properties(self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.with(wire::under("properties", properties))
    }

    pub fn rule(mut self, at: &'static str, message: &'static str, holds: fn(View<'_>) -> bool) -> Self {
        self.schema.rules.push(Rule { at, message, holds });
        self
    }

    /// Its writes and its children's take turns.
    pub fn one_write_at_a_time(mut self) -> Self {
        self.place.in_lane = true;
        self
    }

    pub fn holding(self, children: &'static [&'static str]) -> Self {
        Self { children, ..self }
    }

    pub fn collections(self, collections: &'static [&'static str]) -> Self {
        Self { collections, ..self }
    }

    pub fn part(self, part: Part) -> Self {
        Self { part: Some(part), ..self }
    }

    pub fn hooks(self, hooks: &'static dyn Hooks) -> Self {
        Self { hooks, ..self }
    }

    pub fn review(self, review: fn(Transition<'_>, &mut Review)) -> Self {
        Self { review: Some(review), ..self }
    }

    pub fn timeout_minutes(self, minutes: u64) -> Self {
        Self { timeout: Duration::from_secs(minutes * 60), ..self }
    }

    pub fn is_tagged(&self) -> bool {
        self.schema.property("tags").is_some()
    }

    pub fn resource_type(&self) -> ResourceType {
        let place = self.place.clone();
        let addressing: Arc<dyn Addressing> = match self.part {
            Some(part) => Arc::new(PartAddressing { place, part }),
            None => Arc::new(place),
        };
        ResourceType {
            token: self.token,
            terraform: self.terraform,
            cloud: Some(Cloud::Azure),
            doc: self.doc,
            schema: self.schema.clone(),
            naming: self.naming,
            tagged: self.is_tagged(),
            timeout: self.timeout,
            addressing,
            review: self.review,
        }
    }
}
