//! The messages of gRPC server reflection. The fields of each oneof are plain options here.

use bytes::Bytes;
use prost::Message;

/// The present version, and the one that older servers have.
pub const PATHS: [&str; 2] = [
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];

#[derive(Clone, Message)]
pub struct Request {
    #[prost(string, optional, tag = "3")]
    pub file_by_filename: Option<String>,
    #[prost(string, optional, tag = "4")]
    pub file_containing_symbol: Option<String>,
    #[prost(string, optional, tag = "7")]
    pub list_services: Option<String>,
}

#[derive(Message)]
pub struct Response {
    #[prost(message, optional, tag = "2")]
    pub original_request: Option<Request>,
    #[prost(message, optional, tag = "4")]
    pub files: Option<Files>,
    #[prost(message, optional, tag = "6")]
    pub services: Option<Services>,
    #[prost(message, optional, tag = "7")]
    pub error: Option<Error>,
}

#[derive(Message)]
pub struct Files {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub descriptors: Vec<Bytes>,
}

#[derive(Message)]
pub struct Services {
    #[prost(message, repeated, tag = "1")]
    pub all: Vec<Named>,
}

/// A service's name, or the start of a file's descriptor.
#[derive(Message)]
pub struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, repeated, tag = "3")]
    pub imports: Vec<String>,
}

#[derive(Message)]
pub struct Error {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
}
