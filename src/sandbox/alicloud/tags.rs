//! The tag calls, which ECS and VPC each have for their own types. Neither takes provisioning groups.

use serde_json::{Value, json};

use super::params::{Params, missing};
use super::records::{INSTANCE, Kind, NETWORK, SECURITY_GROUP, SWITCH, TEMPLATE};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::world::Call;

/// Each `ResourceType` that a product accepts.
type Types = &'static [(&'static str, Kind)];

pub const ECS: Types = &[("instance", INSTANCE), ("securitygroup", SECURITY_GROUP), ("launchtemplate", TEMPLATE)];
pub const VPC: Types = &[("VPC", NETWORK), ("VSWITCH", SWITCH)];

fn kind(params: &Params, types: Types) -> Result<&'static Kind> {
    let wanted = params.required("ResourceType")?;
    match types.iter().find(|(name, _)| *name == wanted) {
        Some((_, kind)) => Ok(kind),
        None => refuse!(404, "InvalidResourceType.NotFound", "The ResourceType \"{wanted}\" does not exist."),
    }
}

/// Changes every resource that the call names, or none.
fn edit(call: &mut Call, params: &Params, kind: &Kind, change: impl Fn(&mut Value) -> Result<()>) -> Result<Value> {
    let ids = params.texts("ResourceId");
    if ids.is_empty() {
        return Err(missing("ResourceId"));
    }
    let mut bodies = ids.iter().map(|id| kind.get(call.store, params, id)).collect::<Result<Vec<_>>>()?;
    bodies.iter_mut().try_for_each(change)?;
    bodies.iter().for_each(|body| kind.save(call.store, body));
    Ok(json!({}))
}

pub fn add(call: &mut Call, params: &Params, types: Types) -> Result<Value> {
    let kind = kind(params, types)?;
    params.tags("Tag").next().ok_or_else(|| missing("Tag"))?;
    edit(call, params, kind, |body| kind.add_tags(body, params.tags("Tag")))
}

pub fn remove(call: &mut Call, params: &Params, types: Types) -> Result<Value> {
    let (kind, keys) = (kind(params, types)?, params.texts("TagKey"));
    let all = keys.is_empty() && params.flag("All")? == Some(true);
    edit(call, params, kind, |body| {
        kind.remove_tags(body, |key| all || keys.iter().any(|unwanted| unwanted == key));
        Ok(())
    })
}
