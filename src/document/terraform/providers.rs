//! `provider` blocks. An alias names a connection; of the settings, only those that say where resources go are used.

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Structure};
use itertools::Itertools;

use super::declaration::{Declarer, Kind};
use super::outline::{Item, Source};
use super::references::dotted;
use crate::document::expr::Str;
use crate::document::report::{check_name, quoted};

pub const SUBSCRIPTION: &str = "subscription_id";

/// What a resource or lookup takes from its provider.
#[derive(Default)]
pub struct Provider {
    /// The full name of the `provider` block, if there is one.
    pub block: Option<Str>,
    pub connection: Option<String>,
}

/// The setting that says where a provider's resources go. Apart from the subscription, it is a property's default.
fn home_setting(provider: &str) -> Option<&'static str> {
    match provider {
        "azurerm" | "azapi" => Some(SUBSCRIPTION),
        "google" | "google-beta" => Some("project"),
        "alicloud" => Some("region"),
        _ => None,
    }
}

impl<'a> Declarer<'a, '_> {
    pub fn provider(&mut self, block: &Block) -> Kind<'a> {
        let name = block.labels[0].as_str();
        let home = home_setting(name);
        let unused = block.body.iter().filter_map(|structure| match structure {
            Structure::Attribute(argument) => Some(argument.key.as_str()),
            Structure::Block(inner) => (!inner.body.is_empty()).then(|| inner.ident.as_str()),
        });
        let unused = unused.filter(|setting| Some(*setting) != home && !matches!(*setting, "alias" | "version"));
        if let settings @ [_, ..] = unused.take(20).map(quoted).collect_vec().as_slice() {
            let settings = settings.join(", ");
            self.report.warn(format!(
                "provider `{name}`: not used: {settings}. Credentials and endpoints come from the connection"
            ));
        }
        for argument in block.body.attributes() {
            if argument.has_key("for_each")
                || (argument.has_key("alias") && argument.value.as_str().is_none_or(|alias| check_name(alias).is_err()))
            {
                self.compiler
                    .fault(self.compiler.at(argument), "a provider needs a plain `alias`, and cannot have `for_each`");
            }
        }
        Kind::Provider(
            home.map(|home| (Str::from(home), self.compiler.optional(&block.body, home))).into_iter().collect(),
        )
    }

    /// The block that `name`, such as `azurerm` or `azurerm.west`, means in a module. One with no alias is inherited.
    fn find_provider(&self, module: usize, name: &str) -> Option<&'a Item<'a>> {
        let outline = self.outline;
        let searched = if name.contains('.') { 1 } else { usize::MAX };
        outline.lineage(module).take(searched).find_map(|module| {
            let own = outline.find(&format!("{}provider.{name}", outline.modules[module].prefix));
            own.or_else(|| outline.find(self.providers[module].get(name)?))
        })
    }

    fn named_provider(&mut self, module: usize, source: &Expression) -> Option<&'a Item<'a>> {
        let name = dotted(source);
        let found = name.as_ref().and_then(|name| self.find_provider(module, name));
        if found.is_none() && name.is_none_or(|name| name.contains('.')) {
            self.compiler.fault(self.compiler.at(source), "there is no `provider` block with this name and alias");
        }
        found
    }

    pub fn pass_providers(&mut self, call: &Item<'_>, block: &Block, child: usize) {
        let Some(argument) = block.body.get_attribute("providers") else { return };
        let Some(passed) = argument.value.as_object() else {
            self.compiler
                .fault(self.compiler.at(argument), "`providers` must be a map, such as `{ azurerm = azurerm.west }`");
            return;
        };
        for (key, value) in passed.iter() {
            let inner = match key {
                ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
                ObjectKey::Expression(name) => dotted(name),
            };
            let outer = self.named_provider(call.module, value.expr());
            self.providers[child].extend(inner.zip(outer.map(|outer| outer.name.clone())));
        }
    }

    pub fn provider_of(&mut self, item: &Item<'_>, block: &Block) -> Provider {
        let kind = block.labels[0].as_str();
        let found = match block.body.get_attribute("provider") {
            Some(argument) => self.named_provider(item.module, &argument.value),
            None => self.find_provider(item.module, kind.split('_').next().unwrap_or(kind)),
        };
        let Some(Item { name, source: Source::Provider { alias, .. }, .. }) = found else { return Provider::default() };
        Provider { block: Some(name.as_str().into()), connection: alias.map(str::to_owned) }
    }
}
