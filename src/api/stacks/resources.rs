//! Single resources, and the inventory of them all.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::body::ResourceBody;
use super::names::{ResourceName, StackName};
use super::parameters::{LabelQuery, Retain, Started, Terms, Writer};
use super::{Tagged, tagged};
use crate::api::{
    AppState, Authorized, Code, JsonBody, Operator, Page, Paging, Problem, Query, Viewer, check_name, types,
};
use crate::engine::{Description, Edit, resource_etag};
use crate::model::stack::{Labels, Resource, ResourceState};
use crate::model::{self, Catalogue, Instance, ResourceType};
use crate::store::stacks::{ResourceFilter, ResourceRow};

type StoredResource = Resource<Box<RawValue>>;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_inventory))
        .routes(routes!(list_resources))
        .routes(routes!(get_resource, put_resource, patch_resource, delete_resource))
        .routes(routes!(list_instances))
        .routes(routes!(describe_cloud_resource))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only this type, by its token or its Terraform name.
    #[serde(rename = "type")]
    kind: Option<String>,
    #[param(inline)]
    state: Option<ResourceState>,
    drifted: Option<bool>,
    /// With `true`, only the types that run machines.
    fleet: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StackQuery {
    /// Only this stack.
    stack: Option<String>,
}

impl Filter {
    /// The tokens of the types to list, or `None` for any.
    fn kinds(&self, catalogue: &Catalogue) -> Result<Option<Vec<&'static str>>, Problem> {
        let named = self.kind.as_deref().map(|name| types::find(catalogue, name)).transpose();
        let candidates = match named.map_err(|reason| Problem::new(Code::InvalidRequest, reason))? {
            Some(kind) => std::slice::from_ref(kind),
            None if self.fleet.is_some() => catalogue.types(),
            None => return Ok(None),
        };
        let is_wanted = |kind: &&ResourceType| self.fleet.is_none_or(|fleet| fleet == kind.schema.counts_machines());
        Ok(Some(candidates.iter().filter(is_wanted).map(|kind| kind.token).collect()))
    }

    async fn page(
        &self,
        state: &AppState,
        project: &str,
        stack: Option<&str>,
        labels: Labels,
        paging: &Paging,
    ) -> Result<Json<Page<StoredResource>>, Problem> {
        let kinds = self.kinds(&state.catalogue)?;
        let filter = ResourceFilter { stack, kinds, state: self.state, drifted: self.drifted, labels };
        let after = paging.after()?.unwrap_or_default();
        let rows = state.engine.stacks.resources(project, &filter, after, paging.fetch()).await?;
        let page = paging.page(rows, ResourceRow::key);
        Ok(Json(page.map(|row| row.resource)))
    }
}

/// List a project's resources
#[utoipa::path(get, path = "/v1/projects/{project}/resources", tag = "resources",
    params(Paging, Filter, StackQuery, LabelQuery),
    responses((status = 200, description = "Resources, oldest first. One stack's come by name, and a label's may come by stack and name.", body = Page<Resource>)))]
async fn list_inventory(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    paging: Paging,
    Query(filter): Query<Filter>,
    Query(StackQuery { stack }): Query<StackQuery>,
    Query(labels): Query<LabelQuery>,
) -> Result<Json<Page<StoredResource>>, Problem> {
    filter.page(&state, &access.project, stack.as_deref(), labels.labels()?, &paging).await
}

/// List a stack's resources
#[utoipa::path(get, path = "/v1/projects/{project}/stacks/{stack}/resources", tag = "resources", params(Paging, Filter),
    responses((status = 200, description = "Resources, by name", body = Page<Resource>)))]
async fn list_resources(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    StackName(stack): StackName,
    paging: Paging,
    Query(filter): Query<Filter>,
) -> Result<Json<Page<StoredResource>>, Problem> {
    state.engine.head(&access.project, &stack).await?;
    filter.page(&state, &access.project, Some(&stack), Labels::new(), &paging).await
}

/// Get a resource
#[utoipa::path(get, path = "/v1/projects/{project}/stacks/{stack}/resources/{name}", tag = "resources",
    responses((status = 200, description = "The resource", body = Resource, headers(("ETag" = String)))))]
