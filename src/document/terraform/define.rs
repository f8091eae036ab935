//! Makes a [`Definition`] of each instance of a resource, and a value of each instance of a data source.

use super::adapt::adapt;
use super::declaration::Declaration;
use super::expression::INSTANCE;
use super::lower::{Lowering, weight_of};
use super::moves::subscript;
use super::outline::Item;
use super::providers::{Provider, SUBSCRIPTION};
use super::resource::{Data, Resource};
use super::written;
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Dialect, Expr, Str};
use crate::document::native::{Hidden, timeouts};
use crate::document::report::{check_name, quoted, too_many_resources};
use crate::document::secrets::conceal;
use crate::document::{Definition, Expectation, Written};
use crate::model::connection::Cloud;
use crate::model::schema::Block;
use crate::model::{Json, Options, Path, limits};

impl<'a> Lowering<'a> {
    pub fn resource(&mut self, own: &Declaration<'a>, resource: &Resource<'a>, instance: usize) -> Expr {
        let (item, kind) = (own.item, resource.kind);
        let expansion = self.expand(item, &resource.repeat);
        if self.resources.len() + expansion.entries.len() > limits::RESOURCES_PER_STACK {
            self.fault(Path::default().key("resources"), item.at, too_many_resources());
            return Expr::Unknown;
        }
        let dependencies = self.dependencies(instance, &expansion, &resource.depends_on);
        // Each instance gets its own copy of these.
        let ignored = resource.options.ignore_changes.iter().map(Path::to_string);
        let weight = weight_of(&dependencies) + weight_of(ignored);
        self.machine.spend(weight);
        let default = self.use_provider(item, &resource.provider, kind.cloud, &kind.schema);
        let (block, mut values) = (self.address(own, instance), Vec::new());
        for entry in &expansion.entries {
            let name = format!("{block}{}", subscript(&entry.0).unwrap_or_default());
            if !self.machine.spend(weight) {
                return Expr::Unknown;
            }
            if let Err(message) = check_name(&name) {
                self.fault(item.path(), item.at, format!("{} is the resource's name, and {message}", quoted(&name)));
                return Expr::Unknown;
            }
            self.check(item, &resource.checks, entry);
            let given = self.machine.eval_with(INSTANCE, entry.clone(), &resource.timeouts);
            let timeouts = self.known(item, "`timeouts`", &given, timeouts).unwrap_or_default();
            self.report_failures(item, item.at);

            let properties = self.properties(&name, resource, entry, default.as_ref());
            let written = Written { properties: written::render(&properties), options: Json::Null };
            let mut references = dependencies.clone();
            let properties = self.machine.close(properties, &mut references);
            self.machine.declared.insert(name.as_str().into(), properties.clone());
            values.push(Expr::resource(&name, kind.token, Dialect::Terraform));
            let definition = Definition {
                kind: kind.token.to_owned(),
                properties,
                options: Options { timeouts, ..resource.options.clone() },
                references,
                name_stem: own.name.rsplit('.').next().map(str::to_owned),
                written,
                hidden: Hidden::default(),
            };
            self.places.resources.insert(name.clone(), resource.spot.clone());
            self.resources.insert(name, definition);
        }
        let mut holder = instance;
        while let Some(caller) = self.instances[holder].caller {
            self.instances[holder].resources.extend_from_slice(&values);
            holder = caller;
        }
        expansion.gather(values)
    }

    fn properties(
        &mut self,
        name: &str,
        resource: &Resource<'_>,
        entry: &(Expr, Expr),
        default: Option<&(Str, Expr)>,
    ) -> Expr {
        let schema = &resource.kind.schema;
        let given = self.machine.eval_with(INSTANCE, entry.clone(), &resource.properties);
        for failure in self.machine.take_failures() {
            let (at, path) = resource.spot.find(&failure.path);
            let path = Path::of_resource(name).key("properties").join(&path);
            self.fault(path, failure.at.unwrap_or(at), failure.message);
        }
        if !self.machine.spend(given.measure().weight / 2) {
            return Expr::Unknown;
        }
        conceal(schema, &with_default(adapt(schema, &given), default))
    }

