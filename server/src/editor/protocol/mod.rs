//! Each format, described for programs and for a model that has never seen it.
//!
//! Invariant: the tools come from the registry, so the text cannot fall behind them.

mod signature;

use std::sync::OnceLock;

use serde_json::{Map, json};

use super::tools;
use crate::document::to_text;
use crate::error::Result;
use crate::stream::Format;
use crate::timeline::catalog::{effects, operators};
use signature::Listing;

pub struct Protocol {
    pub format: Format,
    pub allowed_tools: Vec<&'static str>,
    /// A whole block that runs clean.
    pub example: &'static str,
    /// JSON text.
    pub contract: String,
    pub prompt: String,
    pub pointer: String,
}

/// What is written about one format.
struct Wording {
    purpose: &'static str,
    begin: &'static str,
    rules: &'static str,
    example: &'static str,
}

const RECORD: &str = r#"{"op":"tool","seq":N,"ref":"name","tool":"toolName","args":{...}}"#;
const END: &str = r#"{"op":"end","lastSeq":N}"#;
const REFERENCE: &str = r#"{"$ref":"name","field":"resultField"}"#;

fn wording(format: Format) -> Wording {
    match format {
        Format::Scene => Wording {
            purpose: "build or rebuild a scene on a video timeline",
            begin: "\"scene\" names what you build: 1 to 80 letters, digits, spaces or _.:-. \
                Optional: \"compositionId\", and \"replace\":false to add to the scene.",
            rules: "A block with the name of an earlier scene first removes the tracks, clips \
                and markers that the scene made. So to change or repair a scene, write its whole \
                block again.\n\
                Times are seconds. Clips and markers use timeline time; keyframes, notes and \
                actions count from their clip's start. The frame is 1920x1080 by default, and \
                positions are pixels from its centre, with y down. Colours are CSS colours.\n\
                A video track shows one clip at a time, and a new one goes on top. So give each \
                layer its own track, and create the backmost first.",
            example: include_str!("scene.md"),
        },
        Format::NodeGraph => Wording {
            purpose: "add effects and image node graphs to one clip",
            begin: "\"clipId\" is the id of a clip that exists already. Write it in place of \
                CLIP_ID.",
            rules: "Every record works on that clip, so leave clipId out of args. \
                editOperatorGraph edits the graph that the block last made or named, unless it \
                gives an effectId. A new graph has the nodes \"frame\" and \"output\". \
                addKeyframe takes only the arguments listed below, and its keys are a list.\n\
                Running a block twice adds its effects twice. To repair one, write only what \
                failed.",
            example: include_str!("node-graph.md"),
        },
        Format::Scened => Wording {
            purpose: "create and change JSON documents (charts, tables, texts) that the user \
                watches",
            begin: "It has no other fields.",
            rules: "Create each document early and small, then fill it in with patches, so that \
                the user sees it grow. Use the mode append for more rows or more text.\n\
                Running a block twice creates its documents twice. To repair one, write only \
                what failed.",
            example: include_str!("scened.md"),
        },
    }
}

impl Protocol {
    /// An empty name stands for `ms-scene-v1`.
    pub fn named(name: &str) -> Result<&'static Self> {
        static PROTOCOLS: [OnceLock<Protocol>; Format::ALL.len()] = [const { OnceLock::new() }; _];
        let format = if name.is_empty() {
            Format::Scene
        } else {
            name.parse()?
        };
        Ok(PROTOCOLS[format as usize].get_or_init(|| Self::of(format)))
    }

    fn of(format: Format) -> Self {
        let Wording {
            purpose,
            begin,
            rules,
            example,
        } = wording(format);
        let (fence, sample_begin) = (format.name(), format.sample_begin());
        let (mut allowed_tools, mut schemas, mut listing) =
            (Vec::new(), Map::new(), Listing::default());
        for tool in tools().iter().filter(|tool| tool.is_in(format)) {
            let (description, schema) = (tool.description, tool.schema_in(format));
            allowed_tools.push(tool.name);
            listing.add(tool.name, description, &schema);
            let entry = json!({ "description": description, "inputSchema": schema });
            schemas.insert(tool.name.to_owned(), entry);
        }
        let contract = json!({
            "format": fence,
            "schemaVersion": 1,
            "framing": {
                "open": format!("```{fence}"),
                "begin": sample_begin,
                "record": RECORD,
                "reference": REFERENCE,
                "end": END,
                "close": "```",
            },
            "rules": format!("{begin}\n{rules}"),
            "allowedTools": allowed_tools,
            "tools": schemas,
            "example": example,
        });
        let catalogues = match format {
            Format::Scene | Format::NodeGraph => {
                format!("\n{}\n{}", effects::TABLE, operators::TABLE)
            }
            Format::Scened => String::new(),
        };
        let listing = listing.text;
        let prompt = format!(
            "To {purpose}, write a fenced block named {fence} in your reply. Each record in it \
             runs as soon as you have written it. For example:\n\n\
             {example}\n\
             Give each fence a line of its own, outside any other fence. Inside, write one JSON \
             object a line and nothing else:\n\
             1. {sample_begin} {begin}\n\
             2. {RECORD} for each call. \"seq\" counts from 1. \"ref\" is optional and unique in \
             the block: a letter, then letters, digits, _ or -. It defaults to s1, s2 and so on.\n\
             3. {END} with the last seq.\n\n\
             You do not see results while you write, so never guess an id. Anywhere in args, \
             {REFERENCE} stands for a string, number or boolean that an earlier record of the \
             same block returned. A record that fails costs only itself and those that refer to \
             it, and you are told of it afterwards.\n\
             {rules}\n\n\
             Tools (? marks an optional argument; any other argument is an error):\n\
             {listing}{catalogues}"
        );
        let pointer = format!(
            "To {purpose}, write a ```{fence} block: {sample_begin}, one {RECORD} a line, then \
             {END}.\n\
             Use earlier results as {REFERENCE}; getStreamProtocol lists the tools."
        );
        Self {
            format,
            allowed_tools,
            example,
            contract: to_text(&contract),
            prompt,
            pointer,
        }
    }
}
