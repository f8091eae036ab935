//! Changes a stack's labels and drift policy, which are no part of its document.

use std::collections::HashMap;

use super::{ATTEMPTS, Author, check};
use crate::engine::{Engine, Error};
use crate::model::Path;
use crate::model::access::Preconditions;
use crate::model::stack::{DriftPolicy, Labels};
use crate::store::stacks::{Head, Settings};

pub struct SettingsChange {
    /// A null value removes its label.
    pub labels: Option<HashMap<String, Option<String>>>,
    /// Whether labels that are not mentioned stay.
    pub merges_labels: bool,
    pub drift_policy: Option<DriftPolicy>,
    pub preconditions: Preconditions,
}

impl Engine {
    /// Returns the stack as it is afterwards.
    pub async fn change_settings(&self, author: &Author, stack: &str, change: &SettingsChange) -> Result<Head, Error> {
        let _turn = self.turns.of(&author.project, stack).write_owned().await;
        for _ in 0..ATTEMPTS {
            let head = self.head(&author.project, stack).await?;
            if self.replayed(author).await?.is_some() {
                return Ok(head);
            }
            check(&change.preconditions, Some(&head.row.etag()))?;
            let settings = Settings {
                labels: change.applied_to(&head.row.labels)?,
                drift_policy: change.drift_policy.unwrap_or(head.row.drift_policy),
            };
            if self
                .stacks
                .change_settings(&author.project, &author.actor, &head.row, &settings, author.answer(&()))
                .await?
            {
                return self.head(&author.project, stack).await;
            }
        }
        Err(Error::Contended)
    }
}

impl SettingsChange {
    fn applied_to(&self, current: &Labels) -> Result<Labels, Error> {
        const MOST: usize = 64;
        const LONGEST: usize = 255;

        let Some(given) = &self.labels else { return Ok(current.clone()) };
        let mut labels = if self.merges_labels { current.clone() } else { Labels::new() };
        let path = || Path::default().key("labels");
        for (key, value) in given {
            if key.is_empty()
                || key.contains('=')
                || [Some(key), value.as_ref()].iter().flatten().any(|text| text.len() > LONGEST)
            {
                let rule = format!(
                    "a label's key is not empty and has no `=`; key and value are at most {LONGEST} bytes each"
                );
                return Err(Error::invalid(path(), rule));
            }
            match value {
                Some(value) => labels.insert(key.clone(), value.clone()),
                None => labels.remove(key),
            };
        }
        if labels.len() > MOST {
            return Err(Error::invalid(path(), format!("a stack has at most {MOST} labels")));
        }
        Ok(labels)
    }
}
