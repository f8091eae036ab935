//! A scale set's operating system settings.
//!
//! A document nests everything under `linuxConfiguration` or `windowsConfiguration`. Azure keeps the account, the
//! name prefix and the certificates one level up, so both blocks are spread into `osProfile`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::clouds::azure::properties::{each, given, resource_id};
use crate::clouds::wire::{put, under};
use crate::model::schema::*;

pub const LONGEST_LINUX_PREFIX: usize = 58;
pub const LONGEST_WINDOWS_PREFIX: usize = 9;

const RESERVED_USERS: &[&str] = &[
    "1",
    "123",
    "a",
    "actuser",
    "adm",
    "admin",
    "admin1",
    "admin2",
    "administrator",
    "aspnet",
    "backup",
    "console",
    "david",
    "guest",
    "john",
    "owner",
    "root",
    "server",
    "sql",
    "support",
    "support_388945a0",
    "sys",
    "test",
    "test1",
    "test2",
    "test3",
    "user",
    "user1",
    "user2",
    "user3",
    "user4",
    "user5",
];

/// Azure knows a key by the file that it goes in.
const KEY_FILE: Codec = Codec {
    to_wire: |user| user.as_str().map(|user| format!("/home/{user}/.ssh/authorized_keys")).into(),
    from_wire: |path| path.as_str().map(|path| path.split('/').nth(2).unwrap_or(path)).into(),
};

/// Azure wants the setup pass and component too, and allows one of each.
const SHELL_SETUP: Codec = Codec {
    to_wire: |contents| {
        each(contents, |mut content| {
            put(&mut content, "passName", "OobeSystem");
            put(&mut content, "componentName", "Microsoft-Windows-Shell-Setup");
            content
        })
    },
    from_wire: |contents| contents,
};

pub fn properties() -> Vec<Property> {
    let custom_data = base64("customData").write_only().doc("Data for a new machine's first boot, such as cloud-init.");
    vec![
        block("osProfile", [custom_data, linux(), windows()])
            .rule("", "needs exactly one of `linuxConfiguration` and `windowsConfiguration`", |profile| {
                given(profile, &["linuxConfiguration", "windowsConfiguration"]) == 1
            })
            .doc("The operating system's settings."),
        flag("extensionOperationsEnabled")
            .default(true)
            .wire("osProfile.allowExtensionOperations")
            .replaces()
            .doc("Whether extensions may run on the machines."),
    ]
}

pub fn base64(name: &'static str) -> Property {
    text(name).check(|text| STANDARD.decode(text.replace(['\r', '\n'], "")).is_ok(), "Base64").secret()
}

fn linux() -> Property {
    let shared = [user(64), password(6, 72), name_prefix(LONGEST_LINUX_PREFIX), secrets([])];
    let own = [
        flag("disablePasswordAuthentication").default(true).doc("Allows only SSH keys."),
        blocks(
            "adminSshKeys",
            [
                text("username").required().wire("path").codec(KEY_FILE).doc("The user whose key it is."),
                text("publicKey")
                    .required()
                    .pattern(
                        r"^\s*(ssh-|ecdsa-|sk-|---- BEGIN SSH2 PUBLIC KEY)",
                        "a public key, such as `ssh-ed25519 AAAA…`",
                    )
                    .equal_by(|left, right| left.trim() == right.trim())
                    .wire("keyData")
                    .doc("The public key."),
            ],
        )
        .unordered()
        .wire("ssh.publicKeys")
        .doc("The SSH keys that may sign in."),
    ];
    let own = own.into_iter().chain(agent(&["ImageDefault", "AutomaticByPlatform"], "ImageDefault"));
    system("linuxConfiguration", shared, own)
        .rule("adminPassword", "is required when `disablePasswordAuthentication` is false", |linux| {
            linux.on("disablePasswordAuthentication") || linux.has("adminPassword")
        })
        .doc("The settings of Linux machines.")
}

