//! Stacks, resources and operations as callers read them, with secrets masked.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;
use uuid::Uuid;

use super::{Engine, Error};
use crate::model::event::EventKind;
use crate::model::operation::Operation;
use crate::model::stack::{Revision, Stack};
use crate::model::{Json, Value};
use crate::plan::tracked::Tracked;
use crate::store::events::NewEvent;
use crate::store::stacks::Head;

/// How often a waiter looks for itself, in case the signal was lost.
const WAIT_POLL: Duration = Duration::from_secs(2);

/// It covers the definition alone. The ID keeps a resource that was deleted and made again from matching.
pub fn resource_etag(id: Uuid, revision: i32) -> String {
    format!("{:08x}-{revision}", id.as_u128() as u32)
}

impl Engine {
    pub async fn head(&self, project: &str, stack: &str) -> Result<Head, Error> {
        self.stacks.head(project, stack).await?.ok_or_else(|| Error::no_stack(stack))
    }

    pub async fn show_stack(&self, project: &str, head: Head) -> Result<Stack, Error> {
        self.stack_with(project, head, Value::masked).await
    }

    /// Shows secret outputs, once it is on record who asked.
    pub async fn reveal_stack(&self, project: &str, actor: &str, head: Head) -> Result<Stack, Error> {
        let data = json!({ "stack": head.row.name, "labels": head.row.labels });
        let event =
            NewEvent { project: project.to_owned(), kind: EventKind::StackRevealed, actor: actor.to_owned(), data };
        self.stacks.audit(event).await?;
        self.stack_with(project, head, Value::revealed).await
    }

    async fn stack_with(&self, project: &str, head: Head, show: fn(&Value) -> Json) -> Result<Stack, Error> {
        let outputs = self.outputs(project, &head).await?;
        let shown =
            |(name, value): (String, Value)| (name, if value.holds_unknown() { Json::Null } else { show(&value) });
        Ok(Stack {
            name: head.row.name,
            revision: head.row.revision,
            state: head.row.state,
            drifted: head.row.drifted,
            resource_count: head.row.resource_count + head.row.leaving_count,
            outputs: outputs.into_iter().map(shown).collect(),
            labels: head.row.labels,
            drift_policy: head.row.drift_policy,
            managed_by_source: head.frame.terraform,
            created_at: head.row.created_at,
        })
    }

    /// Outputs are evaluated when they are read, so they are never behind the resources that they come from.
    async fn outputs(&self, project: &str, head: &Head) -> Result<Vec<(String, Value)>, Error> {
        if head.frame.outputs.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<_> = head.frame.references.iter().map(String::as_str).collect();
        let tracked = self.stacks.tracked_by_name(head.row.id, &names).await?;
        let views: HashMap<_, _> =
            tracked.iter().filter_map(|tracked| Some((tracked.name.as_str(), self.view(tracked)?))).collect();
        let evaluated = self.evaluate_pinned(project, head, |evaluator| {
            let outputs = head.frame.outputs.iter();
            outputs
                .map(|(name, output)| {
                    (name.clone(), evaluator.evaluate(output, &|name| views.get(name), &mut Vec::new()))
                })
                .collect()
        });
        match evaluated.await {
            // A lookup that fails leaves the outputs unknown, and the rest of the stack readable.
            Err(Error::Cloud(_) | Error::Invalid(_)) => {
                Ok(head.frame.outputs.keys().map(|name| (name.clone(), Value::Unknown)).collect())
            }
            outputs => outputs,
        }
    }

    /// What references to a resource read, if it exists.
    pub(super) fn view(&self, tracked: &Tracked) -> Option<Value> {
        let object = tracked.current().filter(|object| object.record.confirmed)?;
        Some(object.view(self.catalogue.resource(&object.kind)?))
    }

    pub async fn revision(&self, project: &str, stack: &str, number: i32) -> Result<Revision, Error> {
        let missing = || Error::NotFound("revision", number.to_string());
        let id = self.head(project, stack).await?.row.id;
        let revision = self
            .stacks
            .revisions(id, number, 1)
            .await?
            .pop()
            .filter(|found| found.revision == number)
            .ok_or_else(missing)?;
        let document = self.stacks.document(id, number).await?.ok_or_else(missing)?;
        let resources = document.resources.into_iter().map(|(name, definition)| {
            let mut resource = json!({ "type": definition.kind, "properties": definition.written.properties });
            if definition.written.options.as_object().is_some_and(|options| !options.is_empty()) {
                resource["options"] = definition.written.options;
            }
            if let Some(stem) = definition.name_stem {
                resource["name"] = stem.into();
            }
            (name, resource)
        });
        let mut written = document.frame.written;
        written.insert("resources".to_owned(), resources.collect());
        Ok(Revision { document: Some(written), ..revision })
    }

    pub async fn operation(&self, project: &str, id: Uuid) -> Result<Operation, Error> {
        self.stacks.operation(project, id).await?.ok_or_else(|| Error::NotFound("operation", id.to_string()))
    }

    /// Returns when the operation has ended, or does not exist. It outlasts an outage of the database.
    pub async fn wait_for(&self, project: &str, id: Uuid) {
        let mut ended = self.stacks.watch_operation(id);
        while self.stacks.is_active(project, id).await.unwrap_or(true) {
            let _ = tokio::time::timeout(WAIT_POLL, ended.changed()).await;
        }
    }
}
