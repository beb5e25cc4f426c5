//! Node graphs, and node blocks.

use super::*;
use crate::timeline::catalog::operators::converter;
use crate::timeline::tools::NodeBlock;

struct Canvas {
    bench: Bench,
    clip: String,
    effect: Value,
}

impl Canvas {
    fn new() -> Self {
        let mut bench = Bench::new();
        let clip = bench.solid(0.0, 4.0);
        let effect = bench.on(&clip, "createImageNodeGraph", json!({}))["effectId"].take();
        Self {
            bench,
            clip,
            effect,
        }
    }

    fn complete(&self, action: &str, mut args: Value) -> Value {
        (args["action"], args["effectId"]) = (action.into(), self.effect.clone());
        args
    }

    #[track_caller]
    fn edit(&mut self, action: &str, args: Value) -> Value {
        let args = self.complete(action, args);
        self.bench.on(&self.clip, "editOperatorGraph", args)
    }

    #[track_caller]
    fn fails(&mut self, action: &str, args: Value, expected: &str) -> Error {
        let args = self.complete(action, args);
        self.bench
            .fails_on(&self.clip, "editOperatorGraph", args, expected)
    }

    #[track_caller]
    fn add(&mut self, id: &str, operator: &str, inputs: Value) -> Value {
        self.edit(
            "add",
            json!({ "nodeId": id, "operatorId": operator, "inputs": inputs }),
        )
    }

    fn effect(&self) -> Value {
        self.bench.json_of(&self.clip)["effects"][0].take()
    }

    fn operator(&self, node: &str) -> String {
        let graph = self.bench.timeline.clips[&*self.clip]
            .effects
            .get(0)
            .unwrap();
        graph
            .operator_graph
            .as_ref()
            .unwrap()
            .nodes
            .find(node)
            .unwrap()
            .operator
            .to_string()
    }
}

#[test]
fn ports_and_converters_are_inferred() {
    let mut canvas = Canvas::new();
    canvas.add("split", "vector.split.rgba", json!(["frame"]));
    canvas.add("my.gain", "values.number", Value::Null);
    let result = canvas.add("scale", "math.multiply.rgb", json!(["split", "my.gain"]));
    let inserted =
        json!({ "nodeId": "my-gain-scalar-to-rgb", "operatorId": "convert.scalar-to-rgb" });
    let connected =
        json!([{ "from": "split.rgb", "to": "scale.a" }, { "insertedConversion": inserted }]);
    assert_has(
        &result,
        json!({ "connected": connected, "openInputs": [], "nodeCount": 6 }),
    );
    assert_has(
        &canvas.add("join", "vector.combine.rgba", json!({ "rgb": "scale" })),
        json!({ "openInputs": ["alpha"] }),
    );
    let result = canvas.edit(
        "connect",
        json!({ "fromNodeId": "join", "toNodeId": "output" }),
    );
    assert_eq!(
        result["incomplete"],
        "the input \"alpha\" of the node \"join\" is not connected"
    );
    assert!(canvas.bench.layer(0.0).effects.is_empty());
    let result = canvas.edit(
        "connect",
        json!({ "fromNodeId": "split", "toNodeId": "join" }),
    );
    assert_has(
        &result,
        json!({ "from": "split.alpha", "incomplete": null, "edgeCount": 7 }),
    );
    assert_eq!(canvas.bench.layer(0.0).effects.len(), 1);
    assert_has(
        &canvas.effect()["operatorGraph"]["layout"],
        json!({ "split": { "x": 280, "y": 0 } }),
    );

    canvas.fails(
        "connect",
        json!({ "fromNodeId": "join", "toNodeId": "split" }),
        "CYCLE args.toNodeId",
    );
    let args = json!({ "fromNodeId": "split", "fromPortId": "rbg", "toNodeId": "join" });
    canvas.fails("connect", args, "UNKNOWN_PORT args.fromPortId");
    canvas.edit("disconnect", json!({ "edgeId": "join-image-output-image" }));
    canvas.fails(
        "disconnect",
        json!({ "edgeId": "frame-output" }),
        "ID_NOT_FOUND args.edgeId",
    );
    assert_has(
        &canvas.edit("remove", json!({ "nodeId": "scale" })),
        json!({ "edgeCount": 3 }),
    );
    canvas.fails(
        "remove",
        json!({ "nodeId": "output" }),
        "INVALID_VALUE args.nodeId",
    );
    let error = canvas.fails(
        "add",
        json!({ "operatorId": "math.sine.scalar" }),
        "UNKNOWN_OPERATOR args.operatorId",
    );
    assert_eq!(error.detail("suggestion"), Some("math.sin.scalar"));
    let args = json!({ "operatorId": "values.number", "nodeId": "join" });
    canvas.fails("add", args, "DUPLICATE_ID args.nodeId");
}

