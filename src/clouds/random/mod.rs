//! Random values, which live only in Fleetplane: each is drawn once, and kept in its object's sealed memo.

mod pet;
mod string;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::unknown_lookup;
use crate::model::schema::{Block, text};
use crate::model::{
    Account, Addressing, CloudError, Driver, Json, Live, Object, Path, Pending, Purpose, Receipt, Report, ResourceType,
    Scope, Sighting, Target, Value, Write,
};

/// Starts the ID of a value that was imported; the rest is the value.
const IMPORTED: &str = "imported:";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Pet,
    String,
    Password,
}

const KINDS: [Kind; 3] = [Kind::Pet, Kind::String, Kind::Password];

pub fn types() -> Vec<ResourceType> {
    KINDS.map(Kind::declaration).into()
}

pub fn connect() -> Arc<dyn Account> {
    Arc::new(Local)
}

impl Kind {
    fn token(self) -> &'static str {
        match self {
            Self::Pet => "random:index:RandomPet",
            Self::String => "random:index:RandomString",
            Self::Password => "random:index:RandomPassword",
        }
    }

    fn declaration(self) -> ResourceType {
        let result = text("result").output().doc("The value.");
        let (terraform, doc, inputs, result): (&[_], _, _, _) = match self {
            Self::Pet => (&["random_pet"], "A readable random name, which is its `id`.", pet::inputs(), None),
            Self::String => (&["random_string"], "Random text that is no secret.", string::inputs(), Some(result)),
            Self::Password => (&["random_password"], "A random secret.", string::inputs(), Some(result.secret())),
        };
        let keepers = text("keepers").map().doc("Any values. A change to them draws a new one.");
        let fixed = inputs.properties.into_iter().chain([keepers]).map(|input| input.write_only().replaces());
        ResourceType {
            token: self.token(),
            terraform,
            cloud: None,
            doc,
            schema: Block { properties: fixed.chain(result).collect(), rules: inputs.rules },
            naming: None,
            tagged: false,
            timeout: Duration::from_secs(60),
            addressing: Arc::new(self),
            review: None,
        }
    }

    fn live(self, target: &Target) -> Option<Live> {
        let id = target.id.clone()?;
        let value = target.memo.as_str().or(id.strip_prefix(IMPORTED))?;
        // References see these IDs, which are the ones that Terraform's users expect.
        let outputs = match self {
            Self::Pet => vec![("id", value)],
            Self::String => vec![("id", value), ("result", value)],
            Self::Password => vec![("id", "none"), ("result", value)],
        };
        let properties = outputs.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        Some(Live { id, properties, ..Live::default() })
    }
}

impl Addressing for Kind {
    fn id(&self, _scope: &Scope, _inputs: &Value) -> Option<String> {
        None
    }

    fn import(&self, _scope: &Scope, given: &str) -> Result<String, String> {
        match self {
            Self::Password => {
                Err("cannot be used for a password, since IDs are not secret; pass it as a secret instead".into())
            }
            Self::Pet | Self::String => Ok(format!("{IMPORTED}{given}")),
        }
    }
}

#[async_trait]
impl Driver for Kind {
    async fn observe(&self, targets: &[Target], _purpose: Purpose, report: &Report) -> Result<(), CloudError> {
        for (index, target) in targets.iter().enumerate() {
            report.send(Sighting::Target(index, Ok(self.live(target)))).await.ok();
        }
        Ok(())
    }

    fn create(&self, target: &Target) -> Result<Write, CloudError> {
        let generate = if *self == Self::Pet { pet::generate } else { string::generate };
        let (id, memo) = (Some(target.owner.clone()), Some(generate(&target.inputs()).into()));
        Ok(Write::new("draw", async { Ok(Receipt { id, memo, ..Receipt::default() }) }))
    }

    fn update(&self, _target: &Target, _live: &Live, _changed: &[Path]) -> Result<Vec<Write>, CloudError> {
        Ok(Vec::new())
    }

    fn delete(&self, _target: &Target, _live: &Live) -> Result<Vec<Write>, CloudError> {
        Ok(Vec::new())
    }

    async fn poll(&self, _token: &Json) -> Result<Option<Pending>, CloudError> {
        Ok(None)
    }
}

struct Local;

#[async_trait]
impl Account for Local {
    fn driver(&self, token: &str) -> Option<Arc<dyn Driver>> {
        Some(Arc::new(KINDS.into_iter().find(|kind| kind.token() == token)?))
    }

    async fn lookup(&self, token: &str, _arguments: &Object) -> Result<Object, CloudError> {
        Err(unknown_lookup(token))
    }
}
