//! What sets one resource type apart from another. A type that is not listed is stored as it is sent.

use serde_json::Value;

use super::address::{Address, GROUPS, last_segment};
use super::{compute, fabric, load_balancer, network};
use crate::sandbox::exchange::{Result, refuse};
use crate::sandbox::store::Store;
use crate::sandbox::tree;

/// How a write tells its caller about the work it started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// There is none: the work is done.
    Immediate,
    /// `Azure-AsyncOperation`.
    StatusUrl,
    /// 202 with `Location`.
    ResultUrl,
    /// 202 with both headers.
    BothUrls,
    /// Only the resource's `provisioningState`.
    State,
}

/// A list in a resource's body whose members have paths of their own.
pub struct Part {
    pub path: &'static str,
    /// Whether a member's own path takes PUT and DELETE.
    pub writable: bool,
    /// Whether members are stored as resources of their own.
    pub separate: bool,
}

impl Part {
    pub const fn embedded(path: &'static str) -> Part {
        Part { path, writable: true, separate: false }
    }

    pub const fn read_only(path: &'static str) -> Part {
        Part { path, writable: false, separate: false }
    }

    pub const fn separate(path: &'static str) -> Part {
        Part { path, writable: true, separate: true }
    }

    pub fn collection(&self) -> &'static str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn member<'a>(&self, owner: &'a Value, name: &str) -> Option<&'a Value> {
        tree::items(owner, self.path).iter().find(|member| is_named(member, name))
    }
}

pub fn is_named(member: &Value, name: &str) -> bool {
    tree::text(member, "name").eq_ignore_ascii_case(name)
}

/// A body on its way into the store.
pub struct Draft<'a> {
    pub store: &'a Store,
    pub address: &'a Address,
    /// Null for a new resource.
    pub old: &'a Value,
    pub body: &'a mut Value,
}

pub struct Kind {
    pub name: &'static str,
    pub create: Progress,
    pub update: Progress,
    pub delete: Progress,
    /// The top-level fields that PATCH changes. With `tags` alone it is immediate.
    pub patchable: &'static [&'static str],
    pub required: &'static [&'static str],
    /// Cannot change once set.
    pub fixed: &'static [&'static str],
    /// Keep their value when a PUT leaves them out.
    pub kept: &'static [&'static str],
    /// Set by the service, whatever a PUT says.
    pub computed: &'static [&'static str],
    /// Stored but never returned.
    pub withheld: &'static [&'static str],
    pub parts: &'static [Part],
    pub has_etag: bool,
    /// The error code for deleting one that another resource refers to. Without one it is allowed.
    pub in_use: Option<&'static str>,
    /// Applies the service's rules and defaults.
    pub admit: fn(&mut Draft) -> Result<()>,
    pub admit_delete: fn(&Store, &Address) -> Result<()>,
    /// Adds what the service works out at each read.
    pub decorate: fn(&Store, &mut Value),
}

pub const GENERIC: Kind = Kind {
    name: "",
    create: Progress::Immediate,
    update: Progress::Immediate,
    delete: Progress::Immediate,
    patchable: &["tags", "sku", "plan", "identity", "zones", "properties"],
    required: &[],
    fixed: &[],
    kept: &[],
    computed: &[],
    withheld: &[],
    parts: &[],
    has_etag: false,
    in_use: None,
    admit: |_| Ok(()),
    admit_delete: |_, _| Ok(()),
    decorate: |_, _| {},
};

const GROUP: Kind = Kind {
    name: GROUPS,
    delete: Progress::ResultUrl,
    patchable: &["tags", "managedBy"],
    required: &["location"],
    admit: |draft| {
        let name = draft.address.name();
        let allowed = |letter: char| letter.is_alphanumeric() || "-_.()".contains(letter);
        if name.chars().count() > 90 || name.ends_with('.') || !name.chars().all(allowed) {
            refuse!(400, "InvalidResourceGroup", "The resource group name '{name}' is not valid.");
        }
        Ok(())
    },
    ..GENERIC
};

static KINDS: &[Kind] = &[
    GROUP,
    compute::SCALE_SET,
    network::VIRTUAL_NETWORK,
    network::SUBNET,
    network::SECURITY_GROUP,
    network::PUBLIC_IP,
    network::NAT_GATEWAY,
    load_balancer::LOAD_BALANCER,
    load_balancer::BACKEND_POOL,
    fabric::CLUSTER,
    fabric::NODE_TYPE,
    fabric::APPLICATION_TYPE,
    fabric::APPLICATION_TYPE_VERSION,
    fabric::APPLICATION,
    fabric::SERVICE,
];

pub fn find(name: &str) -> &'static Kind {
    KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name)).unwrap_or(&GENERIC)
}

/// The type that embeds the type `name`, and where.
pub fn owner(name: &str) -> Option<(&'static Kind, &'static Part)> {
    let owner = find(name.rsplit_once('/')?.0);
    Some((owner, owner.parts.iter().find(|part| part.collection().eq_ignore_ascii_case(last_segment(name)))?))
}
