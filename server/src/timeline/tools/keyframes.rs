//! Keyframes.
//!
//! A key has no stored id. Its id is where it is: `<clipId>|<property>|<time>`.

use std::fmt;

use compact_str::{ToCompactString, format_compact};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::arguments::{Members, refuse_given, required};
use super::lookup::{item, item_mut, not_found};
use super::reply::list;
use super::*;
use crate::timeline::catalog::easings::Ease;
use crate::timeline::catalog::{effects, properties};
use crate::timeline::rules::check_key;

tool! {
    /// Animates numeric properties. Give `clipId` and `keys`; or `clipId`, `property` and
    /// `value` for one key; or a `sequence` of those. Properties: opacity, position.x/y/z
    /// (pixels from the centre), scale.all/x/y/z, rotation.x/y/z, anchor.x/y/z, speed,
    /// text.reveal, text.fontSize, text.value, shape.size.w/h, shape.path.trim.end,
    /// replicator.offset.rotation and more. A key's easing shapes the way to the next key.
    /// One key returns `clipId`, `keyframeId`, `property`, `value`, `time`, `easing`,
    /// `requestedValue`, `canonicalValue`, `storedValue`, `requestedTime`, `resolvedTime`,
    /// `status`, `created`, `updated`; several return `mode`, `createdCount`, `updatedCount`,
    /// `keyframes`.
    pub struct AddKeyframe {
        clip_id: Option<Id>,
        /// For each property, a list of [time, value] or [time, value, easing].
        keys: Option<Members<Vec<TimedValue>>>,
        /// Makes the names in `keys` that have no dot parameters of this effect.
        effect_id: Option<Id>,
        /// Makes the names in `keys` properties of this mask.
        mask_id: Option<Id>,
        property: Option<Str>,
        value: Option<Real>,
        /// Seconds from the clip's start, kept within the clip. Default: the playhead.
        time: Option<Real>,
        /// ease-in-out (the default), linear, ease-in, ease-out, hold, sine-out, sine-in-out,
        /// cubic-in, cubic-out, cubic-in-out, expo-in, expo-out, expo-in-out, back-in,
        /// back-out or cubic-bezier(x1, y1, x2, y2).
        easing: Option<Str>,
        sequence: Option<Vec<SingleKey>>,
    }

    /// Removes a keyframe. Returns `removedKeyframeId`.
    pub struct RemoveKeyframe {
        keyframe_id: Id,
    }
}

arguments! {
    pub struct SingleKey {
        clip_id: Id,
        property: Str,
        value: Real,
        time: Option<Real>,
        easing: Option<Str>,
        #[serde(rename = "effectId")]
        #[schemars(skip)]
        _effect_id: Option<IgnoredAny>,
    }

    pub struct NamedValue {
        pub time: Real,
        pub value: Real,
        pub easing: Option<Str>,
    }
}

/// `[time, value, easing?]`, or an object with those names.
pub struct TimedValue(NamedValue);

impl<'de> Deserialize<'de> for TimedValue {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = NamedValue;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("[time, value], [time, value, easing] or {time, value, easing}")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<NamedValue, A::Error> {
                NamedValue::deserialize(MapAccessDeserializer::new(map))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<NamedValue, A::Error> {
                let (time, value) = (seq.next_element()?, seq.next_element()?);
                let easing = seq.next_element::<Option<_>>()?.flatten();
                match (time, value, seq.next_element::<IgnoredAny>()?) {
                    (Some(time), Some(value), None) => Ok(NamedValue {
                        time,
                        value,
                        easing,
                    }),
                    _ => Err(de::Error::custom(
                        "write [time, value] or [time, value, easing]",
                    )),
                }
            }
        }

        from.deserialize_any(Either).map(Self)
    }
}

impl JsonSchema for TimedValue {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "TimedValue".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let items = json_schema!({ "type": ["number", "string"] });
        json_schema!({ "anyOf": [
            { "type": "array", "items": items, "minItems": 2, "maxItems": 3 },
            generator.subschema_for::<NamedValue>(),
        ] })
    }
}

pub fn key_id(clip: &str, property: &str, time: f64) -> Id {
    let mut id = Id::with_capacity(clip.len() + property.len() + 12);
    let time = time.to_compact_string();
    id.extend([clip, "|", property, "|", time.trim_end_matches(".0")]);
    id
}

