//! What stack `main` and the cloud hold, in forms that are short to compare.

use serde_json::Value;

use super::App;

/// Each item as its values for `fields`, joined by spaces, sorted.
pub fn summary(items: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |item: &Value| {
        fields.iter().filter_map(|field| item.pointer(&format!("/{field}"))).map(text).collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<_> = items.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

pub fn outcomes(operation: &Value) -> Vec<String> {
    summary(&operation["steps"], &["resource", "state", "error/code"])
}

impl App {
    pub async fn changes(&self, document: &Value) -> Vec<String> {
        summary(&self.plan("main", document).await["changes"], &["resource", "action"])
    }

    pub async fn status(&self, name: &str) -> Value {
        self.get(&format!("stacks/main/resources/{name}")).await.expect(200)["status"].take()
    }

    /// The last part of each ID that the cloud holds, sorted.
    pub async fn cloud_names(&self) -> Vec<String> {
        let ids = summary(&self.cloud.resources().await.into(), &["id"]);
        let mut names: Vec<_> = ids.iter().map(|id| id.rsplit('/').next().unwrap().to_lowercase()).collect();
        names.sort();
        names
    }

    /// Each write that the cloud took, as its method and the last part of its path, in order.
    pub async fn write_log(&self) -> Vec<String> {
        let taken = self
            .cloud
            .writes()
            .await
            .into_iter()
            .filter(|write| write["status"].as_u64().is_some_and(|status| status < 300));
        taken
            .map(|write| {
                format!(
                    "{} {}",
                    write["method"].as_str().unwrap(),
                    write["path"].as_str().unwrap().rsplit('/').next().unwrap()
                )
            })
            .collect()
    }

    /// The document plans nothing, and applying it writes nothing.
    pub async fn assert_at_rest(&self, document: &Value) {
        assert_eq!(self.changes(document).await, [""; 0]);
        self.cloud.forget_requests().await;
        self.apply("main", document).await;
        assert_eq!(self.cloud.writes().await, [Value::Null; 0]);
    }
}
