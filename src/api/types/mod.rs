//! The resource types, described from their declarations: for portals' forms, and in the OpenAPI document.

mod components;
mod json_schema;
pub mod notes;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(super) use components::extend_openapi;

use super::{AppState, Authenticated, Code, Page, Paging, Path, Problem};
use crate::model::connection::Cloud;
use crate::model::{self, Catalogue, ResourceType, nearest};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_types)).routes(routes!(get_type))
}

/// A type of resource.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TypeSummary {
    #[serde(rename = "type")]
    token: &'static str,
    /// Null for a type that lives only in Fleetplane.
    #[schema(required)]
    cloud: Option<Cloud>,
    description: &'static str,
    /// Its names in Terraform files.
    #[schema(value_type = Vec<String>)]
    terraform_types: &'static [&'static str],
}

impl From<&ResourceType> for TypeSummary {
    fn from(kind: &ResourceType) -> Self {
        Self { token: kind.token, cloud: kind.cloud, description: kind.doc, terraform_types: kind.terraform }
    }
}

/// List the resource types
#[utoipa::path(get, path = "/v1/types", tag = "types", params(Paging),
    responses((status = 200, description = "Types, by token", body = Page<TypeSummary>)))]
async fn list_types(
    State(state): State<AppState>,
    _: Authenticated,
    paging: Paging,
) -> Result<Json<Page<TypeSummary>>, Problem> {
    let after: String = paging.after()?.unwrap_or_default();
    let types = state.catalogue.types().iter().filter(|kind| kind.token > after.as_str());
    Ok(Json(paging.page(types.map(TypeSummary::from).collect(), |kind| kind.token)))
}

/// Read a type's JSON Schema
///
/// It describes `properties` as plain values. `x-replaces` marks a property whose change replaces the resource,
/// `x-secret` one that reads back as `[secret]`, and `readOnly` an output.
#[utoipa::path(get, path = "/v1/types/{type}", tag = "types",
    params(("type" = String, Path, description = "A Pulumi token, short or long, or a Terraform type.",
        example = "azure:core:ResourceGroup")),
    responses((status = 200, description = "A JSON Schema, draft 2020-12", body = HashMap<String, Value>)))]
async fn get_type(
    State(state): State<AppState>,
    _: Authenticated,
    Path(name): Path<String>,
) -> Result<Json<model::Json>, Problem> {
    let kind = find(&state.catalogue, &name).map_err(|reason| Problem::new(Code::NotFound, reason))?;
    Ok(Json(json_schema::of_type(kind)))
}

/// The type with this Pulumi token or Terraform name, or else a message that suggests the nearest.
pub(super) fn find<'a>(catalogue: &'a Catalogue, name: &str) -> Result<&'a ResourceType, String> {
    catalogue.resource(name).or_else(|| catalogue.terraform_resource(name)).ok_or_else(|| {
        let names = catalogue.types().iter().flat_map(|kind| kind.terraform.iter().copied().chain([kind.token]));
        let hint = nearest(name, names).map(|nearest| format!("; did you mean `{nearest}`?"));
        format!("there is no type `{name}`{}", hint.unwrap_or_default())
    })
}
