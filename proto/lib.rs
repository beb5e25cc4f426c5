//! The `scened.v1` gRPC contract, generated from the `.proto` files beside this one.

tonic::include_proto!("scened.v1");

/// The encoded `FileDescriptorSet` of the contract, with comments and imports.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
