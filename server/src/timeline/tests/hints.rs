//! Errors lead to the call that was meant.

use super::*;

#[test]
fn common_words_lead_to_their_names() {
    let mut bench = Bench::new();
    let clip = bench.clip("createTextClip", json!({ "text": "Hi" }));
    let mut hint = |tool, args: Value| {
        let error = bench.try_call(tool, &args).unwrap_err();
        error.detail("suggestion").unwrap_or_default().to_owned()
    };
    for (given, meant) in [
        ("rotation", "rotation.z"),
        ("scale", "scale.all"),
        ("x", "position.x"),
        ("alpha", "opacity"),
        ("size", "text.fontSize"),
        ("reveal", "text.reveal"),
        ("fontSize", "text.fontSize"),
        ("opactiy", "opacity"),
    ] {
        let args = json!({ "clipId": clip, "property": given, "value": 1 });
        assert_eq!(hint("addKeyframe", args), meant);
    }
    for (given, meant) in [("blur", "gaussian-blur"), ("figure", "stick-figure")] {
        assert_eq!(
            hint("addEffect", json!({ "clipId": clip, "effectType": given })),
            meant
        );
    }
    for given in ["fade", "dissolve"] {
        let args = json!({ "clipAId": clip, "clipBId": clip, "type": given });
        assert_eq!(hint("addTransition", args), "crossfade");
    }
}

#[test]
fn parameters_say_what_they_take() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 4.0);
    let blur = bench.on(&clip, "addEffect", json!({ "effectType": "gaussian-blur" }));
    let args = json!({ "effectId": blur["effectId"], "keys": { "samples": [[0, 2]] } });
    let error = bench.fails_on(&clip, "addKeyframe", args, "UNKNOWN_PROPERTY args.keys");
    assert!(
        error
            .message()
            .ends_with("cannot be keyed; set it with updateEffect")
    );

    let args = json!({ "effectType": "stick-figure", "params": { "actions": [] } });
    let error = bench.fails_on(
        &clip,
        "addEffect",
        args,
        "UNKNOWN_PARAMETER args.params.actions",
    );
    assert!(error.message().contains("addActionClip"));

    bench.on(
        &clip,
        "addEffect",
        json!({ "effectType": "acuarela", "params": { "wet": 3 } }),
    );
    let effects = json!([{ "type": "gaussian-blur", "parameters": { "samples": 2.5 } }]);
    let args = json!({ "operation": "create", "effects": effects });
    bench.fails(
        "editMotionAdjustment",
        args,
        "OUT_OF_RANGE args.effects[0].parameters.samples",
    );
}
