//! Effects, and the action lane of a stick figure.

use super::*;
use crate::timeline::catalog::effects::{self, STICK_FIGURE};
use crate::timeline::view::Range;

numbers! {
    Strength: real(0, 2);
}

choices! {
    Joint {
        Pelvis = "pelvis", Neck = "neck", HeadBase = "headBase", Head = "head",
        ElbowL = "elbowL", HandL = "handL", ElbowR = "elbowR", HandR = "handR",
        KneeL = "kneeL", FootL = "footL", KneeR = "kneeR", FootR = "footR",
    }
    ActionKind {
        Idle = "idle", Walk = "walk", Run = "run", Jump = "jump", Punch = "punch", Kick = "kick",
        Duck = "duck", HitReact = "hit-react", Throw = "throw", Grab = "grab", Land = "land",
        Fall = "fall",
    }
}

record! {
    pub struct Effect {
        id: Id,
        r#type: Str,
        name: Option<Str>,
        enabled: bool = true,
        params: Table<Scalar> = Table::new(),
        /// Stick figures only: their actions in order of start.
        actions: Option<List<Action>>,
        /// Computes the effect in place of its type.
        operator_graph: Option<Shared<Graph>>,
    }

    pub struct Action {
        id: Id,
        action: ActionKind,
        /// From the clip's start.
        start: Offset,
        duration: Duration,
        strength: Strength = 1.0,
        /// Replaces the action's own travel, in pixels of a 1080-high frame.
        distance: Option<Real>,
        target: Option<Target>,
    }

    /// What the limb of an action aims at.
    pub struct Target {
        /// `<clipId>|<effectId>`.
        figure: Str,
        joint: Joint = Joint::Head,
    }
}

impl Effect {
    pub fn is_figure(&self) -> bool {
        self.r#type == STICK_FIGURE
    }

    /// The range of a parameter that a node of its graph exposes.
    pub fn exposed_range(&self, param: &str) -> Option<Range> {
        let node = (self.operator_graph.as_ref()?.nodes).find(param.strip_suffix("_value")?)?;
        node.exposed.as_ref().map(Slider::range)
    }

    fn missing_params(&self) -> impl Iterator<Item = &'static effects::Param> {
        let params = effects::find(&self.r#type).map(|kind| &kind.params);
        let params = params.into_iter().flatten();
        params.filter(|param| !self.params.contains_key(param.name))
    }

    pub(super) fn is_complete(&self) -> bool {
        self.missing_params().next().is_none() && (self.actions.is_some() || !self.is_figure())
    }

    pub(in crate::timeline) fn complete(&mut self) {
        for param in self.missing_params().collect::<Vec<_>>() {
            self.params.insert(param.name.into(), param.default.clone());
        }
        if self.is_figure() {
            self.actions.get_or_insert_default();
        }
    }
}

impl Target {
    pub fn new(clip: &str, effect: &str, joint: Joint) -> Self {
        let figure = [clip, "|", effect].into_iter().collect();
        Self { figure, joint }
    }

    /// The ids of the clip and the effect.
    pub fn ids(&self) -> (&str, &str) {
        self.figure.split_once('|').unwrap_or((&self.figure, ""))
    }
}
