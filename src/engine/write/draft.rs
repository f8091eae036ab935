//! A write on its way to a plan: as much of the stack as it concerns, and what that should become.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;
use uuid::Uuid;

use super::{Edit, WriteOptions, check};
use crate::document::{self, Context, Definition, Document, Frame, Lookup, Parsed, Pins, Source};
use crate::engine::{Engine, Error, compute, resource_etag};
use crate::model::connection::Connection;
use crate::model::stack::Plan;
use crate::model::{Fault, Json, Path, limits};
use crate::plan::tracked::Tracked;
use crate::plan::{self, Consent, Focus, Forecast, Sight, listed};
use crate::store::stacks::Head;

/// From this many resources on, planning takes long enough to hold up other requests.
const HEAVY: usize = 50;

pub(super) struct Draft<'w> {
    pub engine: &'w Engine,
    pub project: &'w str,
    pub stack: &'w str,
    pub edit: &'w Edit,
    pub options: &'w WriteOptions,
    pub head: Option<Head>,
    pub connections: Arc<[Connection]>,
    pub tracked: Vec<Tracked>,
    /// Whether `tracked` is all of the stack.
    whole: bool,
    /// For a single-resource write, only that resource.
    pub document: Document,
    /// The resource that a patch comes to.
    patched: Option<Parsed>,
    pins: Pins,
}

/// What planning came to, or what it needs first.
enum Attempt<T> {
    Done(T),
    Lookups(BTreeSet<Lookup>),
    WholeStack,
}

impl Edit {
    fn resource(&self) -> Option<&str> {
        match self {
            Self::Resource { name, .. } | Self::Patch { name, .. } | Self::Remove { name } => Some(name),
            Self::Document { .. } | Self::Rollback { .. } | Self::Destroy => None,
        }
    }
}

impl From<document::ParseError> for Error {
    fn from(error: document::ParseError) -> Self {
        match error {
            document::ParseError::Syntax(faults) => Self::Syntax(faults),
            document::ParseError::Limit(fault) => Self::Invalid(vec![fault]),
        }
    }
}

impl<'w> Draft<'w> {
    pub async fn load(
        engine: &'w Engine,
        project: &'w str,
        stack: &'w str,
        edit: &'w Edit,
        options: &'w WriteOptions,
    ) -> Result<Self, Error> {
        let (head, connections) =
            tokio::try_join!(engine.stacks.head(project, stack), engine.store.connections(project))?;
        let pins = head.as_ref().filter(|_| !options.refresh_lookups).map(Head::pins).unwrap_or_default();
        let (tracked, whole, document) = (Vec::new(), head.is_none(), Document::default());
        let mut draft = Self {
            engine,
            project,
            stack,
            edit,
            options,
            head,
            connections,
            tracked,
            whole,
            document,
            patched: None,
            pins,
        };

        if draft.head.is_none() && !matches!(edit, Edit::Document { .. } | Edit::Resource { .. }) {
            return Err(Error::no_stack(stack));
        }
        match edit.resource() {
            Some(name) => draft.load_around(name).await?,
            None => {
                check(&options.preconditions, draft.head.as_ref().map(|head| head.row.etag()).as_deref())?;
                draft.load_whole().await?;
            }
        }
        draft.lower().await?;
        draft.document.frame.still_retained = draft.still_retained();
        Ok(draft)
    }

    async fn load_whole(&mut self) -> Result<(), Error> {
        if let Some(head) = self.head.as_ref().filter(|_| !self.whole) {
            self.tracked = self.engine.stacks.all_tracked(head.row.id).await?;
            self.whole = true;
        }
        Ok(())
    }

