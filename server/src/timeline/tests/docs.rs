//! The generated pages are current, the example runs, and the catalogues read in full.

use std::path::Path;

use super::*;
use crate::timeline::catalog::{actions, effects, operators};
use crate::timeline::reference;

fn doc(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../docs")
        .join(name)
}

#[test]
fn generated_pages_are_current() {
    let schema = format!("{:#}\n", reference::json_schema());
    for (name, current) in [
        ("tools.md", reference::markdown()),
        ("timeline.schema.json", schema),
    ] {
        if std::env::var_os("SCENED_BLESS").is_some() {
            std::fs::write(doc(name), &current).unwrap();
        }
        let stored = std::fs::read_to_string(doc(name)).unwrap();
        assert!(
            stored == current,
            "docs/{name} is stale; run this test with SCENED_BLESS=1"
        );
    }
}

#[test]
fn the_examples_of_the_manual_run() {
    let page = std::fs::read_to_string(doc("timeline.md")).unwrap();
    let blocks = page.split("```json\n").skip(1);
    let blocks = blocks.map(|block| serde_json::from_str(block.split("```").next().unwrap()));
    let [content, patch]: [Value; 2] = blocks
        .map(Result::unwrap)
        .collect::<Vec<_>>()
        .try_into()
        .unwrap();
    let mut bench = Bench::new();
    bench.timeline = Timeline::open(&to_json(&content)).unwrap();
    assert_eq!(bench.layer(0.25).opacity, 0.5);
    bench.merge(patch);
    assert_eq!(bench.frame(1.0).layers.len(), 2);
}

#[test]
fn no_entry_of_a_catalogue_is_lost() {
    let table = include_str!("../catalog/effects.txt");
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    for word in lines
        .flat_map(str::split_whitespace)
        .filter(|word| word.contains('='))
    {
        let mut params = effects::ALL.iter().flat_map(|effect| &effect.params);
        assert!(
            params.any(|param| word.starts_with(&format!("{}=", param.name))),
            "{word}"
        );
    }
    for param in effects::ALL.iter().flat_map(|effect| &effect.params) {
        param.kind.check(&param.default).unwrap();
    }
    assert_eq!(effects::find("stick-figure").unwrap().params.len(), 29);
    assert!(effects::find("splat-exploration").unwrap().open);
    assert!(effects::ALL.array_windows().all(|[a, b]| a.name < b.name));
    assert!(operators::ALL.array_windows().all(|[a, b]| a.id < b.id));
    let signals = [
        "image", "rgb", "alpha", "number", "boolean", "vec2", "vec3", "vec4",
    ];
    for operator in operators::ALL.iter() {
        let mut ports = operator.inputs.iter().chain(&operator.outputs);
        assert!(
            ports.all(|port| signals.contains(&port.signal)),
            "{}",
            operator.id
        );
    }
    assert!(
        actions::ACTIONS
            .iter()
            .zip(0..)
            .all(|(action, index)| action.kind as usize == index)
    );
}

#[test]
fn schemas_are_closed_objects_without_references() {
    for tool in tools::TOOLS {
        let schema = (tool.input_schema)();
        assert_has(
            &schema,
            json!({ "type": "object", "additionalProperties": false }),
        );
        let text = schema.to_string();
        assert!(
            !text.contains("$ref") && !text.contains("\"null\""),
            "{}: {text}",
            tool.name
        );
    }
}
