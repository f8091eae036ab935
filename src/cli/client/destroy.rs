//! `fleetplane destroy`

use std::collections::HashSet;
use std::path::PathBuf;

use reqwest::{Method, header};
use serde_json::json;

use super::api::Api;
use super::stop::{Exit, Stop};
use super::target::{self, Target, plain_name};
use super::{Session, follow, server, show};
use crate::model::stack::{Plan, Resource, ResourceState, Stack};

#[derive(clap::Args)]
pub struct Args {
    /// The file or folder that the stack is named after, or the stack's name.
    #[arg(default_value = ".", value_name = "PATH|STACK", value_hint = clap::ValueHint::AnyPath)]
    path: PathBuf,
    /// The stack, if it has another name.
    #[arg(long, short, env = target::VARIABLE, value_parser = server::name)]
    stack: Option<String>,
    /// Forget the stack, and leave its resources in the cloud.
    #[arg(long)]
    retain: bool,
    #[command(flatten)]
    manner: follow::Manner,
}

pub async fn run(session: &Session, Args { path, stack, retain, manner }: Args) -> Result<Exit, Stop> {
    let Session { api, terminal } = session;
    let target = match (plain_name(&path).map(str::to_owned), stack) {
        (Some(named), Some(stack)) if named != stack => {
            let message = format!("two stacks are named: `{named}`, and `{stack}` by --stack or FLEETPLANE_STACK");
            return Err(Stop::new(Exit::Usage, message));
        }
        (Some(stack), _) | (None, Some(stack)) => Target::chosen(stack),
        (None, None) => Target::new(&path, None)?,
    };
    target.check(api).await?;
    let name = &*target.stack;

    // The tag is read first, so that whatever is added after the list was made stops the delete.
    let (headers, _) = api.call::<Stack>(|| api.request(Method::GET, &["stacks", name])).await?;
    let etag = headers.get(header::ETAG).ok_or_else(|| Stop::new(Exit::Failed, "the server's reply has no ETag"))?;
    let resources: Vec<Resource> = api.list(&["stacks", name, "resources"], &[]).await?;
    terminal.say(&[show::heading(if retain { "Forget" } else { "Destroy" }, name, api)]);
    let spared = if retain {
        resources.iter().map(|resource| &*resource.name).collect()
    } else {
        spared(api, name, &resources).await?
    };
    terminal.say(&show::doomed(&resources, &spared));
    if !manner.yes {
        refuse_protected(&resources)?;
        let verb = if retain { "forget" } else { "destroy" };
        terminal.ask(&format!("{verb} stack `{name}` and its {}", show::count(resources.len(), "resource"))).await?;
    }

    let request =
        || api.request(Method::DELETE, &["stacks", name]).header(header::IF_MATCH, etag).query(&[("retain", retain)]);
    follow::to_the_end(session, follow::start(session, name, request).await?, &manner, spared).await
}

/// Spares the user a question whose answer the server would overrule.
fn refuse_protected(resources: &[Resource]) -> Result<(), Stop> {
    let is_guarded = |resource: &&Resource| resource.options["protect"] == true && resource.status.cloud_id.is_some();
    let guarded: Vec<_> = resources.iter().filter(is_guarded).map(|resource| &resource.name).collect();
    if guarded.is_empty() {
        return Ok(());
    }
    let refusal = Stop::new(Exit::Refused, format!("`protect` is set on {}", crate::plan::listed(&guarded)));
    Err(refusal.advise("Nothing was changed. Apply the document without it first."))
}

/// The resources that will only be forgotten. A `removed` block does not show on them, but does in a plan for nothing.
async fn spared<'r>(api: &Api, stack: &str, resources: &'r [Resource]) -> Result<HashSet<&'r str>, Stop> {
    let request =
        || api.request(Method::POST, &["stacks", stack, "plan"]).query(&[("refresh", "false"), ("allowDestroy", "*")]);
    let (_, plan) = api.call::<Plan>(|| request().json(&json!({"resources": {}}))).await?;
    let harmless = plan.changes.iter().filter(|change| !change.destructive);
    let harmless: HashSet<_> = harmless.map(|change| &change.resource).collect();
    let spared = resources.iter().filter(|resource| {
        // One that is yet to be made may be there by the time of the delete.
        let is_settled = resource.status.cloud_id.is_some() || resource.status.state == ResourceState::Failed;
        resource.options["retainOnDelete"] == true || (is_settled && harmless.contains(&resource.name))
    });
    Ok(spared.map(|resource| &*resource.name).collect())
}
