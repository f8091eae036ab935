//! A resource's `options`, from their evaluated form.

use std::collections::BTreeSet;
use std::time::Duration;

use super::scalar::flag;
use crate::document::expr::{Expr, Outcome, Stop};
use crate::document::report::{Report, quoted};
use crate::model::{Options, Path, Timeouts, limits, suggestion};

pub const DEPENDS_ON: &str = "dependsOn";
const SUPPORTED: [&str; 10] = [
    DEPENDS_ON,
    "protect",
    "retainOnDelete",
    "ignoreChanges",
    "import",
    "deleteBeforeReplace",
    "replaceOnChanges",
    "customTimeouts",
    "aliases",
    "connection",
];
const UNSUPPORTED: [&str; 9] = [
    "additionalSecretOutputs",
    "deletedWith",
    "envVarMappings",
    "hideDiffs",
    "parent",
    "pluginDownloadURL",
    "replacementTrigger",
    "replaceWith",
    "version",
];

/// Adds the resources in `dependsOn` to `references`.
pub fn read(given: &Expr, references: &mut BTreeSet<String>, report: &mut Report, at: &dyn Fn() -> Path) -> Options {
    let mut options = Options::default();
    let mut note = |outcome: Outcome<()>, value: &Expr, key: Option<&str>| {
        let message = match outcome {
            Err(Stop::Fault(message)) => message,
            Err(Stop::Secret) => "an option cannot be a secret".into(),
            Err(Stop::Wait) if value.measure().residual => "an option cannot depend on a resource's values".into(),
            _ => return,
        };
        report.fault(key.into_iter().fold(at(), Path::key), message);
    };
    match given.members() {
        Ok(members) => {
            for (key, value) in members.iter().filter(|(_, value)| !value.is_null()).take(limits::FAULTS) {
                note(set(&mut options, key, value, references), value, Some(key));
            }
        }
        Err(stop) if !given.is_null() => note(Err(stop), given, None),
        Err(_) => {}
    }
    options
}

fn set(options: &mut Options, key: &str, value: &Expr, references: &mut BTreeSet<String>) -> Outcome<()> {
    let switch = || value.text().ok().and_then(|text| flag(&text)).map_or_else(|| value.flag(), Ok);
    let paths = || value.items()?.iter().map(|path| property_path(&path.text()?)).collect::<Outcome<_>>();
    match key {
        DEPENDS_ON => depends_on(value, references)?,
        "protect" => options.protect = switch()?,
        "retainOnDelete" => options.retain_on_delete = switch()?,
        "deleteBeforeReplace" => options.delete_before_replace = switch()?,
        "ignoreChanges" => options.ignore_changes = paths()?,
        "replaceOnChanges" => options.replace_on_changes = paths()?,
        "import" => options.import = Some(value.text()?.to_string()),
        "connection" => options.connection = Some(value.text()?.to_string()),
        "aliases" => options.aliases = value.items()?.iter().map(alias).collect::<Outcome<_>>()?,
        "customTimeouts" => options.timeouts = timeouts(value)?,
        "provider" | "providers" => return Err("is not supported; name a `connection` instead".into()),
        _ if UNSUPPORTED.contains(&key) => return Err("is a Pulumi option that Fleetplane does not support".into()),
        _ => return Err(format!("is not an option{}", suggestion(key, SUPPORTED)).into()),
    }
    Ok(())
}

fn depends_on(value: &Expr, references: &mut BTreeSet<String>) -> Outcome<()> {
    match value {
        Expr::Read(read) => drop(references.insert(read.resource.to_string())),
        Expr::List(items) => items.iter().try_for_each(|item| depends_on(item, references))?,
        other => other.mismatch("a list of resources, such as `${network}`")?,
    }
    Ok(())
}

/// A former name: itself, the end of a Pulumi URN, or `{name}`.
pub fn alias(value: &Expr) -> Outcome<String> {
    let name = match value {
        Expr::Map(members) => match members.get("name") {
            Some(name) if members.len() == 1 => name.text()?,
            _ => return Err("an alias can give only a former `name`".into()),
        },
        other => other.text()?,
    };
    Ok(name.strip_prefix("urn:pulumi:").and_then(|urn| urn.splitn(4, "::").nth(3)).unwrap_or(&name).to_owned())
}

fn property_path(text: &str) -> Outcome<Path> {
    match text.parse::<Path>() {
        Ok(path) if path.is_empty() => Err("a property path cannot be empty".into()),
        parsed => Ok(parsed.map_err(|error| format!("{} is {error}", quoted(text)))?),
    }
}

pub fn timeouts(value: &Expr) -> Outcome<Timeouts> {
    const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
    let mut timeouts = Timeouts::default();
    for (key, given) in value.members()?.iter().filter(|(_, given)| !given.is_null()) {
        let step = match &**key {
            "create" => &mut timeouts.create,
            "update" => &mut timeouts.update,
            "delete" => &mut timeouts.delete,
            // A read is one call, and never waits.
            "read" => &mut None,
            _ => {
                let hint = suggestion(key, ["create", "update", "delete"]);
                return Err(format!("{} is not a timeout{hint}", quoted(key)).into());
            }
        };
        match humantime::parse_duration(&given.text()?) {
            Ok(duration) if !duration.is_zero() && duration <= LONGEST => *step = Some(duration),
            _ => return Err(format!("`{key}` must be a duration such as `90m`, of at most 7 days").into()),
        }
    }
    Ok(timeouts)
}
