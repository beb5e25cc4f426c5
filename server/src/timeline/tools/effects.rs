//! Effects.

use super::arguments::Members;
use super::lookup::{item_mut, position, wrong_kind};
use super::reply::list;
use super::*;
use crate::timeline::catalog::effects::{self, ParamKind};
use crate::timeline::catalog::properties;
use crate::timeline::rules::check_param;
use crate::timeline::view::Part;

pub type Params = Members<Option<Scalar>>;

tool! {
    /// Adds an effect to a clip, after those it has.
    /// Returns `clipId`, `effectId`, `effectType`, and all its `params`.
    pub struct AddEffect {
        clip_id: Id,
        /// In kebab-case, such as gaussian-blur, glow, vignette or brightness.
        effect_type: Str,
        /// Overrides the type's defaults.
        params: Option<Params>,
    }

    /// Sets parameters of an effect. Returns `clipId`, `effectId`, `updatedParams`.
    pub struct UpdateEffect {
        clip_id: Id,
        effect_id: Id,
        params: Params,
    }

    /// Removes an effect with its keyframes.
    /// Returns `clipId`, `removedEffectId`, `removedEffectType`.
    pub struct RemoveEffect {
        clip_id: Id,
        effect_id: Id,
    }
}

/// An effect for `clip`, with the defaults of its type.
pub fn new_effect(id: Id, clip: &Clip, r#type: &str) -> Checked<Effect> {
    let kind = effects::require(r#type.trim_prefix("effect:"))?;
    if clip.kind == ClipKind::MotionAdjustment && !kind.suits_adjustments() {
        return Err(wrong_kind(clip, "a clip with pixels of its own"));
    }
    let mut effect = Effect {
        id,
        r#type: Str::const_new(kind.name),
        ..Effect::default()
    };
    effect.complete();
    Ok(effect)
}

/// Returns the names that it set.
pub fn set_params(effect: &mut Effect, params: Option<Params>) -> Checked<Vec<Str>> {
    let kind = effects::require(&effect.r#type)?;
    let given = params.into_iter().flat_map(|params| params.0);
    let given = given.filter_map(|(name, value)| Some((name, value?)));
    let names = given.map(|(mut name, value)| {
        if name == "scaleAll" && kind.param("scale").is_some() {
            name = "scale".into();
        }
        // Models mix up 8 and "8".
        let expected = kind.param(&name).map(|param| &param.kind);
        let takes_number = matches!(expected, Some(ParamKind::Number { .. }))
            || effect.exposed_range(&name).is_some();
        let value = match (expected, value) {
            (_, Scalar::Text(text)) if takes_number => {
                (text.trim().parse()).map_or(Scalar::Text(text), Scalar::Number)
            }
            (Some(ParamKind::Options(_)), Scalar::Number(number)) => {
                Scalar::Text(number.to_string().into())
            }
            (_, value) => value,
        };
        check_param(kind, effect, &name, &value)?;
        effect.params.insert(name.clone(), value);
        Ok(name)
    });
    names.collect()
}

impl Transaction<'_, '_> {
    /// Like `edit_clip`, for a change that may take properties away. Their keyframes go too,
    /// as do other clips' references to them.
    pub(super) fn reshape_clip<T>(
        &mut self,
        id: &Id,
        change: impl FnOnce(&mut Clip, &Self) -> Checked<T>,
    ) -> Checked<T> {
        let value = self.edit_clip(id, |clip, tx| {
            let value = change(clip, tx)?;
            let changed = clip.clone();
            for name in properties::at_risk(tx.find_clip(id)?, &changed) {
                if properties::number(clip, name).is_none() && !properties::is_path(clip, name) {
                    clip.keyframes.remove(name);
                }
            }
            Ok(value)
        })?;
        self.drop_broken_references(std::slice::from_ref(id));
        Ok(value)
    }
}

impl Run for AddEffect {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let reply = tx.edit_clip(&self.clip_id, |clip, tx| {
            let effect = new_effect(tx.new_id("effect"), clip, &self.effect_type);
            let mut effect = effect.under("effectType")?;
            set_params(&mut effect, self.params).under("params")?;
            let reply = reply! {
                "clipId": &*self.clip_id, "effectId": &*effect.id, "effectType": &*effect.r#type,
                "params": effect.params.to_json(),
            };
            clip.effects.push(effect);
            Ok(reply)
        })?;
        Ok(reply.with_changes(tx))
    }
}

impl Run for UpdateEffect {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let names = tx.reshape_clip(&self.clip_id, |clip, _| {
            let effect =
                item_mut(&mut clip.effects, "effect", &self.effect_id).under("effectId")?;
            set_params(effect, Some(self.params)).under("params")
        })?;
        let reply = reply! {
            "clipId": &*self.clip_id, "effectId": &*self.effect_id,
            "updatedParams": list(names.iter().map(Str::as_str)),
        };
        Ok(reply.with_changes(tx))
    }
}

impl Run for RemoveEffect {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let removed = tx.reshape_clip(&self.clip_id, |clip, _| {
            let index = position(&clip.effects, "effect", &self.effect_id).under("effectId")?;
            Ok(clip.effects.remove(index).unwrap_or_default())
        })?;
        let reply = reply! {
            "clipId": &*self.clip_id, "removedEffectId": &*removed.id,
            "removedEffectType": &*removed.r#type,
        };
        Ok(reply.with_changes(tx))
    }
}
