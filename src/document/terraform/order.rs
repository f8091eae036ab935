//! What is known of declarations before any is evaluated: their order, and which of their parts are secret.

use std::collections::HashMap;

use super::declaration::{Declaration, Kind, Repeat};
use super::outline::Outline;
use crate::document::eval::Machine;
use crate::document::expr::{Expr, Form, Level, Str};
use crate::document::functions::OBJECT;
use crate::document::graph::{self, Order};
use crate::document::secrets::{Marks, Role, Traced, Tracer};

pub struct Index<'a> {
    declarations: &'a [Declaration<'a>],
    outline: &'a Outline<'a>,
    by_name: HashMap<&'a str, usize>,
    /// For each called module, the declaration of its instances.
    instances: HashMap<usize, usize>,
}

impl<'a> Index<'a> {
    pub fn new(declarations: &'a [Declaration<'a>], outline: &'a Outline<'a>) -> Self {
        let by_name = declarations.iter().enumerate().map(|(index, own)| (&*own.name, index)).collect();
        let instances = declarations.iter().enumerate().filter_map(|(index, own)| match own.kind {
            Kind::Instances { child, .. } => Some((child, index)),
            _ => None,
        });
        Self { declarations, outline, by_name, instances: instances.collect() }
    }

    pub fn order(&self) -> Order {
        let mut needs = vec![Vec::new(); self.declarations.len()];
        // By module: the declaration that stands for all its outputs, and the one for all its resources.
        let (mut outputs, mut resources) = (HashMap::<_, usize>::new(), HashMap::new());
        for (index, own) in self.declarations.iter().enumerate() {
            for expr in own.expressions() {
                expr.each_name(|name| needs[index].extend(self.by_name.get(&**name)));
            }
            needs[index].extend(self.instances.get(&own.module));
            let provider = match &own.kind {
                Kind::Resource(resource) => resource.provider.block.as_ref(),
                Kind::Data(data) => data.provider.block.as_ref(),
                _ => None,
            };
            needs[index].extend(provider.and_then(|name| self.by_name.get(&**name)));
            // A call's declarations come before those of its module.
            let whole = match &own.kind {
                Kind::Output(_) => outputs.get(&own.module),
                Kind::Resource(_) | Kind::Resources(_) => resources.get(&own.module),
                _ => None,
            };
            if let Some(whole) = whole {
                needs[*whole].push(index);
            }
            if let Kind::Outputs(child) | Kind::Resources(child) = own.kind {
                needs[index].extend(self.instances.get(&child));
                let wholes = if matches!(own.kind, Kind::Outputs(_)) { &mut outputs } else { &mut resources };
                wholes.insert(child, index);
            }
        }
        graph::order(&needs)
    }

    pub fn trace(&self, machine: &mut Machine<'_>) -> HashMap<Str, Marks> {
        let mut tracer = Tracer::new(machine);
        for own in self.declarations {
            let each = each_of(own);
            match &own.kind {
                Kind::Resource(resource) => {
                    tracer.properties(resource.kind, Traced { expr: &resource.properties, each })
                }
                Kind::Data(data) => tracer.trace(Traced { expr: &data.arguments, each }, &[], Role::Name),
                Kind::Provider(settings) => tracer.trace(settings.into(), &[], Role::Name),
                Kind::Import { to, id, .. } => {
                    [&to.0, id].into_iter().for_each(|expr| tracer.trace(Traced { expr, each }, &[], Role::Name))
                }
                _ => {}
            }
            if let Some(expr) = own.repeat().and_then(Repeat::expr) {
                tracer.trace(expr.into(), &[], Role::Name);
            }
        }
        let outputs = self.outputs_as_read();
        tracer.finish(|name| {
            let own = &self.declarations[*self.by_name.get(name)?];
            match &own.kind {
                Kind::Variable { value, .. } => {
                    Some(Traced { expr: value, each: self.call_of(own.module).and_then(each_of) })
                }
                Kind::Local(value) => Some(value.into()),
                _ => outputs.get(name).map(Traced::from),
            }
        })
    }

    fn call_of(&self, module: usize) -> Option<&'a Declaration<'a>> {
        self.instances.get(&module).map(|index| &self.declarations[*index])
    }

    /// Each output of a called module in the shape that its caller reads it in.
    fn outputs_as_read(&self) -> HashMap<&'a str, Expr> {
        let shaped = |own: &'a Declaration<'a>| {
            let (Kind::Output(value), call) = (&own.kind, self.call_of(own.module)?) else { return None };
            let name = own.name.strip_prefix(&self.outline.modules[own.module].prefix)?.strip_prefix("output.")?;
            let instance: Expr = [(Str::from(name), value.clone())].into_iter().collect();
            // A loop over nothing: to the tracer, a map that has the instance under any key.
            let any = || {
                let turn = Expr::list(vec![Expr::Null, instance.clone()]);
                let pairs = Expr::call(Form::For, vec![Expr::Local(Level::MAX - 2), Expr::Null, true.into(), turn]);
                Expr::call(&OBJECT, vec![pairs])
            };
            Some((&*own.name, if call.item.is_repeated() { any() } else { instance.clone() }))
        };
        self.declarations.iter().filter_map(shaped).collect()
    }
}

fn each_of<'a>(declaration: &'a Declaration<'_>) -> Option<&'a Expr> {
    if let Some(Repeat::Each(expr, _)) = declaration.repeat() { Some(expr) } else { None }
}
