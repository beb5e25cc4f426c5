//! The `scened.v1` gRPC contract, generated from the `.proto` files beside this one.

mod codec;

pub use codec::EncodedUpdate;

tonic::include_proto!("scened.v1");
tonic::include_proto!("servers/scened.v1");

/// The encoded `FileDescriptorSet` of the contract, with comments and imports.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Adds an accessor for the text form of a `oneof { string x_json; Value x }`.
macro_rules! json_text {
    ($message:ty, $accessor:ident, $field:ident, $variant:path) => {
        impl $message {
            /// The JSON text. Empty if the value is absent, or was sent in its other form.
            pub fn $accessor(&self) -> &str {
                match &self.$field {
                    Some($variant(text)) => text,
                    _ => "",
                }
            }
        }
    };
}

json_text!(
    Scene,
    content_json,
    content_form,
    scene::ContentForm::ContentJson
);
json_text!(
    SceneEvent,
    patch_json,
    patch_form,
    scene_event::PatchForm::PatchJson
);
json_text!(
    BusEvent,
    payload_json,
    payload_form,
    bus_event::PayloadForm::PayloadJson
);
json_text!(
    RecordResult,
    result_json,
    result_form,
    record_result::ResultForm::ResultJson
);
json_text!(
    CallToolResponse,
    result_json,
    result_form,
    call_tool_response::ResultForm::ResultJson
);
