//! What is derived from the types' declarations: `/v1/types`, the OpenAPI components and the reference pages.

mod reference;

use fleetplane::api::openapi;
use fleetplane::clouds::catalogue;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::fixtures::SCALE_SET;

#[tokio::test]
async fn every_type_is_listed_and_found_by_each_of_its_names() {
    let app = App::api_only().await;
    let viewer = app.as_role("viewer").await;
    let listed = viewer.list("/v1/types?limit=2").await;
    assert_eq!(listed.len(), catalogue().types().len());

    for kind in listed {
        for name in kind["terraformTypes"].as_array().unwrap().iter().chain([&kind["type"]]) {
            let schema = viewer.get(&format!("/v1/types/{}", name.as_str().unwrap())).await.expect(200);
            assert_eq!(schema["title"], kind["type"]);
        }
    }
    let long = viewer.get("/v1/types/azure:core%2FresourceGroup:ResourceGroup").await.expect(200);
    assert_eq!(long["title"], "azure:core:ResourceGroup");
    let problem = viewer.get("/v1/types/azure:core:ResourceGrop").await.refused(404, "NotFound");
    assert!(problem["detail"].as_str().unwrap().ends_with("did you mean `azure:core:ResourceGroup`?"));
}

#[tokio::test]
async fn a_types_schema_has_what_a_form_needs() {
    let app = App::api_only().await;
    let schema = app.get(&format!("/v1/types/{SCALE_SET}")).await.expect(200);
    let at = |path: &str| path.split('.').fold(&schema, |schema, name| &schema["properties"][name]);

    assert!(schema["required"].as_array().unwrap().contains(&json!("platformFaultDomainCount")));
    assert_eq!((&at("location")["x-replaces"], &at("instances")["x-replaces"]), (&json!(true), &Value::Null));
    assert_eq!((&at("instances")["type"], &at("instances")["maximum"]), (&json!("integer"), &json!(1000)));
    assert_eq!(at("priority")["default"], "Regular");
    assert_eq!(at("osDisk.caching")["enum"], json!(["None", "ReadOnly", "ReadWrite"]));
    assert_eq!(at("osProfile.linuxConfiguration.adminPassword")["x-secret"], true);
    assert_eq!((&at("uniqueId")["readOnly"], &at("id")["readOnly"]), (&json!(true), &json!(true)));
}

#[test]
fn the_union_has_every_type() {
    let catalogue = catalogue();
    let document = openapi::document(&catalogue);
    let mapping = &document["components"]["schemas"]["ResourceIn"]["discriminator"]["mapping"];
    for kind in catalogue.types() {
        let schema = document.pointer(&mapping[kind.token].as_str().unwrap()[1..]).unwrap();
        assert_eq!(schema["properties"]["type"]["const"], kind.token);
    }
}
