//! `fleetplane plan` and `fleetplane apply`

use std::path::PathBuf;

use itertools::Itertools;
use reqwest::Method;
use serde_json::json;

use super::source::{Source, Variables};
use super::stop::{Exit, Stop};
use super::target::{self, Target};
use super::{Session, follow, server, show};
use crate::api::Code;
use crate::model::operation::Operation;
use crate::model::stack::Plan;

/// Proxies refuse a URL of more than about 8 KiB.
const LONGEST_CONSENT: usize = 6 << 10;

#[derive(clap::Args)]
pub struct DocumentArgs {
    /// A YAML or JSON document, a Terraform file, or a folder of Terraform files.
    #[arg(default_value = ".", value_hint = clap::ValueHint::AnyPath)]
    path: PathBuf,
    /// The stack. By default it is named after the file or folder.
    #[arg(long, short, env = target::VARIABLE, value_parser = server::name)]
    stack: Option<String>,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    review: Review,
}

/// How a plan is made and shown.
#[derive(clap::Args, Default)]
pub struct Review {
    /// Plan against what was last applied, without reading the cloud.
    #[arg(long)]
    no_refresh: bool,
    /// Run the document's lookups again, in place of their pinned results.
    #[arg(long)]
    refresh_lookups: bool,
    /// Show every property of every new resource, however many there are.
    #[arg(long, short)]
    verbose: bool,
}

#[derive(clap::Args)]
pub struct PlanArgs {
    #[command(flatten)]
    document: DocumentArgs,
    /// Exit with 6 if anything would change.
    #[arg(long)]
    exit_code: bool,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    document: DocumentArgs,
    /// Apply only if the plan still has this digest, from `plan --json`.
    #[arg(long, value_name = "DIGEST")]
    plan: Option<String>,
    #[command(flatten)]
    manner: follow::Manner,
}

/// A document on its way to a stack.
pub struct Proposal {
    pub source: Source,
    pub target: Target,
    review: Review,
}

pub async fn plan(session: &Session, PlanArgs { document, exit_code }: PlanArgs) -> Result<Exit, Stop> {
    let proposal = document.read()?;
    proposal.target.check(&session.api).await?;
    let plan = proposal.plan(session).await?;
    session.terminal.answer(&plan, || proposal.show(session, &plan));
    let is_idle = plan.changes.is_empty() && !plan.revises;
    Ok(if exit_code && !is_idle { Exit::Changes } else { Exit::Done })
}

pub async fn run(session: &Session, Args { document, plan, manner }: Args) -> Result<Exit, Stop> {
    document.read()?.apply(session, plan.as_deref(), &manner).await
}

impl DocumentArgs {
    fn read(self) -> Result<Proposal, Stop> {
        Proposal::read(self.path, self.stack, self.variables, self.review)
    }
}

impl Proposal {
    pub fn read(path: PathBuf, stack: Option<String>, variables: Variables, review: Review) -> Result<Self, Stop> {
        Ok(Self { target: Target::new(&path, stack)?, source: Source::read(path, variables)?, review })
    }

    pub async fn apply(&self, session: &Session, digest: Option<&str>, manner: &follow::Manner) -> Result<Exit, Stop> {
        let is_marked = self.target.check(&session.api).await?;
        let mut plan = self.plan(session).await?;
        if digest.is_some_and(|digest| digest != plan.digest) {
            return Err(Stop::new(Exit::Refused, "the document or the stack has changed since that plan; plan again"));
        }
        let mut outcome = self.submit(session, &plan, manner).await;
        // A write is judged without reading the cloud, so it can need consent for what the plan found to be gone.
        if let Err(Stop { problem: Some(problem), .. }) = &outcome
            && problem.code == Code::DestructiveChange
            && let Ok(wider) = serde_json::from_value(json!(problem.plan))
        {
            session.terminal.say(&[show::warning("going by what was last applied, the server needs more consent")]);
            plan = wider;
            outcome = self.submit(session, &plan, manner).await;
        }
        let operation = outcome?;
        follow::advise(session, &operation);
        if !is_marked && let Err(stop) = self.target.mark(&session.api).await {
            session.terminal.complain(&[show::warning(&format!("the stack is not labelled with its source: {stop}"))]);
        }
        let spared = plan.changes.iter().filter(|change| show::only_forgets(change));
        follow::to_the_end(session, operation, manner, spared.map(|change| &*change.resource).collect()).await
    }

    async fn plan(&self, session: &Session) -> Result<Plan, Stop> {
        let terms = [("refresh", !self.review.no_refresh), ("refreshLookups", self.review.refresh_lookups)];
        let request = || session.api.request(Method::POST, &["stacks", &self.target.stack, "plan"]).query(&terms);
        let reply = session.api.call(|| self.source.attach(request())).await;
        Ok(reply.map_err(|stop| stop.in_source(&self.source))?.1)
    }

    fn show(&self, session: &Session, plan: &Plan) -> Vec<String> {
        let mut lines = vec![show::heading("Plan for", &self.target.stack, &session.api)];
        lines.extend(show::plan(plan, self.review.verbose));
        lines
    }

    /// Shows the plan, and sends the document with consent to what that plan destroys.
    async fn submit(&self, session: &Session, plan: &Plan, manner: &follow::Manner) -> Result<Operation, Stop> {
        session.terminal.say(&self.show(session, plan));
        let doomed =
            plan.changes.iter().filter(|change| change.destructive).map(|change| &*change.resource).collect_vec();
        if !doomed.is_empty() && !manner.yes {
            session.terminal.ask(&format!("destroy all or part of {}", crate::plan::listed(&doomed))).await?;
        }
        let mut terms = vec![("plan", &*plan.digest)];
        terms.extend(consent(&doomed).iter().map(|name| ("allowDestroy", *name)));
        terms.extend(self.review.refresh_lookups.then_some(("refreshLookups", "true")));
        let request = || session.api.request(Method::PUT, &["stacks", &self.target.stack]).query(&terms);
        let started = follow::start(session, &self.target.stack, || self.source.attach(request())).await;
        started.map_err(|stop| stop.in_source(&self.source))
    }
}

/// The names, or `*` where they would not fit in a URL. The digest still binds the write to the plan.
fn consent<'a>(doomed: &'a [&'a str]) -> &'a [&'a str] {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(doomed.iter().map(|name| ("allowDestroy", name)))
        .finish();
    if query.len() > LONGEST_CONSENT { &["*"] } else { doomed }
}