#[test]
fn only_unique_converters_are_used() {
    let pairs = |text: &'static str| text.split(' ').filter_map(|pair| pair.split_once('>'));
    let unique = "alpha>number number>alpha image>vec4 vec4>image vec4>rgb number>rgb number>vec4 image>number";
    assert!(pairs(unique).all(|(from, to)| converter(from, to).is_some()));
    let ambiguous = "rgb>number vec2>number number>vec2 rgb>vec3 vec3>rgb";
    assert!(pairs(ambiguous).all(|(from, to)| converter(from, to).is_none()));
}

#[test]
fn nodes_change_variant_to_fit() {
    let mut canvas = Canvas::new();
    canvas.add("uv", "image.normalized-uv", Value::Null);
    canvas.add("gain", "values.number", Value::Null);
    canvas.add("scale", "math.multiply.scalar", json!({ "b": "gain" }));
    canvas.add("wrap", "math.fract.scalar", json!(["scale"]));
    canvas.edit(
        "connect",
        json!({ "fromNodeId": "uv", "toNodeId": "scale", "toPortId": "a" }),
    );
    let operators = ["scale", "wrap"].map(|node| canvas.operator(node));
    assert_eq!(operators, ["math.multiply.vec2-scalar", "math.fract.vec2"]);
    let args = json!({ "operatorId": "math.sin.scalar", "inputs": ["uv"] });
    canvas.fails("add", args, "TYPE_MISMATCH args.inputs");
}

#[test]
fn values_sliders_and_exposing() {
    let mut canvas = Canvas::new();
    canvas.edit("add", json!({
        "operatorId": "values.integer", "nodeId": "n", "exposed": true, "min": 10, "max": 90, "step": 1,
        "params": { "value": 50.9 },
    }));
    assert_eq!(canvas.effect()["params"], json!({ "n_value": 50 }));
    assert_eq!(
        canvas.effect()["operatorGraph"]["nodes"][2]["exposed"]["label"],
        "Value 1"
    );
    let keys = |value| json!({ "effectId": canvas.effect, "keys": { "n_value": [[0, value]] } });
    let (inside, outside) = (keys(20), keys(5));
    canvas.bench.on(&canvas.clip, "addKeyframe", inside);
    canvas.bench.fails_on(
        &canvas.clip,
        "addKeyframe",
        outside,
        "OUT_OF_RANGE args.keys.n_value[0]",
    );
    canvas.edit(
        "set",
        json!({ "nodeId": "n", "parameter": "value", "value": 60 }),
    );
    canvas.edit("expose", json!({ "nodeId": "n", "exposed": false }));
    let node =
        json!({ "constants": { "value": 60 }, "valueControl": { "max": 90 }, "exposed": null });
    assert_has(&canvas.effect()["operatorGraph"]["nodes"][2], node);
    assert_eq!(canvas.bench.json_of(&canvas.clip)["keyframes"], json!({}));

    let args = json!({ "nodeId": "n", "parameter": "value", "value": 91 });
    canvas.fails("set", args, "OUT_OF_RANGE args.value");
    let slider = |max| json!({ "nodeId": "n", "label": "N", "min": 0, "max": max, "step": 1 });
    canvas.fails("slider", slider(1), "OUT_OF_RANGE args.max");
    canvas.edit("slider", slider(100));
    canvas.fails(
        "expose",
        json!({ "nodeId": "frame", "exposed": true }),
        "INVALID_VALUE args.nodeId",
    );
}

