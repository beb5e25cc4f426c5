use super::*;
use crate::document::{Json, to_text};

/// The resolved text, or the reason and path of the failure.
fn resolve(format: Format, args: &str) -> String {
    let mut results = Results::new(format);
    let result = r#"{"clipId":"c1","start":2.5,"gone":null}"#;
    results.succeeded("hero", serde_json::from_str(result).unwrap());
    results.failed("hero");
    results.failed("villain");
    match results.resolve(Json::parse(args).unwrap()) {
        Ok(args) => to_text(&args),
        Err(error) => format!("{} {}", error.reason(), error.detail("path").unwrap()),
    }
}

#[test]
fn a_reference_stands_for_any_value() {
    let args =
        r#"{"a":{"$ref":"hero","field":"clipId"},"b":[0,{"c":{"field":"start","$ref":"hero"}}]}"#;
    assert_eq!(
        resolve(Format::Scene, args),
        r#"{"a":"c1","b":[0,{"c":2.5}]}"#
    );
}

#[test]
fn a_bad_reference_names_its_path() {
    for (reference, reason) in [
        (r#"{"$ref":"her","field":"clipId"}"#, "UNKNOWN_REF"),
        (r#"{"$ref":"villain","field":"clipId"}"#, "REF_FAILED"),
        (r#"{"$ref":"hero","field":"id"}"#, "UNKNOWN_RESULT_FIELD"),
        (r#"{"$ref":"hero","field":"gone"}"#, "UNKNOWN_RESULT_FIELD"),
        (r#"{"$ref":"hero"}"#, "INVALID_REFERENCE"),
        (r#"{"$ref":1,"field":"start"}"#, "INVALID_REFERENCE"),
        (
            r#"{"$ref":"hero","field":"start","x":1}"#,
            "INVALID_REFERENCE",
        ),
    ] {
        let outcome = resolve(Format::Scene, &format!(r#"{{"a":[{reference}]}}"#));
        assert_eq!(outcome, format!("{reason} args.a[0]"));
    }
}

#[test]
fn formats_differ_in_what_a_reference_is() {
    let schema = r##"{"a":{"$ref":"#/$defs/x"},"b":{"$ref":"x","field":"y","z":1}}"##;
    assert_eq!(resolve(Format::Scened, schema), schema);
    let clip = r#"{"a":{"$ref":"hero","field":"clipId"}}"#;
    assert_eq!(
        resolve(Format::NodeGraph, clip),
        "UNKNOWN_RESULT_FIELD args.a"
    );
}
