//! Varying the instances of a replicator, by modifiers and by expressions.

use compact_str::format_compact;

use super::*;
use crate::timeline::expression::Formula;
use crate::timeline::tools::lookup::{index, item_mut, position, refused};

choices! {
    Operation {
        Add = "add", Update = "update", Remove = "remove", Reorder = "reorder",
        SetFalloff = "set-falloff", ClearFalloff = "clear-falloff",
    }
    Field { RadialDistance = "radial-distance" }
    Binding { Set = "set", Remove = "remove" }
}

tool! {
    /// Edits the modifiers that vary a replicator's instances. Each adds its signal times
    /// `targetAmount` to a target, or scales the target by it. Returns `clipId`, `trackId`,
    /// `startTime`, `duration`, `name`, `sourceType`, and for add `modifierId`.
    pub struct EditMotionModifier {
        clip_id: Id,
        operation: Operation,
        expected_revision: Option<Natural>,
        /// For update, remove and reorder.
        modifier_id: Option<Id>,
        /// For add, which also needs the three target arguments.
        kind: Option<ModifierKind>,
        enabled: Option<bool>,
        target_path: Option<Channel>,
        target_operation: Option<Arithmetic>,
        target_amount: Option<Amount>,
        /// Random and noise.
        seed: Option<Seed>,
        /// Noise, as are the next four.
        index_frequency: Option<Frequency>,
        time_frequency_hz: Option<Frequency>,
        octaves: Option<Octaves>,
        lacunarity: Option<Lacunarity>,
        persistence: Option<Unit>,
        /// Oscillator, as are the next three.
        waveform: Option<Waveform>,
        frequency_hz: Option<Frequency>,
        cycles_across_instances: Option<Cycles>,
        phase_degrees: Option<Million>,
        /// Field, as are the next four.
        field: Option<Field>,
        center_x: Option<Million>,
        center_y: Option<Million>,
        radius: Option<FieldRadius>,
        exponent: Option<Exponent>,
        /// For reorder.
        new_index: Option<Natural>,
        /// For set-falloff: a rectangle or ellipse clip within which the modifiers act.
        falloff_shape_clip_id: Option<Id>,
        falloff_feather: Option<FalloffFeather>,
        falloff_invert: Option<bool>,
        falloff_clip: Option<bool>,
    }

    /// Drives a value of a replicator's instances by a formula, in place of keyframes and
    /// modifiers. Returns `clipId`, `path`.
    pub struct SetMotionExpression {
        clip_id: Id,
        operation: Binding,
        path: Channel,
        /// Of numbers, time, index, count, + - * / %, sin(), cos() and random(seed, index).
        source: Option<Str>,
        /// The value where the formula has none. Default: 0.
        fallback: Option<Real>,
        enabled: Option<bool>,
    }
}

impl EditMotionModifier {
    fn allow_only(&self, what: &str, allowed: &[&str]) -> Checked {
        let given = given!(self;
            modifier_id, kind, enabled, target_path, target_operation, target_amount, seed,
            index_frequency, time_frequency_hz, octaves, lacunarity, persistence, waveform,
            frequency_hz, cycles_across_instances, phase_degrees, field, center_x, center_y, radius,
            exponent, new_index, falloff_shape_clip_id, falloff_feather, falloff_invert,
            falloff_clip,
        );
        allow_only(what, &given, allowed)
    }

    /// `own` is the argument by which the operation picks its modifier.
    fn set_fields(&self, modifier: &mut Modifier, own: &str) -> Checked {
        #[rustfmt::skip]
        let of_kind: &[&str] = match modifier.kind {
            ModifierKind::Random => &["seed"],
            ModifierKind::Noise => &[
                "seed", "indexFrequency", "timeFrequencyHz", "octaves", "lacunarity", "persistence",
            ],
            ModifierKind::Oscillator => &[
                "waveform", "frequencyHz", "cyclesAcrossInstances", "phaseDegrees",
            ],
            ModifierKind::Field => &["field", "centerX", "centerY", "radius", "exponent"],
        };
        let common = [
            own,
            "enabled",
            "targetPath",
            "targetOperation",
            "targetAmount",
        ];
        self.allow_only(modifier.kind.as_str(), &[&common, of_kind].concat())?;
        assign!(self => modifier;
            enabled, seed, index_frequency, time_frequency_hz, octaves, lacunarity, persistence,
            waveform, frequency_hz, cycles_across_instances, phase_degrees, center_x, center_y,
            radius, exponent,
        );
        let parts = given!(self; target_path, target_operation, target_amount);
        if self.operation == Operation::Add || parts.iter().any(|(_, given)| *given) {
            let target = ModifierTarget {
                path: required(self.target_path, "targetPath")?,
                operation: required(self.target_operation, "targetOperation")?,
                amount: required(self.target_amount, "targetAmount")?,
            };
            replace_or_push(&mut modifier.targets, target, |target| target.path);
        }
        Ok(())
    }

