//! `fleetplane token`

use std::time::Duration;

use anyhow::ensure;
use uuid::Uuid;

use super::flags::period;
use super::{flags, print};
use crate::api::auth;
use crate::model::access::Role;
use crate::store::Receipt;
use crate::store::tokens::Token;

/// The actor that events name for what these commands do.
const ACTOR: &str = "command-line";

#[derive(clap::Args)]
pub struct Args {
    /// The token's project. Without one, it is a server admin's.
    #[arg(long)]
    project: Option<String>,
    /// Its role in the project: viewer, operator or admin.
    #[arg(long, requires = "project", default_value_t = Role::Admin, value_parser = role)]
    role: Role,
    /// Events name the token's holder as token:NAME. By default it is the role.
    #[arg(long)]
    name: Option<String>,
    /// How long it lasts.
    #[arg(long, default_value = "90d", value_name = "TIME", value_parser = period)]
    expires_in: Duration,
    /// List the tokens that are in force, and create none.
    #[arg(long, conflicts_with_all = ["role", "name", "expires_in", "revoke"])]
    list: bool,
    /// Revoke the token with this ID, and create none.
    #[arg(long, value_name = "ID", conflicts_with_all = ["role", "name", "expires_in"])]
    revoke: Option<Uuid>,
    #[command(flatten)]
    database: flags::Database,
}

fn role(text: &str) -> Result<Role, &'static str> {
    text.parse().map_err(|_| "the roles are viewer, operator and admin")
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let name = args.name.unwrap_or_else(|| args.role.to_string());
    Token::check_name(&name).and(Token::check_lifetime(args.expires_in)).map_err(anyhow::Error::msg)?;
    let store = args.database.connect(1).await?;
    let project = args.project.as_deref();
    let owner = project.map_or("the server admin".into(), |project| format!("project `{project}`"));
    if let Some(project) = project {
        let exists = store.project(project).await?.is_some();
        ensure!(exists, "there is no {owner}; the server admin creates it with PUT /v1/projects/{project}");
    }

    if args.list {
        let tokens = store.tokens(project, None, i64::MAX).await?;
        return tokens.iter().try_for_each(|token| print(describe(token)));
    }
    if let Some(id) = args.revoke {
        ensure!(store.revoke_token(project, id, Receipt::by(ACTOR)).await?, "{owner} has no token {id}");
        return Ok(());
    }
    let token = Token::new(args.project, name, args.role, args.expires_in, ACTOR.into());
    ensure!(store.create_token(&token, Receipt::by(ACTOR)).await?, "there is no {owner}");
    eprintln!("Created for {owner}: {}", describe(&token));
    print(auth::sign(&store, &token)?)
}

fn describe(Token { id, role, expires_at, name, .. }: &Token) -> String {
    format!("{id}  {role:8}  until {}  {name}", expires_at.format("%F %R UTC"))
}
