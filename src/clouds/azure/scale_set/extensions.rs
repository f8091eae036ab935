//! A scale set's extensions.

use crate::clouds::azure::properties::{duration, given, lasts_minutes, resource_id};
use crate::clouds::wire::under;
use crate::model::Object;
use crate::model::schema::*;

/// An object, which a document gives as JSON text.
const JSON_TEXT: Codec = Codec {
    to_wire: |text| text.as_str().and_then(parse).into(),
    from_wire: |settings| {
        settings.as_object().filter(|members| !members.is_empty()).map(|_| settings.to_string()).into()
    },
};

fn parse(text: &str) -> Option<Object> {
    if text.is_empty() { Some(Object::new()) } else { serde_json::from_str(text.trim_start_matches('\u{feff}')).ok() }
}

fn settings(name: &'static str) -> Property {
    text(name)
        .check(|text| parse(text).is_some(), "a JSON object, as text")
        .equal_by(|left, right| parse(left).is_some_and(|left| Some(left) == parse(right)))
        .codec(JSON_TEXT)
}

pub fn properties() -> Vec<Property> {
    let budget = duration("extensionsTimeBudget")
        .check(|text| lasts_minutes(text, 15, 120), "from 15 to 120 minutes")
        .default("PT1H30M")
        .doc("How long all the extensions have to start.");
    under("extensionProfile", [extensions(), budget])
}

fn extensions() -> Property {
    let members = [
        text("publisher").required().case_blind().doc("The extension's publisher."),
        text("type").required().case_blind().doc("The extension's type, such as `CustomScript`."),
        text("typeHandlerVersion").required().doc("The extension's version, such as `2.1`."),
        flag("autoUpgradeMinorVersionEnabled")
            .default(true)
            .wire("autoUpgradeMinorVersion")
            .doc("Installs the newest minor version."),
        flag("failureSuppressionEnabled")
            .default(false)
            .wire("suppressFailures")
            .doc("Keeps the extension's failure from failing the machine."),
        text("forceExtensionExecutionOnChange")
            .wire("forceUpdateTag")
            .doc("Any text; changing it runs the extension again."),
        text("extensionsToProvisionAfterVmCreations")
            .set()
            .terraform(&["extensions_to_provision_after_vm_creation"])
            .wire("provisionAfterExtensions")
            .doc("The extensions that run before this one."),
        settings("settings").doc("Its settings, as JSON text."),
        settings("protectedSettings").secret().write_only().doc("Its secret settings, as JSON text."),
        block(
            "protectedSettingsFromKeyVault",
            [
                text("secretUrl").required().doc("The secret's URL."),
                resource_id("sourceVaultId").required().wire("sourceVault.id").doc("The vault."),
            ],
        )
        .doc("Takes the secret settings from Key Vault."),
    ];
    let name = text("name").required().case_blind().doc("The extension's name in this set.");
    blocks("extensions", [name].into_iter().chain(under("properties", members)))
        .rule("protectedSettings", "cannot go with `protectedSettingsFromKeyVault`", |extension| {
            given(extension, &["protectedSettings", "protectedSettingsFromKeyVault"]) < 2
        })
        .keyed_by("name")
        .kept()
        .doc("The extensions of each machine. Leaving it out keeps those that are there; an empty list removes them.")
}
