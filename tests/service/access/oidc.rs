//! Tokens from an issuer on loopback.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use fleetplane::api::auth::oidc;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::support::{App, until};

const PROJECT: &str = "/v1/projects/default";

struct Key {
    id: &'static str,
    algorithm: Algorithm,
    private: EncodingKey,
    /// As a JWK.
    public: Value,
}

impl Key {
    fn elliptic(id: &'static str) -> Self {
        let pem = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_pem();
        Self::new(id, Algorithm::ES256, EncodingKey::from_ec_pem(pem.as_bytes()).unwrap())
    }

    fn rsa(id: &'static str) -> Self {
        let pem = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
        Self::new(id, Algorithm::RS256, EncodingKey::from_rsa_pem(pem.as_bytes()).unwrap())
    }

    fn new(id: &'static str, algorithm: Algorithm, private: EncodingKey) -> Self {
        let public = json!(Jwk::from_encoding_key(&private, algorithm).unwrap());
        Self { id, algorithm, private, public }
    }
}

/// With nothing published, it answers 503.
struct Issuer {
    url: String,
    published: Arc<Mutex<Option<Value>>>,
}

impl Issuer {
    async fn start() -> (Self, App) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let issuer = Self { url: format!("http://{}", listener.local_addr().unwrap()), published: Arc::default() };
        let discovery = Json(json!({"issuer": issuer.url, "jwks_uri": format!("{}/keys", issuer.url)}));
        let published = issuer.published.clone();
        let routes = Router::new().route("/.well-known/openid-configuration", get(async || discovery)).route(
            "/keys",
            get(async move || published.lock().clone().map(Json).ok_or(StatusCode::SERVICE_UNAVAILABLE)),
        );
        tokio::spawn(axum::serve(listener, routes).into_future());

        let oidc = oidc::Config {
            issuer: issuer.url.clone(),
            audience: "fleetplane".into(),
            roles_claim: "roles".into(),
            role_prefix: Some("fp:".into()),
            grants: vec!["sre=server-admin".parse().unwrap()],
        };
        (issuer, App::with(|config| config.oidc = Some(oidc)).await)
    }

    fn publish(&self, key: &Key) {
        let mut public = key.public.clone();
        public["kid"] = key.id.into();
        *self.published.lock() = Some(json!({"keys": [{"kty": "unheard-of"}, public]}));
    }

    /// A viewer's token for project `default`, with `changes` merged into its claims.
    fn token(&self, key: &Key, changes: Value) -> String {
        let expiry = chrono::Utc::now().timestamp() + 600;
        let mut claims =
            json!({"iss": self.url, "aud": "fleetplane", "exp": expiry, "sub": "ann", "roles": ["fp:default:viewer"]});
        json_patch::merge(&mut claims, &changes);
        let header = Header { kid: Some(key.id.into()), ..Header::new(key.algorithm) };
        jsonwebtoken::encode(&header, &claims, &key.private).unwrap()
    }
}

#[tokio::test]
async fn claims_map_to_roles() {
    let ((issuer, app), key) = (Issuer::start().await, Key::rsa("one"));
    issuer.publish(&key);
    let with_roles = |roles| app.with_token(&issuer.token(&key, json!({"roles": roles, "aud": ["x", "fleetplane"]})));

    with_roles(["fp:default:viewer"]).get(PROJECT).await.expect(200);
    with_roles(["fp:default:viewer"]).get("tokens").await.refused(403, "Forbidden");
    with_roles(["fp:other:admin"]).get(PROJECT).await.refused(404, "NotFound");
    with_roles(["fp:other:admin"]).put("/v1/projects/other", json!({})).await.refused(403, "Forbidden");
    with_roles(["sre"]).put("/v1/projects/other", json!({})).await.expect(201);
    let made = with_roles(["fp:default:admin"]).post("tokens", json!({"role": "viewer", "name": "a"})).await;
    assert_eq!(made.expect(201)["createdBy"], "oidc:ann");
}

#[tokio::test]
async fn a_token_with_a_wrong_or_missing_claim_or_signature_is_refused() {
    let ((issuer, app), key) = (Issuer::start().await, Key::elliptic("one"));
    issuer.publish(&key);
    app.with_token(&issuer.token(&key, json!({}))).get(PROJECT).await.expect(200);

    let now = chrono::Utc::now().timestamp();
    let missing = ["iss", "aud", "exp", "sub"].map(|claim| json!({claim: null}));
    let wrong =
        [json!({"iss": "http://127.0.0.1"}), json!({"aud": "x"}), json!({"exp": now - 300}), json!({"nbf": now + 300})];
    let mut tokens: Vec<_> = missing.into_iter().chain(wrong).map(|changes| issuer.token(&key, changes)).collect();
    let symmetric = |algorithm| Key {
        id: "one",
        algorithm,
        private: EncodingKey::from_secret(&[1; 64]).unwrap(),
        public: Value::Null,
    };
    for other in [Key::elliptic("one"), Key::elliptic("two"), symmetric(Algorithm::HS256), symmetric(Algorithm::HS512)]
    {
        tokens.push(issuer.token(&other, json!({})));
    }
    for token in tokens {
        app.with_token(&token).get(PROJECT).await.refused(401, "Unauthenticated");
    }
}

#[tokio::test]
async fn the_issuer_may_start_late_rotate_its_key_and_go_away() {
    let (issuer, app) = Issuer::start().await;
    let (old_key, new_key) = (Key::elliptic("old"), Key::elliptic("new"));
    let [old, new] = [&old_key, &new_key].map(|key| app.with_token(&issuer.token(key, json!({}))));
    old.get(PROJECT).await.refused(503, "Unavailable");
    app.get(PROJECT).await.expect(200);

    issuer.publish(&old_key);
    until("the first key", async || old.get(PROJECT).await.status == 200).await;
    issuer.publish(&new_key);
    until("the new key", async || new.get(PROJECT).await.status == 200).await;
    until("the old key to be dropped", async || old.get(PROJECT).await.status == 401).await;

    *issuer.published.lock() = None;
    app.with_token(&issuer.token(&new_key, json!({"sub": "bob"}))).get(PROJECT).await.expect(200);
}
