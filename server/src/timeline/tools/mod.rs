//! The editing tools, a file for each family.
//!
//! A tool is a struct of its arguments, declared with `tool!`, and one line of [`TOOLS`]. The
//! struct gives its parsing, its JSON Schema and its entry in the reference.

mod arguments;
mod clips;
mod compositions;
mod editing;
mod effects;
mod figures;
mod graphs;
mod keyframes;
mod lookup;
mod markers;
mod masks;
mod motion;
mod node_block;
mod paths;
mod reply;
mod split;
mod text;
mod tracks;
mod transitions;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub(super) use arguments::tidy;
pub use arguments::{parse_args, schema_of};
pub use compositions::CreateComposition;
pub use node_block::NodeBlock;

use super::Transaction;
use super::model::*;
use super::view::{Checked, Fault, Within};
use crate::document::Json;
use crate::error::{Result, quoted};
use arguments::{arguments, assign, given, tool};
use reply::{Reply, reply};

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether a scene stream may call it.
    pub streamable: bool,
    pub input_schema: fn() -> serde_json::Value,
    /// Returns an object.
    pub run: fn(&mut Transaction, args: &Json) -> Result<Json>,
}

pub const TOOLS: &[Tool] = &[
    streamed::<tracks::CreateTrack>("createTrack"),
    streamed::<tracks::RenameTrack>("renameTrack"),
    streamed::<tracks::SetTrackVisibility>("setTrackVisibility"),
    streamed::<tracks::SetTrackMuted>("setTrackMuted"),
    streamed::<clips::CreateSolidClip>("createSolidClip"),
    streamed::<clips::CreateMidiClip>("createMidiClip"),
    streamed::<compositions::AddCompositionClip>("addCompositionClip"),
    streamed::<text::CreateTextClip>("createTextClip"),
    streamed::<text::UpdateTextProperties>("updateTextProperties"),
    streamed::<text::SetTextBox>("setTextBox"),
    streamed::<text::AddTextBoundsKeyframe>("addTextBoundsKeyframe"),
    streamed::<editing::MoveClip>("moveClip"),
    streamed::<editing::TrimClip>("trimClip"),
    streamed::<split::SplitClip>("splitClip"),
    streamed::<editing::SetClipSpeed>("setClipSpeed"),
    streamed::<editing::SetTransform>("setTransform"),
    streamed::<transitions::AddTransition>("addTransition"),
    streamed::<markers::AddMarker>("addMarker"),
    streamed::<keyframes::AddKeyframe>("addKeyframe"),
    streamed::<keyframes::RemoveKeyframe>("removeKeyframe"),
    streamed::<effects::AddEffect>("addEffect"),
    streamed::<effects::UpdateEffect>("updateEffect"),
    streamed::<effects::RemoveEffect>("removeEffect"),
    streamed::<masks::AddMask>("addMask"),
    streamed::<masks::AddRectangleMask>("addRectangleMask"),
    streamed::<masks::AddEllipseMask>("addEllipseMask"),
    streamed::<masks::UpdateMask>("updateMask"),
    streamed::<masks::AddVertex>("addVertex"),
    streamed::<masks::UpdateVertex>("updateVertex"),
    streamed::<masks::AddMaskPathKeyframe>("addMaskPathKeyframe"),
    streamed::<figures::CreateRig>("createRig"),
    streamed::<figures::AddActionClip>("addActionClip"),
    streamed::<figures::SetActionTarget>("setActionTarget"),
    streamed::<motion::shapes::CreateMotionShapeClip>("createMotionShapeClip"),
    streamed::<motion::shapes::UpdateMotionProperties>("updateMotionProperties"),
    streamed::<motion::appearances::UpdateMotionAppearances>("updateMotionAppearances"),
    streamed::<motion::parents::CreateMotionNull>("createMotionNull"),
    streamed::<motion::parents::CreateMotionNullAndParent>("createMotionNullAndParent"),
    streamed::<motion::parents::SetMotionParent>("setMotionParent"),
    streamed::<motion::replicators::ConfigureMotionReplicator>("configureMotionReplicator"),
    streamed::<motion::modifiers::EditMotionModifier>("editMotionModifier"),
    streamed::<motion::modifiers::SetMotionExpression>("setMotionExpression"),
    streamed::<motion::adjustments::EditMotionAdjustment>("editMotionAdjustment"),
    streamed::<graphs::CreateImageNodeGraph>("createImageNodeGraph"),
    streamed::<graphs::EditOperatorGraph>("editOperatorGraph"),
    direct::<compositions::GetTimelineState>("getTimelineState"),
    direct::<clips::DeleteClip>("deleteClip"),
    direct::<tracks::DeleteTrack>("deleteTrack"),
    direct::<markers::RemoveMarker>("removeMarker"),
    direct::<masks::RemoveMask>("removeMask"),
    direct::<transitions::RemoveTransition>("removeTransition"),
];

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

/// What `tool!` implements.
trait Described {
    const DESCRIPTION: &str;
}

/// The paths of failures start at the arguments.
trait Run: Described + DeserializeOwned + JsonSchema {
    fn run(self, tx: &mut Transaction) -> Checked<Reply>;
}

const fn streamed<T: Run>(name: &'static str) -> Tool {
    Tool {
        name,
        description: T::DESCRIPTION,
        streamable: true,
        input_schema: schema_of::<T>,
        run: |tx, args| {
            let reply = parse_args::<T>(args)?.run(tx);
            Ok(reply.map_err(Fault::in_arguments)?.into())
        },
    }
}

const fn direct<T: Run>(name: &'static str) -> Tool {
    Tool {
        streamable: false,
        ..streamed::<T>(name)
    }
}
