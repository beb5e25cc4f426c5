//! Image node graphs.

mod connect;
mod nodes;

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::arguments::{Members, allow_only, name_or, required};
use super::effects::{Params, new_effect};
use super::lookup::{item, item_mut, position, refused, wrong_kind};
use super::paths::Xy;
use super::reply::{list, or_null};
use super::*;
use crate::document::Object;
use crate::timeline::catalog::operators::{self, OUTPUT, Operator};
use crate::timeline::view::choices;
use crate::timeline::wiring::Wiring;

const FRAME_NODE: &str = "frame";
const OUTPUT_NODE: &str = "output";

choices! {
    GraphAction {
        Add = "add", Set = "set", Connect = "connect", Disconnect = "disconnect", Remove = "remove",
        Move = "move", Slider = "slider", Expose = "expose", Group = "group",
    }
}

tool! {
    /// Adds an effect whose image graph passes the node "frame" to the node "output".
    /// Returns `clipId`, `effectId`, `sourceNodeId`, `sourcePortId`, `outputNodeId`,
    /// `outputPortId`.
    pub struct CreateImageNodeGraph {
        clip_id: Id,
        name: Option<Str>,
    }

    /// Edits an effect's image graph. Ports that are omitted are inferred, and converters are
    /// inserted where one fits. Returns `clipId`, `effectId`, `action`, `nodeCount`, `edgeCount`
    /// and `incomplete` (why it draws nothing yet, or null); and by action `nodeId`,
    /// `connected`, `openInputs`, `from`, `to`, `insertedConversion`, `groupId`, `label`,
    /// `members`, `renamedNodeIds`.
    pub struct EditOperatorGraph {
        clip_id: Id,
        effect_id: Id,
        action: GraphAction,
        /// For add: such as values.number, vector.split.rgba, math.multiply.rgb or image.sample.
        operator_id: Option<Str>,
        /// For set, remove, move, slider and expose; for add, the id to give it.
        node_id: Option<Id>,
        /// For add: {"value": 0.5} for a values node.
        params: Option<Params>,
        /// For add: sources as "node" or "node.port", in a list or by target port.
        inputs: Option<Inputs>,
        /// For add and move.
        position: Option<Xy>,
        /// For add and expose: makes the value the effect's parameter `<nodeId>_value`.
        exposed: Option<bool>,
        label: Option<Str>,
        /// For add and slider, with max and step.
        min: Option<Real>,
        max: Option<Real>,
        step: Option<Positive>,
        /// For set.
        parameter: Option<Str>,
        value: Option<Scalar>,
        /// For connect.
        from_node_id: Option<Id>,
        from_port_id: Option<Str>,
        to_node_id: Option<Id>,
        to_port_id: Option<Str>,
        /// For disconnect: `<from>-<output>-<to>-<input>`.
        edge_id: Option<Id>,
        /// For group.
        node_ids: Option<Vec<Id>>,
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Inputs {
    Inferred(Vec<Str>),
    ByPort(Members<Str>),
}

impl<'de> Deserialize<'de> for Inputs {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Inputs;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of sources, or an object of them by target port")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Inputs, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(seq)).map(Inputs::Inferred)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Inputs, A::Error> {
                Members::deserialize(MapAccessDeserializer::new(map)).map(Inputs::ByPort)
            }
        }

        from.deserialize_any(Either)
    }
}

impl Run for CreateImageNodeGraph {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let id = tx.new_id("effect");
        tx.edit_clip(&self.clip_id, |clip, _| {
            if matches!(clip.kind, ClipKind::Audio | ClipKind::MotionAdjustment) {
                return Err(wrong_kind(clip, "a clip with pixels of its own").under("clipId"));
            }
            let mut graph = Graph::default();
            nodes::insert(
                &mut graph,
                FRAME_NODE,
                operators::require("image.frame")?,
                [0.0; 2],
            );
            nodes::insert(
                &mut graph,
                OUTPUT_NODE,
                operators::require(OUTPUT)?,
                [900.0, 0.0],
            );
            graph.edges.push(Edge {
                id: "frame-output".into(),
                ..Edge::new([FRAME_NODE, "image"], [OUTPUT_NODE, "image"])
            });
            let mut effect = new_effect(id.clone(), clip, "invert")?;
            effect.name = Some(name_or(&self.name, "Image Graph", 100).under("name")?);
            effect.operator_graph = Some(graph.into());
            clip.effects.push(effect);
            Ok(())
        })?;
        Ok(reply! {
            "clipId": &*self.clip_id, "effectId": &*id, "sourceNodeId": FRAME_NODE,
            "sourcePortId": "image", "outputNodeId": OUTPUT_NODE, "outputPortId": "image",
        })
    }
}

/// A graph with the parameters of its effect, which hold its exposed values.
struct Editor<'a> {
    graph: &'a mut Graph,
    params: &'a mut Table<Scalar>,
}

fn operator_of(graph: &Graph, node: &str) -> Checked<&'static Operator> {
    operators::require(&item(&graph.nodes, "node", node)?.operator)
}

/// Dots separate ports, and a compound may be addressed by its group.
fn node_name(given: &str) -> Id {
    let id = given.trim_prefix("@compound-");
    id.replace('.', "-").into()
}

