//! Autoscale settings.

use serde_json::json;

use super::edit::Edit;
use super::kind::{ArmType, Hooks};
use super::properties::{LISTED, duration, first, given, lasts_minutes, resource_id, segment};
use crate::clouds::wire::{AS_TEXT, at, items_mut, put};
use crate::model::schema::*;
use crate::model::{Json, Live, Target};

const DAYS: &[&str] = &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const PREDICTIVE: &str = "properties.predictiveAutoscalePolicy";

const ON_SCALING: Codec = Codec {
    to_wire: |mut notification| {
        put(&mut notification, "operation", "Scale");
        json!([notification])
    },
    from_wire: first,
};

pub fn declare() -> ArmType {
    ArmType::new("azure:monitoring:AutoscaleSetting", "Microsoft.Insights/autoScaleSettings/{name}", "2022-10-01")
        .terraform(&["azurerm_monitor_autoscale_setting"])
        .doc("Scales a resource by its metrics or by the clock. Leave the scale set's `instances` out, or ignore it.")
        .named(segment("name").length(1, 260).doc("Its name."), 64)
        .in_group()
        .properties([
            resource_id("targetResourceId").required().wire("targetResourceUri").replaces().doc("What it scales."),
            flag("enabled").default(true).doc("Whether it acts."),
            profiles(),
            notification(),
            block(
                "predictive",
                [
                    choice("scaleMode", &["Enabled", "ForecastOnly"])
                        .required()
                        .doc("Whether it acts on the forecast."),
                    duration("lookAheadTime")
                        .check(|text| lasts_minutes(text, 1, 60), "from 1 to 60 minutes")
                        .wire("scaleLookAheadTime")
                        .doc("How early machines are started."),
                ],
            )
            .wire("predictiveAutoscalePolicy")
            .doc("Scales out ahead of a forecast load."),
        ])
        .hooks(&Autoscale)
}

fn profiles() -> Property {
    let count = |name| integer(name).required().range(0, 1000).codec(AS_TEXT);
    let instant = |name| {
        let text = text(name).required().check(|text| time(text).is_some(), "a time, such as `2030-01-31T18:00:00Z`");
        text.equal_by(|left, right| time(left) == time(right))
    };
    let timezone = |path| text("timezone").default("UTC").case_blind().wire(path).doc("A Windows time zone name.");
    blocks(
        "profiles",
        [
            text("name").required().doc("The profile's name."),
            block(
                "capacity",
                [
                    count("minimum").doc("The fewest machines."),
                    count("maximum").doc("The most machines."),
                    count("default").doc("The fewest machines while metrics are missing."),
                ],
            )
            .rule("default", "must be from `minimum` to `maximum`", |own| {
                own.integer("minimum") <= own.integer("default") && own.integer("default") <= own.integer("maximum")
            })
            .required()
            .doc("The bounds of the count."),
            blocks("rules", [trigger(), action()]).count(0, 10).doc("When to scale, and by how much."),
            block(
                "fixedDate",
                [instant("start").doc("When it starts."), instant("end").doc("When it ends."), timezone("timeZone")],
            )
            .doc("The one period in which it applies."),
            block(
                "recurrence",
                [
                    choice("days", DAYS)
                        .set()
                        .required()
                        .count(1, 7)
                        .wire("schedule.days")
                        .doc("The days on which it starts."),
                    integer("hours")
                        .required()
                        .range(0, 23)
                        .wire("schedule.hours")
                        .codec(LISTED)
                        .doc("The hour at which it starts."),
                    integer("minutes")
                        .required()
                        .range(0, 59)
                        .wire("schedule.minutes")
                        .codec(LISTED)
                        .doc("The minute."),
                    timezone("schedule.timeZone"),
                ],
            )
            .doc("When it starts each week."),
        ],
    )
    .rule("recurrence", "cannot go with `fixedDate`", |profile| given(profile, &["fixedDate", "recurrence"]) < 2)
    .required()
    .count(1, 20)
    .keyed_by("name")
    .doc("The sets of rules, and when each applies.")
}

fn time(text: &str) -> Option<chrono::DateTime<chrono::FixedOffset>> {
    chrono::DateTime::parse_from_rfc3339(text).ok()
}