    /// Returns the id of a modifier that it added.
    fn apply(&self, tx: &Transaction, motion: &mut Motion) -> Checked<Option<Id>> {
        check_revision(self.expected_revision, motion.modifier_revision.0)?;
        motion.modifier_revision.0 += 1.0;
        let stack = &mut motion.modifiers;
        let id = required(self.modifier_id.as_ref(), "modifierId");
        let allowed: &[&str] = match self.operation {
            Operation::Add => {
                check_count(stack.len() + 1, 0, 16).under("operation")?;
                let id = format_compact!("modifier-{}-{}", motion.modifier_revision.0, stack.len());
                let mut modifier = Modifier::default();
                (modifier.id, modifier.kind) = (id.clone(), required(self.kind, "kind")?);
                self.set_fields(&mut modifier, "kind")?;
                stack.push(modifier);
                return Ok(Some(id));
            }
            Operation::Update => {
                let modifier = item_mut(stack, "modifier", id?).under("modifierId")?;
                return self.set_fields(modifier, "modifierId").map(|()| None);
            }
            Operation::Remove => {
                stack.remove(position(stack, "modifier", id?).under("modifierId")?);
                &["modifierId"]
            }
            Operation::Reorder => {
                let moved = stack.remove(position(stack, "modifier", id?).under("modifierId")?);
                let wanted = required(self.new_index, "newIndex")?;
                let at = index(Some(wanted), stack.len()).under("newIndex")?;
                stack.insert(at, moved.unwrap_or_default());
                &["modifierId", "newIndex"]
            }
            Operation::SetFalloff => {
                let shape = required(self.falloff_shape_clip_id.as_ref(), "falloffShapeClipId")?;
                tx.find_clip(shape).under("falloffShapeClipId")?;
                let falloff = motion.falloff.insert(Falloff::default());
                assign!(self => falloff;
                    falloff_shape_clip_id => shape_clip_id, falloff_feather => feather,
                    falloff_invert => invert, falloff_clip => clip,
                );
                &[
                    "falloffShapeClipId",
                    "falloffFeather",
                    "falloffInvert",
                    "falloffClip",
                ]
            }
            Operation::ClearFalloff => {
                motion.falloff = None;
                &[]
            }
        };
        self.allow_only(self.operation.as_str(), allowed)
            .map(|()| None)
    }
}

fn replace_or_push<T: Clone>(items: &mut List<T>, item: T, path: fn(&T) -> Channel) {
    let known = items.iter().position(|known| path(known) == path(&item));
    let index = known.unwrap_or(items.len());
    items.remove(index);
    items.insert(index, item);
}

impl Run for EditMotionModifier {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let added = tx.edit_clip(&self.clip_id, |clip, tx| self.apply(tx, motion_of(clip)?))?;
        let reply = summary(tx, &self.clip_id)?;
        Ok(added
            .iter()
            .fold(reply, |reply, id| reply.with("modifierId", &**id)))
    }
}

impl Run for SetMotionExpression {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        tx.edit_clip(&self.clip_id, |clip, _| {
            let expressions = &mut motion_of(clip)?.expressions;
            if self.operation == Binding::Remove {
                allow_only(
                    "remove",
                    &given!(self; source, fallback, enabled),
                    &["path"],
                )?;
                if expressions.iter().all(|known| known.path != self.path) {
                    return Err(refused("NO_EXPRESSION", "this has no expression").under("path"));
                }
                expressions.retain(|known| known.path != self.path);
                return Ok(());
            }
            let mut expression = Expression {
                path: self.path,
                source: required(self.source.as_ref(), "source")?.trim().into(),
                ..Expression::default()
            };
            Formula::parse(&expression.source).under("source")?;
            assign!(self => expression; fallback, enabled);
            replace_or_push(expressions, expression, |expression| expression.path);
            Ok(())
        })?;
        Ok(reply! { "clipId": &*self.clip_id, "path": self.path })
    }
}
