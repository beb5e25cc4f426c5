//! A tool's JSON Schema in a notation that costs a model far fewer tokens.

use serde_json::Value;

/// From this many arguments in common with an earlier tool, only their names are repeated.
const WORTH_SHARING: usize = 8;

#[derive(Default)]
pub struct Listing {
    pub text: String,
    /// Each tool so far, with its arguments.
    earlier: Vec<(&'static str, Vec<String>)>,
}

impl Listing {
    /// The tool on one line, and its description below.
    pub fn add(&mut self, name: &'static str, description: &str, schema: &Value) {
        let all = members(schema);
        let mut shown = all.clone();
        for (tool, theirs) in &self.earlier {
            let (shared, own): (Vec<_>, _) =
                shown.iter().cloned().partition(|it| theirs.contains(it));
            if shared.len() >= WORTH_SHARING {
                let names: Vec<_> = shared
                    .iter()
                    .filter_map(|it| it.split(':').next())
                    .collect();
                shown = own;
                shown.push(format!("and as in {tool}: {}", names.join(" ")));
            }
        }
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        self.text += &format!("\n{name} {{{}}}\n  {description}\n", shown.join(", "));
        self.earlier.push((name, all));
    }
}

fn members(schema: &Value) -> Vec<String> {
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
    members.collect()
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
        Some("object") if schema.get("properties").is_some() => {
            format!("{{{}}}", members(schema).join(", "))
        }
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
