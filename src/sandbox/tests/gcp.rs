//! GKE on Azure: sign-in, spelling and update masks.

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::{Answer, Fixture};
use crate::sandbox::tree;

const PLACE: &str = "/v1/projects/demo-project/locations/us-west1";
const CLUSTER: &str = "projects/123456789012/locations/us-west1/azureClusters/main";

async fn call(cloud: &Fixture, method: &str, path: &str, body: Value) -> Answer {
    Answer::to(cloud.request(method, &format!("{PLACE}/{path}")).bearer_auth("not-a-token").json(&body)).await
}

async fn with_cluster() -> Fixture {
    let cloud = Fixture::start().await;
    cloud.control("PUT", &format!("resources?id={CLUSTER}"), json!({})).await.ok();
    cloud
}

async fn create_pool(cloud: &Fixture, id: &str) -> Answer {
    let pool = json!({
        "version": "1.30.5-gke.100",
        "subnet_id": "s",
        "config": { "sshConfig": { "authorizedKey": "k" }, "tags": {} },
        "autoscaling": { "minNodeCount": 1, "maxNodeCount": 2 },
        "maxPodsConstraint": { "maxPodsPerNode": 110 },
        "management": { "autoRepair": false },
    });
    call(cloud, "POST", &format!("azureClusters/main/azureNodePools?azureNodePoolId={id}"), pool).await
}

#[tokio::test]
async fn the_service_account_signs_in_by_grant_or_with_its_own_token() {
    let cloud = Fixture::start().await;
    let key: Value = serde_json::from_str(tree::text(&cloud.sandbox.connections()[1].1, "credentials")).unwrap();
    let claims = json!({ "iss": key["client_email"], "scope": "s", "exp": chrono::Utc::now().timestamp() + 3600 });
    let private = EncodingKey::from_rsa_pem(tree::text(&key, "private_key").as_bytes()).unwrap();
    let signed = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &private).unwrap();
    let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &signed)];
    let granted = Answer::to(cloud.request("POST", tree::text(&key, "token_uri")).form(&form)).await.ok();

    let forged = format!("{}AAAA", &signed[..signed.len() - 4]);
    for (token, status) in
        [(&*signed, 200), (tree::text(&granted, "access_token"), 200), (&forged, 401), (&cloud.token, 401)]
    {
        let request = cloud.request("GET", &format!("{PLACE}/azureServerConfig")).bearer_auth(token);
        assert_eq!(Answer::to(request).await.status, status);
    }
}

#[tokio::test]
async fn a_pool_reads_back_in_the_services_own_spelling() {
    let cloud = with_cluster().await;
    let started = create_pool(&cloud, "a").await.ok();
    assert_eq!(started["done"], Value::Null);
    let listed = call(&cloud, "GET", "operations", Value::Null).await.ok();
    let (operation, pool) = (&listed["operations"][0], &listed["operations"][0]["response"]);

    assert_eq!((&operation["name"], &operation["done"]), (&started["name"], &json!(true)));
    assert_eq!(pool["name"], format!("{CLUSTER}/azureNodePools/a"));
    assert_eq!((&pool["maxPodsConstraint"]["maxPodsPerNode"], &pool["management"]), (&json!("110"), &json!({})));
    assert_eq!((&pool["config"]["rootVolume"]["sizeGib"], &pool["config"]["tags"]), (&json!(32), &Value::Null));
    assert_eq!(create_pool(&cloud, "a").await.error(), (409, "ALREADY_EXISTS"));
    assert_eq!(call(&cloud, "DELETE", "azureClusters/main", Value::Null).await.error(), (400, "FAILED_PRECONDITION"));
}

#[tokio::test]
async fn an_update_changes_only_what_its_mask_names() {
    let (cloud, pool) = (with_cluster().await, "azureClusters/main/azureNodePools/a");
    create_pool(&cloud, "a").await.ok();
    let patch = async |mask: &str, body| call(&cloud, "PATCH", &format!("{pool}?updateMask={mask}"), body).await;
    let wider = json!({ "autoscaling": { "minNodeCount": 2, "maxNodeCount": 5 } });
    assert_eq!(patch("config.vmSize", json!({})).await.error(), (400, "INVALID_ARGUMENT"));
    assert_eq!(patch("version", json!({ "verison": "1" })).await.error(), (400, "INVALID_ARGUMENT"));
    assert_eq!(patch("annotations", json!({ "etag": "stale" })).await.error(), (409, "ABORTED"));

    cloud.slow_down().await;
    patch("autoscaling.max_node_count", wider).await.ok();
    let read = call(&cloud, "GET", pool, Value::Null).await.ok();
    assert_eq!(read["autoscaling"], json!({ "minNodeCount": 1, "maxNodeCount": 5 }));
    assert_eq!(read["state"], "RECONCILING");
    assert_eq!(create_pool(&cloud, "b").await.error(), (409, "ABORTED"));
}