fn windows() -> Property {
    let store = text("store").required().wire("certificateStore").doc("The certificate store, such as `My`.");
    let shared = [user(20), password(8, 123).required(), name_prefix(LONGEST_WINDOWS_PREFIX), secrets([store])];
    let own = [
        flag("enableAutomaticUpdates")
            .aliases(&["automaticUpdatesEnabled"])
            .default(true)
            .doc("Turns on Windows Update."),
        flag("hotpatchingEnabled")
            .default(false)
            .wire("patchSettings.enableHotpatching")
            .doc("Patches without restarting, on an image made for that."),
        text("timezone").wire("timeZone").case_blind().doc("The time zone, such as `UTC`."),
        blocks(
            "winrmListeners",
            [
                choice("protocol", &["Http", "Https"]).required().doc("The listener's protocol."),
                text("certificateUrl").doc("The Key Vault secret that holds its certificate."),
            ],
        )
        .rule("certificateUrl", "is required for Https", |own| {
            !own.is("protocol", "Https") || own.has("certificateUrl")
        })
        .keyed_by("protocol")
        .wire("winRM.listeners")
        .replaces()
        .doc("Windows Remote Management listeners."),
        blocks(
            "additionalUnattendContents",
            [
                choice("setting", &["AutoLogon", "FirstLogonCommands"])
                    .required()
                    .wire("settingName")
                    .doc("The setting."),
                text("content").required().secret().write_only().replaces().doc("Its XML."),
            ],
        )
        .keyed_by("setting")
        .wire("additionalUnattendContent")
        .codec(SHELL_SETUP)
        .replaces()
        .doc("Additions to Windows Setup's answer file."),
    ];
    let own = own.into_iter().chain(agent(&["Manual", "AutomaticByOS", "AutomaticByPlatform"], "AutomaticByOS"));
    system("windowsConfiguration", shared, own)
        .rule("patchMode", "must be AutomaticByPlatform for hotpatching", |windows| {
            !windows.on("hotpatchingEnabled") || windows.is("patchMode", "AutomaticByPlatform")
        })
        .doc("The settings of Windows machines.")
}

fn system(name: &'static str, shared: [Property; 4], own: impl Iterator<Item = Property>) -> Property {
    let message = "must be true when Azure patches or assesses the machines";
    block(name, shared.into_iter().chain(under(name, own))).wire("").rule("provisionVmAgent", message, |system| {
        let by_platform = |mode| system.is(mode, "AutomaticByPlatform");
        system.on("provisionVmAgent") || !(by_platform("patchMode") || by_platform("patchAssessmentMode"))
    })
}

fn user(longest: usize) -> Property {
    text("adminUsername")
        .required()
        .length(1, longest)
        .check(
            |user| !RESERVED_USERS.contains(&user.to_lowercase().as_str()),
            "a name that Azure does not reserve, unlike `admin` or `root`",
        )
        .replaces()
        .doc("The administrator's user name.")
}

fn password(shortest: usize, longest: usize) -> Property {
    text("adminPassword")
        .length(shortest, longest)
        .check(is_complex, "made of three of: lower case, upper case, digits, and symbols other than `_`")
        .secret()
        .write_only()
        .replaces()
        .doc("The administrator's password.")
}

fn is_complex(password: &str) -> bool {
    let classes: [fn(char) -> bool; 4] =
        [char::is_lowercase, char::is_uppercase, char::is_numeric, |letter| !letter.is_alphanumeric() && letter != '_'];
    classes.iter().filter(|class| password.contains(**class)).count() >= 3
}

fn name_prefix(longest: usize) -> Property {
    text("computerNamePrefix")
        .length(1, longest)
        .check(is_name_prefix, "letters, digits, `-` and `.`")
        .kept()
        .replaces()
        .doc("What each machine's host name starts with. Defaults to the set's name.")
}

pub fn is_name_prefix(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '.'))
}

fn secrets(beside_url: impl IntoIterator<Item = Property>) -> Property {
    let url = text("url").required().wire("certificateUrl").doc("The Key Vault secret that holds the certificate.");
    blocks(
        "secrets",
        [
            resource_id("keyVaultId").required().wire("sourceVault.id").doc("The vault."),
            blocks("certificates", [url].into_iter().chain(beside_url))
                .required()
                .count(1, usize::MAX)
                .unordered()
                .wire("vaultCertificates")
                .doc("The certificates to take from it."),
        ],
    )
    .keyed_by("keyVaultId")
    .doc("Certificates to install from Key Vault.")
}

fn agent(patch_modes: &'static [&'static str], usual: &'static str) -> [Property; 3] {
    [
        flag("provisionVmAgent").default(true).wire("provisionVMAgent").replaces().doc("Installs Azure's VM agent."),
        choice("patchMode", patch_modes).default(usual).wire("patchSettings.patchMode").doc("Who installs patches."),
        choice("patchAssessmentMode", &["ImageDefault", "AutomaticByPlatform"])
            .default("ImageDefault")
            .wire("patchSettings.assessmentMode")
            .doc("Who looks for missing patches."),
    ]
}
