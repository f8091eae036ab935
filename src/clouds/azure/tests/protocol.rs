//! Long operations, links, errors and URLs.

use std::time::Duration;

use serde_json::json;

use super::mock::{GROUP, GUID, Mock};
use crate::clouds::azure::arm::Call;
use crate::model::{CloudError, ErrorClass, Json, Purpose};

fn thing() -> String {
    format!("{GROUP}/providers/Example.Things/things/one")
}

fn put() -> Call {
    Call::put(&thing(), "1", json!({}))
}

fn state(state: &str) -> Json {
    json!({"properties": {"provisioningState": state}})
}

fn error(code: &str) -> Json {
    json!({"error": {"code": code, "message": "It went wrong.", "details": [{"message": "No cores are left."}]}})
}

/// Sends a write and polls it to its end.
async fn finish(mock: &Mock, call: Call) -> Result<(), CloudError> {
    let mut pending = mock.arm.send(call).await?.pending;
    while let Some(waiting) = pending {
        pending = mock.arm.poll(&waiting.token).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_status_document_is_preferred_and_its_failure_comes_in_azures_words() {
    let mut failed = error("QuotaExceeded");
    failed["status"] = "Failed".into();
    let begun = json!([202, {"azure-asyncoperation": "/status", "location": "/result"}, state("Succeeded")]);
    let mock = Mock::scripted(json!([begun, [200, {}, {"status": "Rolling out"}], [200, {}, failed]])).await;
    assert_eq!(
        finish(&mock, put()).await,
        Err(CloudError::permanent("QuotaExceeded", "It went wrong. No cores are left."))
    );
    assert_eq!(mock.lines()[1..], ["GET /status", "GET /status"]);
}

#[tokio::test]
async fn a_failed_poll_is_not_a_failed_write() {
    let begun = json!([201, {"azure-asyncoperation": "/status", "retry-after": "17"}, null]);
    let mock = Mock::scripted(json!([begun, [503, {}, null], [404, {}, error("NotFound")]])).await;
    let pending = mock.arm.send(put()).await.unwrap().pending.unwrap();
    assert_eq!(pending.retry_after, Duration::from_secs(17));
    assert_eq!(mock.arm.poll(&pending.token).await.unwrap_err().class, ErrorClass::Transient);
    assert_eq!(mock.arm.poll(&pending.token).await, Ok(None));
}

#[tokio::test]
async fn a_location_is_followed_as_it_moves_to_the_result() {
    for (status, outcome) in [(204, Ok(())), (409, Err("ScopeLocked".to_owned()))] {
        let script = json!([[202, {"location": "/a"}, null], [202, {"location": "/b"}, null], [status, {}, error("ScopeLocked")]]);
        let mock = Mock::scripted(script).await;
        assert_eq!(finish(&mock, Call::delete(&thing(), "1")).await.map_err(|error| error.code), outcome);
        assert_eq!(mock.lines()[1..], ["GET /a", "GET /b"]);
    }
}

#[tokio::test]
async fn with_no_link_the_resource_itself_is_watched() {
    let mock =
        Mock::scripted(json!([[201, {}, state("Creating")], [200, {}, state("Creating")], [200, {}, state("Failed")]]))
            .await;
    assert_eq!(finish(&mock, put()).await.unwrap_err().code, "ProvisioningFailed");

    let mock = Mock::scripted(json!([[202, {}, null], [200, {}, state("Succeeded")], [404, {}, null]])).await;
    finish(&mock, Call::delete(&thing(), "1")).await.unwrap();
    assert_eq!(mock.lines().len(), 3);

    let mock = Mock::scripted(json!([[200, {}, {}]])).await;
    assert_eq!(mock.arm.send(put()).await.unwrap().pending, None);
}

#[tokio::test]
async fn no_link_or_redirect_leads_to_another_origin() {
    let foreign = Mock::scripted(json!([])).await;
    let link = format!("{}/steal", foreign.url);
    let mock = Mock::scripted(json!([
        [202, {"azure-asyncoperation": link, "location": link}, null],
        [200, {}, state("Succeeded")],
        [200, {}, {"value": [], "nextLink": link}],
        [307, {"location": link}, null],
    ]))
    .await;
    finish(&mock, put()).await.unwrap();
    assert_eq!(mock.arm.list(&Call::get(GROUP, "1"), Purpose::Step).await.unwrap_err().code, "ForeignLink");
    assert_eq!(mock.arm.read(&Call::get(GROUP, "1"), Purpose::Step).await.unwrap_err().code, "Http307");
    assert_eq!(mock.arm.poll(&json!({"operation": link})).await, Ok(None));
    assert_eq!(foreign.lines(), [""; 0]);
}

#[tokio::test]
async fn a_list_goes_on_past_an_empty_page() {
    let pages = json!([[200, {}, {"value": [1], "nextLink": "/2"}], [200, {}, {"nextLink": "/3"}], [200, {}, {"value": [2], "nextLink": null}]]);
    assert_eq!(Mock::scripted(pages).await.arm.list(&Call::get(GROUP, "1"), Purpose::Step).await.unwrap(), [1, 2]);
}

#[tokio::test]
async fn each_refusal_has_its_class() {
    use ErrorClass::*;
    for (status, code, class) in [
        (400, "InvalidParameter", Permanent),
        (403, "AuthorizationFailed", Permanent),
        (404, "ParentResourceNotFound", Permanent),
        (409, "PropertyChangeNotAllowed", Permanent),
        (409, "AnotherOperationInProgress", Declined),
        (429, "RetryableErrorDueToAnotherOperation", Declined),
        (412, "PreconditionFailed", Declined),
        (503, "ServiceUnavailable", Transient),
        (504, "GatewayTimeout", Unanswered),
        (429, "TooManyRequests", Throttled),
    ] {
        let refusal = Mock::scripted(json!([[status, {}, error(code)]])).await.arm.send(put()).await.unwrap_err();
        assert_eq!((refusal.code.as_str(), refusal.class), (code, class));
    }
}

#[tokio::test]
async fn a_missing_subscription_is_not_taken_for_a_missing_resource() {
    let mock =
        Mock::scripted(json!([[404, {}, error("ResourceGroupNotFound")], [404, {}, error("SubscriptionNotFound")]]))
            .await;
    assert_eq!(mock.arm.read(&Call::get(&thing(), "1"), Purpose::Step).await, Ok(None));
    assert!(mock.arm.read(&Call::get(&thing(), "1"), Purpose::Step).await.is_err());
}

#[tokio::test]
async fn a_missing_subscription_is_not_taken_for_a_finished_delete() {
    for (code, is_gone) in [("ResourceGroupNotFound", true), ("SubscriptionNotFound", false)] {
        let mock = Mock::scripted(json!([[404, {}, error(code)]])).await;
        assert_eq!(mock.arm.send(Call::delete(&thing(), "1")).await.is_ok(), is_gone, "{code}");
    }
}

#[tokio::test]
async fn a_group_that_exists_is_given_time_to_spread() {
    use ErrorClass::*;
    for (group_status, class) in [(200, Declined), (503, Declined), (404, Permanent), (403, Permanent)] {
        let mock = Mock::scripted(json!([[404, {}, error("ResourceGroupNotFound")], [group_status, {}, {}]])).await;
        let refusal = mock.arm.send(put()).await.unwrap_err();
        assert_eq!((refusal.code.as_str(), refusal.class), ("ResourceGroupNotFound", class));
        assert!(mock.lines()[1].starts_with(&format!("GET {GROUP}?")));
    }
}

#[tokio::test]
async fn an_unregistered_provider_is_registered_where_the_role_allows() {
    for (status, class) in [(200, ErrorClass::Declined), (403, ErrorClass::Permanent)] {
        let mock = Mock::scripted(json!([[409, {}, error("MissingSubscriptionRegistration")], [status, {}, {}]])).await;
        assert_eq!(mock.arm.send(put()).await.unwrap_err().class, class);
        assert!(mock.lines()[1].starts_with(&format!("POST /subscriptions/{GUID}/providers/Example.Things/register?")));
    }
}

#[tokio::test]
async fn only_an_account_wide_limit_holds_up_other_calls() {
    let set = format!("{GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/one");
    for (policies, calls) in
        [("A/UpdateResource;0,A/UpdateSubscriptionMaximum;900", 2), ("A/UpdateSubscriptionMaximum;0", 1)]
    {
        let refusal = json!([429, {"retry-after": "60", "x-ms-ratelimit-remaining-resource": policies}, null]);
        let mock = Mock::scripted(json!([refusal, refusal])).await;
        for _ in 0..2 {
            assert_eq!(mock.arm.send(Call::put(&set, "1", json!({}))).await.unwrap_err().class, ErrorClass::Throttled);
        }
        assert_eq!(mock.lines().len(), calls);
    }
}

#[tokio::test]
async fn a_refused_token_is_renewed_once() {
    let refused = json!([401, {}, error("ExpiredAuthenticationToken")]);
    let mock = Mock::scripted(json!([refused, [200, {}, {}], refused, refused])).await;
    mock.arm.send(put()).await.unwrap();
    assert_eq!(mock.arm.send(put()).await.unwrap_err().class, ErrorClass::Permanent);
    let tokens: Vec<_> = mock.seen().iter().map(|seen| seen.headers["authorization"].clone()).collect();
    assert_eq!(tokens, ["Bearer token-1", "Bearer token-2", "Bearer token-2", "Bearer token-3"]);
}

#[tokio::test]
async fn a_name_never_changes_which_url_is_called() {
    let mock = Mock::scripted(json!([[200, {}, {}]])).await;
    for name in ["..", ".", "", "a/../b", "a?b", "a#b", "a\\b", "%2e%2e", "a\nb"] {
        let refusal = mock.arm.send(Call::delete(&format!("{GROUP}/things/{name}"), "1")).await.unwrap_err();
        assert_eq!(refusal.code, "InvalidResourceId", "{name:?}");
    }
    assert!(mock.arm.send(Call::delete("/subscriptions/other/resourceGroups/rg", "1")).await.is_err());
    mock.arm.send(Call::delete(&format!("{GROUP}/things/é (1)"), "1&x=y")).await.unwrap();
    assert_eq!(mock.lines(), [format!("DELETE {GROUP}/things/%C3%A9%20(1)?api-version=1%26x%3Dy")]);
}
