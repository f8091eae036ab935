//! A matching document imports with no write but the ownership tag.

use serde_json::json;

use super::fixtures::{alibaba, fabric_services, gke};
use super::*;
use crate::support::Call;

/// Makes the document's objects, and then, for each way of spelling their IDs, forgets them and imports them.
async fn assert_imports(mut document: Value, spellings: &[fn(&str) -> String], tagging: &[&str]) {
    let app = App::start().await;
    app.apply("main", &document).await;
    let resources = app.list("stacks/main/resources").await;
    for spell in spellings {
        app.destroy("main?retain=true").await;
        for resource in &resources {
            let id = spell(resource["status"]["cloudId"].as_str().unwrap());
            document["resources"][resource["name"].as_str().unwrap()]["options"] = json!({"import": id});
        }
        let mut writes = settle(&app, "main", &document).await;
        writes.sort();
        assert_eq!(writes, tagging);
    }
    app.destroy("main").await;
    let left = app.cloud.resources().await;
    assert!(left.iter().all(|resource| resource["body"]["Status"] == "deleted"), "{left:?}");
}

#[tokio::test]
async fn alibaba_objects_import_by_their_ids() {
    assert_imports(alibaba(), &[str::to_owned], &["TagResources"; 4]).await;
}

#[tokio::test]
async fn gke_objects_import_by_all_three_forms() {
    fn names_from(id: &str, first: usize) -> String {
        id.split('/').skip(first).step_by(2).collect::<Vec<_>>().join("/")
    }
    let spellings = [str::to_owned, |id: &str| names_from(id, 1), |id: &str| names_from(id, 3)];
    assert_imports(gke(), &spellings, &["PATCH main", "PATCH workers"]).await;
}

#[tokio::test]
async fn service_fabric_objects_import_in_either_letter_case() {
    let spellings = [str::to_owned, |id: &str| {
        id.replace("managedClusters", "managedclusters").replace("resourceGroups", "resourcegroups")
    }];
    let tagging = ["1.0", "2.0", "Shop", "fabric", "main", "shop", "store", "web"].map(|name| format!("PATCH {name}"));
    assert_imports(fabric_services(), &spellings, &tagging.each_ref().map(String::as_str)).await;
}

#[tokio::test]
async fn a_description_is_a_document_that_imports_as_it_stands() {
    for document in [alibaba(), gke(), fabric_services()] {
        let app = App::start().await;
        app.apply("main", document).await;
        let resources = app.list("stacks/main/resources").await;
        app.destroy("main?retain=true").await;

        let mut described = json!({});
        for resource in &resources {
            let query = [("type", &resource["type"]), ("id", &resource["status"]["cloudId"])];
            described[resource["name"].as_str().unwrap()] = Call(app.get("describe").0.query(&query)).await.expect(200);
        }
        let writes = settle(&app, "main", json!({"resources": described})).await;
        assert!(writes.iter().all(|write| write == "TagResources" || write.starts_with("PATCH")), "{writes:?}");
    }
}
