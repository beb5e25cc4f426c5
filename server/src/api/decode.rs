//! Requests, from protobuf to the store's types.

use prost::Message;
use scened_proto as proto;

use super::json::Form;
use crate::document::{Json, PatchMode};
use crate::error::{Error, Result, quoted};
use crate::store::{Caller, Change, Patch, RequestId, View};

const DEFAULT_PAGE: u32 = 1000;
const LARGEST_PAGE: u32 = 10_000;

/// A unary write.
pub(super) trait Write: Message + Sized {
    /// Tells apart two requests of different RPCs whose bytes are the same.
    const NAME: &str;

    fn agent_and_request_id(&self) -> (&str, &str);

    fn caller(&self) -> Result<Caller> {
        let (agent_id, request_id) = self.agent_and_request_id();
        let request = (!request_id.is_empty()).then(|| {
            let mut checksum = crc32fast::Hasher::new();
            checksum.update(Self::NAME.as_bytes());
            checksum.update(&self.encode_to_vec());
            RequestId {
                id: request_id.into(),
                fingerprint: checksum.finalize(),
            }
        });
        Caller::new(agent_id, request)
    }
}

/// Implements [`Write`] for requests that have `agent_id` and `request_id`.
macro_rules! writes {
    ($($request:ident),*) => {$(
        impl $crate::api::decode::Write for scened_proto::$request {
            const NAME: &str = stringify!($request);

            fn agent_and_request_id(&self) -> (&str, &str) {
                (&self.agent_id, &self.request_id)
            }
        }
    )*};
}
pub(super) use writes;

writes!(
    CreateSceneRequest,
    PatchSceneRequest,
    DeleteSceneRequest,
    ApplyChangesRequest,
    RevertSceneRequest,
    RevertSessionRequest,
    ForkSessionRequest,
    CompactSessionRequest,
    DeleteSessionRequest
);

pub(super) fn create(
    scene_id: String,
    schema: String,
    content: Option<impl Form>,
) -> Result<Change> {
    Ok(Change::Create {
        scene_id: Some(scene_id).filter(|id| !id.is_empty()),
        schema,
        content: content.map_or(Ok(Json::Null), |form| form.decode())?,
    })
}

pub(super) fn patch(
    scene_id: String,
    patch: Option<impl Form>,
    mode: i32,
    expected_version: Option<u64>,
    base_version: Option<u64>,
) -> Result<Change> {
    let missing = || {
        Error::invalid(
            "PATCH_MISSING",
            "there is no patch; set patch_json or patch",
        )
    };
    let mode = match known_enum("mode", mode)? {
        proto::PatchMode::Unspecified => None,
        proto::PatchMode::ShallowMerge => Some(PatchMode::ShallowMerge),
        proto::PatchMode::MergePatch => Some(PatchMode::MergePatch),
        proto::PatchMode::JsonPatch => Some(PatchMode::JsonPatch),
        proto::PatchMode::Replace => Some(PatchMode::Replace),
        proto::PatchMode::Append => Some(PatchMode::Append),
    };
    let patch = patch.ok_or_else(missing)?.decode()?;
    Ok(Change::Patch {
        scene_id,
        patch: Patch {
            patch,
            mode,
            expected_version,
            base_version,
        },
    })
}

pub(super) fn changes(changes: Vec<proto::Change>) -> Result<Vec<Change>> {
    use proto::change::Kind;
    let decode = |change: proto::Change| match change.kind {
        Some(Kind::Create(new)) => create(new.scene_id, new.schema, new.content_form),
        Some(Kind::Patch(p)) => patch(
            p.scene_id,
            p.patch_form,
            p.mode,
            p.expected_version,
            p.base_version,
        ),
        Some(Kind::Delete(proto::change::Delete {
            scene_id,
            expected_version,
        })) => Ok(Change::Delete {
            scene_id,
            expected_version,
        }),
        None => Err(Error::invalid(
            "INVALID_CHANGES",
            "it is empty; set create, patch or delete",
        )),
    };
    let changes = changes.into_iter().enumerate();
    changes
        .map(|(index, change)| decode(change).map_err(|error| Change::locate(index, error)))
        .collect()
}

pub(super) fn view(view: i32, string_appends: bool) -> Result<View> {
    Ok(match known_enum("view", view)? {
        proto::WatchView::Unspecified | proto::WatchView::Patch => View::Patch,
        proto::WatchView::Delta if string_appends => View::DeltaWithAppends,
        proto::WatchView::Delta => View::Delta,
        proto::WatchView::Content => View::Content,
    })
}

/// The generated accessors would read an unknown number as the default, silently.
pub(super) fn known_enum<E: TryFrom<i32>>(field: &'static str, number: i32) -> Result<E> {
    E::try_from(number).map_err(|_| {
        let message = format!("{field} {number} is not one that this server knows");
        Error::invalid("UNKNOWN_ENUM_VALUE", message).with("field", field)
    })
}

pub(super) fn page_size(asked: u32) -> usize {
    (if asked == 0 {
        DEFAULT_PAGE
    } else {
        asked.min(LARGEST_PAGE)
    }) as usize
}

/// The number in a page token, or `None` for the first page.
pub(super) fn page_token(token: &str) -> Result<Option<u64>> {
    let number = (!token.is_empty()).then(|| token.parse()).transpose();
    number.map_err(|_| {
        let message = format!(
            "page_token {} is not a next_page_token of this call",
            quoted(token)
        );
        Error::invalid("INVALID_PAGE_TOKEN", message)
    })
}
