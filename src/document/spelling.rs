//! How each format spells the properties that types declare.

use std::borrow::Cow;

use heck::ToSnakeCase;

use super::expr::Dialect;
use crate::model::schema::{Block, Property, Shape};

impl Dialect {
    /// The property that a source means by `name`.
    pub fn find<'a>(self, block: &'a Block, name: &str) -> Option<&'a Property> {
        if self == Self::Native {
            return block.spelled(name);
        }
        let declared = block.properties.iter().find(|property| property.terraform.contains(&name));
        let regular = |spell: fn(&Property, &str) -> String| {
            block.properties.iter().filter(|property| property.terraform.is_empty()).find(|property| {
                let mut natives = [&property.name].into_iter().chain(property.aliases);
                natives.any(|native| native.get(..1) == name.get(..1) && spell(property, native) == name)
            })
        };
        declared.or_else(|| regular(|_, native| native.to_snake_case())).or_else(|| regular(block_name))
    }

    /// The property's usual name.
    pub fn spell(self, property: &Property) -> Cow<'static, str> {
        match (self, property.terraform) {
            (Self::Native, _) => property.name.into(),
            (Self::Terraform, [name, ..]) => (*name).into(),
            (Self::Terraform, []) if property.output => property.name.to_snake_case().into(),
            (Self::Terraform, []) => block_name(property, property.name).into(),
        }
    }

    /// The names of what a document may give in `block`.
    pub fn inputs(self, block: &Block) -> impl Iterator<Item = Cow<'static, str>> {
        block.inputs().map(move |property| self.spell(property))
    }

    /// A dotted path of native names, by the regular rule.
    pub fn respell(self, path: &str) -> String {
        match self {
            Self::Native => path.to_owned(),
            Self::Terraform => path.chars().fold(String::new(), |mut snake, letter| {
                snake.extend(letter.is_ascii_uppercase().then_some('_'));
                snake.push(letter.to_ascii_lowercase());
                snake
            }),
        }
    }
}

/// Terraform repeats a block under a singular name where Pulumi has a list under a plural one.
fn block_name(property: &Property, native: &str) -> String {
    let name = native.to_snake_case();
    if !matches!(&property.shape, Shape::List(list) if matches!(*list.item, Shape::Block(_))) {
        return name;
    }
    let endings = [("ies", "y"), ("sses", "ss"), ("ss", "ss"), ("s", "")];
    endings.iter().find_map(|(plural, one)| Some(format!("{}{one}", name.strip_suffix(plural)?))).unwrap_or(name)
}
