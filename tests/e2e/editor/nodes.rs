//! `ms-nodegraph-v1` blocks.

use super::*;

#[tokio::test]
async fn a_node_block_edits_the_graph_of_its_clip() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let clip = call(&session, "createSolidClip", json!({})).await["clipId"].clone();
    let add = |id: &str, operator: &str, inputs: Value| {
        let args = json!({"action": "add", "nodeId": id, "operatorId": operator, "inputs": inputs});
        ("editOperatorGraph", args)
    };
    let keys = json!([{"time": 0, "value": 0}, {"time": 1, "value": 2, "easing": "linear"}]);
    let calls = [
        add("early", "vector.split.rgba", json!(["frame"])),
        ("createImageNodeGraph", json!({"name": "Look"})),
        ("addEffect", json!({"effectType": "effect:vignette"})),
        add("split", "vector.split.rgba", json!(["frame"])),
        (
            "editOperatorGraph",
            json!({"action": "add", "nodeId": "gain", "operatorId": "values.number", "exposed": true}),
        ),
        (
            "addKeyframe",
            json!({"effectId": from(2, "effectId"), "param": "gain_value", "keys": keys}),
        ),
        (
            "addKeyframe",
            json!({"property": "opacity", "value": 0.5, "time": 1}),
        ),
        ("addKeyframe", json!({"sequence": []})),
        ("removeEffect", json!({"effectId": from(3, "clipId")})),
        ("createTrack", json!({"type": "video"})),
    ];
    let transcript = stream(&session, block(begin_with(json!({"clipId": clip})), &calls)).await;
    let failures = ["UNKNOWN_FIELD", "UNKNOWN_RESULT_FIELD", "TOOL_NOT_ALLOWED"];
    assert_eq!(
        transcript.outcomes(),
        [&["MISSING_FIELD"][..], &["ok"; 6], &failures].concat()
    );
    assert_eq!(transcript.blocks[0].chat_line, "[Node graph: 10 steps]");

    let graph = field(&transcript.records[1], "effectId");
    assert_eq!(field(&transcript.records[3], "effectId"), graph);
    let curves = &timeline(&session).await["clips"][clip.as_str().unwrap()]["keyframes"];
    assert_eq!(curves[format!("effect.{graph}.gain_value")][1]["value"], 2);
    assert_eq!(
        session.list().await.unwrap().len(),
        1,
        "a node block is not stored"
    );
}
