//! Clips, with their keyframes, masks and notes.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::*;
use crate::document::{Json, Shape};
use crate::timeline::view::{Checked, Overlay, Part, Range, Writer};

numbers! {
    Speed: real(-10, 10);
    FeatherQuality: real(1, 100);
    FeatherBalance: real(-100, 100);
    EdgeFeather: real(0, 500);
}

choices! {
    ClipKind {
        Solid = "solid", Text = "text", Midi = "midi", Composition = "composition",
        Audio = "audio", MotionShape = "motion-shape", MotionNull = "motion-null",
        MotionAdjustment = "motion-adjustment",
    }
    /// The ease curves are quadratic. `bezier` follows the keys' handles.
    Easing {
        Linear = "linear", EaseIn = "ease-in", EaseOut = "ease-out", EaseInOut = "ease-in-out",
        Bezier = "bezier",
    }
    MaskMode { Add = "add", Subtract = "subtract", Intersect = "intersect" }
    HandleMode { None = "none", Mirrored = "mirrored", Split = "split" }
}

record! {
    pub struct Clip {
        track_id: Id,
        kind: ClipKind,
        name: Str = "",
        start: Time,
        duration: Duration,
        /// Where clips overlap on a video track, the highest order shows. Default: on top.
        order: Option<Natural>,
        /// The stored stream that created it.
        owner: Option<Id>,
        /// The source time at which it starts.
        in_point: Time = 0.0,
        /// The source time at which it ends. Default: after its duration, at its speed. It
        /// follows a patch that changes `duration`, `inPoint` or `speed` and leaves this out.
        out_point: Option<NonNegative>,
        /// Negative plays backwards.
        speed: Speed = 1.0,
        reversed: Option<bool>,
        preserves_pitch: Option<bool>,
        opacity: Unit = 1.0,
        blend_mode: BlendMode = BlendMode::Normal,
        /// From the frame's centre, y down, in half widths (x, z) and half heights (y).
        position: Vector = Vector::default(),
        /// From the layer's centre, in layer widths and heights.
        anchor: Vector = Vector::default(),
        scale: Scale = Scale::default(),
        /// In degrees. Positive z turns counter-clockwise.
        rotation: Vector = Vector::default(),
        /// The clip whose transform this one follows.
        parent_clip_id: Option<Id>,
        /// The clip that is moved, trimmed, split and deleted with this one.
        linked_clip_id: Option<Id>,
        transition_in: Option<Shared<Transition>>,
        transition_out: Option<Shared<Transition>>,
        /// Solid clips only.
        color: Option<Color>,
        /// Text clips only.
        text: Option<Shared<Text>>,
        /// MIDI clips only.
        notes: Option<List<Note>>,
        /// Composition and audio clips only: the scene that they play.
        composition_id: Option<Id>,
        /// Motion shape clips only.
        motion: Option<Shared<Motion>>,
        /// For each animated property, its keys in order of time.
        keyframes: Table<List<Key>> = Table::new(),
        effects: List<Effect> = List::new(),
        masks: List<Mask> = List::new(),
    }

    pub struct Vector {
        x: Real = 0.0,
        y: Real = 0.0,
        z: Real = 0.0,
    }

    /// Each axis is multiplied by `all`.
    pub struct Scale {
        all: Real = 1.0,
        x: Real = 1.0,
        y: Real = 1.0,
        z: Real = 1.0,
    }

    /// Centred on the outgoing clip's end, and held by both clips.
    pub struct Transition {
        id: Id,
        r#type: Str,
        duration: Duration,
        linked_clip_id: Id,
    }

    pub struct Note {
        /// From the clip's start.
        time: Offset,
        pitch: MidiValue,
        duration: Duration = 0.15,
        velocity: Unit = 0.85,
    }

    pub struct Key {
        /// From the clip's start. Keys of a split or trimmed clip may lie outside it.
        time: Offset,
        value: KeyValue,
        /// Shapes the segment from this key to the next.
        easing: Easing = Easing::EaseInOut,
        /// Keeps the value until the next key.
        hold: Option<bool>,
        /// An offset from the key, in seconds (x) and stored units (y).
        handle_in: Option<Point>,
        handle_out: Option<Point>,
    }

    pub struct Mask {
        id: Id,
        name: Str = "Mask",
        mode: MaskMode = MaskMode::Add,
        enabled: bool = true,
        /// Whether an editor shows its outline.
        visible: bool = true,
        inverted: bool = false,
        opacity: Unit = 1.0,
        /// In pixels.
        feather: NonNegative = 0.0,
        feather_quality: FeatherQuality = 50.0,
        feather_offset: Real = 0.0,
        feather_balance: FeatherBalance = 0.0,
        /// An offset, in layer widths and heights.
        position: Point = Point::default(),
        closed: bool = true,
        /// From 0 to 1 across the layer, from its top left.
        vertices: List<Vertex> = List::new(),
    }

    /// Handles are offsets from their vertex.
    pub struct Vertex {
        id: Id,
        x: Real,
        y: Real,
        handle_in: Point = Point::default(),
        handle_out: Point = Point::default(),
        handle_mode: HandleMode = HandleMode::None,
        /// Of the edge that starts here, in pixels.
        feather: EdgeFeather = 0.0,
    }

