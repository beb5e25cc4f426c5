/** The generated messages and services, for use with `client.scenes` and `client.editor`. */

export * from "./gen/scened/v1/editor_pb.js";
export * from "./gen/scened/v1/editor_service_pb.js";
export * from "./gen/scened/v1/scene_pb.js";
export * from "./gen/scened/v1/scene_service_pb.js";
