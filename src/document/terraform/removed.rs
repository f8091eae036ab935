//! `removed` blocks, which say what becomes of resources that have left the configuration.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use hcl_edit::structure::Block;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::declaration::Declarer;
use super::outline::Item;
use super::references::dotted;
use crate::document::report::quoted;

/// The resources and modules that are to be forgotten rather than deleted, by address without instance keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retained(pub(super) BTreeSet<String>);

impl Retained {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the resource is an instance of one of them, or is inside one.
    pub fn covers(&self, resource: &str) -> bool {
        static KEY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\[([0-9]+|"(\\.|[^"\\])*")\]"#).expect("the pattern is valid"));
        !self.is_empty() && {
            let address = KEY.replace_all(resource, "");
            address
                .match_indices('.')
                .map(|(end, _)| &address[..end])
                .chain([&*address])
                .any(|own| self.0.contains(own))
        }
    }
}

impl Declarer<'_, '_> {
    /// The address to retain, if the block asks for that. Deleting is what happens anyway.
    pub fn removed(&mut self, item: &Item<'_>, block: &Block) -> Option<String> {
        let compiler = &mut self.compiler;
        compiler.allow_only(&block.body, &["from"], &["lifecycle"]);
        let lifecycles: Vec<_> = block.body.get_blocks("lifecycle").map(|lifecycle| &lifecycle.body).collect();
        let destroy = match lifecycles[..] {
            [settings] if settings.has_attribute("destroy") => {
                compiler.allow_only(settings, &["destroy"], &[]);
                compiler.switch(settings, "destroy")
            }
            // Terraform would delete and OpenTofu would not, so neither is assumed.
            _ => {
                compiler.fault(item.at, "a `removed` block needs one `lifecycle` block that sets `destroy`");
                None
            }
        };
        let from = block.body.get_attribute("from").and_then(|from| dotted(&from.value));
        let Some(from) = from.filter(|from| is_address(from)) else {
            compiler
                .fault(item.at, "`from` must be a resource or a module with no index, such as `azurerm_subnet.web`");
            return None;
        };
        let address = format!("{}{from}", self.outline.modules[item.module].prefix);
        if self.outline.find(&address).is_some() {
            compiler.fault(item.at, format!("{} is removed, but is still declared", quoted(&from)));
        }
        (destroy == Some(false)).then_some(address)
    }
}

/// Any number of `module.NAME`, and perhaps then `TYPE.NAME`.
fn is_address(text: &str) -> bool {
    match text.split('.').collect::<Vec<_>>().as_chunks() {
        ([modules @ .., _], []) => modules.iter().all(|[word, _]| *word == "module"),
        _ => false,
    }
}
