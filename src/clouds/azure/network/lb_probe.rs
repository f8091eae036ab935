//! A load balancer's health probes.

use super::load_balancer::child;
use crate::clouds::azure::kind::ArmType;
use crate::clouds::azure::part::Part;
use crate::clouds::azure::properties::resource_ids;
use crate::model::schema::*;

pub fn declare() -> ArmType {
    child("azure:lb:Probe", "Microsoft.Network/loadBalancers/{}/probes/{name}")
        .terraform(&["azurerm_lb_probe"])
        .doc("A load balancer's check of its machines' health.")
        .part(Part::Named("properties.probes"))
        .properties([
            choice("protocol", &["Tcp", "Http", "Https"]).default("Tcp").doc("How it asks."),
            integer("port").required().range(1, 65_535).doc("The port that it asks on."),
            text("requestPath").doc("The path that must answer 200."),
            integer("intervalInSeconds").range(5, i32::MAX.into()).default(15).doc("The time between probes."),
            integer("numberOfProbes").range(1, i32::MAX.into()).default(2).doc("The older form of `probeThreshold`."),
            integer("probeThreshold")
                .range(1, 100)
                .default(1)
                .doc("How many results in a row change a machine's state."),
            resource_ids("loadBalancerRules").wire("loadBalancingRules").output().doc("The rules that use it."),
        ])
        .rule("requestPath", "is required for Http and Https, and only for them", |probe| {
            probe.is("protocol", "Tcp") != probe.has("requestPath")
        })
}
