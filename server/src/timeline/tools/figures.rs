//! Stick figures and their actions.

use compact_str::format_compact;

use super::arguments::non_blank;
use super::effects::{Params, new_effect, set_params};
use super::lookup::{item_mut, not_found};
use super::*;
use crate::timeline::catalog::actions;
use crate::timeline::catalog::effects::STICK_FIGURE;
use crate::timeline::view::{Part, choices, numbers};

numbers! {
    RootX: real(-2000, 2000);
}

choices! {
    Facing { Right = "right", Left = "left" }
}

tool! {
    /// Adds a stick figure: a blank clip with a stick-figure effect. Its lengths are pixels of
    /// a 1080-high frame, from the centre, y down.
    /// Returns `clipId`, `trackId`, `start`, `duration`, `effectId`, `figure`.
    pub struct CreateRig {
        /// Default: the top unlocked video track.
        track_id: Option<Id>,
        /// Timeline seconds. Default: the playhead.
        #[serde(alias = "startTime", alias = "newStartTime")]
        start: Option<Offset>,
        /// Default: 5.
        duration: Option<Offset>,
        name: Option<Str>,
        facing: Option<Facing>,
        color: Option<Color>,
        /// Where it stands.
        x: Option<RootX>,
        /// Parameters of the stick-figure effect, such as scale, groundY and thickness.
        params: Option<Params>,
    }

    /// Adds an action to a figure. Actions may overlap; a longer one is slower, and never
    /// loops. Returns `actionId`, `figure`.
    pub struct AddActionClip {
        /// The `figure` from createRig, or its clip's id.
        figure: Str,
        action: ActionKind,
        /// Seconds from the start of the figure's clip.
        #[serde(alias = "startTime", alias = "newStartTime")]
        start: Offset,
        /// Default: the action's own.
        duration: Option<Duration>,
        /// Scales the pose. Default: 1.
        strength: Option<Strength>,
        /// Replaces the action's travel; negative goes backwards.
        distance: Option<Real>,
        /// The figure that a punch, kick, throw or grab aims at.
        target_figure: Option<Str>,
        /// Default: head.
        target_joint: Option<Joint>,
    }

    /// Aims a punch, kick, throw or grab at a joint of a figure.
    /// Returns `actionId`, `figure`, and the `action`.
    pub struct SetActionTarget {
        figure: Str,
        action_id: Id,
        /// Omit it to clear the target.
        target_figure: Option<Str>,
        /// Default: head.
        target_joint: Option<Joint>,
    }
}

impl Run for CreateRig {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let track = tx.track_for(self.track_id, TrackType::Video)?;
        let duration = self.duration.map(|given| Duration(given.0.max(0.1)));
        let mut clip = clips::new_clip(ClipKind::Solid, track, tx.start_at(self.start), duration);
        clip.name = non_blank(&self.name).unwrap_or("Stick Figure").into();
        clip.color = Some(clips::TRANSPARENT.into());
        let mut effect = new_effect(tx.new_id("effect"), &clip, STICK_FIGURE)?;
        set_params(&mut effect, self.params).under("params")?;
        let text = |text: &str| Scalar::Text(text.into());
        let shortcuts = [
            ("facing", self.facing.map(|facing| text(facing.as_str()))),
            ("color", self.color.map(|color| text(color.as_str()))),
            ("rootX", self.x.map(|x| Scalar::Number(x.0))),
        ];
        for (name, value) in shortcuts.into_iter().filter(|(_, value)| value.is_some()) {
            effect.params.put(name, value);
        }
        let effect_id = effect.id.clone();
        clip.effects.push(effect);
        let (id, reply) = clips::add(tx, clip, "start");
        let figure = Figure(id, effect_id);
        Ok(reply
            .with("effectId", &*figure.1)
            .with("figure", &*figure.name()))
    }
}

/// The ids of a clip and of a stick-figure effect on it.
struct Figure(Id, Id);

impl Figure {
    fn find(tx: &Transaction, name: &str) -> Checked<Self> {
        let (clip, effect) = name
            .split_once('|')
            .map_or((name, None), |(c, e)| (c, Some(e)));
        let figures = tx.find_clip(clip)?.effects.iter().filter(|e| e.is_figure());
        let mut ids = figures.map(|figure| figure.id.as_str());
        let known = ids.clone();
        let found = ids.find(|id| effect.is_none_or(|effect| effect == *id));
        let found = found.ok_or_else(|| not_found("stick figure", name, known))?;
        Ok(Self(clip.into(), found.into()))
    }

    fn name(&self) -> Str {
        format_compact!("{}|{}", self.0, self.1)
    }

    fn edit_lane<T>(
        &self,
        tx: &mut Transaction,
        change: impl FnOnce(&mut List<Action>) -> Checked<T>,
    ) -> Checked<T> {
        tx.editable_clip(&self.0).under("figure")?;
        tx.edit_clip(&self.0, |clip, _| {
            let effect = item_mut(&mut clip.effects, "effect", &self.1)?;
            change(effect.actions.get_or_insert_default())
        })
    }
}

fn target(tx: &Transaction, figure: &Option<Str>, joint: Option<Joint>) -> Checked<Option<Target>> {
    let Some(name) = non_blank(figure) else {
        return Ok(None);
    };
    Ok(Some(Target {
        figure: Figure::find(tx, name).under("targetFigure")?.name(),
        joint: joint.unwrap_or(Joint::Head),
    }))
}

impl Run for AddActionClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let figure = Figure::find(tx, &self.figure).under("figure")?;
        let action = Action {
            id: tx.new_id("action"),
            action: self.action,
            start: Offset(self.start.0.max(0.0)),
            duration: (self.duration).unwrap_or(actions::of(self.action).duration.into()),
            strength: self.strength.unwrap_or(Strength(1.0)),
            distance: self.distance,
            target: target(tx, &self.target_figure, self.target_joint)?,
        };
        let reply = reply! { "actionId": &*action.id, "figure": &*figure.name() };
        figure.edit_lane(tx, |lane| {
            lane.insert(lane.partition_point(|a| a.start <= action.start), action);
            Ok(reply)
        })
    }
}

impl Run for SetActionTarget {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let figure = Figure::find(tx, &self.figure).under("figure")?;
        let target = target(tx, &self.target_figure, self.target_joint)?;
        figure.edit_lane(tx, |lane| {
            let action = item_mut(lane, "action", &self.action_id).under("actionId")?;
            action.target = target;
            Ok(reply! {
                "actionId": &*action.id, "figure": &*figure.name(), "action": action.to_json(),
            })
        })
    }
}