#[test]
fn groups_moves_and_unnamed_nodes() {
    let mut canvas = Canvas::new();
    canvas.add("a", "vector.split.rgba", json!(["frame"]));
    let outer = canvas.edit(
        "group",
        json!({ "nodeIds": ["a", "frame"], "label": "Outer" }),
    );
    let copy = canvas.edit("add", json!({ "operatorId": "vector.split.rgba" }));
    assert_has(&copy, json!({ "openInputs": [] }));
    canvas.edit("group", json!({ "nodeIds": ["a"], "label": "Inner" }));
    canvas.edit(
        "move",
        json!({ "nodeId": "a", "position": { "x": 1, "y": 2 } }),
    );
    let groups =
        json!([{ "nodeIds": ["frame", copy["nodeId"]] }, { "parentId": outer["groupId"] }]);
    assert_has(
        &canvas.effect()["operatorGraph"],
        json!({ "groups": groups, "layout": { "a": { "y": 2 } } }),
    );
    canvas.fails(
        "group",
        json!({ "nodeIds": ["b"], "label": "x" }),
        "ID_NOT_FOUND args.nodeIds[0]",
    );
    let compound = canvas.edit("add", json!({ "operatorId": "field.noise2d" }))["nodeId"].take();
    assert!(text(&compound).starts_with("@compound-"));
    canvas.edit("remove", json!({ "nodeId": compound }));
    let layer = canvas
        .bench
        .clip("editMotionAdjustment", json!({ "operation": "create" }));
    canvas.bench.fails_on(
        &layer,
        "createImageNodeGraph",
        json!({}),
        "WRONG_CLIP_KIND args.clipId",
    );
}

#[test]
fn a_node_block_pins_its_clip_and_narrows_arguments() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 4.0);
    let mut block = NodeBlock::new(&clip);
    let mut run = |name, args: Value| {
        let result = bench.edit(|tx| block.run(tx, tools::find(name).unwrap(), &to_json(&args)));
        result
            .map(|result| json!(result))
            .map_err(|e| format!("{} {}", e.reason(), e.detail("path").unwrap()))
    };
    let add =
        json!({ "action": "add", "operatorId": "values.number", "nodeId": "n", "exposed": true });
    assert_eq!(
        run("editOperatorGraph", add.clone()).unwrap_err(),
        "MISSING_FIELD args.effectId"
    );
    let id = run("createImageNodeGraph", json!({})).unwrap()["effectId"].take();
    run("addEffect", json!({ "effectType": "glow" })).unwrap();
    assert_eq!(run("editOperatorGraph", add).unwrap()["effectId"], id);
    let keys = |value| json!({ "effectId": id, "param": "n_value", "keys": [{ "time": 0, "value": value }] });
    assert_eq!(run("addKeyframe", keys(2)).unwrap()["mode"], "sequence");
    assert_eq!(
        run("addKeyframe", json!({ "property": "opacity", "value": 1 })).unwrap()["clipId"],
        clip
    );
    for (tool, args, expected) in [
        ("addKeyframe", keys(31), "OUT_OF_RANGE args.keys[0].value"),
        (
            "addKeyframe",
            json!({ "keys": { "opacity": [[0, 1]] } }),
            "WRONG_TYPE args.keys",
        ),
        (
            "removeEffect",
            json!({ "effectId": id, "clipId": clip }),
            "UNKNOWN_FIELD args.clipId",
        ),
        (
            "updateEffect",
            json!({ "effectId": id, "params": { "n_value": 1 } }),
            "UNKNOWN_PARAMETER args.params.n_value",
        ),
        (
            "addEffect",
            json!({ "effectType": "glow", "params": { "radius": "1" } }),
            "WRONG_TYPE args.params.radius",
        ),
    ] {
        assert_eq!(run(tool, args).unwrap_err(), expected);
    }
    let schema = NodeBlock::input_schema(tools::find("editOperatorGraph").unwrap());
    assert_has(
        &schema,
        json!({ "required": ["action"], "properties": { "clipId": null } }),
    );
    bench.on(&clip, "deleteClip", json!({}));
    assert_eq!(
        block.check_clip(&bench.timeline).unwrap_err().reason(),
        "CLIP_NOT_FOUND"
    );
}

