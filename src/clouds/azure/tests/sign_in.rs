//! The three ways of signing in, with the network replaced.

use std::sync::Arc;

use serde_json::json;

use super::mock::{GUID, Issuer, settings};
use crate::clouds::azure::arm::SignIn;
use crate::clouds::{account_of, check_settings};
use crate::model::connection::Settings;
use crate::model::{ErrorClass, Json};

#[tokio::test]
async fn a_secret_goes_to_the_connections_login_once() {
    let endpoints = json!({"login": "https://login.example.test", "resourceManager": "https://arm.example.test/"});
    let issuer = Arc::new(Issuer::default());
    let sign_in =
        SignIn::new(&settings(json!({"clientSecret": "made-up", "endpoints": endpoints})), issuer.clone(), None)
            .unwrap();
    for _ in 0..2 {
        assert_eq!(sign_in.token().await.unwrap().secret(), "token-1");
    }
    let asked = &issuer.asked.lock()[0];
    assert!(asked.starts_with(&format!("https://login.example.test/{GUID}/oauth2/v2.0/token ")), "{asked}");
    assert!(asked.contains("client_secret=made-up") && asked.contains("arm.example.test%2F.default"), "{asked}");
}

#[tokio::test]
async fn a_federated_token_is_read_again_after_it_rotates() {
    let (issuer, file) = (Arc::new(Issuer::default()), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "first").unwrap();
    let sign_in =
        SignIn::new(&settings(json!({"identity": "federated"})), issuer.clone(), Some(file.path().into())).unwrap();
    let token = sign_in.token().await.unwrap();
    std::fs::write(&file, "second").unwrap();
    sign_in.renew(&token).unwrap();
    sign_in.token().await.unwrap();
    let asked = issuer.asked.lock();
    assert!(asked[0].contains("client_assertion=first&") && asked[1].contains("client_assertion=second&"), "{asked:?}");
}

#[tokio::test]
async fn a_managed_identity_is_asked_for_by_its_client_id() {
    let issuer = Arc::new(Issuer::default());
    let sign_in = SignIn::new(&settings(json!({"identity": "managed"})), issuer.clone(), None).unwrap();
    assert_eq!(sign_in.token().await.unwrap().secret(), "token-1");
    assert!(issuer.asked.lock()[0].contains(&format!("client_id={GUID}")));
}

#[tokio::test]
async fn a_wrong_secret_fails_at_once_and_an_outage_does_not() {
    for (status, class) in [(401, ErrorClass::Permanent), (503, ErrorClass::Declined)] {
        let refusal = Some((status, json!({"error_description": "AADSTS7000215: Invalid.\r\nTrace ID: 1"})));
        let issuer = Arc::new(Issuer { refusal, ..Issuer::default() });
        let sign_in = SignIn::new(&settings(json!({"clientSecret": "wrong"})), issuer.clone(), None).unwrap();
        let error = sign_in.token().await.err().unwrap();
        assert_eq!((error.class, &error.message[..13], issuer.asked.lock().len()), (class, "AADSTS7000215", 1));
    }
}

#[test]
fn every_fault_in_a_connection_is_named() {
    let faults = |given: Json| {
        check_settings(&Settings::Azure(settings(given))).iter().map(|fault| fault.path.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(faults(json!({"identity": "managed", "clientId": null})), [""; 0]);
    assert_eq!(faults(json!({"identity": "federated", "clientId": null})), ["clientId"]);
    assert_eq!(faults(json!({"identity": "managed", "clientSecret": "both"})), ["clientSecret"]);
    let endpoints =
        json!({"login": "http://login.example.test", "resourceManager": "https://me:secret@arm.example.test"});
    assert_eq!(
        faults(json!({"tenantId": "../other", "endpoints": endpoints, "caCertificate": "text"})),
        ["tenantId", "clientSecret", "endpoints.resourceManager", "endpoints.login", "caCertificate"]
    );
}

#[tokio::test]
async fn an_account_is_the_same_on_any_port() {
    for port in [1, 2] {
        let url = format!("https://127.0.0.1:{port}");
        let settings = Settings::Azure(settings(json!({"endpoints": {"login": url, "resourceManager": url}})));
        assert_eq!(account_of(&settings).await, Ok(format!("azure/127.0.0.1/{GUID}")));
    }
}
