//! Adjustment layers, whose effects apply to all that lies beneath them.

use super::*;
use crate::timeline::rules::check_id;
use crate::timeline::tools::editing::retime;
use crate::timeline::tools::effects::{Params, new_effect, set_params};
use crate::timeline::tools::lookup::refused;
use crate::timeline::view::Range;

choices! {
    Operation {
        Create = "create", Configure = "configure", Move = "move", Trim = "trim", Remove = "remove",
    }
    LayerBlend {
        Normal = "normal", Multiply = "multiply", Screen = "screen", Overlay = "overlay", Add = "add",
    }
}

impl From<LayerBlend> for BlendMode {
    fn from(blend: LayerBlend) -> Self {
        [
            Self::Normal,
            Self::Multiply,
            Self::Screen,
            Self::Overlay,
            Self::Add,
        ][blend as usize]
    }
}

tool! {
    /// Creates or edits an adjustment layer, whose effects apply to the tracks beneath it. A
    /// stream cannot remove one. Returns `operation`, `clipId`, `trackId`,
    /// `contractRevisionBefore`, `contractRevisionAfter`.
    pub struct EditMotionAdjustment {
        operation: Operation,
        /// The timeline's version.
        expected_revision: Option<Natural>,
        /// For all but create.
        clip_id: Option<Id>,
        /// For create and move.
        track_id: Option<Id>,
        /// For create, move and trim.
        #[serde(alias = "start", alias = "newStartTime")]
        start_time: Option<Time>,
        /// For create and trim.
        duration: Option<Span>,
        /// For create.
        name: Option<Str>,
        /// For create and configure, as are the rest.
        opacity: Option<Unit>,
        blend_mode: Option<LayerBlend>,
        /// Up to 32. They replace those it has.
        effects: Option<Vec<EffectArgs>>,
    }
}

arguments! {
    pub struct EffectArgs {
        r#type: Str,
        /// Choose one to key `effect.<id>.<parameter>` later.
        id: Option<Id>,
        enabled: Option<bool>,
        parameters: Option<Params>,
    }
}

