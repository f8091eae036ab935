//! The `/_sandbox` paths, through which tests look inside the clouds and meddle with them.

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::exchange::{Reply, Request, Result, refuse};
use super::store::{Cloud, Store};
use super::world::World;
use super::{alicloud, azure, gcp};

#[derive(Serialize)]
struct Listed<'a> {
    cloud: Cloud,
    r#type: &'a str,
    id: &'a str,
    body: &'a RawValue,
}

pub fn handle(world: &mut World, path: &str, request: &Request) -> Reply {
    route(world, path, request).unwrap_or_else(|refusal| {
        Reply::json(refusal.status, &json!({ "code": refusal.code, "message": refusal.message }))
    })
}

fn route(world: &mut World, path: &str, request: &Request) -> Result<Reply> {
    match (request.method.as_str(), path) {
        ("GET", "requests") => return Ok(Reply::json(200, &world.log.recent)),
        ("GET", "stats") => return Ok(Reply::json(200, &world.log.stats)),
        ("GET", "resources") => return Ok(resources(&world.store)),
        ("GET", "settings") => return Ok(Reply::json(200, &world.settings)),
        ("PATCH", "settings") => {
            let patch = request.object("InvalidSettings")?;
            world.settings = world.settings.patched(&patch)?;
            if patch.get("chaos").is_some() {
                world.faults.reseed(world.settings.chaos.seed);
            }
            if !world.settings.throttle {
                world.quotas = azure::Quotas::default();
            }
            return Ok(Reply::json(200, &world.settings));
        }
        ("DELETE", "requests") => world.log = Default::default(),
        ("POST", "faults") => world.faults.add(&request.body)?,
        ("DELETE", "faults") => world.faults.clear(),
        ("PUT" | "PATCH" | "DELETE", "resources") => meddle(&mut world.store, request)?,
        (method, _) => refuse!(404, "NotFound", "there is no control path {method} /_sandbox/{path}"),
    }
    Ok(Reply::empty(204))
}

fn resources(store: &Store) -> Reply {
    let listed = store.all().map(|record| Listed {
        cloud: record.cloud,
        r#type: &record.kind,
        id: &record.id,
        body: &record.raw,
    });
    Reply::json(200, &listed.collect::<Vec<_>>())
}

/// Plants, patches or removes a resource at once, past every rule of its cloud.
fn meddle(store: &mut Store, request: &Request) -> Result<()> {
    let Some(id) = request.parameter("id") else { refuse!(400, "InvalidId", "name the resource with ?id=") };
    let (id, plant): (_, fn(&mut Store, &str, _) -> Result<()>) = match id {
        id if id.starts_with('/') => (id.to_owned(), azure::plant),
        id if id.starts_with("projects/") => (gcp::canonical_name(id), gcp::plant),
        id => (id.to_owned(), alicloud::plant),
    };
    match (request.method.as_str(), store.body(&id)) {
        ("PUT", _) => plant(store, &id, request.object("InvalidBody")?),
        (_, None) => refuse!(404, "NotFound", "the sandbox holds no resource {id}"),
        ("PATCH", Some(mut body)) => {
            json_patch::merge(&mut body, &request.object("InvalidBody")?);
            plant(store, &id, body)
        }
        (_, Some(_)) => {
            store.remove(&id);
            Ok(())
        }
    }
}
