use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

fn parse(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn run(content: &mut Json, limits: Limits, mode: PatchMode, patch: &Json) -> Result<Trail> {
    Draft::run(content, limits, |draft| mode.patch(draft, patch))
}

/// The content after the patch, or the reason of the error.
fn patched(content: &str, mode: PatchMode, patch: &str) -> String {
    let mut content = parse(content);
    match run(&mut content, Limits::default(), mode, &parse(patch)) {
        Ok(_) => content.to_text(),
        Err(error) => error.reason().to_owned(),
    }
}

#[test]
fn numbers_and_keys_survive_as_written() {
    let text = r#"{"z":18446744073709551615,"a":-9223372036854775808,"f":0.1,"g":1.0,"$serde_json::private::RawValue":"[1]"}"#;
    assert_eq!(parse(text).to_text(), text);
    assert_eq!(parse("\u{feff} [1]\r\n").to_text(), "[1]");
}

#[test]
fn its_own_text_is_that_of_serde_json() {
    let text = r#"{"\"\n":["\u0000\\/é\u007f",-0.0,1e300,1e-7,true,false,null,[],{}],"":""}"#;
    assert_eq!(parse(text).to_text(), to_text(&parse(text)));
}

#[test]
fn a_string_is_measured_as_it_is_written() {
    for character in '\0'..='é' {
        for count in [1, 32, 100] {
            let string = Json::from(&*format!("{character}\0").repeat(count));
            assert_eq!(string.text_len(), to_text(&string).len(), "{character:?}");
        }
    }
}

#[test]
fn an_integer_is_never_rounded() {
    for rounded in [
        "18446744073709551617",
        "100000000000000000000000",
        "[\"\\\\\",-9223372036854775809]",
    ] {
        assert_eq!(
            Json::parse(rounded).unwrap_err().reason(),
            "NUMBER_NOT_EXACT"
        );
    }
    assert_eq!(parse("100000000000000000000").as_f64(), Some(1e20));
    assert!(Json::parse(r#"[1e300,"\" 18446744073709551617"]"#).is_ok());
}

#[test]
fn equality_is_by_value() {
    assert_eq!(parse(r#"{"a":1,"b":2}"#), parse(r#"{"b":2.0,"a":1}"#));
    assert_ne!(parse("9007199254740993"), parse("9007199254740992.0"));
}

#[test]
fn shallow_merge_keeps_null_and_replaces_other_kinds() {
    let mode = PatchMode::ShallowMerge;
    let merged = patched(r#"{"a":{"x":1},"b":2}"#, mode, r#"{"c":null,"a":{"y":1}}"#);
    assert_eq!(merged, r#"{"a":{"y":1},"b":2,"c":null}"#);
    assert_eq!(patched("[1]", mode, r#"{"a":1}"#), r#"{"a":1}"#);
    assert_eq!(patched(r#"{"a":1}"#, mode, "null"), "null");
}

#[test]
fn append_extends_or_creates() {
    let append = |content, patch| patched(content, PatchMode::Append, patch);
    let both = append(r#"{"s":"a","l":[1]}"#, r#"{"/s":"b","/l":[2,3]}"#);
    assert_eq!(both, r#"{"s":"ab","l":[1,2,3]}"#);
    assert_eq!(append("null", r#"{"/a/b~1c":"x"}"#), r#"{"a":{"b/c":"x"}}"#);
    assert_eq!(append(r#""a""#, r#"{"":"b"}"#), r#""ab""#);
    assert_eq!(append(r#"{"s":"a"}"#, r#"{"/s":[1]}"#), "INVALID_PATCH");
    assert_eq!(append(r#"{"s":"a"}"#, r#"{"/s/t":"b"}"#), "PATH_NOT_FOUND");
    assert_eq!(append("{}", r#"{"s":"b"}"#), "INVALID_POINTER");
    let deep = format!(r#"{{"{}":"x"}}"#, "/a".repeat(500_000));
    assert_eq!(append("{}", &deep), "NESTING_TOO_DEEP");
}

#[test]
fn a_patch_that_doubles_the_content_is_stopped() {
    let copies = (0..60).map(|n| json!({"op": "copy", "from": "", "path": format!("/{n}")}));
    let patch = Value::from_iter(copies).to_string();
    let outcome = patched(r#"{"a":1}"#, PatchMode::JsonPatch, &patch);
    assert_eq!(outcome, "SCENE_TOO_LARGE");
}

#[test]
fn depth_is_exact_after_the_deep_part_is_gone() {
    let limits = Limits {
        depth: 3,
        ..Limits::default()
    };
    let mut content = parse(r#"{"a":{"deep":{}},"b":{}}"#);
    let mut patch = |text| run(&mut content, limits, PatchMode::JsonPatch, &parse(text));
    let nest = r#"[{"op":"move","from":"/a","path":"/b/a"}]"#;
    assert_eq!(patch(nest).unwrap_err().reason(), "NESTING_TOO_DEEP");
    patch(r#"[{"op":"remove","path":"/a/deep"}]"#).unwrap();
    patch(nest).unwrap();
}

#[test]
fn rollback_restores_order_across_the_change_to_a_wide_object() {
    let keys = |range: std::ops::Range<u64>| range.map(|n| (format!("k{n}"), Json::from(n)));
    let mut content = Json::from(Object::from_iter(keys(0..30)));
    let before = content.to_text();
    let trail = Draft::run(&mut content, Limits::default(), |draft| {
        draft.apply(Edit::Remove(Pointer::ROOT.key("k3")))?;
        draft.apply(Edit::Remove(Pointer::ROOT.key("k29")))?;
        keys(30..50).try_for_each(|(key, value)| draft.put(Pointer::ROOT.key(&key), value))?;
        draft.apply(Edit::Remove(Pointer::ROOT.key("k7")))
    });
    trail.unwrap().take_back(&mut content).unwrap();
    assert_eq!(content.to_text(), before);
}

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    let width = if rng.u8(..20) == 0 { 60 } else { 4 };
    match rng.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => Value::Null,
        1 => json!(rng.i16(..)),
        2 => json!(f64::from(rng.i16(..)) + 0.25),
        3 => json!(["é", "a\"\n", "\u{1}", "text"][rng.usize(..4)]),
        4 => (0..rng.usize(..4))
            .map(|_| random_value(rng, depth - 1))
            .collect(),
        _ => (0..rng.usize(..width))
            .map(|_| {
                (
                    format!("k~/{}", rng.usize(..width)),
                    random_value(rng, depth - 1),
                )
            })
            .collect(),
    }
}

fn random_path(rng: &mut Rng, mut value: &Value) -> String {
    let mut path = Pointer::ROOT;
    while rng.u8(..4) > 0 {
        let (token, child) = match value {
            Value::Object(members) => match rng.choice(members).filter(|_| rng.u8(..5) > 0) {
                Some((key, child)) => (key.clone(), child),
                None => ("new".to_owned(), &Value::Null),
            },
            Value::Array(items) => match rng.usize(..=items.len()) {
                index if index < items.len() => (index.to_string(), &items[index]),
                _ => ("-".to_owned(), &Value::Null),
            },
            _ => break,
        };
        (path, value) = (path.key(&token), child);
    }
    path.as_str().to_owned()
}

fn random_patch(rng: &mut Rng, mode: PatchMode, content: &Value) -> Value {
    match mode {
        PatchMode::JsonPatch => (0..rng.usize(1..4))
            .map(|_| {
                json!({
                    "op": rng.choice(["add", "remove", "replace", "move", "copy"]),
                    "path": random_path(rng, content),
                    "from": random_path(rng, content),
                    "value": random_value(rng, 2),
                })
            })
            .collect(),
        PatchMode::Append => (0..rng.usize(1..4))
            .map(|_| {
                (
                    random_path(rng, content),
                    [json!("\"é"), json!([1, "s"])][rng.usize(..2)].clone(),
                )
            })
            .collect(),
        _ => random_value(rng, 3),
    }
}

#[test]
fn random_patches_agree_with_an_outside_library_and_take_back_exactly() {
    let mut applied = 0;
    for seed in 0..6000 {
        let rng = &mut Rng::with_seed(seed);
        let before = random_value(rng, 3);
        let (_, mode) = rng.choice(PatchMode::NAMES).unwrap();
        let patch = random_patch(rng, mode, &before);
        let mut content = Json::of(&before);
        let shared = content.clone();

        if let Ok(trail) = run(&mut content, Limits::default(), mode, &Json::of(&patch)) {
            applied += 1;
            let after: Value = serde_json::from_str(&content.to_text()).unwrap();
            assert_eq!(content.size(), content.to_text().len(), "seed {seed}");

            let outside = |patch: &str| {
                let mut value = before.clone();
                let patch: ::json_patch::Patch = serde_json::from_str(patch).unwrap();
                ::json_patch::patch(&mut value, &patch).map(|()| value)
            };
            assert_eq!(
                outside(&trail.strict_delta(&content)).unwrap(),
                after,
                "seed {seed}"
            );
            if mode == PatchMode::MergePatch {
                let mut merged = before.clone();
                ::json_patch::merge(&mut merged, &patch);
                assert_eq!(merged, after, "seed {seed}");
            } else if mode == PatchMode::JsonPatch {
                assert_eq!(outside(&patch.to_string()).unwrap(), after, "seed {seed}");
            }

            let mut undone = content.clone();
            let inverse = parse(&trail.inverse_text());
            Draft::run(&mut undone, Limits::NONE, |draft| draft.replay(&inverse)).unwrap();
            assert_eq!(undone, shared, "seed {seed}");
            trail.take_back(&mut content).unwrap();
        }
        assert_eq!(content.to_text(), before.to_string(), "seed {seed}");
        assert_eq!(content.size(), before.to_string().len(), "seed {seed}");
        assert_eq!(shared.to_text(), before.to_string(), "seed {seed}");
    }
    assert!(applied > 3000, "only {applied} patches applied");
}
