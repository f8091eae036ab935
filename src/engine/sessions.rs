//! Clients for connections, kept while their settings stay the same, and reads that share a call.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use moka::sync::Cache;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::clouds::Clouds;
use crate::model::connection::Connection;
use crate::model::{Account, CloudError, Driver, ErrorClass, Live, Purpose, Scope, Sighting, Target, Value};
use crate::plan::secrets::Secrets;
use crate::store::batch::{Batcher, Pace};

/// Steps that look within one gap of each other share a list. A look that follows a quiet spell does not wait.
const LOOKS: Pace = Pace { in_flight: 16, gap: Duration::from_millis(30), patience: Duration::ZERO };
const IDLE_LIMIT: Duration = Duration::from_secs(3600);
pub(super) const SIGHTINGS_BUFFERED: usize = 100;

pub(super) type Look = Result<Option<Live>, CloudError>;

pub(super) struct Sessions {
    clouds: Arc<Clouds>,
    local: Arc<Session>,
    open: Cache<(String, String), Arc<Session>>,
}

pub(super) struct Session {
    /// `None` for the types that have no cloud.
    pub connection: Option<Connection>,
    pub account: Arc<dyn Account>,
    looks: Mutex<HashMap<String, Arc<Batcher<Target, Look>>>>,
}

impl Sessions {
    pub fn new(clouds: Arc<Clouds>) -> Self {
        let local = Arc::new(Session::new(None, clouds.local()));
        Self { clouds, local, open: Cache::builder().time_to_idle(IDLE_LIMIT).build() }
    }

    /// The session for the connection called `name` among a project's `connections`.
    pub fn get(
        &self,
        project: &str,
        connections: &[Connection],
        name: Option<&str>,
    ) -> Result<Arc<Session>, CloudError> {
        let Some(name) = name else { return Ok(self.local.clone()) };
        let missing = || CloudError::permanent("ConnectionMissing", format!("the project has no connection `{name}`"));
        let connection = connections.iter().find(|connection| connection.name == name).ok_or_else(missing)?;
        let key = (project.to_owned(), name.to_owned());
        let open = || self.open.try_get_with_by_ref(&key, || self.connect(connection)).map_err(Arc::unwrap_or_clone);
        match open()? {
            session if session.connection.as_ref() == Some(connection) => Ok(session),
            _ => {
                let session = self.connect(connection)?;
                self.open.insert(key, session.clone());
                Ok(session)
            }
        }
    }

    fn connect(&self, connection: &Connection) -> Result<Arc<Session>, CloudError> {
        Ok(Arc::new(Session::new(Some(connection.clone()), self.clouds.account(connection)?)))
    }
}

impl Session {
    fn new(connection: Option<Connection>, account: Arc<dyn Account>) -> Self {
        Self { connection, account, looks: Mutex::default() }
    }

    pub fn scope(&self) -> Scope {
        self.connection.as_ref().map(|connection| connection.settings.scope()).unwrap_or_default()
    }

    pub fn account_name(&self) -> &str {
        self.connection.as_ref().map_or("", |connection| &connection.account)
    }

    /// The secrets in `values` and in the connection, any of which the cloud might echo.
    pub fn secrets<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Secrets {
        Secrets::of(values, self.connection.as_slice())
    }

    pub fn driver(&self, kind: &str) -> Result<Arc<dyn Driver>, CloudError> {
        let wrong =
            || CloudError::permanent("ConnectionMissing", format!("the connection is not for the cloud of {kind}"));
        self.account.driver(kind).ok_or_else(wrong)
    }

    /// A step's look at one object, by a call that begins after this one does.
    /// A step that is `alone` has nobody to share a call with, and does not wait for one.
    pub async fn look(&self, kind: &str, target: Target, alone: bool) -> Look {
        let driver = self.driver(kind)?;
        if alone || self.connection.is_none() {
            return observe(&*driver, &[target], Purpose::Step).await.remove(0);
        }
        let share = move |targets: Vec<Target>| {
            let driver = driver.clone();
            async move { observe(&*driver, &targets, Purpose::Step).await }
        };
        let batcher =
            self.looks.lock().entry(kind.to_owned()).or_insert_with(|| Arc::new(Batcher::new(LOOKS, share))).clone();
        batcher.call(target).await.unwrap_or_else(|abandoned| Err(unreported(abandoned.to_string())))
    }
}

fn unreported(message: String) -> CloudError {
    CloudError::new(ErrorClass::Transient, "NotRead", message)
}

/// One look for each target, in order.
pub(super) async fn observe(driver: &dyn Driver, targets: &[Target], purpose: Purpose) -> Vec<Look> {
    let (report, mut sightings) = mpsc::channel(SIGHTINGS_BUFFERED);
    let mut looks: Vec<_> = targets.iter().map(|_| None).collect();
    let collect = async {
        while let Some(sighting) = sightings.recv().await {
            if let Sighting::Target(index, look) = sighting {
                looks[index] = Some(look);
            }
        }
    };
    let (outcome, ()) = tokio::join!(async move { driver.observe(targets, purpose, &report).await }, collect);
    let error = outcome.err().unwrap_or_else(|| unreported("the cloud's answer left it out".to_owned()));
    looks.into_iter().map(|look| look.unwrap_or_else(|| Err(error.clone()))).collect()
}
