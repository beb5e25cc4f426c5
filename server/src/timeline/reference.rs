//! The tool reference and the timeline's JSON Schema, generated from the types and the
//! catalogues. A test keeps the copies in `docs/` current.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::SCHEMA;
use super::catalog::easings::{self, Ease};
use super::catalog::effects::{self, Param, ParamKind};
use super::catalog::operators::{self, Port};
use super::catalog::{actions, presets, properties, transitions};
use super::model::Composition;
use super::tools::{CreateComposition, NodeBlock, TOOLS, schema_of, tidy};
use super::view::{Part, Range};

pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(tidy));
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<Composition>();
    schema.insert("title".into(), SCHEMA.into());
    schema.into()
}

const INTRODUCTION: &str = "\
# Timeline tools

<!-- Generated. Update it with: SCENED_BLESS=1 cargo test -p scened --lib timeline::tests::docs -->

The tools that edit a [timeline](timeline.md), then the catalogues that they draw on. `ListTools` \
gives the same as JSON Schema.

- Times are seconds and angles degrees. **Bold** arguments are required; null counts as omitted.
- An unknown argument or id fails the call, and a failed call changes nothing.
- `start`, `startTime` and `newStartTime` stand for each other, as do `scale` and `scaleAll`.
- Most results also hold `stateRevisionBefore`, `stateRevisionAfter` and the `entities` that the \
call created, updated and deleted.
";

/// `docs/tools.md`.
pub fn markdown() -> String {
    let tools = TOOLS.iter();
    let tools = tools.map(|t| (t.name, t.description, t.streamable, (t.input_schema)()));
    let schema = schema_of::<CreateComposition>();
    let tools = tools.chain([(
        "createComposition",
        CreateComposition::DESCRIPTION,
        false,
        schema,
    )]);
    let mut page = format!("{INTRODUCTION}\n## Tools\n");
    for (name, description, streamable, schema) in tools {
        let place = match (streamable, NodeBlock::TOOLS.contains(&name)) {
            (false, _) => " Not in streams.",
            (true, true) => " Also in node streams.",
            (true, false) => "",
        };
        page += &format!("\n### {name}\n\n{description}{place}\n");
        page += &table(["Argument", "Type", "Notes"], arguments("", &schema));
    }
    page + &catalogues()
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        let cells = cells.map(|cell| cell.replace('|', "\\|").replace('<', "&lt;"));
        format!("| {} |\n", cells.join(" | "))
    };
    match rows.into_iter().map(line).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!(
            "\n{}{}|\n{rows}",
            line(head.map(String::from)),
            "|---".repeat(N)
        ),
    }
}

fn codes(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.join(", ")
}

/// A row for each member of an object, and for each member of those.
fn arguments(prefix: &str, object: &Value) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    for (name, schema) in object["properties"].as_object().into_iter().flatten() {
        let mut required = object["required"].as_array().into_iter().flatten();
        let bold = if required.any(|known| known == name) {
            "**"
        } else {
            ""
        };
        let notes = schema["description"].as_str().unwrap_or_default();
        rows.push([
            format!("{bold}`{prefix}{name}`{bold}"),
            type_of(schema),
            notes.into(),
        ]);
        for (inner, step) in [(schema, "."), (&schema["items"], "[].")] {
            if !is_point(inner) {
                rows.extend(arguments(&format!("{prefix}{name}{step}"), inner));
            }
        }
    }
    rows
}

fn is_point(schema: &Value) -> bool {
    (schema["properties"].as_object()).is_some_and(|members| members.keys().eq(["x", "y"]))
}

fn type_of(schema: &Value) -> String {
    if let Some(options) = schema["enum"].as_array() {
        return codes(options.iter().filter_map(Value::as_str));
    }
    if let Some(options) = schema["anyOf"].as_array() {
        return options.iter().map(type_of).collect::<Vec<_>>().join(" or ");
    }
    let name = schema["type"].as_str().unwrap_or("value");
    let [least, above, most] = ["minimum", "exclusiveMinimum", "maximum"].map(|key| {
        // The bounds that only keep numbers sane are not worth a reader's attention.
        schema[key].as_f64().filter(|bound| bound.abs() != 1e9)
    });
    match (least, above, most) {
        _ if is_point(schema) => "`{x, y}`".into(),
        (Some(least), _, Some(most)) => format!("{name}, {least} to {most}"),
        (Some(least), ..) => format!("{name} ≥ {least}"),
        (_, Some(above), Some(most)) => format!("{name} > {above}, to {most}"),
        (_, Some(above), _) => format!("{name} > {above}"),
        _ => name.into(),
    }
}

