//! What a development database starts with.

use anyhow::ensure;

use crate::api::auth;
use crate::clouds;
use crate::model::access::{Role, SYSTEM};
use crate::model::connection::Connection;
use crate::sandbox::Sandbox;
use crate::store::connections::Swap;
use crate::store::projects::Project;
use crate::store::tokens::Token;
use crate::store::{Receipt, Store};

pub const PROJECT: &str = "default";
const TOKEN_NAME: &str = "dev";

/// Creates the project unless it exists, and connects it to each simulated cloud. A connection that an
/// interrupted run left behind is replaced, since the sandbox may have been on another port then.
pub async fn connect_project(store: &Store, project: &str, sandbox: &Sandbox) -> anyhow::Result<()> {
    store.create_project(&Project::new(project), Receipt::by(SYSTEM)).await?;
    let left = store.connections(project).await?;
    for (name, body) in sandbox.connections() {
        let settings = serde_json::from_value(body)?;
        let new = Connection { name: name.to_owned(), account: clouds::account_of(&settings).await?, settings };
        let old = left.iter().find(|old| old.name == name);
        store.swap_connection(project, old, Some(&new), Receipt::by(SYSTEM)).await?;
    }
    Ok(())
}

/// Points every connection to the sandbox's old URL at its new one, and changes nothing else in it.
pub async fn follow_sandbox(store: &Store, old_url: &str, new_url: &str) -> anyhow::Result<()> {
    for project in store.projects(None, None, i64::MAX).await? {
        for old in &*store.connections(&project.name).await? {
            // As text, because a Google key holds the URL inside a string.
            let settings = serde_json::to_string(&old.settings)?.replace(old_url, new_url);
            let new = Connection { settings: serde_json::from_str(&settings)?, ..old.clone() };
            let swapped = store.swap_connection(&project.name, Some(old), Some(&new), Receipt::by(SYSTEM)).await?;
            ensure!(
                swapped == Swap::Done,
                "connection `{}` changed while it was being pointed at the sandbox",
                old.name
            );
        }
    }
    Ok(())
}

/// A server admin's token, the same from run to run.
pub async fn admin_token(store: &Store) -> anyhow::Result<String> {
    let tokens = store.tokens(None, None, i64::MAX).await?;
    if let Some(token) = tokens.iter().find(|token| token.name == TOKEN_NAME && token.created_by == SYSTEM) {
        return Ok(auth::sign(store, token)?);
    }
    let token = Token::new(None, TOKEN_NAME.into(), Role::Admin, Token::MAX_LIFETIME, SYSTEM.into());
    store.create_token(&token, Receipt::by(SYSTEM)).await?;
    Ok(auth::sign(store, &token)?)
}
