//! The vocabulary that every layer shares, and the contract that a resource type fulfils.
//!
//! A type has two halves. Its [`ResourceType`] is plain data, from which validation, diffs, masking, the OpenAPI
//! document and the reference pages follow. Its [`Driver`] talks to the cloud.

pub mod access;
mod catalogue;
mod cloud_error;
mod conform;
pub mod connection;
mod driver;
pub mod event;
mod fault;
mod hint;
pub mod operation;
mod options;
mod path;
mod resource_type;
mod rule;
pub mod schema;
pub mod stack;
mod value;
mod value_format;
pub(crate) mod word;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

pub use catalogue::Catalogue;
pub use cloud_error::{CloudError, ErrorClass};
pub use driver::*;
pub use fault::{Fault, Position};
pub use hint::{nearest, suggestion};
pub use options::{Options, Timeouts};
pub use path::{Path, Segment};
pub use resource_type::*;
pub use rule::{Rule, View};
pub use value::{Map, Number, SECRET, UNKNOWN, Value, exact_integer};

/// Plain JSON: what clouds and API clients see.
pub type Json = serde_json::Value;
pub type Object = serde_json::Map<String, Json>;

/// What RFC 3986 escapes in a part of a URL.
pub const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The limits that the manual states.
pub mod limits {
    pub const REQUEST_BYTES: usize = 8 << 20;
    pub const RESOURCES_PER_STACK: usize = 10_000;
    pub const NESTING: usize = 64;
    /// The paths in one resource's `ignoreChanges` or `replaceOnChanges`.
    pub const OPTION_PATHS: usize = 256;
    /// The rounds in which a plan may find more that must be deleted first. Each decides the whole stack again.
    pub const PLAN_ROUNDS: usize = 16;
    /// A reply lists this many. Looking for more helps nobody, and costs time.
    pub const FAULTS: usize = 200;
    /// An operation keeps this many; the rest are dropped.
    pub const WARNINGS: usize = 1000;
}
