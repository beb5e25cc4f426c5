//! The table of unary calls: each one's stub, and the fields that the layer fills in.

use tonic::Status;

use crate::Client;
use crate::proto::*;

/// The request of a unary call, for [`Client::send`] and [`Session::send`](crate::Session::send).
pub trait Request: Clone + Send + Sync {
    type Response: Send;

    #[doc(hidden)]
    fn call(self, client: &Client) -> impl Future<Output = Result<Self::Response, Status>> + Send;

    #[doc(hidden)]
    fn session_id(&mut self) -> Option<&mut String> {
        None
    }

    #[doc(hidden)]
    fn agent_id(&mut self) -> Option<&mut String> {
        None
    }

    #[doc(hidden)]
    fn request_id(&mut self) -> Option<&mut String> {
        None
    }
}

/// The request of a list, for [`Client::all`] and [`Session::all`](crate::Session::all).
pub trait Paged: Request {
    type Item;

    /// Takes a page's items, and asks for the page after it if there is one.
    #[doc(hidden)]
    fn advance(&mut self, page: Self::Response, items: &mut Vec<Self::Item>) -> bool;
}

macro_rules! requests {
    ($fields:tt $($stub:ident.$method:ident($request:ty) -> $response:ty;)*) => {$(
        impl Request for $request {
            type Response = $response;

            async fn call(self, client: &Client) -> Result<$response, Status> {
                Ok(client.$stub().$method(self).await?.into_inner())
            }

            accessors!($fields);
        }
    )*};
}

macro_rules! accessors {
    ([$($field:ident),*]) => {$(
        fn $field(&mut self) -> Option<&mut String> {
            Some(&mut self.$field)
        }
    )*};
}

requests! {
    []
    scenes.list_sessions(ListSessionsRequest) -> ListSessionsResponse;
    editor.list_tools(ListToolsRequest) -> ListToolsResponse;
    editor.get_stream_protocol(GetStreamProtocolRequest) -> GetStreamProtocolResponse;
}

requests! {
    [session_id]
    scenes.get_scene(GetSceneRequest) -> GetSceneResponse;
    scenes.list_scenes(ListScenesRequest) -> ListScenesResponse;
    scenes.list_scene_events(ListSceneEventsRequest) -> ListSceneEventsResponse;
    editor.list_scene_streams(ListSceneStreamsRequest) -> ListSceneStreamsResponse;
    editor.render_frame(RenderFrameRequest) -> RenderFrameResponse;
}

requests! {
    [session_id, agent_id, request_id]
    scenes.create_scene(CreateSceneRequest) -> CreateSceneResponse;
    scenes.patch_scene(PatchSceneRequest) -> PatchSceneResponse;
    scenes.delete_scene(DeleteSceneRequest) -> DeleteSceneResponse;
    scenes.apply_changes(ApplyChangesRequest) -> ApplyChangesResponse;
    scenes.revert_scene(RevertSceneRequest) -> RevertSceneResponse;
    scenes.revert_session(RevertSessionRequest) -> RevertSessionResponse;
    scenes.fork_session(ForkSessionRequest) -> ForkSessionResponse;
    scenes.compact_session(CompactSessionRequest) -> CompactSessionResponse;
    scenes.delete_session(DeleteSessionRequest) -> DeleteSessionResponse;
    editor.run_editor_stream(RunEditorStreamRequest) -> RunEditorStreamResponse;
    editor.call_tool(CallToolRequest) -> CallToolResponse;
    editor.undo(UndoRequest) -> UndoResponse;
    editor.redo(RedoRequest) -> RedoResponse;
}

/// A list that is `as_of` a field reads its later pages from the same state as its first.
macro_rules! paged {
    ($($request:ty => $items:ident: $item:ty $(, as_of $revision:ident)?;)*) => {$(
        impl Paged for $request {
            type Item = $item;

            fn advance(&mut self, page: Self::Response, items: &mut Vec<$item>) -> bool {
                items.extend(page.$items);
                $(self.$revision = Some(page.$revision);)?
                self.page_token = page.next_page_token;
                !self.page_token.is_empty()
            }
        }
    )*};
}

paged! {
    ListSessionsRequest => sessions: SessionSummary;
    ListScenesRequest => handles: SceneHandle, as_of revision;
    ListSceneEventsRequest => events: SceneEvent;
    ListSceneStreamsRequest => streams: SceneStream;
}