fn describe_param(param: &Param) -> String {
    let default = crate::document::to_text(&param.default.to_json());
    let allowed = match &param.kind {
        ParamKind::Number { range, .. } if *range == Range::ANY => String::new(),
        ParamKind::Number { range, animatable } => {
            format!(
                " ({} to {}){}",
                range.min,
                range.max,
                if *animatable { "" } else { "†" }
            )
        }
        ParamKind::Options(options) => format!(" (or {})", options[1..].join(", ")),
        _ => String::new(),
    };
    format!("`{}` {}{allowed}", param.name, default.trim_matches('"'))
}

fn catalogues() -> String {
    let properties = properties::GROUPS.iter().map(|group| {
        let name = |rest: &&str| {
            format!("{}.{rest}", group.name)
                .trim_end_matches('.')
                .to_owned()
        };
        [group.animated, group.fixed].map(|names| codes(names.iter().map(name)))
    });
    let easings = easings::NAMED.iter().map(|(name, ease)| {
        let shape = match ease {
            Ease::Curve([x1, y1, x2, y2]) => format!("`cubic-bezier({x1}, {y1}, {x2}, {y2})`"),
            Ease::Hold => "Keeps the value until the next key".into(),
            Ease::Basic(_) if name.starts_with("ease") => "Quadratic".into(),
            Ease::Basic(_) => "Linear, or along the keys' handles if they have any".into(),
        };
        [codes([name]), shape]
    });
    let (open, listed): (Vec<_>, Vec<_>) = effects::ALL.iter().partition(|effect| effect.open);
    let listed = listed.into_iter().map(|effect| {
        let params: Vec<_> = effect.params.iter().map(describe_param).collect();
        [codes([effect.name]), params.join("; ")]
    });
    let transitions = transitions::BY_DURATION.iter();
    let transitions = transitions.map(|(seconds, names)| [seconds.to_string(), codes(*names)]);
    let actions = actions::ACTIONS.iter().map(|action| {
        let strike = (action.strike).map(|(at, tip)| format!("`{}` at {at}", tip.as_str()));
        let [duration, travel] = [action.duration, action.travel].map(|n| n.to_string());
        [
            codes([action.kind.as_str()]),
            duration,
            travel,
            strike.unwrap_or_default(),
        ]
    });
    let presets = presets::PRESETS
        .iter()
        .map(|(name, wave, envelope, filter, cutoff)| {
            let envelope = envelope.map(|n| n.to_string()).join(", ");
            [
                codes([name]),
                wave.as_str().into(),
                envelope,
                format!("{} {cutoff} Hz", filter.as_str()),
            ]
        });
    let ports = |ports: &[Port]| codes(ports.iter().map(|p| format!("{}: {}", p.name, p.signal)));
    let operators = operators::ALL.iter();
    let operators = operators.map(|op| [codes([op.id]), ports(&op.inputs), ports(&op.outputs)]);
    [
        "\n## Properties\n\n`*` is the id of an effect, mask, vertex, appearance or stop, or the \
         name of an effect's parameter.\n",
        &table(["Take keyframes", "Static only"], properties),
        "\n## Easings\n",
        &table(["Name", "Shape"], easings),
        "\n## Effects\n\nEach parameter is given with its default. † takes no keyframes.\n",
        &table(["Type", "Parameters"], listed),
        &format!("\nThese take any scalar parameters: {}.\n", codes(open.iter().map(|e| e.name))),
        "\n## Transitions\n",
        &table(["Default duration", "Types"], transitions),
        "\n## Actions\n\nTravel is in pixels of a 1080-high frame, and grows with the figure's legs.\n",
        &table(["Action", "Duration", "Travel", "Can aim"], actions),
        "\n## Synth presets\n",
        &table(["Preset", "Wave", "Attack, decay, sustain, release", "Filter"], presets),
        "\n## Operators\n\nThe `values` operators have one parameter, `value`.\n",
        &table(["Operator", "Inputs", "Outputs"], operators),
    ]
    .concat()
}