fn trigger() -> Property {
    let operators = &["Equals", "NotEquals", "GreaterThan", "GreaterThanOrEqual", "LessThan", "LessThanOrEqual"];
    block(
        "metricTrigger",
        [
            text("metricName").required().doc("The metric, such as `Percentage CPU`."),
            text("metricNamespace").case_blind().doc("The metric's namespace."),
            resource_id("metricResourceId")
                .required()
                .wire("metricResourceUri")
                .doc("The resource that has the metric."),
            duration("timeGrain").required().doc("The length of one sample."),
            choice("statistic", &["Average", "Max", "Min", "Sum"])
                .required()
                .doc("How the machines' values make a sample."),
            duration("timeWindow").required().doc("How far back it looks."),
            choice("timeAggregation", &["Average", "Count", "Maximum", "Minimum", "Total", "Last"])
                .required()
                .doc("How the samples make one value."),
            choice("operator", operators).required().doc("How that value is held against the threshold."),
            number("threshold").required().doc("The threshold."),
            flag("divideByInstanceCount")
                .default(false)
                .wire("dividePerInstance")
                .doc("Divides the value among the machines."),
            blocks(
                "dimensions",
                [
                    text("name").required().wire("DimensionName").doc("The dimension."),
                    choice("operator", &["Equals", "NotEquals"])
                        .required()
                        .wire("Operator")
                        .doc("How it is held against the values."),
                    text("values").set().required().count(1, usize::MAX).wire("Values").doc("The values."),
                ],
            )
            .terraform(&["dimensions"])
            .doc("Filters on the metric."),
        ],
    )
    .required()
    .doc("When the rule fires.")
}

fn action() -> Property {
    block(
        "scaleAction",
        [
            choice("direction", &["Increase", "Decrease"]).required().doc("Which way to scale."),
            choice("type", &["ChangeCount", "ExactCount", "PercentChangeCount", "ServiceAllowedNextValue"])
                .required()
                .doc("What `value` means."),
            integer("value").required().range(0, i32::MAX.into()).codec(AS_TEXT).doc("By how much, or to how many."),
            duration("cooldown").required().doc("The wait before scaling again."),
        ],
    )
    .required()
    .doc("What the rule does.")
}

fn notification() -> Property {
    block(
        "notification",
        [
            block(
                "email",
                [
                    text("customEmails").case_blind().set().doc("The addresses."),
                    flag("sendToSubscriptionAdministrator")
                        .default(false)
                        .doc("Also mails the subscription's administrator."),
                    flag("sendToSubscriptionCoAdministrator")
                        .default(false)
                        .wire("sendToSubscriptionCoAdministrators")
                        .doc("Also mails its co-administrators."),
                ],
            )
            .doc("Who is mailed."),
            blocks(
                "webhooks",
                [
                    text("serviceUri").required().pattern("^https?://", "an http or https URL").doc("The URL."),
                    text("properties").map().doc("Values to send with the call."),
                ],
            )
            .unordered()
            .doc("What Azure calls."),
        ],
    )
    .rule("", "needs `email` or `webhooks`", |notification| given(notification, &["email", "webhooks"]) > 0)
    .wire("notifications")
    .codec(ON_SCALING)
    .doc("Who hears of each scaling.")
}

struct Autoscale;

impl Hooks for Autoscale {
    fn write(&self, edit: &Edit<'_>, body: &mut Json) {
        for profile in items_mut(body, "properties.profiles") {
            if at(profile, "recurrence").is_object() {
                put(profile, "recurrence.frequency", "Week");
            }
            // Azure requires the list, even when it is empty.
            if at(profile, "rules").is_null() {
                put(profile, "rules", json!([]));
            }
        }
        if edit.changes.touch("predictive") && edit.input("predictive").is_null() {
            put(body, PREDICTIVE, json!({ "scaleMode": "Disabled" }));
        }
    }

    fn read(&self, _target: &Target, live: &mut Live) {
        if at(at(&live.raw, PREDICTIVE), "scaleMode") == "Disabled" {
            live.properties.remove("predictive");
        }
    }
}
