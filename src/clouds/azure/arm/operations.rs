//! Long operations, in ARM's three forms.

use std::time::Duration;

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{Arm, errors};
use crate::clouds::http::{Reply, link_within};
use crate::clouds::wire::text_at;
use crate::model::{CloudError, ErrorClass, Health, Json, Pending, Purpose};

const USUAL_DELAY: Duration = Duration::from_secs(5);
/// Keeps `Retry-After: 0` from becoming a busy loop.
const SHORTEST_DELAY: Duration = Duration::from_millis(20);

/// What to ask, and at which URL.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Watch {
    /// `Azure-AsyncOperation`: a status document.
    Operation(String),
    /// `Location`: 202 until the result.
    Location(String),
    /// The resource itself, until its provisioning state is final.
    Resource(String),
    /// The resource itself, until it is gone.
    Deletion(String),
}

impl Watch {
    fn after(self, reply: &Reply) -> Pending {
        Pending { token: json!(self), retry_after: reply.retry_after().unwrap_or(USUAL_DELAY).max(SHORTEST_DELAY) }
    }
}

/// What a resource's body says of it. No provisioning state means that there is nothing to wait for.
pub fn health(body: &Json) -> Health {
    text_at(body, "properties.provisioningState").map_or(Health::Ready, |state| progress(state, &Json::Null))
}

fn progress(state: &str, body: &Json) -> Health {
    match state.to_ascii_lowercase().as_str() {
        "succeeded" => Health::Ready,
        "failed" => Health::Failed(errors::failure(body, "Failed")),
        "canceled" | "cancelled" => Health::Failed(errors::failure(body, "Canceled")),
        _ => Health::Busy,
    }
}

/// How to follow a write that was accepted. A link to another origin is passed over: the resource itself can be asked.
pub fn begun(endpoint: &Url, resource: &Url, deletes: bool, reply: &Reply) -> Option<Pending> {
    let link = |header| Some(link_within(endpoint, reply.header(header)?).ok()?.to_string());
    let accepted = reply.status == StatusCode::ACCEPTED;
    let watch = match (link("azure-asyncoperation"), link("location").filter(|_| accepted)) {
        (Some(operation), _) => Watch::Operation(operation),
        (None, Some(location)) => Watch::Location(location),
        _ if !accepted && health(&reply.json().unwrap_or_default()) != Health::Busy => return None,
        _ if deletes => Watch::Deletion(resource.to_string()),
        _ => Watch::Resource(resource.to_string()),
    };
    Some(watch.after(reply))
}

impl Arm {
    /// See [`Driver::poll`](crate::model::Driver::poll).
    pub async fn poll(&self, token: &Json) -> Result<Option<Pending>, CloudError> {
        // Where an operation cannot be asked about, the next look at the resource tells how it went.
        let Ok(watch) = Watch::deserialize(token) else { return Ok(None) };
        let (Watch::Operation(link) | Watch::Location(link) | Watch::Resource(link) | Watch::Deletion(link)) = &watch;
        let Ok(url) = link_within(&self.0.endpoint, link) else { return Ok(None) };
        let reply = self.exchange(url, None, Purpose::Step).await?;
        if !reply.status.is_success() {
            let error = errors::classify(&reply, false);
            let is_result = matches!(watch, Watch::Location(_)) && !matches!(reply.status.as_u16(), 401 | 403 | 404);
            return if error.class != ErrorClass::Permanent || is_result { Err(error) } else { Ok(None) };
        }
        let (state, watch) = match watch {
            Watch::Location(link) if reply.status == StatusCode::ACCEPTED => {
                let moved = reply.header("location").and_then(|link| link_within(&self.0.endpoint, link).ok());
                (Health::Busy, Watch::Location(moved.map_or(link, String::from)))
            }
            Watch::Location(_) => (Health::Ready, watch),
            Watch::Operation(_) => {
                let body = reply.json()?;
                (progress(text_at(&body, "status").unwrap_or_default(), &body), watch)
            }
            Watch::Resource(_) => (health(&reply.json()?), watch),
            Watch::Deletion(_) => match health(&reply.json()?) {
                Health::Ready => (Health::Busy, watch),
                state => (state, watch),
            },
        };
        match state {
            Health::Ready => Ok(None),
            Health::Busy => Ok(Some(watch.after(&reply))),
            Health::Failed(error) => Err(error),
        }
    }
}