    pub struct Path {
        closed: bool = true,
        vertices: List<Vertex>,
    }
}

impl Clip {
    /// Clips whose ends are at most this many seconds apart touch.
    pub const TOUCHING: f64 = 1e-4;

    /// Whether `next` starts where it ends.
    pub fn leads_into(&self, next: &Self) -> bool {
        self.track_id == next.track_id && (self.end() - next.start.0).abs() <= Self::TOUCHING
    }

    pub fn end(&self) -> f64 {
        self.start.0 + self.duration.0
    }

    pub fn order(&self) -> u64 {
        self.order.unwrap_or_default().0 as u64
    }

    pub fn out_point(&self) -> f64 {
        let played = self.duration.0 * self.speed.0.abs();
        self.out_point.map_or(self.in_point.0 + played, f64::from)
    }

    /// Whether it was retimed since `old`, and the `out_point` that it kept no longer fits.
    pub(in crate::timeline) fn has_stale_out_point(&self, old: &Self) -> bool {
        let timing = |clip: &Self| (clip.duration, clip.in_point, clip.speed);
        let played = self.duration.0 * self.speed.0.abs();
        timing(self) != timing(old)
            && self.out_point == old.out_point
            && (self.in_point.0 + played - self.out_point()).abs() > 1e-6
    }

    /// The nearest time, from its start, that lies in it.
    pub fn clamp(&self, local_time: f64) -> f64 {
        local_time.max(0.0).min(self.duration.0)
    }

    /// Whether it surely has the same properties as `other`, whatever their values.
    pub(in crate::timeline) fn has_properties_of(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.effects == other.effects
            && self.masks == other.masks
            && self.motion == other.motion
    }

    /// Fills in the defaults that depend on other fields.
    pub(in crate::timeline) fn complete(&mut self) {
        self.out_point = Some(self.out_point().into());
        match self.kind {
            ClipKind::Solid => _ = self.color.get_or_insert("#ffffff".into()),
            ClipKind::Text => _ = self.text.get_or_insert_default(),
            ClipKind::Midi => _ = self.notes.get_or_insert_default(),
            ClipKind::MotionShape => self.motion.get_or_insert_default().complete(),
            _ => {}
        }
        let effects = &mut self.effects;
        effects.update_where(|effect| !effect.is_complete(), Effect::complete);
    }
}

impl Key {
    /// Keys closer than this many seconds count as one.
    pub const NEAR: f64 = 0.01;

    /// The index of the key that one at `time` would replace, or else where it would go.
    pub fn search(keys: &List<Self>, time: f64) -> Result<usize, usize> {
        let after = keys.partition_point(|key| key.time.0 < time);
        let gap = |index: usize| Some((index, (keys.get(index)?.time.0 - time).abs()));
        let neighbours = [after.checked_sub(1).and_then(gap), gap(after)];
        let nearest = neighbours.into_iter().flatten();
        match nearest.min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((index, gap)) if Self::is_near(gap) => Ok(index),
            _ => Err(after),
        }
    }

    /// With a margin, so that keys written 0.01 apart stay apart despite rounding.
    pub fn is_near(gap: f64) -> bool {
        gap.abs() < Self::NEAR - 1e-9
    }
}

impl Item for Key {
    fn is_same(&self, other: &Self) -> bool {
        self.time == other.time
    }
}

impl Item for Note {}

/// A number, or a path for the properties that end in `.path`.
#[derive(Clone, Debug, PartialEq)]
pub enum KeyValue {
    Number(Real),
    Path(Path),
}

impl KeyValue {
    pub fn as_f64(&self) -> Option<f64> {
        self.number().map(|(value, _)| value)
    }

    fn part(&self) -> &dyn Part {
        match self {
            Self::Number(number) => number,
            Self::Path(path) => path,
        }
    }
}

impl Default for KeyValue {
    fn default() -> Self {
        0.0.into()
    }
}

impl From<f64> for KeyValue {
    fn from(value: f64) -> Self {
        Self::Number(Real(value))
    }
}

impl Part for KeyValue {
    fn write(&self, out: &mut Writer) {
        self.part().write(out);
    }

    fn read(&mut self, json: &Json) -> Checked {
        *self = match json {
            Json::Object(_) => Self::Path(Path::default()),
            _ => Self::default(),
        };
        match self {
            Self::Number(number) => number.read(json),
            Self::Path(path) => path.read(json),
        }
    }

    fn shape(&self) -> Shape {
        self.part().shape()
    }

    fn child_count(&self) -> usize {
        self.part().child_count()
    }

    fn child(&self, token: &str) -> Option<&dyn Part> {
        self.part().child(token)
    }

    fn absorb(&mut self, overlay: &Overlay) -> Checked {
        match (self, overlay) {
            (value, Overlay::Raw(json)) => value.read(json),
            (Self::Path(path), _) => path.absorb(overlay),
            (Self::Number(_), _) => Ok(()),
        }
    }

    fn number(&self) -> Option<(f64, Range)> {
        self.part().number()
    }
}

impl JsonSchema for KeyValue {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "KeyValue".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "number" }, generator.subschema_for::<Path>()] })
    }
}
