//! Questions that are put straight to a cloud, and change nothing.

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::sessions::observe;
use super::{Engine, Error};
use crate::document;
use crate::model::{Instance, Json, Object, Path, Purpose, ResourceType, Target, Value, suggestion};
use crate::plan::{block_inputs, listed, secrets};

/// A resource document that imports an existing cloud resource. It can be sent as it is.
#[derive(Serialize, ToSchema)]
pub struct Description {
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// Without secrets, and without what the cloud does not return.
    #[schema(value_type = HashMap<String, Value>)]
    pub properties: Json,
    #[schema(value_type = HashMap<String, Value>)]
    pub options: Json,
}

impl Engine {
    /// In order of ID. A resource that is no fleet, or does not exist yet, has none.
    pub async fn instances(&self, project: &str, stack: &str, name: &str) -> Result<Vec<Instance>, Error> {
        let row = self.stacks.resource(project, stack, name).await?.ok_or_else(|| Error::no_resource(name))?;
        let tracked = self.stacks.tracked(row.id).await?;
        let object = tracked.as_ref().and_then(|tracked| tracked.current()).filter(|object| object.record.confirmed);
        let Some((object, kind)) = object.and_then(|object| Some((object, self.catalogue.resource(&object.kind)?)))
        else {
            return Ok(Vec::new());
        };
        let session =
            self.sessions.get(project, &self.store.connections(project).await?, object.connection.as_deref())?;
        let listed = session.driver(kind.token)?.instances(&object.target(kind, &object.record.applied)).await;
        let mut instances =
            listed.map_err(|error| session.secrets([&object.record.applied]).scrub_error(error))?.unwrap_or_default();
        instances.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Ok(instances)
    }

    pub async fn describe(
        &self,
        project: &str,
        id: &str,
        token: Option<&str>,
        connection: Option<&str>,
    ) -> Result<Description, Error> {
        let connections = self.store.connections(project).await?;
        let scope_for = |kind: &ResourceType| {
            let (cloud, default): (_, &str) = (kind.cloud?, kind.cloud?.into());
            let found = connections
                .iter()
                .find(|found| found.name == connection.unwrap_or(default) && found.settings.cloud() == cloud)?;
            Some((found.name.as_str(), found.settings.scope()))
        };
        let kind = match token {
            Some(token) => self.type_named(token)?,
            None => self
                .type_of(|kind| scope_for(kind).is_some_and(|(_, scope)| kind.addressing.import(&scope, id).is_ok()))?,
        };
        let (name, scope) =
            scope_for(kind).ok_or_else(|| invalid("connection", "the project has no such connection for this type"))?;
        let cloud_id = kind.addressing.import(&scope, id).map_err(|forms| invalid("id", forms))?;

        let session = self.sessions.get(project, &connections, Some(name))?;
        let target = Target::new(uuid::Uuid::nil().to_string(), Some(cloud_id), Object::new());
        let look = observe(&*session.driver(kind.token)?, &[target], Purpose::Request).await.remove(0);
        let live = look.map_err(|error| session.secrets([]).scrub_error(error))?;
        let live = live.ok_or_else(|| Error::NotFound("cloud resource", id.to_owned()))?;
        let owner = self.stacks.owner_of(&live).await?.unwrap_or_default();
        let id = live.properties.get("id").cloned().unwrap_or_else(|| live.id.into());
        let mut properties = Value::from(live.properties);
        secrets::inherit(&mut properties, [&owner.reported]);
        secrets::mark(&kind.schema, &mut properties);

        let mut options = json!({ "import": id });
        if let Some(connection) = connection {
            options["connection"] = connection.into();
        }
        let properties = without_secrets(block_inputs(&kind.schema, &properties, &Value::Null));
        Ok(Description {
            kind: kind.token,
            properties: document::escape(properties.masked()),
            options: document::escape(options),
        })
    }

    fn type_named(&self, token: &str) -> Result<&ResourceType, Error> {
        self.catalogue.resource(token).or_else(|| self.catalogue.terraform_resource(token)).ok_or_else(|| {
            let hint = suggestion(token, self.catalogue.types().iter().map(|kind| kind.token));
            invalid("type", format!("there is no such type{hint}"))
        })
    }

    /// The one type that takes an ID. A type that stands for any other counts only when no particular one does, and
    /// one that merely joins two resources only when it is asked for.
    fn type_of(&self, takes_id: impl Fn(&ResourceType) -> bool) -> Result<&ResourceType, Error> {
        let is_generic = |kind: &ResourceType| kind.schema.inputs().any(|property| property.name == "body");
        let mut candidates: Vec<_> = self.catalogue.types().iter().filter(|kind| takes_id(kind)).collect();
        let rank = |kind: &ResourceType| (is_generic(kind), kind.token.ends_with("Association"));
        let best = candidates.iter().map(|kind| rank(kind)).min();
        candidates.retain(|kind| Some(rank(kind)) == best);
        match candidates[..] {
            [kind] => Ok(kind),
            [] => Err(invalid("id", "is not an ID of any type that the project has a connection for")),
            _ => {
                let tokens: Vec<_> = candidates.iter().map(|kind| kind.token).collect();
                Err(invalid("type", format!("is needed, as the ID fits {}", listed(&tokens))))
            }
        }
    }
}

fn invalid(parameter: &str, message: impl Into<String>) -> Error {
    Error::invalid(Path::default().key(parameter), message)
}

fn without_secrets(value: Value) -> Value {
    match value {
        Value::Map(members) => Value::Map(
            members
                .into_iter()
                .filter(|(_, member)| !member.is_secret())
                .map(|(key, member)| (key, without_secrets(member)))
                .collect(),
        ),
        Value::List(items) => Value::List(items.into_iter().map(without_secrets).collect()),
        other => other,
    }
}