pub fn parse_easing(given: &Option<Str>, default: Easing) -> Checked<Ease> {
    (given.as_deref()).map_or(Ok(Ease::Basic(default)), Ease::parse)
}

/// Writes a key, or changes the one that is near. Returns its time, and whether it is new.
pub fn write_key(
    clip: &mut Clip,
    property: &str,
    time: f64,
    value: KeyValue,
    ease: Ease,
) -> (f64, bool) {
    let keys = clip.keyframes.entry(property.into()).or_default();
    let found = Key::search(keys, time);
    let (Ok(index) | Err(index)) = found;
    if found.is_err() {
        let time = Offset(time);
        keys.insert(
            index,
            Key {
                time,
                ..Key::default()
            },
        );
    }
    // The segment from here on is this key's to shape, unless it asks for stored handles.
    let keeps_handles = ease == Ease::Basic(Easing::Bezier);
    if !keeps_handles
        && keys
            .get(index + 1)
            .is_some_and(|next| next.handle_in.is_some())
    {
        keys.get_mut(index + 1)
            .into_iter()
            .for_each(|next| next.handle_in = None);
    }
    let stored_at = keys.get_mut(index).map_or(time, |key| {
        key.value = value;
        key.hold = (ease == Ease::Hold).then_some(true);
        key.handle_out.take_if(|_| !keeps_handles);
        key.easing = match ease {
            Ease::Basic(easing) => easing,
            Ease::Hold => Easing::Linear,
            Ease::Curve(_) => Easing::Bezier,
        };
        key.time.0
    });
    (stored_at, found.is_err())
}

/// Gives the key at `time` and the next one the handles of a curve.
pub fn write_handles(keys: &mut List<Key>, time: f64, [x1, y1, x2, y2]: [f64; 4]) -> Option<()> {
    let index = Key::search(keys, time).ok()?;
    let (key, next) = (keys.get(index)?, keys.get(index + 1)?);
    let span = next.time.0 - key.time.0;
    // A path blends from 0 to 1.
    let values = key.value.as_f64().zip(next.value.as_f64());
    let rise = values.map_or(1.0, |(from, to)| to - from);
    keys.get_mut(index)?.handle_out = Some([x1 * span, y1 * rise].into());
    keys.get_mut(index + 1)?.handle_in = Some([(x2 - 1.0) * span, (y2 - 1.0) * rise].into());
    Some(())
}

/// Checks a value as tools give it, and returns it as it is stored.
pub fn stored_value(
    composition: &Composition,
    clip: &Clip,
    property: &str,
    value: f64,
) -> Checked<f64> {
    check_key(property, value)?;
    let value = value / properties::unit(composition, property);
    properties::number(clip, property).map_or(Ok(value), |(_, range)| range.check(value))
}

/// Where among the arguments a key was given.
#[derive(Clone)]
enum Place {
    Top,
    Sequence(usize),
    Keys(Str, usize),
}

impl Place {
    fn locate(&self, fault: Fault, field: &str) -> Fault {
        match (self, field) {
            (Self::Top, _) | (Self::Keys(..), "clipId") => fault.under(field),
            (Self::Sequence(index), _) => fault.under(field).item(*index).under("sequence"),
            (Self::Keys(..), "property") => fault.under("keys"),
            (Self::Keys(name, index), _) => fault.item(*index).under(name).under("keys"),
        }
    }
}

/// A key as it was written.
struct Written {
    request: SingleKey,
    place: Place,
    ease: Ease,
    stored_value: f64,
    requested_time: f64,
    /// Within the clip.
    resolved_time: f64,
    /// That of the key that it replaced, if any.
    stored_time: f64,
    created: bool,
}

