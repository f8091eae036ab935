//! Postgres plans each statement once and keeps the plan, so none may leave it a way to read more than it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use itertools::Itertools;
use serde_json::json;
use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};

use super::*;
use crate::support::until;

/// The tables that grow with the resources.
const LARGE: &str = "stacks stack_labels revisions definitions resources links cloud_objects operations steps";

/// Parameter types, by statement.
type Statements = BTreeMap<String, Vec<String>>;

#[tokio::test]
async fn no_statement_scans_a_large_table_in_a_new_database_or_an_idle_one_of_many_small_stacks() {
    let (used, new) = (App::with(|config| config.engine.sweep_interval = Duration::from_millis(200)), App::api_only());
    let (used, new) = tokio::join!(used, new);
    do_everything(&used).await;
    let statements = prepared(&used).await;
    assert!(statements.len() > 50, "only {} statements were seen", statements.len());
    let pair = json!({"resources": {"first": pet(json!({})), "second": pet(json!({"prefix": "${first.id}"}))}});
    let apply = async |index| drop(used.apply(&format!("small{index}"), &pair).await);
    futures::stream::iter(0..300).for_each_concurrent(50, apply).await;
    used.store.pool().execute("analyze").await.unwrap();

    let mut wasteful = BTreeSet::new();
    for app in [&new, &used] {
        let mut connection = app.store.pool().acquire().await.unwrap();
        for (statement, types) in &statements {
            let scans = wide_scans(&plan(&mut connection, statement, types).await);
            wasteful.extend(scans.into_iter().map(|scan| format!("{scan}, in\n{statement:.300}")));
        }
    }

    assert!(wasteful.is_empty(), "{}", wasteful.iter().join("\n\n"));
}

#[tokio::test]
async fn a_table_that_was_analysed_while_tiny_is_analysed_again_once_it_has_grown() {
    let app = App::api_only().await;
    app.store.pool().execute("alter table steps set (autovacuum_enabled = off); analyze").await.unwrap();
    let pets: serde_json::Map<_, _> = (0..600).map(|index| (format!("pet{index}"), pet(json!({})))).collect();

    app.put("stacks/main", json!({"resources": pets})).await.expect(202);

    let believed = || sqlx::query_scalar::<_, f32>("select reltuples from pg_class where relname = 'steps'");
    until("an analysis", async || believed().fetch_one(app.store.pool()).await.unwrap() == 600.0).await;
}

fn pet(properties: Value) -> Value {
    json!({"type": "random:RandomPet", "properties": properties})
}

async fn do_everything(app: &App) {
    let refusal =
        json!({"method": "PUT", "contains": "subnets/workers", "effect": "status", "status": 400, "times": 1});
    app.cloud.fault(refusal).await;
    app.put("stacks/main?wait=60", machines()).await.ended("failed");
    let applied = app.apply("main", merged(machines(), json!({"outputs": {"set": "${set.id}"}}))).await;
    app.patch("stacks/main", json!({"labels": {"team": "web"}})).await.expect(200);
    app.cloud.patch(&set_id("web"), json!({"sku": {"capacity": 7}})).await;
    until("a sweep", async || app.get("stacks/main").await.json["drifted"] == true).await;

    let lists = "stacks stacks?label=team=web stacks/main/resources stacks/main/revisions stacks/main/revisions/1 \
                 stacks/main/resources/set resources resources?state=ready resources?drifted=true \
                 resources?type=azure:core:ResourceGroup resources?fleet=true resources?label=team=web \
                 operations operations?stack=main operations?active=true";
    for path in lists.split_whitespace() {
        app.get(path).await.expect(200);
    }
    app.delete("connections/azure").await.refused(409, "InUse");
    app.finish(&applied, "succeeded").await;

    app.cloud.settings(json!({"operationSeconds": 1.5, "retryAfterSeconds": 1})).await;
    let mut last = Value::Null;
    for instances in [3, 4, 5] {
        last =
            app.patch("stacks/main/resources/set", json!({"properties": {"instances": instances}})).await.expect(202);
    }
    let spare = app.put("stacks/main/resources/spare", empty_set("spare")).await.expect(202);
    app.post(&format!("operations/{}/cancel", spare["id"].as_str().unwrap()), json!({})).await;
    app.finish(&last, "succeeded").await;
    app.cloud.settings(json!({"operationSeconds": 0, "retryAfterSeconds": 0})).await;
    app.destroy("main").await;
}

async fn prepared(app: &App) -> Statements {
    let pool = app.store.pool();
    // Each is held, so that the next is another.
    let mut held = Vec::new();
    let mut statements = Statements::new();
    for _ in 0..pool.size() {
        let mut connection = pool.acquire().await.unwrap();
        let own = sqlx::query_as("select statement, parameter_types::text[] from pg_prepared_statements");
        statements.extend(own.persistent(false).fetch_all(&mut *connection).await.unwrap());
        held.push(connection);
    }
    statements.retain(|statement, _| !statement.contains("pg_prepared_statements"));
    statements
}

async fn plan(connection: &mut PgConnection, statement: &str, types: &[String]) -> Value {
    // An extra parameter, since neither list may be empty.
    let types = types.iter().map(String::as_str).chain(["text"]).collect_vec();
    let (nulls, types) = (vec!["null"; types.len()].join(", "), types.join(", "));
    let explain =
        format!("prepare p ({types}) as {statement}; explain (format json) execute p ({nulls}); deallocate p");
    let rows = sqlx::raw_sql(AssertSqlSafe(explain)).fetch_all(connection).await.unwrap();
    rows[0].get::<Value, _>(0)[0]["Plan"].take()
}

/// The scans of large tables that have no key, or that sift a range for keys.
fn wide_scans(node: &Value) -> Vec<String> {
    let text = |field: &str| node[field].as_str().unwrap_or_default();
    let (table, key, filter) = (text("Relation Name"), text("Index Cond"), text("Filter"));
    let is_wide = text("Node Type").ends_with("Scan") && (key.is_empty() || filter.contains("= ANY ($"));
    // The list of what has drifted may read just that.
    let is_wide = is_wide && text("Index Name") != "drifted_resources";
    let own =
        (is_wide && LARGE.split(' ').contains(&table)).then(|| format!("{table} by [{key}], sifted by [{filter}]"));
    node["Plans"].as_array().into_iter().flatten().flat_map(wide_scans).chain(own).collect()
}
