//! A connection on the wire: its settings, flat beside its name, with credentials masked.

use std::borrow::Cow;

use axum::extract::{FromRequest, Request};
use serde::{Deserialize, Serialize};
use utoipa::openapi::schema::{Discriminator, ObjectBuilder, OneOfBuilder, Schema, Type};
use utoipa::openapi::{Ref, RefOr};
use utoipa::{PartialSchema, ToSchema};

use crate::api::Problem;
use crate::api::json::{JsonBody, typed};
use crate::model::connection::{AlicloudSettings, AzureSettings, Cloud, Connection, GcpSettings, Settings};
use crate::model::{Fault, Json, Path, SECRET};

/// One shape for both directions, so that a reply can be edited and sent back.
#[derive(Serialize)]
pub struct ConnectionBody {
    pub name: Option<String>,
    #[serde(flatten)]
    settings: Settings,
}

/// In two steps, since serde loses the path of a fault inside a tagged union.
impl<S: Send + Sync> FromRequest<S> for ConnectionBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Tagged {
            name: Option<String>,
            cloud: Cloud,
            #[serde(flatten)]
            fields: Json,
        }

        let JsonBody(Tagged { name, cloud, fields }) = JsonBody::from_request(request, state).await?;
        let settings = match cloud {
            Cloud::Azure => Settings::Azure(typed(fields)?),
            Cloud::Gcp => Settings::Gcp(typed(fields)?),
            Cloud::Alicloud => Settings::Alicloud(typed(fields)?),
        };
        Ok(Self { name, settings })
    }
}

impl ConnectionBody {
    pub fn masked(Connection { name, mut settings, .. }: Connection) -> Self {
        for (_, credential) in settings.credentials_mut() {
            credential.0 = SECRET.to_owned();
        }
        Self { name: Some(name), settings }
    }

    /// The settings, with each `[secret]` replaced by what `stored` has in the same field.
    pub fn unmasked(&self, stored: Option<&Connection>) -> Result<Settings, Problem> {
        let mut settings = self.settings.clone();
        // New endpoints would be sent a credential that the author does not know.
        let mut stored = stored.map(|old| old.settings.clone()).filter(|old| old.has_same_endpoints(&settings));
        let stored = stored.as_mut().map(Settings::credentials_mut).unwrap_or_default();

        let mut faults = Vec::new();
        for (field, credential) in settings.credentials_mut().into_iter().filter(|(_, sent)| sent.0 == SECRET) {
            match stored.iter().find(|(stored_field, _)| *stored_field == field) {
                Some((_, kept)) => credential.clone_from(kept),
                None => faults.push(Fault::new(
                    Path::default().key(field),
                    format!("`{SECRET}` keeps a stored value, and none is stored for these endpoints; send the value"),
                )),
            }
        }
        if faults.is_empty() { Ok(settings) } else { Err(Problem::invalid(faults)) }
    }
}

type Schemas = Vec<(String, RefOr<Schema>)>;
/// Returns a schema, and adds those that it refers to.
type Describe = fn(&mut Schemas) -> RefOr<Schema>;

const VARIANTS: [(Cloud, &str, Describe); 3] = [
    (Cloud::Azure, "AzureConnection", settings_schema::<AzureSettings>),
    (Cloud::Gcp, "GcpConnection", settings_schema::<GcpSettings>),
    (Cloud::Alicloud, "AlicloudConnection", settings_schema::<AlicloudSettings>),
];

fn settings_schema<T: ToSchema>(referenced: &mut Schemas) -> RefOr<Schema> {
    T::schemas(referenced);
    T::schema()
}

impl PartialSchema for ConnectionBody {
    fn schema() -> RefOr<Schema> {
        let variants = VARIANTS.map(|(cloud, name, _)| (cloud.to_string(), Ref::from_schema_name(name)));
        let mapping = variants.clone().map(|(cloud, schema)| (cloud, schema.ref_location));
        let union = variants.into_iter().fold(OneOfBuilder::new(), |union, (_, schema)| union.item(schema));
        let union = union.description(Some("Credentials for one cloud account."));
        union.discriminator(Some(Discriminator::with_mapping("cloud", mapping))).into()
    }
}

/// The derive would put `cloud` beside a closed object in an `allOf`, which no value satisfies.
impl ToSchema for ConnectionBody {
    fn name() -> Cow<'static, str> {
        "Connection".into()
    }

    fn schemas(schemas: &mut Schemas) {
        for (cloud, name, settings) in VARIANTS {
            if let RefOr::T(Schema::Object(settings)) = settings(schemas) {
                let text = || ObjectBuilder::new().schema_type(Type::String);
                let variant = ObjectBuilder::from(settings)
                    .property("cloud", text().enum_values(Some([cloud.to_string()])))
                    .required("cloud")
                    .property("name", text().read_only(true));
                schemas.push((name.to_owned(), variant.into()));
            }
        }
    }
}
