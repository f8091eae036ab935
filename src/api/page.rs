//! Keyset paging. A cursor is the sort key of the last item that the caller has seen.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::json::holds_nul;
use super::{Code, Problem, Query};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Send as `cursor` for the next page. Null on the last one.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}

/// Extracts `limit` and `cursor`. Fetch [`Self::fetch`] rows past [`Self::after`], then call [`Self::page`].
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(paging) = Query::<Self>::from_request_parts(parts, state).await?;
        if !(1..=MAX_LIMIT).contains(&paging.limit()) {
            return Err(Problem::new(Code::InvalidRequest, format!("`limit` must be from 1 to {MAX_LIMIT}")));
        }
        Ok(paging)
    }
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// How many rows to ask for: one more than the page holds shows whether another follows.
    pub fn fetch(&self) -> i64 {
        self.limit() as i64 + 1
    }

    /// The key that the page starts after.
    pub fn after<Key: DeserializeOwned>(&self) -> Result<Option<Key>, Problem> {
        let decode = |cursor| {
            let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().filter(|json| !holds_nul(json));
            json.and_then(|json| serde_json::from_slice(&json).ok())
                .ok_or_else(|| Problem::new(Code::InvalidRequest, "`cursor` is not a `nextCursor` of this list"))
        };
        self.cursor.as_ref().map(decode).transpose()
    }

    pub fn page<T, Key: Serialize>(&self, mut items: Vec<T>, key: impl Fn(&T) -> Key) -> Page<T> {
        let more = items.len() > self.limit();
        items.truncate(self.limit());
        let last = items.last().filter(|_| more).map(key);
        let next_cursor = last.map(|key| BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(key).to_string()));
        Page { items, next_cursor }
    }
}
