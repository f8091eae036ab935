//! The two ways in which Describe calls page.

use serde_json::{Value, json};

use super::params::{Params, invalid};
use crate::sandbox::exchange::Result;
use crate::sandbox::tree;

pub const MAX_PAGE_SIZE: usize = 100;
const DEFAULT_PAGE_SIZE: usize = 10;

/// The page that `PageNumber` and `PageSize` ask for, with its items at the path `list`.
pub fn numbered<T>(
    params: &Params,
    list: &str,
    largest: usize,
    all: &[T],
    show: impl FnMut(&T) -> Value,
) -> Result<Value> {
    let number = params.parsed::<usize>("PageNumber")?.unwrap_or(1).max(1);
    let size = params.parsed("PageSize")?.unwrap_or(DEFAULT_PAGE_SIZE);
    if !(1..=largest).contains(&size) {
        return Err(invalid("PageSize"));
    }
    let mut page = json!({ "PageNumber": number, "PageSize": size, "TotalCount": all.len() });
    let items = all.iter().skip((number - 1).saturating_mul(size)).take(size);
    tree::set(&mut page, list, items.map(show).collect::<Value>());
    Ok(page)
}

/// The page that `NextToken` and `MaxResults` ask for.
pub fn by_token<T>(
    params: &Params,
    list: &str,
    usual: usize,
    all: &[T],
    show: impl FnMut(&T) -> Value,
) -> Result<Value> {
    let start: usize = params.parsed("NextToken")?.unwrap_or(0);
    let size = params.parsed("MaxResults")?.unwrap_or(usual).clamp(1, MAX_PAGE_SIZE);
    let end = start.saturating_add(size);
    let mut page = json!({ "NextToken": if end < all.len() { end.to_string() } else { String::new() } });
    tree::set(&mut page, list, all.iter().skip(start).take(size).map(show).collect::<Value>());
    Ok(page)
}

/// For the calls that page in either way.
pub fn either<T>(params: &Params, list: &str, all: &[T], show: impl FnMut(&T) -> Value) -> Result<Value> {
    if params.text("PageNumber").or(params.text("PageSize")).is_some() {
        numbered(params, list, MAX_PAGE_SIZE, all, show)
    } else {
        by_token(params, list, DEFAULT_PAGE_SIZE, all, show)
    }
}