async fn get_resource(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    ResourceName(stack, name): ResourceName,
) -> Result<Tagged<StoredResource>, Problem> {
    let row = state.engine.stacks.resource(&access.project, &stack, &name).await?;
    let row =
        row.ok_or_else(|| Problem::new(Code::NotFound, format!("there is no resource `{name}` in stack `{stack}`")))?;
    Ok(tagged(&resource_etag(row.id, row.revision), row.resource))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Literal {
    /// Take every string as plain text, with no `${…}` in it evaluated.
    #[serde(default)]
    #[param(required = false)]
    literal: bool,
}

/// Create or replace one resource's definition
///
/// It creates the stack if there is none. What a GET returned can be sent back as it is.
#[utoipa::path(put, path = "/v1/projects/{project}/stacks/{stack}/resources/{name}", tag = "resources",
    params(Writer, Terms, Literal),
    request_body(description = "Also taken: YAML as `application/yaml`.",
        content((ref("#/components/schemas/ResourceIn") = "application/json"))),
    responses(Started))]
async fn put_resource(
    writer: Writer,
    ResourceName(stack, name): ResourceName,
    Query(Literal { literal }): Query<Literal>,
    ResourceBody(body): ResourceBody,
) -> Result<Response, Problem> {
    check_name("stack", &stack)?;
    writer.write(&stack, Edit::Resource { name, body, literal }).await
}

/// Change part of a resource
///
/// The body is a JSON merge patch of the resource as it reads back.
#[utoipa::path(patch, path = "/v1/projects/{project}/stacks/{stack}/resources/{name}", tag = "resources",
    params(Writer, Terms, Literal),
    request_body(content((HashMap<String, serde_json::Value> = "application/json", example = json!({"properties": {"instances": 5}})))),
    responses(Started))]
async fn patch_resource(
    writer: Writer,
    ResourceName(stack, name): ResourceName,
    Query(Literal { literal }): Query<Literal>,
    JsonBody(patch): JsonBody<model::Json>,
) -> Result<Response, Problem> {
    // Only the patch is plain text: the expressions that are stored stay expressions.
    let patch = if literal { crate::document::escape(patch) } else { patch };
    writer.write(&stack, Edit::Patch { name, patch }).await
}

/// Delete a resource
///
/// The request is its own consent.
#[utoipa::path(
    delete,
    path = "/v1/projects/{project}/stacks/{stack}/resources/{name}",
    tag = "resources",
    params(Writer, Retain, Terms),
    responses(Started)
)]
async fn delete_resource(
    mut writer: Writer,
    ResourceName(stack, name): ResourceName,
    Query(Retain { retain }): Query<Retain>,
) -> Result<Response, Problem> {
    writer.options.retain = retain;
    writer.write(&stack, Edit::Remove { name }).await
}

/// List a fleet's machines
///
/// It asks the cloud. A resource that is no fleet has none, and Google lists none for a node pool.
#[utoipa::path(get, path = "/v1/projects/{project}/stacks/{stack}/resources/{name}/instances", tag = "resources",
    params(Paging),
    responses(
        (status = 200, description = "Machines, by ID", body = Page<Instance>),
        (status = 424, description = "`CloudRefused`: the cloud could not be read"),
    ))]
async fn list_instances(
    State(state): State<AppState>,
    access: Authorized<Viewer>,
    ResourceName(stack, name): ResourceName,
    paging: Paging,
) -> Result<Json<Page<Instance>>, Problem> {
    let after = paging.after::<String>()?;
    let mut instances = state.engine.instances(&access.project, &stack, &name).await?;
    instances.retain(|instance| Some(&instance.id) > after.as_ref());
    Ok(Json(paging.page(instances, |instance| instance.id.clone())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DescribeQuery {
    /// The cloud's ID, in any form that `import` takes.
    id: String,
    /// Needed only if the ID fits several types.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// By default, the one named after the type's cloud.
    connection: Option<String>,
}

/// Describe an existing cloud resource
///
/// Reads it, and answers with a resource document that imports it. Nothing is stored or changed.
#[utoipa::path(get, path = "/v1/projects/{project}/describe", tag = "resources", params(DescribeQuery),
    responses(
        (status = 200, description = "A body for a resource's PUT", body = Description),
        (status = 422, description = "`InvalidDocument`: the ID, type or connection does not fit"),
        (status = 424, description = "`CloudRefused`: the cloud could not be read"),
    ))]
async fn describe_cloud_resource(
    State(state): State<AppState>,
    access: Authorized<Operator>,
    Query(DescribeQuery { id, kind, connection }): Query<DescribeQuery>,
) -> Result<Json<Description>, Problem> {
    Ok(Json(state.engine.describe(&access.project, &id, kind.as_deref(), connection.as_deref()).await?))
}
