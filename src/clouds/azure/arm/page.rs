//! A page of a collection. Its items stay text until they are wanted, since most of a large list is passed over.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::Json;

/// Not every provider keeps to one letter case.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    #[serde(alias = "Value")]
    value: Option<Vec<Box<RawValue>>>,
    #[serde(alias = "NextLink", alias = "nextlink")]
    next_link: Option<String>,
}

pub struct Item<'page>(&'page RawValue);

impl Page {
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.value.iter().flatten().map(|text| Item(text))
    }

    pub fn next_link(&self) -> Option<&str> {
        self.next_link.as_deref().filter(|link| !link.is_empty())
    }
}

impl Item<'_> {
    pub fn id(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Identified {
            #[serde(alias = "Id", alias = "ID")]
            id: String,
        }

        Identified::deserialize(self.0).ok().map(|item| item.id)
    }

    pub fn body(&self) -> Json {
        Json::deserialize(self.0).unwrap_or_default()
    }
}
