//! From a definition to its checked inputs.

use super::naming;
use crate::document::{Definition, Evaluator};
use crate::model::schema::{Block, Replaces, Shape};
use crate::model::{Fault, Path, ResourceType, Scope, Segment, Value, limits, suggestion};

/// Evaluates a definition and holds the result against its type. Faults' paths start at the resource.
pub fn evaluate<'r>(
    kind: &ResourceType,
    definition: &Definition,
    scope: &Scope,
    evaluator: &mut Evaluator<'_>,
    resource: &dyn Fn(&str) -> Option<&'r Value>,
    faults: &mut Vec<Fault>,
) -> Value {
    let mut found = Vec::new();
    let value = evaluator.evaluate(&definition.properties, resource, &mut found);
    found.extend(blank_name(kind, &value));
    let conform = if definition.options.import.is_some() { Block::conform_existing } else { Block::conform };
    let inputs = conform(&kind.schema, value, &mut found);
    found.extend(secrets_in_name(kind, scope, &inputs));
    faults.extend(found.into_iter().map(|fault| fault.under(&Path::default().key("properties"))));
    inputs
}

/// Other blank text counts as left out. A blank name is more likely an unset variable than a wish for a random one,
/// and cannot be put right without a replacement.
fn blank_name(kind: &ResourceType, given: &Value) -> Option<Fault> {
    let name = kind.schema.property(kind.naming?.property).filter(|name| matches!(name.replaces, Replaces::Always))?;
    let fault = || Fault::new(Path::default().key(name.name), "cannot be empty; leave it out to have one generated");
    (given.get(name.name).as_str() == Some("")).then(fault)
}

/// Names show in IDs, errors and events, where no secret may.
fn secrets_in_name(kind: &ResourceType, scope: &Scope, inputs: &Value) -> Vec<Fault> {
    let mut secret = inputs.as_map().into_iter().flatten().filter(|(_, value)| value.is_secret()).peekable();
    if secret.peek().is_none() {
        return Vec::new();
    }
    let complete = naming::named(kind, kind.schema.with_defaults(inputs.clone()), "name".into());
    let addresses = |name: &str| {
        kind.addressing.id(scope, &complete).is_some()
            && kind.addressing.id(scope, &withheld(&complete, name)).is_none()
    };
    secret
        .filter(|(name, _)| kind.naming.is_some_and(|naming| naming.property == *name) || addresses(name))
        .map(|(name, _)| {
            Fault::new(Path::default().key(name), "is part of the resource's name, so it cannot be a secret")
        })
        .collect()
}

/// The inputs with one of them unknown, to learn what depends on it.
fn withheld(inputs: &Value, name: &str) -> Value {
    let mut members = inputs.as_map().cloned().unwrap_or_default();
    members.insert(name.to_owned(), Value::Unknown);
    Value::Map(members)
}

/// Finds the paths in `ignoreChanges` and `replaceOnChanges` that name no property: a slip there would quietly undo
/// what the option is for.
pub fn check_options(kind: &ResourceType, definition: &Definition, faults: &mut Vec<Fault>) {
    let options = &definition.options;
    for (option, paths) in
        [("ignoreChanges", &options.ignore_changes), ("replaceOnChanges", &options.replace_on_changes)]
    {
        let at = || Path::default().key("options").key(option);
        // Every value is held against every path.
        if paths.len() > limits::OPTION_PATHS {
            faults.push(Fault::new(at(), format!("passes the limit of {} paths", limits::OPTION_PATHS)));
            continue;
        }
        for (index, path) in paths.iter().enumerate() {
            faults.extend(resolves(&kind.schema, path).err().map(|message| Fault::new(at().index(index), message)));
        }
    }
}

fn resolves(block: &Block, path: &[Segment]) -> Result<(), String> {
    let Some((Segment::Key(name), mut rest)) = path.split_first() else { return Ok(()) };
    let Some(property) = block.property(name) else {
        let meant = block.spelled(name).map_or(name.as_str(), |property| property.name);
        let hint = suggestion(meant, block.inputs().map(|property| property.name));
        return Err(format!("`{name}` is not a property{hint}"));
    };
    let mut shape = &property.shape;
    loop {
        shape = match (shape, rest.first()) {
            (Shape::Any, _) | (_, None) => return Ok(()),
            (Shape::Block(block), Some(Segment::Key(_) | Segment::Any)) => return resolves(block, rest),
            (Shape::List(list), Some(Segment::Index(_) | Segment::Any)) => &list.item,
            (Shape::Map(item), Some(Segment::Key(_) | Segment::Any)) => item,
            (Shape::List(_), _) => return Err(format!("`{name}` is a list; write `{name}[0]` or `{name}[*]`")),
            _ => return Err(format!("`{name}` has no such part")),
        };
        rest = &rest[1..];
    }
}
