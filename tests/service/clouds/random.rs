use serde_json::json;

use super::*;

fn document(keeper: &str) -> Body {
    Body::hcl(&format!(
        r#"
        resource "random_pet" "name" {{
          prefix    = "web"
          separator = ""
        }}
        resource "random_string" "suffix" {{
          length  = 16
          special = false
          keepers = {{ release = "{keeper}" }}
        }}
        resource "random_password" "admin" {{
          length  = 20
          special = false
        }}
        output "name" {{ value = random_pet.name.id }}
        output "suffix" {{ value = random_string.suffix.result }}
        output "password" {{
          value     = random_password.admin.result
          sensitive = true
        }}
        "#
    ))
}

async fn outputs(app: &App) -> Value {
    app.get("stacks/main?reveal=true").await.expect(200)["outputs"].take()
}

#[tokio::test]
async fn a_value_is_kept_until_its_keepers_change() {
    let app = App::start().await;
    app.apply("main", document("1")).await;
    let first = outputs(&app).await;
    let name = first["name"].as_str().unwrap();
    assert!(name.starts_with("web") && name.len() > 6 && name.bytes().all(|byte| byte.is_ascii_lowercase()), "{name}");
    settle(&app, "main", document("1")).await;
    assert_eq!(outputs(&app).await, first);

    settle(&app, "main?allowDestroy=random_string.suffix", document("2")).await;
    let second = outputs(&app).await;
    assert_eq!(["name", "suffix", "password"].map(|name| first[name] == second[name]), [true, false, true]);
    app.destroy("main").await;
}

#[tokio::test]
async fn a_password_shows_only_to_an_admin_who_asks() {
    let app = App::start().await;
    app.apply("main", document("1")).await;
    let password = outputs(&app).await["password"].as_str().unwrap().to_owned();
    assert_eq!(password.len(), 20);
    for path in ["stacks/main", "stacks/main/resources", "events", "operations"] {
        let reply = app.get(path).await;
        assert!(reply.status == 200 && !reply.text.contains(&password), "{path}");
    }
}

#[tokio::test]
async fn a_string_from_elsewhere_can_be_imported() {
    let app = App::start().await;
    let suffix = json!({"type": "random:RandomString", "properties": {"length": 4}, "options": {"import": "x7Qk"}});
    settle(&app, "main", json!({"resources": {"suffix": suffix}, "outputs": {"suffix": "${suffix.result}"}})).await;
    assert_eq!(outputs(&app).await["suffix"], "x7Qk");
}
