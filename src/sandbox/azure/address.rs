//! Resource Manager paths.

use percent_encoding::percent_decode_str;

use crate::sandbox::exchange::{Result, refuse};

pub const GROUPS: &str = "Microsoft.Resources/resourceGroups";

/// A resource or a collection of them.
#[derive(Debug, Clone, Default)]
pub struct Address {
    pub subscription: String,
    /// Empty for a collection.
    pub id: String,
    /// Such as `Microsoft.Network/virtualNetworks/subnets`.
    pub kind: String,
    /// The subscription, group or resource that this is directly in.
    pub parent: String,
    /// The ID of the group that this is in.
    pub group: Option<String>,
    /// The outermost resource within the group. Everything under it shares one lock.
    pub root: String,
}

impl Address {
    /// Reads a path as it came over the wire.
    pub fn parse(path: &str) -> Result<Address> {
        let segments: Vec<_> = split(path).map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        if segments.iter().any(|segment| segment.contains('/')) {
            refuse!(400, "InvalidResourceName", "A name in '{path}' contains a slash.");
        }
        Address::walk(path, segments.iter().map(AsRef::as_ref))
    }

    pub fn of(id: &str) -> Result<Address> {
        Address::walk(id, split(id))
    }

    fn walk<'a>(path: &str, mut segments: impl Iterator<Item = &'a str>) -> Result<Address> {
        let (Some(true), Some(subscription)) =
            (segments.next().map(|first| first.eq_ignore_ascii_case("subscriptions")), segments.next())
        else {
            refuse!(404, "MissingSubscription", "The path '{path}' does not name a subscription.");
        };
        let mut at = Address { subscription: subscription.to_owned(), ..Address::default() };
        at.id = format!("/subscriptions/{subscription}");
        while let Some(mut collection) = segments.next() {
            if at.kind == GROUPS {
                at.group = Some(at.id.clone());
                at.kind.clear();
                at.root.clear();
            }
            at.parent = std::mem::take(&mut at.id);
            let (mut name, mut step) = (segments.next(), String::new());
            if let Some(namespace) = name.filter(|_| collection.eq_ignore_ascii_case("providers")) {
                at.kind = namespace.to_owned();
                step = format!("/providers/{namespace}");
                let Some(inner) = segments.next() else { break };
                (collection, name) = (inner, segments.next());
            }
            if at.kind.is_empty() && collection.eq_ignore_ascii_case("resourceGroups") {
                (collection, at.kind) = ("resourceGroups", GROUPS.to_owned());
            } else if at.kind.is_empty() {
                at.kind = collection.to_owned();
            } else {
                at.kind = format!("{}/{collection}", at.kind);
            }
            if let Some(name) = name {
                at.id = format!("{}{step}/{collection}/{name}", at.parent);
                if at.root.is_empty() {
                    at.root.clone_from(&at.id);
                }
            }
        }
        Ok(at)
    }

    pub fn name(&self) -> &str {
        last_segment(&self.id)
    }

    pub fn namespace(&self) -> &str {
        self.kind.split('/').next().unwrap_or_default()
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind.eq_ignore_ascii_case(kind)
    }

    pub fn is_collection(&self) -> bool {
        self.id.is_empty()
    }

    pub fn is_subscription(&self) -> bool {
        self.parent.is_empty()
    }

    pub fn is_namespace(&self) -> bool {
        self.kind.contains('.') && !self.kind.contains('/')
    }

    /// Whether the parent is a resource, and not a group or the subscription.
    pub fn is_child(&self) -> bool {
        !self.root.is_empty() && self.root != self.id
    }

    pub fn is_operation(&self) -> bool {
        self.group.is_none() && !self.is_collection() && (self.polls_status() || self.polls_result())
    }

    pub fn polls_status(&self) -> bool {
        self.kind.ends_with("/locations/operations")
    }

    fn polls_result(&self) -> bool {
        self.kind.ends_with("/locations/operationResults")
    }
}

pub fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Whether `id` is `outer` or lies below it.
pub fn is_within(id: &str, outer: &str) -> bool {
    id.split_at_checked(outer.len())
        .is_some_and(|(head, rest)| head.eq_ignore_ascii_case(outer) && (rest.is_empty() || rest.starts_with('/')))
}

fn split(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}
