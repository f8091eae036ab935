//! Documents in each format, through the API and the real types.

mod removed;

use serde_json::{Value, json};

use crate::support::{App, Body, SUBSCRIPTION};

const FLEET: &str = r#"
config:
  site: {type: string, default: shop}
variables:
  password: Made-up-Passw0rd
resources:
  group:
    type: azure:core:ResourceGroup
    properties: {name: "${site}-rg", location: westeurope}
  set:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      name: ${site}
      location: ${group.location}
      resourceGroupName: ${group.name}
      platformFaultDomainCount: 1
      skuName: Standard_D2s_v5
      instances: 1
      tags: {release: 1.10, country: no}
      osProfile:
        linuxConfiguration: {adminUsername: ops, adminPassword: "${password}", disablePasswordAuthentication: no}
      osDisk: {caching: ReadWrite, storageAccountType: Premium_LRS}
      sourceImageReference: {publisher: Canonical, offer: ubuntu-24_04-lts, sku: server, version: latest}
outputs:
  password: ${password}
"#;

fn group(name: &str) -> String {
    format!("{SUBSCRIPTION}/resourceGroups/{name}")
}

/// Each fault's file, line and the end of its path.
fn places(problem: &Value) -> Vec<String> {
    let place = |fault: &Value| {
        let last = fault["path"].as_str().unwrap().rsplit('.').next().unwrap();
        format!("{}:{} {last}", fault["file"].as_str().unwrap_or_default(), fault["line"])
    };
    let mut places: Vec<_> = problem["errors"].as_array().unwrap().iter().map(place).collect();
    places.sort();
    places
}

#[tokio::test]
async fn what_reads_back_hides_secrets_and_can_be_sent_again() {
    let app = App::start().await;
    app.apply("main", FLEET).await;
    let id = format!("{}/providers/Microsoft.Compute/virtualMachineScaleSets/shop", group("shop-rg"));
    let body = app.cloud.body(&id).await.unwrap();
    assert_eq!([&body["tags"]["release"], &body["tags"]["country"]], ["1.10", "no"]);
    assert!(body.to_string().contains("Made-up-Passw0rd"));

    let resource = app.get("stacks/main/resources/set").await.expect(200);
    let revision = app.get("stacks/main/revisions/1").await.expect(200);
    let stack = app.get("stacks/main").await.expect(200);
    assert!(!format!("{resource}{revision}{stack}").contains("Made-up-Passw0rd"));

    app.cloud.forget_requests().await;
    app.put("stacks/main/resources/set?wait=60", &resource).await.ended("succeeded");
    app.apply("main", &revision["document"]).await;
    assert_eq!(app.cloud.writes().await, [Value::Null; 0]);
    assert_eq!(app.get("stacks/main?reveal=true").await.expect(200)["outputs"]["password"], "Made-up-Passw0rd");
}

#[tokio::test]
async fn faults_of_reading_and_of_the_schema_come_in_one_reply() {
    let app = App::api_only().await;
    let broken = FLEET.replace("${group.name}", "${grop.name}").replace("caching: ReadWrite", "caching: Fast");
    let problem = app.put("stacks/main", broken.as_str()).await.refused(422, "InvalidDocument");
    assert_eq!(places(&problem), [":15 resourceGroupName", ":22 caching"]);

    let module = "resource \"azurerm_subnet\" \"a\" {\n  name = var.absent\n  resource_group_name = \"a\"\n  \
                  virtual_network_name = \"a\"\n  address_prefixes = \"10.0.0.0/24\"\n}\n";
    let files = Body::files(&[("main.tf", "module \"m\" { source = \"./m\" }"), ("m/net.tf", module)]);
    let problem = app.put("stacks/main", files).await.refused(422, "InvalidDocument");
    assert_eq!(places(&problem), ["m/net.tf:2 a\"]", "m/net.tf:5 address_prefixes"]);
    app.get("stacks/main").await.refused(404, "NotFound");
}

#[tokio::test]
async fn an_empty_or_broken_body_deletes_nothing() {
    let app = App::start().await;
    app.apply("main", FLEET).await;
    let deep = "[".repeat(100_000);
    for (body, status) in [
        (Body::from(""), 422),
        (json!({}).into(), 422),
        (Body::hcl(""), 422),
        (deep.as_str().into(), 422),
        ("resources: {".into(), 400),
        (Body::files(&[("terraform.tfvars", "a = 1")]), 400),
    ] {
        app.put("stacks/main?allowDestroy=*", body).await.expect(status);
    }
    assert_eq!(app.get("stacks/main").await.expect(200)["revision"], 1);
}

