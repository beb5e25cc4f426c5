//! A tool's JSON Schema in a notation that costs a model far fewer tokens.

use serde_json::Value;

/// The tool on one line, and its description below.
pub fn describe(name: &str, description: &str, schema: &Value) -> String {
    let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("\n{name} {}\n  {description}\n", members(schema))
}

fn members(schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = schema["properties"].as_object().into_iter().flatten();
    let members = properties.map(|(name, schema)| {
        let mark = if required.iter().any(|it| it == name) {
            ""
        } else {
            "?"
        };
        let note = schema["description"].as_str();
        let note = note.map(|note| format!(" ({})", note.trim_end_matches('.')));
        format!("{name}{mark}: {}{}", kind(schema), note.unwrap_or_default())
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}

fn kind(schema: &Value) -> String {
    let list = |key| schema.get(key).and_then(Value::as_array);
    let either = |options: &[Value], each: fn(&Value) -> String| {
        options.iter().map(each).collect::<Vec<_>>().join("|")
    };
    let word = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    if let Some(options) = list("enum") {
        return either(options, Value::to_string);
    }
    if let Some(options) = list("anyOf").or(list("oneOf")) {
        return either(options, kind);
    }
    if let Some(names) = list("type") {
        return either(names, word);
    }
    if let Some(only) = schema.get("const") {
        return only.to_string();
    }
    match schema["type"].as_str() {
        Some("array") => format!("[{}]", kind(&schema["items"])),
        Some("object") if schema.get("properties").is_some() => members(schema),
        Some("object") => format!("{{<name>: {}}}", kind(&schema["additionalProperties"])),
        Some(name @ ("number" | "integer")) => format!("{name}{}", range(schema)),
        Some(name) => name.to_owned(),
        None => "any".to_owned(),
    }
}

/// Bounds that only keep a number sane are left out.
fn range(schema: &Value) -> String {
    let bound = |key: &str| schema[key].as_f64().filter(|bound| bound.abs() < 100_000.0);
    match (
        bound("minimum"),
        bound("exclusiveMinimum"),
        bound("maximum"),
    ) {
        (Some(least), _, Some(most)) => format!(" {least}..{most}"),
        (None, Some(above), Some(most)) => format!(" >{above} <={most}"),
        (Some(least), _, None) => format!(" >={least}"),
        (None, Some(above), None) => format!(" >{above}"),
        (None, None, Some(most)) => format!(" <={most}"),
        (None, None, None) => String::new(),
    }
}