#[test]
fn exposed_values_and_nodes_are_suggested() {
    let mut canvas = Canvas::new();
    canvas.edit(
        "add",
        json!({ "operatorId": "values.number", "nodeId": "gain", "exposed": true }),
    );
    let error = canvas.fails(
        "remove",
        json!({ "nodeId": "gian" }),
        "ID_NOT_FOUND args.nodeId",
    );
    assert_eq!(error.detail("suggestion"), Some("gain"));
    let update = |name: &str| json!({ "effectId": canvas.effect, "params": { name: "2" } });
    let (wrong, right) = (update("gain_valeu"), update("gain_value"));
    let expected = "UNKNOWN_PARAMETER args.params.gain_valeu";
    let error = canvas
        .bench
        .fails_on(&canvas.clip, "updateEffect", wrong, expected);
    assert_eq!(error.detail("suggestion"), Some("gain_value"));
    canvas.bench.on(&canvas.clip, "updateEffect", right);
    assert_eq!(canvas.effect()["params"]["gain_value"], 2);
}

#[test]
fn a_patch_cannot_break_the_parts_of_a_graph_that_it_leaves_alone() {
    let mut canvas = Canvas::new();
    let knob = json!({"operatorId": "values.number", "nodeId": "knob", "exposed": true});
    canvas.edit("add", knob);
    canvas.add("a", "math.add.scalar", json!(["knob"]));
    canvas.add("b", "math.add.scalar", json!(["a"]));
    let edge = |id, from, to, input| json!({"id": id, "from": from, "output": "value", "to": to, "input": input});
    let (edges, dangling) = ("operatorGraph/edges/0", "DANGLING_REFERENCE");
    let group = json!({"id": "g", "label": "G", "nodeIds": ["gone"]});
    for (op, path, value, reason) in [
        ("add", edges, edge("new", "b", "a", "b"), "CYCLE"),
        ("add", edges, edge("new", "a", "a", "b"), "CYCLE"),
        ("add", edges, edge("new", "knob", "b", "a"), "DUPLICATE_ID"),
        (
            "add",
            edges,
            edge("frame-output", "a", "b", "b"),
            "DUPLICATE_ID",
        ),
        ("add", edges, edge("new", "gone", "b", "b"), dangling),
        (
            "add",
            "operatorGraph/layout/gone",
            json!({"x": 0, "y": 0}),
            dangling,
        ),
        ("add", "operatorGraph/groups/0", group, dangling),
        ("remove", "operatorGraph/nodes/3", Value::Null, dangling),
        (
            "add",
            "operatorGraph/nodes/3/id",
            json!("renamed"),
            dangling,
        ),
        (
            "add",
            "operatorGraph/nodes/3/operator",
            json!("math.add.rgb"),
            "TYPE_MISMATCH",
        ),
        ("remove", "params/knob_value", Value::Null, dangling),
    ] {
        let at = |path| format!("/clips/{}/effects/0/{path}", canvas.clip);
        let patch = json!([
            {"op": "add", "path": at("operatorGraph/layout/b/x"), "value": 1},
            {"op": op, "path": at(path), "value": value},
        ]);
        let timeline = &mut canvas.bench.timeline;
        let error = patched(timeline, PatchMode::JsonPatch, &to_json(&patch)).unwrap_err();
        assert_eq!(error.reason(), reason, "{patch}");
    }
}
