//! The viewer's files, embedded in the binary.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// Pairs each name in `server/viewer/` with the file's bytes.
macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../viewer/", $name)))),*]
    };
}

const FILES: &[(&str, &[u8])] = embed![
    "credential.js",
    "dom.js",
    "follower.js",
    "format.js",
    "history/cursor.js",
    "history/describe.js",
    "history/log.js",
    "history/touches.js",
    "history/view.js",
    "icon.svg",
    "index.html",
    "main.js",
    "pace.js",
    "place.js",
    "run.js",
    "scened.js",
    "screens.js",
    "server.js",
    "sidebar.js",
    "styles/controls.css",
    "styles/layout.css",
    "styles/panels.css",
    "styles/theme.css",
    "styles/timeline.css",
    "styles/tree.css",
    "tabs.js",
    "timeline/brush.js",
    "timeline/content.js",
    "timeline/divider.js",
    "timeline/export.js",
    "timeline/inspector.js",
    "timeline/model.js",
    "timeline/paint-clip.js",
    "timeline/paint.js",
    "timeline/preview.js",
    "timeline/tracks.js",
    "timeline/transport.js",
    "timeline/view.js",
    "timeline/viewport.js",
    "titles.js",
    "tree/rows.js",
    "tree/values.js",
    "tree/view.js",
    "workspace.js",
];

/// Nothing inline and nothing from elsewhere, so that no scene's text can ever run.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
                      img-src 'self' blob:; connect-src 'self'; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'";

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, bytes)| {
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(
            &path,
            get(async move |headers| serve(name, bytes, &headers)),
        )
    })
}

fn serve(name: &str, bytes: &'static [u8], request: &HeaderMap) -> Response {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let tag = format!("\"{:08x}\"", crc32fast::hash(bytes));
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // Asked for again each time, so that an upgrade never mixes old and new modules.
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    if request
        .get(header::IF_NONE_MATCH)
        .is_some_and(|known| *known == tag)
    {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, bytes).into_response()
}