    async fn load_around(&mut self, name: &str) -> Result<(), Error> {
        if let Some(head) = &self.head {
            if head.frame.terraform {
                return Err(Error::ManagedBySource);
            }
            let stacks = &self.engine.stacks;
            if let Edit::Patch { patch, .. } = self.edit {
                let stored = stacks.tracked_by_name(head.row.id, &[name]).await?.pop().filter(|stored| stored.declared);
                self.patched = Some(patched(stored.ok_or_else(|| Error::no_resource(name))?.definition, patch)?);
            }
            let mentions = self.parsed().map(Parsed::mentions).unwrap_or_default();
            let mut others: Vec<_> = mentions.iter().map(String::as_str).collect();
            self.tracked = stacks.neighbourhood(head.row.id, name, &others).await?;
            // A name that is no resource may be a variable, which may read any resource that the frame does.
            if !head.frame.references.is_empty() && others.iter().any(|other| self.stored(other).is_none()) {
                others.extend(head.frame.references.iter().map(String::as_str));
                self.tracked = stacks.neighbourhood(head.row.id, name, &others).await?;
            }
        }
        let removing = matches!(self.edit, Edit::Remove { .. });
        let stored = self.stored(name).filter(|stored| stored.declared || removing);
        if removing && stored.is_none() {
            return Err(Error::no_resource(name));
        }
        check(&self.options.preconditions, stored.map(|stored| resource_etag(stored.id, stored.revision)).as_deref())
    }

    fn stored(&self, name: &str) -> Option<&Tracked> {
        self.tracked.iter().find(|tracked| tracked.name == name)
    }

    fn parsed(&self) -> Option<&Parsed> {
        match self.edit {
            Edit::Document { body: parsed, .. } | Edit::Resource { body: parsed, .. } => Some(parsed),
            _ => self.patched.as_ref(),
        }
    }

    fn declared(&self) -> BTreeMap<&str, &Definition> {
        let declared = self.tracked.iter().filter(|tracked| tracked.declared);
        declared.map(|tracked| (tracked.name.as_str(), &tracked.definition)).collect()
    }

    async fn lower(&mut self) -> Result<(), Error> {
        match (self.edit, &self.head) {
            (Edit::Rollback { revision }, Some(head)) => {
                let document = self.engine.stacks.document(head.row.id, *revision).await?;
                self.document = document.ok_or_else(|| Error::NotFound("revision", revision.to_string()))?;
                self.pins.extend(self.document.frame.pins.clone());
            }
            (Edit::Remove { .. }, Some(head)) => self.document.frame = head.frame.clone(),
            _ => {}
        }
        while let Some(mut document) = self.parsed().map(|parsed| self.lowered(parsed)) {
            let wanted = std::mem::take(&mut document.wanted);
            self.document = document;
            if !self.whole && self.renames() {
                self.load_whole().await?;
            } else if wanted.is_empty() {
                break;
            } else {
                self.pin(wanted).await?;
            }
        }
        Ok(())
    }

    /// A `removed` block holds until its resources are forgotten or declared again, whatever is written meanwhile.
    fn still_retained(&self) -> BTreeSet<String> {
        let Some(head) = &self.head else { return BTreeSet::new() };
        let Document { resources, frame, .. } = &self.document;
        let leaving = self.tracked.iter().filter(|tracked| !tracked.declared).map(|tracked| &tracked.name);
        let unmentioned = leaving.filter(|name| !resources.contains_key(*name) && !frame.retained.covers(name));
        unmentioned.filter(|name| head.frame.retains(name)).cloned().collect()
    }

    fn lowered(&self, parsed: &Parsed) -> Document {
        let blank = Frame::default();
        let context = Context {
            catalogue: &self.engine.catalogue,
            project: self.project,
            stack: self.stack,
            resources: &self.declared(),
            frame: self.head.as_ref().map_or(&blank, |head| &head.frame),
            pins: &self.pins,
        };
        match self.edit {
            Edit::Resource { name, literal, .. } => parsed.lower_resource(name, *literal, &context),
            Edit::Patch { name, .. } => parsed.lower_resource(name, false, &context),
            _ => compute(matches!(self.edit, Edit::Document { heavy: true, .. }), || parsed.lower(&context)),
        }
    }