impl EffectArgs {
    fn add_to(self, tx: &Transaction, clip: &mut Clip) -> Checked {
        let id = self.id.unwrap_or_else(|| tx.new_id("effect"));
        check_id(&id, &['.', '|']).under("id")?;
        if clip.effects.find(&id).is_some() {
            return Err(Fault::new("DUPLICATE_ID", "this id is taken; choose another").under("id"));
        }
        let mut effect = new_effect(id, clip, &self.r#type).under("type")?;
        effect.enabled = self.enabled != Some(false);
        set_params(&mut effect, self.parameters).under("parameters")?;
        if let ("gaussian-blur", Some(Scalar::Number(samples))) =
            (&*effect.r#type, effect.params.get("samples"))
        {
            let whole = Range::integer(1.0, 64.0).check(*samples);
            whole.under("samples").under("parameters")?;
        }
        clip.effects.push(effect);
        Ok(())
    }
}

impl EditMotionAdjustment {
    fn check_arguments(&self) -> Checked {
        #[rustfmt::skip]
        let allowed: &[&str] = match self.operation {
            Operation::Create => &[
                "trackId", "startTime", "duration", "name", "opacity", "blendMode", "effects",
            ],
            Operation::Configure => &["clipId", "effects", "opacity", "blendMode"],
            Operation::Move => &["clipId", "trackId", "startTime"],
            Operation::Trim => &["clipId", "startTime", "duration"],
            Operation::Remove => &["clipId"],
        };
        let given = given!(self;
            clip_id, track_id, start_time, duration, name, opacity, blend_mode, effects,
        );
        allow_only(self.operation.as_str(), &given, allowed)?;
        let is_whole = matches!(self.operation, Operation::Create | Operation::Remove);
        require_any(
            is_whole || given[1..].iter().any(|(_, given)| *given),
            "value to change",
        )
    }

    fn configure(&mut self, tx: &Transaction, clip: &mut Clip) -> Checked {
        let keyed = |name| {
            refused("PROPERTY_IS_KEYED", "this has keyframes; remove them first").under(name)
        };
        if self.opacity.is_some() && clip.keyframes.contains_key("opacity") {
            return Err(keyed("opacity"));
        }
        assign!(self => clip; opacity, blend_mode);
        let Some(effects) = self.effects.take() else {
            return Ok(());
        };
        if clip
            .keyframes
            .names()
            .any(|name| name.starts_with("effect."))
        {
            return Err(keyed("effects"));
        }
        check_count(effects.len(), 0, 32).under("effects")?;
        clip.effects = List::new();
        let mut effects = effects.into_iter().enumerate();
        effects.try_for_each(|(index, effect)| effect.add_to(tx, clip).item(index).under("effects"))
    }

    fn create(&mut self, tx: &mut Transaction) -> Checked<Id> {
        let track = tx.visible_track_for(self.track_id.clone())?;
        let (start, duration) = (tx.start_at(self.start_time), self.duration.map(Into::into));
        let mut clip = clips::new_clip(ClipKind::MotionAdjustment, track, start, duration);
        clip.name = name_or(&self.name, "Adjustment", 120).under("name")?;
        self.configure(tx, &mut clip)?;
        Ok(tx.add_clip(clip))
    }

    fn change(&mut self, tx: &mut Transaction, id: &Id) -> Checked {
        let clip = tx.editable_clip(id).under("clipId")?;
        if clip.kind != ClipKind::MotionAdjustment {
            return Err(wrong_kind(clip, "an adjustment layer").under("clipId"));
        }
        let ids = std::slice::from_ref(id);
        match self.operation {
            Operation::Create | Operation::Configure => {
                return tx.reshape_clip(id, |clip, tx| self.configure(tx, clip));
            }
            Operation::Move | Operation::Trim => {
                if self.track_id.is_some() {
                    tx.track_for(self.track_id.clone(), TrackType::Video)?;
                }
                retime(tx, ids, |_, clip| {
                    assign!(self => clip; track_id, start_time => start, duration);
                    if self.operation == Operation::Trim {
                        (clip.in_point, clip.out_point) = (Time(0.0), Some(clip.duration.0.into()));
                    }
                });
            }
            Operation::Remove => {
                let is_child = |other: &Id| {
                    (tx.clip(other)).is_some_and(|other| other.parent_clip_id.as_ref() == Some(id))
                };
                if clip.parent_clip_id.is_some() || tx.referrers(id).any(is_child) {
                    let message = "the layer has a parent or children; clear those first";
                    return Err(refused("CLIP_IS_PARENTED", message).under("clipId"));
                }
                tx.remove_clips(ids);
            }
        }
        Ok(())
    }
}

impl Run for EditMotionAdjustment {
    fn run(mut self, tx: &mut Transaction) -> Checked<Reply> {
        self.check_arguments()?;
        // Only a scene stream's calls have an owner.
        if self.operation == Operation::Remove && tx.context.owner.is_some() {
            let message = "a stream cannot delete clips; run the scene again without the layer";
            return Err(refused("NOT_IN_STREAMS", message).under("operation"));
        }
        let before = tx.context.revision;
        check_revision(self.expected_revision, before as f64)?;
        let id = match self.operation {
            Operation::Create => self.create(tx)?,
            _ => {
                let id = required(self.clip_id.clone(), "clipId")?;
                self.change(tx, &id).map(|()| id)?
            }
        };
        let reply = reply! {
            "operation": self.operation, "clipId": &*id,
            "trackId": reply::or_null(tx.clip(&id).map(|clip| &*clip.track_id)),
            "contractRevisionBefore": before,
            "contractRevisionAfter": before + u64::from(tx.has_changed()),
        };
        Ok(reply.with_revisions(tx))
    }
}
