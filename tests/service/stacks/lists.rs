//! Each filter of the inventory has its own way through the indexes. All must give what sifting the whole list does.

use itertools::{Itertools, iproduct};
use serde_json::json;

use super::*;

const PET: &str = "random:index:RandomPet";

fn names(resources: impl IntoIterator<Item = Value>) -> Vec<String> {
    resources.into_iter().map(|resource| format!("{} {}", resource["stack"], resource["name"])).sorted().collect()
}

#[tokio::test]
async fn every_mix_of_filters_pages_through_exactly_its_resources() {
    let app = App::start().await;
    app.cloud.fault(json!({"method": "PUT", "contains": "/b-", "effect": "status", "status": 400, "times": 9})).await;
    let teams = [("c", "web"), ("a", "web"), ("b", "web"), ("d", "db")];
    for (stack, team) in teams {
        let mut document = merged(fleet(), json!({"resources": {"pet": {"type": PET}, "another": {"type": PET}}}));
        document = setting(&document, "group", json!({"name": format!("{stack}-rg")}));
        app.put(&format!("stacks/{stack}?wait=60"), document).await.expect(200);
        app.patch(&format!("stacks/{stack}"), json!({"labels": {"team": team, "own": stack}})).await.expect(200);
    }
    let all = app.list("resources").await;
    assert_eq!(all.iter().map(|resource| &resource["status"]["state"]).unique().count(), 3);

    type Choice = (&'static str, fn(&Value) -> bool);
    let any: Choice = ("", |_| true);
    let stacks = [any, ("stack=b", |each| each["stack"] == "b")];
    let states = [
        any,
        ("state=ready", |each| each["status"]["state"] == "ready"),
        ("state=failed", |each| each["status"]["state"] == "failed"),
    ];
    let kinds = [
        any,
        ("type=azure:core:ResourceGroup", |each| each["type"] == GROUP),
        ("fleet=false", |each| each["name"] != "set"),
    ];
    let labels = [
        any,
        ("label=team=web", |each| each["stack"] != "d"),
        ("label=team=web&label=own=c", |each| each["stack"] == "c"),
        ("label=team=web&label=own=d", |_| false),
    ];
    for choices in iproduct!(stacks, states, kinds, labels).map(<[Choice; 4]>::from) {
        let query =
            choices.iter().map(|(query, _)| *query).chain(["limit=3"]).filter(|part| !part.is_empty()).join("&");
        let expected = all.iter().filter(|resource| choices.iter().all(|(_, holds)| holds(resource)));
        assert_eq!(names(app.list(&format!("resources?{query}")).await), names(expected.cloned()), "{query}");
    }
}

#[tokio::test]
async fn a_label_finds_a_stack_only_while_the_stack_has_it() {
    let app = App::start().await;
    let found = async |label| summary(&app.list(&format!("stacks?limit=1&label={label}")).await.into(), &["name"]);
    for stack in ["b", "a"] {
        app.apply(stack, json!({"resources": {}})).await;
        app.patch(&format!("stacks/{stack}"), json!({"labels": {"team": "web"}})).await.expect(200);
    }
    assert_eq!(found("team=web").await, ["a", "b"]);

    app.patch("stacks/a", json!({"labels": {"team": "db"}})).await.expect(200);
    app.destroy("b").await;
    app.apply("b", json!({"resources": {}})).await;
    assert_eq!(found("team=web").await, [""; 0]);

    app.patch("stacks/b", json!({"labels": {"team": "web"}})).await.expect(200);
    assert_eq!((found("team=db").await, found("team=web").await), (vec!["a".to_owned()], vec!["b".to_owned()]));
}