    pub fn data(&mut self, own: &Declaration<'a>, data: &Data<'a>) -> Expr {
        let expansion = self.expand(own.item, &data.repeat);
        let default = self.use_provider(own.item, &data.provider, Some(data.kind.cloud), &data.kind.schema);
        let connection = data.provider.connection.clone().map_or(Expr::Null, Expr::from);
        let look_up = |entry: &(Expr, Expr)| {
            self.check(own.item, &data.checks, entry);
            let arguments = self.machine.eval_with(INSTANCE, entry.clone(), &data.arguments);
            let arguments = with_default(adapt(&data.kind.schema, &arguments), default.as_ref());
            self.machine.invoke(vec![data.kind.token.into(), connection.clone(), arguments, true.into()])
        };
        expansion.gather(expansion.entries.iter().map(look_up).collect::<Vec<_>>())
    }

    /// Notes the subscription that the provider expects, or gives the property that it has a default for.
    fn use_provider(
        &mut self,
        item: &Item<'_>,
        provider: &Provider,
        cloud: Option<Cloud>,
        schema: &Block,
    ) -> Option<(Str, Expr)> {
        let (settings, at) = self.providers.get(provider.block.as_ref()?)?.clone();
        let (setting, value) = settings.members().ok()?.iter().find(|(_, value)| !value.is_null())?;
        if &**setting != SUBSCRIPTION {
            return schema.property(setting).is_some_and(|own| !own.output).then(|| (setting.clone(), value.clone()));
        }
        let home = self.known(item, "the provider's `subscription_id`", value.unmarked().0, Expr::text)?.to_string();
        let connection = provider.connection.clone().unwrap_or(cloud?.to_string());
        if !home.is_empty() {
            self.expectations.entry((connection.clone(), home.clone())).or_insert_with(|| {
                let message =
                    format!("`{SUBSCRIPTION}` is not the subscription of the connection {}", quoted(&connection));
                let otherwise = self.sources.fault(Path::default().key("provider").key(SUBSCRIPTION), at, message);
                Expectation { connection, home, otherwise }
            });
        }
        None
    }

    /// Applies `import` and `moved` blocks, now that every resource is there.
    pub fn finish_options(&mut self) {
        for (address, id, at) in std::mem::take(&mut self.imports) {
            let message = match self.resources.get_mut(&address).map(|resource| resource.options.import.replace(id)) {
                Some(None) => continue,
                None if self.undecided.is_some() => continue,
                Some(Some(_)) => "is imported twice",
                None => "is not a resource of this configuration",
            };
            self.fault(Path::default().key("import"), at, format!("{} {message}", quoted(&address)));
        }
        let names: Vec<_> = self.resources.keys().cloned().collect();
        for name in &names {
            let is_free = |former: &String| names.binary_search(former).is_err();
            let mut former = if self.machine.is_exhausted() { Vec::new() } else { self.moves.former(name) };
            self.machine.spend(former.len() * former.len() * NODE_WEIGHT);
            former.retain(is_free);
            let Some(resource) = self.resources.get_mut(name) else { continue };
            resource.options.aliases = former;
            resource.written.options = written::options(&resource.options);
            let aliases = &mut resource.options.aliases;
            aliases.extend(self.moves.implied(name).filter(|implied| !aliases.contains(implied)));
        }
    }
}

fn with_default(properties: Expr, default: Option<&(Str, Expr)>) -> Expr {
    match (&properties, default) {
        (Expr::Map(members), Some((key, value))) if members.get(key).is_none_or(|given| *given == "".into()) => {
            members.iter().chain([(key, value)]).map(|(key, value)| (key.clone(), value.clone())).collect()
        }
        _ => properties,
    }
}
