//! `fleetplane get`

use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use super::stop::{Exit, Stop};
use super::{Session, show, target};
use crate::model::stack::{Resource, Stack};
use crate::model::{Instance, Json, SECRET};

#[derive(clap::Args)]
pub struct Args {
    /// A stack, or the file or folder that it is named after. Without one, all are listed.
    stack: Option<PathBuf>,
    /// One of its resources.
    resource: Option<String>,
    /// Print only this output of the stack, bare, for a script.
    #[arg(long, short, value_name = "NAME", requires = "stack", conflicts_with = "resource")]
    output: Option<String>,
    /// Show secret outputs. It takes an admin, and is recorded as an event.
    #[arg(long, requires = "stack", conflicts_with = "resource")]
    reveal: bool,
    /// List the resource's machines, as the cloud reports them now.
    #[arg(long, requires = "resource")]
    instances: bool,
}

#[derive(Serialize)]
struct WholeStack {
    #[serde(flatten)]
    stack: Stack,
    resources: Vec<Resource>,
}

pub async fn run(Session { api, terminal }: &Session, args: Args) -> Result<Exit, Stop> {
    let stack = match &args.stack {
        Some(argument) => Some(target::named_by(api, argument).await?),
        None => None,
    };
    match (&stack, &args.resource) {
        (None, _) => {
            let stacks: Vec<Stack> = api.list(&["stacks"], &[]).await?;
            terminal.answer(&stacks, || show::stacks(&stacks));
        }
        (Some(name), None) => {
            let stack: Stack = api.get(&["stacks", name], &[("reveal", &args.reveal.to_string())]).await?;
            if let Some(output) = &args.output {
                terminal.bare(output_of(&stack, output)?);
            } else {
                let whole = WholeStack { stack, resources: api.list(&["stacks", name, "resources"], &[]).await? };
                terminal.answer(&whole, || show::stack(&whole.stack, &whole.resources));
            }
        }
        (Some(stack), Some(name)) if args.instances => {
            let instances: Vec<Instance> = api.list(&["stacks", stack, "resources", name, "instances"], &[]).await?;
            terminal.answer(&instances, || show::instances(&instances));
        }
        (Some(stack), Some(name)) => {
            let resource: Resource = api.get(&["stacks", stack, "resources", name], &[]).await?;
            terminal.answer(&resource, || show::resource(&resource));
        }
    }
    Ok(Exit::Done)
}

/// A script must not take a mask, or the lack of a value, for the value.
fn output_of<'a>(stack: &'a Stack, name: &str) -> Result<&'a Json, Stop> {
    let failure = |message| Err(Stop::new(Exit::Failed, message));
    match stack.outputs.get(name) {
        None if stack.outputs.is_empty() => failure(format!("stack `{}` has no outputs", stack.name)),
        None => failure(format!("there is no output `{name}`; there are {}", stack.outputs.keys().join(", "))),
        Some(Json::Null) => failure(format!("output `{name}` has no value yet")),
        Some(value) if value == SECRET => failure(format!("output `{name}` is secret; an admin may pass --reveal")),
        Some(value) => Ok(value),
    }
}