impl Written {
    fn write(clip: &mut Clip, tx: &Transaction, request: SingleKey, place: Place) -> Checked<Self> {
        let (property, value) = (&request.property, request.value.0);
        if properties::number(clip, property).is_none() && declare(clip, property, value).is_none()
        {
            return Err(place.locate(properties::unknown(clip, property, false), "property"));
        }
        let stored_value = stored_value(tx, clip, property, value);
        let stored_value = stored_value.map_err(|fault| place.locate(fault, "value"))?;
        let ease = parse_easing(&request.easing, Easing::EaseInOut);
        let ease = ease.map_err(|fault| place.locate(fault, "easing"))?;
        let requested_time = (request.time).map_or(tx.context.playhead - clip.start.0, f64::from);
        let resolved_time = clip.clamp(requested_time);
        let (stored_time, created) =
            write_key(clip, property, resolved_time, stored_value.into(), ease);
        Ok(Self {
            request,
            place,
            ease,
            stored_value,
            requested_time,
            resolved_time,
            stored_time,
            created,
        })
    }

    fn summary(&self) -> Reply {
        let SingleKey {
            clip_id, property, ..
        } = &self.request;
        reply! {
            "clipId": &**clip_id,
            "keyframeId": Json::String(key_id(clip_id, property, self.stored_time)),
            "property": &**property, "value": self.request.value, "time": self.stored_time,
            "easing": self.ease.canonical(),
            "status": if self.created { "created" } else { "updated" },
        }
    }

    fn details(&self) -> Reply {
        (self.summary().with("requestedValue", self.request.value))
            .with("canonicalValue", self.request.value)
            .with("storedValue", self.stored_value)
            .with("requestedTime", self.requested_time)
            .with("resolvedTime", self.resolved_time)
            .with("created", self.created)
            .with("updated", !self.created)
    }
}

