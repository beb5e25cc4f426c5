//! Turns errors into gRPC statuses, each with a `google.rpc.ErrorInfo`.

use std::collections::HashMap;

use tonic::Status;
use tonic::codegen::http;
use tonic_types::{ErrorDetails, StatusExt};

use crate::error::{Code, Error};

const DOMAIN: &str = "scened";

/// A status travels in headers, of which many clients accept only 8 KiB, and the message
/// goes twice: percent-encoded, and in base64.
const MESSAGE_BYTES: usize = 1200;
const DETAIL_BYTES: usize = 256;

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error.code() {
            Code::InvalidArgument => tonic::Code::InvalidArgument,
            Code::NotFound => tonic::Code::NotFound,
            Code::AlreadyExists => tonic::Code::AlreadyExists,
            Code::FailedPrecondition => tonic::Code::FailedPrecondition,
            Code::Aborted => tonic::Code::Aborted,
            Code::OutOfRange => tonic::Code::OutOfRange,
            Code::ResourceExhausted => tonic::Code::ResourceExhausted,
            Code::Unavailable => tonic::Code::Unavailable,
            Code::DataLoss => tonic::Code::DataLoss,
            Code::Internal => tonic::Code::Internal,
            Code::Unauthenticated => tonic::Code::Unauthenticated,
            Code::PermissionDenied => tonic::Code::PermissionDenied,
        };
        if matches!(error.code(), Code::DataLoss | Code::Internal) {
            tracing::error!(reason = error.reason(), "{error}");
        } else {
            // Without the message, which may quote a user's content.
            tracing::debug!(reason = error.reason(), "refused a call");
        }
        let cut = |text: &str, bytes| text[..text.floor_char_boundary(bytes)].to_owned();
        let metadata = error
            .metadata()
            .map(|(key, value)| (key.to_owned(), cut(value, DETAIL_BYTES)));
        let details =
            ErrorDetails::with_error_info(error.reason(), DOMAIN, HashMap::from_iter(metadata));
        Self::with_error_details(code, cut(error.message(), MESSAGE_BYTES), details)
    }
}

/// Says in the contract's terms why tonic could not read a request. Any other status stays.
pub(super) fn explain(status: Status) -> Status {
    let message = status.message();

    if message.starts_with("failed to decode Protobuf message") {
        let error = if message.ends_with("recursion limit reached") {
            let message = "the value nests deeper than protobuf allows; send it as JSON text";
            Error::invalid("NESTING_TOO_DEEP", message)
        } else {
            Error::invalid("MALFORMED_REQUEST", message)
        };
        return error.into();
    }
    status
}

/// Applies [`explain`] to a call that failed before it reached its handler.
pub(super) fn explain_response(
    response: http::Response<tonic::body::Body>,
) -> http::Response<tonic::body::Body> {
    let headers = response.headers();
    if !headers.contains_key(Status::GRPC_STATUS)
        || headers.contains_key(Status::GRPC_STATUS_DETAILS)
    {
        return response;
    }
    Status::from_header_map(headers).map_or(response, |status| explain(status).into_http())
}