    async fn pin(&mut self, wanted: BTreeSet<Lookup>) -> Result<(), Error> {
        self.engine.pin(self.project, &self.connections, wanted, &mut self.pins).await
    }

    /// Whether a single resource comes with aliases under a name that the stack does not have.
    fn renames(&self) -> bool {
        self.document
            .resources
            .iter()
            .any(|(name, definition)| !definition.options.aliases.is_empty() && self.stored(name).is_none())
    }

    /// Plans, fetching whatever planning turns out to need, and hands a sound plan to `conclude`.
    pub async fn forecast<T>(
        &mut self,
        sight: Sight<'_>,
        conclude: impl Fn(&Self, Forecast<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        loop {
            let heavy = self.tracked.len().max(self.document.resources.len()) >= HEAVY;
            match compute(heavy, || self.attempt(sight, &conclude))? {
                Attempt::Done(result) => return Ok(result),
                Attempt::Lookups(wanted) => self.pin(wanted).await?,
                Attempt::WholeStack => self.load_whole().await?,
            }
        }
    }

    fn attempt<T>(
        &self,
        sight: Sight<'_>,
        conclude: impl Fn(&Self, Forecast<'_>) -> Result<T, Error>,
    ) -> Result<Attempt<T>, Error> {
        let desired = self.desired()?;
        let no_outputs = BTreeMap::new();
        // Asking for a deletion is consent to it.
        let consent = match self.edit {
            Edit::Destroy => &Consent { all: true, ..Consent::default() },
            Edit::Remove { name } => &Consent { all: false, names: [name.clone()].into() },
            _ => &self.options.consent,
        };
        let mut forecast = plan::plan(&plan::Request {
            catalogue: &self.engine.catalogue,
            connections: &self.connections,
            tracked: &self.tracked,
            desired: &desired,
            outputs: if self.edit.resource().is_some() { &no_outputs } else { &self.document.frame.outputs },
            pins: &self.pins,
            focus: self.edit.resource().map_or(Focus::All, Focus::One),
            consent,
            retain: self.options.retain,
            frame: &self.document.frame,
            sight,
            new_id: &Uuid::now_v7,
        });
        if !self.whole && self.reaches_further(&forecast) {
            return Ok(Attempt::WholeStack);
        }
        self.refuse_faults(std::mem::take(&mut forecast.faults))?;
        if !forecast.wanted.is_empty() {
            return Ok(Attempt::Lookups(forecast.wanted));
        }
        if !forecast.conflicts.is_empty() {
            return Err(Error::InUse(forecast.conflicts.join("; ")));
        }
        conclude(self, forecast).map(Attempt::Done)
    }

    pub fn next_revision(&self) -> i32 {
        self.head.as_ref().map_or(1, |head| head.row.revision + 1)
    }

    fn desired(&self) -> Result<BTreeMap<&str, &Definition>, Error> {
        let written = self.document.resources.iter().map(|(name, definition)| (name.as_str(), definition));
        let Some(name) = self.edit.resource() else { return Ok(written.collect()) };

        let mut desired = self.declared();
        let leaving = match self.document.resources.get(name) {
            Some(_) if self.stored(name).is_some() => None,
            Some(definition) => {
                definition.options.aliases.iter().map(String::as_str).find(|alias| desired.contains_key(alias))
            }
            None => matches!(self.edit, Edit::Remove { .. }).then_some(name),
        };
        if let Some(leaving) = leaving {
            desired.remove(leaving);
            let users = desired.iter().filter(|(_, definition)| definition.references.contains(leaving));
            let users: Vec<_> = users.map(|(user, _)| *user).collect();
            if !users.is_empty() {
                return Err(Error::InUse(format!("`{leaving}` is referred to by {}", listed(&users))));
            }
            if self.document.frame.references.contains(leaving) {
                return Err(Error::InUse(format!("`{leaving}` is referred to by the stack's outputs or variables")));
            }
        }
        desired.extend(written);
        Ok(desired)
    }

    /// Whether a single-resource write has effects that its neighbourhood cannot show: it changes other resources,
    /// replaces something, or might close a cycle.
    fn reaches_further(&self, forecast: &Forecast<'_>) -> bool {
        forecast.decisions.iter().any(|decision| {
            let refers_anew = decision.tracked.zip(decision.definition).is_some_and(|(tracked, definition)| {
                !definition.references.is_subset(&tracked.definition.references)
                    && (!tracked.steps.is_empty()
                        || self.tracked.iter().any(|other| other.definition.references.contains(decision.name)))
            });
            Some(decision.name) != self.edit.resource()
                || decision.action == crate::model::operation::Action::Replace
                || refers_anew
        })
    }

    fn refuse_faults(&self, planned: Vec<Fault>) -> Result<(), Error> {
        let unmet = self.document.expectations.iter().filter(|expected| {
            let connection = self.connections.iter().find(|connection| connection.name == expected.connection);
            connection.is_some_and(|connection| !connection.settings.scope().home.eq_ignore_ascii_case(&expected.home))
        });
        let found =
            self.document.faults.iter().cloned().chain(unmet.map(|expected| expected.otherwise.clone())).chain(planned);
        let located = found.take(limits::FAULTS).map(|fault| match self.parsed() {
            Some(parsed) => parsed.locate(&self.document, fault),
            None => fault,
        });
        let mut faults: Vec<_> = located.collect();
        faults.sort_by(|a, b| {
            (&a.file, a.line, a.column, &a.path, &a.message).cmp(&(&b.file, b.line, b.column, &b.path, &b.message))
        });
        faults.dedup();
        if faults.is_empty() { Ok(()) } else { Err(Error::Invalid(faults)) }
    }

    /// The frame to store: the document's, with the lookups that planning pinned.
    pub fn frame(&self, forecast: &Forecast<'_>) -> Frame {
        let is_late = |key: &String| {
            !self.options.refresh_lookups && self.head.as_ref().is_some_and(|head| head.late_pins.contains_key(key))
        };
        let used = forecast
            .used
            .iter()
            .filter(|key| !is_late(key))
            .filter_map(|key| Some((key.clone(), self.pins.get(key)?.clone())));
        let mut frame = self.document.frame.clone();
        frame.pins.extend(used);
        frame
    }

    pub fn warnings(&self, forecast: &Forecast<'_>) -> Vec<String> {
        self.document.warnings.iter().chain(&forecast.warnings).take(limits::WARNINGS).cloned().collect()
    }

    pub fn plan(&self, forecast: &Forecast<'_>) -> Plan {
        let frame = self.frame(forecast);
        Plan {
            revises: self.reframes(&frame) || self.revises_resources(forecast),
            digest: self.digest(frame),
            changes: forecast.changes(),
            renames: forecast.renames(),
            warnings: self.warnings(forecast),
        }
    }

    /// Keyed, since the document may hold secrets.
    pub fn digest(&self, frame: Frame) -> String {
        let revision = self.head.as_ref().map(|head| (head.row.id, head.row.revision));
        // That set shrinks as steps end, which changes nothing that was planned.
        let frame = Frame { still_retained: BTreeSet::new(), ..frame };
        let planned = (self.project, self.stack, revision, self.edit.resource(), &self.document.resources, frame);
        hex::encode(self.engine.store.digest(&serde_json::to_vec(&planned).unwrap_or_default()))
    }
}

/// The resource as it reads back, with the patch merged in. Masked secrets that the patch leaves are restored later.
fn patched(stored: Definition, patch: &Json) -> Result<Parsed, Error> {
    if !patch.is_object() {
        return Err(Error::invalid(Path::default(), "a merge patch must be an object"));
    }
    let mut resource =
        json!({ "type": stored.kind, "properties": stored.written.properties, "options": stored.written.options });
    json_patch::merge(&mut resource, patch);
    Ok(document::parse(Source::Json(resource.to_string().into()))?)
}