/// Adds a parameter to an effect that takes any, so that it can be keyed.
fn declare(clip: &mut Clip, property: &str, value: f64) -> Option<()> {
    let (id, name) = property.strip_prefix("effect.")?.split_once('.')?;
    let effect = item_mut(&mut clip.effects, "effect", id).ok()?;
    let is_new = !name.is_empty() && !name.contains('.') && !effect.params.contains_key(name);
    (is_new && effects::find(&effect.r#type)?.open)
        .then(|| _ = effect.params.insert(name.into(), Scalar::Number(value)))
}

impl AddKeyframe {
    fn requests(self, tx: &Transaction) -> Checked<Vec<(SingleKey, Place)>> {
        let single_only = [
            ("property", self.property.is_some()),
            ("value", self.value.is_some()),
            ("time", self.time.is_some()),
            ("easing", self.easing.is_some()),
        ];
        let key = |clip_id: &Id, property, time, value, easing| SingleKey {
            clip_id: clip_id.clone(),
            property,
            value,
            time,
            easing,
            _effect_id: None,
        };
        let empty = || Fault::invalid("this must hold at least one key");
        if self.keys.is_none() {
            refuse_given(
                "a call without `keys`",
                &[("maskId", self.mask_id.is_some())],
            )?;
        }
        if let Some(sequence) = self.sequence {
            let others = [
                ("clipId", self.clip_id.is_some()),
                ("keys", self.keys.is_some()),
            ];
            refuse_given(
                "a call with `sequence`",
                &[&single_only[..], &others].concat(),
            )?;
            if sequence.is_empty() {
                return Err(empty().under("sequence"));
            }
            return Ok(sequence
                .into_iter()
                .zip((0..).map(Place::Sequence))
                .collect());
        }
        let clip_id = required(self.clip_id, "clipId")?;
        let Some(Members(curves)) = self.keys else {
            let (property, value) = (
                required(self.property, "property")?,
                required(self.value, "value")?,
            );
            return Ok(vec![(
                key(&clip_id, property, self.time, value, self.easing),
                Place::Top,
            )]);
        };
        refuse_given("a call with `keys`", &single_only)?;
        if let Some(id) = &self.effect_id {
            refuse_given(
                "a call with `effectId`",
                &[("maskId", self.mask_id.is_some())],
            )?;
            item(
                &tx.find_clip(&clip_id).under("clipId")?.effects,
                "effect",
                id,
            )
            .under("effectId")?;
        }
        if let Some(id) = &self.mask_id {
            item(&tx.find_clip(&clip_id).under("clipId")?.masks, "mask", id).under("maskId")?;
        }
        let mut requests = Vec::new();
        for (name, keys) in curves {
            let property = match (&self.effect_id, &self.mask_id) {
                (Some(id), _) if !name.contains('.') => format_compact!("effect.{id}.{name}"),
                (_, Some(id)) => format_compact!("mask.{id}.{name}"),
                _ => name.clone(),
            };
            if keys.is_empty() {
                return Err(empty().under(&name).under("keys"));
            }
            if property.len() > 1024 {
                return Err(Fault::new("UNKNOWN_PROPERTY", "this name is too long").under("keys"));
            }
            for (index, TimedValue(given)) in keys.into_iter().enumerate() {
                let request = key(
                    &clip_id,
                    property.clone(),
                    Some(given.time),
                    given.value,
                    given.easing,
                );
                requests.push((request, Place::Keys(name.clone(), index)));
            }
        }
        match requests.is_empty() {
            true => Err(empty().under("keys")),
            false => Ok(requests),
        }
    }
}

fn check_apart(written: &[Written]) -> Checked {
    fn curve(key: &Written) -> (&Id, &Str) {
        (&key.request.clip_id, &key.request.property)
    }
    let mut sorted: Vec<_> = written.iter().collect();
    sorted.sort_by(|a, b| {
        (curve(a).cmp(&curve(b))).then(a.resolved_time.total_cmp(&b.resolved_time))
    });
    for [a, b] in sorted.array_windows() {
        if curve(a) == curve(b) && Key::is_near(b.resolved_time - a.resolved_time) {
            let message = format!(
                "two keys of {} fall within {} s of each other, at {} s; times are kept within \
                 the clip, so spread them or lengthen it",
                quoted(&b.request.property),
                Key::NEAR,
                b.resolved_time
            );
            return Err(b
                .place
                .locate(Fault::new("KEYS_TOO_CLOSE", message), "time"));
        }
    }
    Ok(())
}

impl Run for AddKeyframe {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let is_sequence = self.sequence.is_some();
        let mut requests = self.requests(tx)?.into_iter().peekable();
        let mut written = Vec::with_capacity(requests.len());
        while let Some((first, place)) = requests.peek() {
            let id = first.clip_id.clone();
            let clip = tx
                .editable_clip(&id)
                .map_err(|fault| place.locate(fault, "clipId"))?;
            let mut clip = Shared::from(clip.clone());
            while let Some((request, place)) = requests.next_if(|(next, _)| next.clip_id == id) {
                written.push(Written::write(&mut clip, tx, request, place)?);
            }
            tx.put_clip(&id, Some(clip));
        }
        if written.len() > 1 {
            check_apart(&written)?;
        }
        // Last, since a curve depends on the key that follows it.
        for key in &written {
            if let Ease::Curve(curve) = key.ease {
                tx.change_clip(&key.request.clip_id, |clip| {
                    let keys = clip.keyframes.get_mut(&key.request.property);
                    keys.and_then(|keys| write_handles(keys, key.stored_time, curve));
                });
            }
        }
        let created = written.iter().filter(|key| key.created).count();
        let reply = match &written[..] {
            [only] if !is_sequence => only.details(),
            all => reply! {
                "mode": "sequence", "createdCount": created as u64,
                "updatedCount": (all.len() - created) as u64,
                "keyframes": list(all.iter().filter(|_| !tx.context.scalars_only).map(Written::summary)),
            },
        };
        Ok(reply.with_changes(tx))
    }
}

impl Run for RemoveKeyframe {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let id = self.keyframe_id.as_str();
        let find = || {
            let (clip_id, rest) = id.split_once('|')?;
            let (property, time) = rest.rsplit_once('|')?;
            let keys = tx.clip(clip_id)?.keyframes.get(property)?;
            Some((
                Id::from(clip_id),
                property,
                Key::search(keys, time.parse().ok()?).ok()?,
            ))
        };
        let missing = || not_found("keyframe", id, std::iter::empty());
        let (clip_id, property, index) = find().ok_or_else(missing).under("keyframeId")?;
        tx.editable_clip(&clip_id).under("keyframeId")?;
        tx.change_clip(&clip_id, |clip| {
            let mut keys = clip.keyframes.remove(property).unwrap_or_default();
            keys.remove(index);
            clip.keyframes
                .put(property, (!keys.is_empty()).then_some(keys));
        });
        Ok(reply! { "removedKeyframeId": id }.with_changes(tx))
    }
}