impl EditOperatorGraph {
    fn check_arguments(&self) -> Checked {
        #[rustfmt::skip]
        let allowed: &[&str] = match self.action {
            GraphAction::Add => &[
                "operatorId", "nodeId", "params", "inputs", "position", "exposed", "label", "min",
                "max", "step",
            ],
            GraphAction::Set => &["nodeId", "parameter", "value"],
            GraphAction::Connect => &["fromNodeId", "fromPortId", "toNodeId", "toPortId"],
            GraphAction::Disconnect => &["edgeId"],
            GraphAction::Remove => &["nodeId"],
            GraphAction::Move => &["nodeId", "position"],
            GraphAction::Slider => &["nodeId", "label", "min", "max", "step"],
            GraphAction::Expose => &["nodeId", "exposed", "label"],
            GraphAction::Group => &["nodeIds", "label"],
        };
        let given = given!(self;
            operator_id, node_id, params, inputs, position, exposed, label, min, max, step,
            parameter, value, from_node_id, from_port_id, to_node_id, to_port_id, edge_id, node_ids,
        );
        allow_only(self.action.as_str(), &given, allowed)
    }

    /// Returns the ids that had dots, with their new names.
    fn rename_nodes(&mut self) -> Object {
        let singles = [
            &mut self.node_id,
            &mut self.from_node_id,
            &mut self.to_node_id,
        ];
        let ids = singles
            .into_iter()
            .flatten()
            .chain(self.node_ids.iter_mut().flatten());
        let renamed = ids.filter_map(|id| {
            let given = std::mem::replace(id, node_name(id));
            given.contains('.').then(|| (given, Json::from(&**id)))
        });
        renamed.collect()
    }

    fn slider(&self, default_label: &str) -> Checked<Slider> {
        let slider = Slider {
            label: name_or(&self.label, default_label, 80).under("label")?,
            min: required(self.min, "min")?,
            max: required(self.max, "max")?,
            step: Some(required(self.step, "step")?),
        };
        if slider.min >= slider.max {
            return Err(Fault::new("OUT_OF_RANGE", "this must be above min").under("max"));
        }
        Ok(slider)
    }

    fn apply(&mut self, tx: &Transaction, editor: &mut Editor) -> Checked<Reply> {
        let id = required(self.node_id.clone(), "nodeId");
        let id = match self.action {
            GraphAction::Add => return editor.add(tx, self),
            GraphAction::Connect => {
                let from = required(self.from_node_id.as_deref(), "fromNodeId")?;
                let to = required(self.to_node_id.as_deref(), "toNodeId")?;
                let from = connect::End::new(editor.graph, from).under("fromNodeId")?;
                let to = connect::End::new(editor.graph, to).under("toNodeId")?;
                let from = from
                    .at_output(self.from_port_id.as_deref())
                    .under("fromPortId")?;
                let to = to.at_input(self.to_port_id.as_deref()).under("toPortId")?;
                return connect::connect(editor.graph, &from, &to).under("toNodeId");
            }
            GraphAction::Disconnect => {
                let (id, edges) = (
                    required(self.edge_id.as_ref(), "edgeId")?,
                    &mut editor.graph.edges,
                );
                edges.remove(position(edges, "edge", id).under("edgeId")?);
                return Ok(Reply::default());
            }
            GraphAction::Group => return editor.group(tx, self),
            _ => id?,
        };
        operator_of(editor.graph, &id).under("nodeId")?;
        match self.action {
            GraphAction::Set => {
                let name = required(self.parameter.as_ref(), "parameter")?;
                operator_of(editor.graph, &id)?
                    .param(name)
                    .under("parameter")?;
                editor
                    .set(&id, name, required(self.value.take(), "value")?)
                    .under("value")?;
            }
            GraphAction::Move => {
                let position = required(self.position, "position")?;
                editor.graph.layout.insert(id.clone(), position.into());
            }
            GraphAction::Slider => {
                required(self.label.as_ref(), "label")?;
                editor.set_slider(&id, self.slider("")?)?;
            }
            GraphAction::Expose => {
                editor.expose(&id, required(self.exposed, "exposed")?, &self.label)?
            }
            _ => editor.remove(&id).under("nodeId")?,
        }
        Ok(reply! { "nodeId": &*id })
    }
}

impl Run for EditOperatorGraph {
    fn run(mut self, tx: &mut Transaction) -> Checked<Reply> {
        self.check_arguments()?;
        let renamed = self.rename_nodes();
        let (clip_id, effect_id) = (self.clip_id.clone(), self.effect_id.clone());
        let reply = tx.reshape_clip(&clip_id, |clip, tx| {
            let effect = item_mut(&mut clip.effects, "effect", &effect_id).under("effectId")?;
            let Some(graph) = &mut effect.operator_graph else {
                let message = "this effect has no graph; name one from createImageNodeGraph";
                return Err(refused("NO_GRAPH", message).under("effectId"));
            };
            let params = &mut effect.params;
            let reply = self.apply(tx, &mut Editor { graph, params })?;
            Ok((reply.with("nodeCount", graph.nodes.len() as u64))
                .with("edgeCount", graph.edges.len() as u64)
                .with(
                    "incomplete",
                    or_null(Wiring::new(graph).incomplete().as_deref()),
                ))
        })?;
        let reply = reply
            .with("clipId", &*clip_id)
            .with("effectId", &*effect_id);
        let reply = reply.with("action", self.action);
        Ok(match renamed.is_empty() {
            true => reply,
            false => reply.with("renamedNodeIds", renamed),
        })
    }
}
