//! What the gate knows of each RPC, read from the descriptors so that none is left out.

use std::sync::LazyLock;

use foldhash::HashMap;
use prometheus::{Histogram, IntCounter};
use prost::Message;
use prost::encoding::{self, DecodeContext, WireType};
use prost_types::{FileDescriptorProto, FileDescriptorSet, MethodDescriptorProto};

use crate::api::access::Need;
use crate::error::{Error, Result};
use crate::metrics;

/// The contract, and the standard services beside it.
pub(super) const DESCRIPTORS: [&[u8]; 4] = [
    scened_proto::FILE_DESCRIPTOR_SET,
    tonic_health::pb::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
];

/// The string fields that say who calls about what. None of them is content.
const NAMES: [&str; 4] = ["session_id", "agent_id", "request_id", "tool"];

static RPCS: LazyLock<HashMap<String, Rpc>> = LazyLock::new(|| {
    let sets = DESCRIPTORS.map(|set| FileDescriptorSet::decode(set).expect("compiled in"));
    let mut rpcs = HashMap::default();
    for file in sets.iter().flat_map(|set| &set.file) {
        for service in &file.service {
            let full_name = format!("{}.{}", file.package(), service.name());
            for method in &service.method {
                let rpc = Rpc::new(file, service.name(), &full_name, method);
                rpcs.insert(format!("/{full_name}/{}", method.name()), rpc);
            }
        }
    }
    rpcs
});

pub(super) struct Rpc {
    /// With its package.
    pub service: String,
    pub method: String,
    pub need: Need,
    pub reads_a_stream: bool,
    pub answers_with_stream: bool,
    /// The number of each of [`NAMES`] in its request.
    fields: [Option<u32>; NAMES.len()],
    successes: IntCounter,
    /// Not for a stream, whose length says nothing of the server.
    pub seconds: Option<Histogram>,
}

/// The [`NAMES`] in one request. Empty where it has none.
pub(super) struct Names<'a> {
    pub session: &'a str,
    pub agent: &'a str,
    pub request: &'a str,
    pub tool: &'a str,
}

impl Rpc {
    pub fn at(path: &str) -> Option<&'static Self> {
        RPCS.get(path)
    }

    fn new(
        file: &FileDescriptorProto,
        service: &str,
        full_name: &str,
        method: &MethodDescriptorProto,
    ) -> Self {
        let name = method.name();
        let request = method.input_type().rsplit('.').next();
        let request = file
            .message_type
            .iter()
            .find(|it| Some(it.name()) == request);
        let number = |name| {
            let field = request?.field.iter().find(|field| field.name() == name)?;
            field.number().try_into().ok()
        };
        let answers_with_stream = method.server_streaming();
        Self {
            service: full_name.to_owned(),
            method: name.to_owned(),
            need: Need::of_rpc(service, name),
            reads_a_stream: method.client_streaming(),
            answers_with_stream,
            fields: NAMES.map(number),
            successes: metrics::CALLS.with_label_values(&[name, "Ok"]),
            seconds: (!answers_with_stream)
                .then(|| metrics::CALL_SECONDS.with_label_values(&[name])),
        }
    }

    pub fn count(&self, code: tonic::Code) {
        match code {
            tonic::Code::Ok => self.successes.inc(),
            _ => metrics::CALLS
                .with_label_values(&[&self.method, &format!("{code:?}")])
                .inc(),
        }
    }

    /// Reads an encoded request as its handler will: of a repeated field, the last counts.
    pub fn names<'a>(&self, mut message: &'a [u8]) -> Result<Names<'a>> {
        let malformed =
            |cause: &dyn std::error::Error| Error::invalid("MALFORMED_REQUEST", cause.to_string());
        let mut found = [""; NAMES.len()];
        while !message.is_empty() {
            let (number, kind) = encoding::decode_key(&mut message).map_err(|e| malformed(&e))?;
            let start = message;
            encoding::skip_field(kind, number, &mut message, DecodeContext::default())
                .map_err(|error| malformed(&error))?;
            let index = self.fields.iter().position(|field| *field == Some(number));
            if let (Some(index), WireType::LengthDelimited) = (index, kind) {
                let mut value = &start[..start.len() - message.len()];
                encoding::decode_varint(&mut value).map_err(|error| malformed(&error))?;
                found[index] = str::from_utf8(value).map_err(|error| malformed(&error))?;
            }
        }
        let [session, agent, request, tool] = found;
        Ok(Names {
            session,
            agent,
            request,
            tool,
        })
    }
}
