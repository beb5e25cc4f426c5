//! The Model Context Protocol, over standard input and output or over HTTP.
//!
//! Invariant: it is only a client of the gRPC API. Its tools come from `ListTools` and its calls
//! go to `CallTool`, so it can do nothing that its caller could not do there.

mod answer;
mod catalog;
mod http;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use scened_client::Session;
use scened_proto::CallToolRequest;
use tokio::sync::OnceCell;
use tonic::Status;

pub(super) use http::route;

use self::catalog::Catalog;
use crate::document::Raw;
use crate::error::{Error, Result};

const INSTRUCTIONS: &str = "\
A scene is a versioned JSON document that people watch live: a chart, a report, a video timeline. \
Make one with scene_create, and change it with small scene_patch calls instead of writing it again. \
To build a timeline, read getStreamProtocol once, send a block to runEditorStream, and check the \
result with getTimelineState and renderFrame. When an answer has feedback, repair what it names. \
undo takes back your last change.";

/// The tools, for one agent in one session.
#[derive(Clone)]
pub struct Mcp {
    session: Session,
    composition_id: String,
    /// The same for every caller, so servers of one process share it.
    catalog: Arc<OnceCell<Catalog>>,
}

impl Mcp {
    /// The agent of a host that names none.
    pub const AGENT: &str = "mcp";

    /// An empty `composition_id` stands for the first composition.
    pub fn new(session: Session, composition_id: String) -> Self {
        Self {
            session,
            composition_id,
            catalog: Arc::default(),
        }
    }

    /// Serves until the input ends, and the calls under way have been answered.
    pub async fn serve_stdio(self) -> Result<()> {
        let broken = |error: &dyn std::error::Error| {
            let message = format!("the input is not an MCP session: {error}");
            Error::invalid("MCP_FAILED", message)
        };
        match self.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|it| broken(&it)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(broken(&error)),
        }
    }

    async fn catalog(&self) -> scened_client::Result<&Catalog> {
        let fetch = || async { Ok(Catalog::new(self.session.client().tools().await?)) };
        self.catalog.get_or_try_init(fetch).await
    }

    async fn call(&self, call: CallToolRequestParams) -> scened_client::Result<CallToolResult> {
        let given = call.arguments.unwrap_or_default();
        let args = self.catalog().await?.arguments(&call.name, given);
        let args = args.map_err(Status::from)?;
        let request = CallToolRequest {
            composition_id: self.composition_id.clone(),
            ..Default::default()
        };
        let answer = (self.session).call_with::<Raw>(request, &call.name, &args);
        Ok(answer::success(&call.name, answer.await?)?)
    }
}

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("scened", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        match self.catalog().await {
            Ok(catalog) => Ok(ListToolsResult::with_all_items(catalog.tools())),
            Err(error) => Err(ErrorData::internal_error(answer::describe(&error), None)),
        }
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let outcome = context.ct.run_until_cancelled(self.call(call)).await;
        let cancelled = || Err(Status::cancelled("the call was cancelled").into());
        let result = outcome.unwrap_or_else(cancelled);
        Ok(result.unwrap_or_else(answer::failure).into())
    }
}
