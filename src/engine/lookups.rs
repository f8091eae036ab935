//! Runs the lookups that evaluation asks for.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Engine, Error};
use crate::document::{Evaluator, Lookup, Pins};
use crate::model::connection::Connection;
use crate::model::{CloudError, ErrorClass, Object, Path, Value};
use crate::plan::secrets;
use crate::store::stacks::Head;

/// The most lookups that one document may pin.
const MOST: usize = 200;
const AT_ONCE: usize = 8;
/// A caller is waiting, so a lookup is tried only a few times.
const RETRY_DELAYS: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];

impl Engine {
    /// Adds a pin for each lookup.
    pub(super) async fn pin(
        &self,
        project: &str,
        connections: &[Connection],
        wanted: BTreeSet<Lookup>,
        pins: &mut Pins,
    ) -> Result<(), Error> {
        if wanted.len() > MOST || pins.len() > 2 * MOST {
            return Err(Error::invalid(
                Path::default(),
                format!("the document runs more than the limit of {MOST} lookups"),
            ));
        }
        let answers = stream::iter(wanted).map(|lookup| async move {
            Ok::<_, Error>((lookup.key(), self.ask(project, connections, &lookup).await?))
        });
        pins.extend(answers.buffer_unordered(AT_ONCE).try_collect::<Vec<_>>().await?);
        Ok(())
    }

    async fn ask(&self, project: &str, connections: &[Connection], lookup: &Lookup) -> Result<Value, Error> {
        let refuse = |message: &str| Error::invalid(Path::default(), format!("{}: {message}", lookup.token));
        let kind = self.catalogue.lookup(&lookup.token).ok_or_else(|| refuse("there is no such lookup"))?;
        let name = lookup.connection.as_deref().unwrap_or(kind.cloud.into());
        let session = self.sessions.get(project, connections, Some(name)).map_err(|error| refuse(&error.message))?;
        let arguments: Object = serde_json::from_str(&lookup.arguments).unwrap_or_default();

        let mut delays = RETRY_DELAYS.into_iter();
        let answer = loop {
            match (session.account.lookup(kind.token, &arguments).await, delays.next()) {
                (Ok(answer), _) => break answer,
                (Err(error), Some(delay)) if error.class != ErrorClass::Permanent => tokio::time::sleep(delay).await,
                (Err(error), _) => {
                    let given = Value::from(arguments).secret_if(lookup.secret);
                    let message = session.secrets([&given]).scrub(&format!("{}: {}", lookup.token, error.message));
                    return Err(CloudError { message, ..error }.into());
                }
            }
        };
        let mut value = Value::from(arguments.into_iter().chain(answer).collect::<Object>());
        secrets::mark(&kind.schema, &mut value);
        Ok(value)
    }

    /// Evaluates against a stack's pins. A lookup whose arguments have only now become known is run, and pinned.
    pub(super) async fn evaluate_pinned<T>(
        &self,
        project: &str,
        head: &Head,
        evaluate: impl Fn(&mut Evaluator<'_>) -> T,
    ) -> Result<T, Error> {
        let mut pins = head.pins();
        loop {
            let (result, wanted) = {
                let mut evaluator = Evaluator::new(&self.catalogue, &pins);
                (evaluate(&mut evaluator), evaluator.wanted)
            };
            if wanted.is_empty() {
                return Ok(result);
            }
            let mut fresh = Pins::new();
            self.pin(project, &self.store.connections(project).await?, wanted, &mut fresh).await?;
            for (key, result) in fresh {
                let pinned = self.stacks.pin_late(head.row.id, &key, result).await?;
                pins.insert(key, pinned);
            }
        }
    }
}