#[tokio::test]
async fn terraform_resources_move_without_a_cloud_write() {
    let app = App::start().await;
    let block = |label: &str, extra: &str| {
        format!(
            "resource \"azurerm_resource_group\" \"{label}\" {{\n name = \"a\"\n location = \"westeurope\"\n{extra}\n}}\n"
        )
    };
    app.apply("main", Body::hcl(&block("old", ""))).await;
    app.cloud.forget_requests().await;

    app.apply("main", Body::hcl(&block("old", "count = 1"))).await;
    let root = "module \"m\" { source = \"./m\" }\n\
                moved {\n from = azurerm_resource_group.old[0]\n to = module.m.azurerm_resource_group.new\n}";
    app.apply("main", Body::files(&[("main.tf", root), ("m/main.tf", &block("new", ""))])).await;
    let moved = app.get("stacks/main/resources/module.m.azurerm_resource_group.new").await.expect(200);
    assert_eq!(moved["status"]["cloudId"], group("a"));
    assert_eq!(app.cloud.writes().await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_provider_for_another_subscription_is_refused() {
    let app = App::api_only().await;
    let text = "provider \"azurerm\" {\n subscription_id = \"99999999-0000-4000-8000-000000000001\"\n}\n\
                resource \"azurerm_resource_group\" \"a\" {\n name = \"a\"\n location = \"westeurope\"\n}\n";
    let problem = app.put("stacks/main", Body::hcl(text)).await.refused(422, "InvalidDocument");
    assert_eq!(places(&problem), ["main.tf:1 subscription_id"]);
}

#[tokio::test]
async fn a_generated_name_keeps_the_whole_of_a_dotted_key() {
    let app = App::start().await;
    let resource = json!({"type": "azure:core:ResourceGroup", "properties": {"location": "westeurope"}});
    app.apply("main", &json!({"resources": {"shop.prod": resource}})).await;
    let made = app.get("stacks/main/resources/shop.prod").await.expect(200);
    assert!(made["status"]["inputs"]["name"].as_str().unwrap().starts_with("shopprod"), "{made}");
}

#[tokio::test]
async fn too_many_ignored_paths_are_refused() {
    let app = App::api_only().await;
    let ignored: Vec<_> = (0..257).map(|number| format!("tags.t{number}")).collect();
    let resource = json!({
        "type": "azure:core:ResourceGroup",
        "properties": {"location": "westeurope"},
        "options": {"ignoreChanges": ignored},
    });
    let problem = app.put("stacks/main/resources/group", &resource).await.refused(422, "InvalidDocument");
    assert_eq!(problem["errors"][0]["message"], "passes the limit of 256 paths");
}

#[tokio::test]
async fn a_removed_block_leaves_its_resource_in_the_cloud() {
    let app = App::start().await;
    let groups = "resource \"azurerm_resource_group\" \"old\" {\n count = 2\n name = \"g${count.index}\"\n \
                  location = \"westeurope\"\n}\n";
    let removed = |destroy: bool| {
        Body::hcl(&format!(
            "removed {{\n from = azurerm_resource_group.old\n lifecycle {{ destroy = {destroy} }}\n}}\n"
        ))
    };
    app.apply("main", Body::hcl(groups)).await;
    app.cloud.forget_requests().await;

    app.put("stacks/main", removed(true)).await.refused(409, "DestructiveChange");
    let operation = app.apply("main", removed(false)).await;
    assert!(operation["warnings"].to_string().contains("left in the cloud"), "{operation}");
    assert_eq!(app.get("stacks/main/resources").await.expect(200)["items"], json!([]));
    assert_eq!(app.cloud.writes().await, [Value::Null; 0]);
}

#[tokio::test]
async fn the_apis_own_enums_are_read_in_any_letter_case() {
    let app = App::api_only().await;
    app.put("stacks/main", json!({"resources": {"pet": {"type": "random:RandomPet"}}})).await.expect(202);
    assert_eq!(app.patch("stacks/main", json!({"driftPolicy": "Correct"})).await.expect(200)["driftPolicy"], "correct");
    assert_eq!(app.list("resources?state=PENDING").await.len(), 1);
    app.get("events?order=DESC").await.expect(200);
    app.post("tokens", json!({"name": "reader", "role": "Viewer"})).await.expect(201);
    let mut connection = app.get("connections/azure").await.expect(200);
    connection["cloud"] = json!("AZURE");
    assert_eq!(app.put("connections/azure", &connection).await.expect(200)["cloud"], "azure");

    let problem = app.patch("stacks/main", json!({"driftPolicy": "Mend"})).await.expect(422);
    assert!(problem.to_string().contains("`report`, `correct`, `off`"), "{problem}");
}

#[tokio::test]
async fn a_blank_name_is_refused_and_not_generated() {
    let app = App::api_only().await;
    let group = json!({"type": "azure:core:ResourceGroup", "properties": {"name": "", "location": "westeurope"}});
    let problem = app.put("stacks/main", json!({"resources": {"group": group}})).await.expect(422);
    assert_eq!(problem["errors"][0]["path"], "resources.group.properties.name");
}

#[tokio::test]
async fn common_slips_of_syntax_are_named_at_their_line() {
    let app = App::api_only().await;
    for (format, text, line, cause) in [
        ("application/hcl", "locals {\n}\nlocals {\n  a = 1\n\nlocals {\n  b = 2\n}\n", 3, "this block is not closed"),
        ("application/hcl", "locals {\n  a = \"one\n}\n", 2, "a quote on this line is not closed"),
        ("application/hcl", "locals {\n  a = “one”\n}\n", 2, "curly quotes"),
        ("application/hcl", "locals {\r  a = 1\r}\r", 1, "not in CR"),
        ("application/yaml", "resources:\n  a: {type: ${b}}\n", 2, "must be in quotes"),
        ("application/yaml", "resources:\n  a:\n    type: b\n\tname: c\n", 4, "tab"),
        ("application/yaml", "resources:\n  a:\u{a0}\n    type: b\n", 2, "no-break space"),
    ] {
        let fault = app.put("stacks/main", Body::Raw(format, text.into())).await.expect(400)["errors"][0].take();
        assert!(fault["line"] == line && fault["message"].as_str().unwrap().contains(cause), "{text}: {fault}");
    }
}
