//! Text clips.

use compact_str::format_compact;
use serde::{Deserialize, Deserializer};

use super::arguments::{non_blank, require_any};
use super::lookup::wrong_kind;
use super::paths::{PathKey, PointArgs, rectangle};
use super::reply::list;
use super::*;
use crate::timeline::catalog::properties::{self, TEXT_BOUNDS};
use crate::timeline::references::{Reference, Via};
use crate::timeline::rules::check_chain;
use crate::timeline::view::{Part, numbers};

numbers! {
    GivenFontSize: real(8, 500) => FontSize;
    GivenLineHeight: real(0.5, 3) => LineHeight;
    GivenSpacing: real(-10, 50) => LetterSpacing;
    GivenOutline: real(0.5, 20) => OutlineWidth;
    GivenBlur: real(0, 50) => ShadowBlur;
    GivenOffset: real(-50, 50) => ShadowOffset;
}

arguments! {
    pub struct LinkArgs {
        clip_id: Id,
        property: Str,
    }
}

/// Tells null from absent.
fn nullable<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<LinkArgs>>, D::Error> {
    Option::deserialize(from).map(Some)
}

/// Declares a tool that takes the text properties after its own arguments.
macro_rules! text_tool {
    ($(#[doc = $doc:literal])* pub struct $name:ident { $($own:tt)* }) => {
        text_tool! { @with $(#[doc = $doc])* $name { $($own)* }
            font_family: Str,
            /// Pixels. Default: 72.
            font_size: GivenFontSize,
            font_weight: FontWeight,
            font_style: FontStyle,
            color: Color,
            text_align: TextAlign,
            vertical_align: VerticalAlign,
            line_height: GivenLineHeight,
            letter_spacing: GivenSpacing,
            /// Wraps and clips the text to its box. Default: true.
            box_enabled: bool,
            /// The box is in pixels from the frame's top left. Default: the whole frame.
            box_x: Coordinate,
            box_y: Coordinate,
            box_width: BoxSide,
            box_height: BoxSide,
            wrap_mode: WrapMode,
            stroke_enabled: bool,
            stroke_color: Color,
            stroke_width: GivenOutline,
            shadow_enabled: bool,
            shadow_color: Color,
            shadow_blur: GivenBlur,
            shadow_offset_x: GivenOffset,
            shadow_offset_y: GivenOffset,
            path_enabled: bool,
            /// At least 2, from 0 to 1 across the frame.
            path_points: Vec<PointArgs>,
            /// What {value}, {value:N} and {value*100:N} in the text show, with N decimals.
            value: ShownValue,
            /// The share of the characters that shows.
            reveal: Unit,
            reveal_mode: RevealMode,
            reveal_spread: RevealSpread,
            reveal_cursor: bool,
        }
    };
    (@with $(#[doc = $doc:literal])* $name:ident { $($own:tt)* }
     $($(#[doc = $field_doc:literal])* $field:ident: $type:ty,)*) => {
        tool! {
            $(#[doc = $doc])*
            pub struct $name {
                $($own)*
                $($(#[doc = $field_doc])* $field: Option<$type>,)*
                /// A numeric property of a clip that supplies `value`. Null unlinks.
                #[serde(default, deserialize_with = "nullable")]
                value_link: Option<Option<LinkArgs>>,
            }
        }

        impl $name {
            /// Returns the names of the properties that were given.
            fn style(&self, text: &mut Text, tx: &Transaction) -> Checked<Vec<&'static str>> {
                let mut given = assign!(self => text; $($field),*);
                if let Some(link) = &self.value_link {
                    let link = link.as_ref().map(|link| link.resolve(tx)).transpose();
                    text.value_link = link.under("valueLink")?;
                    given.push("valueLink");
                }
                check_style(text).map(|()| given)
            }
        }
    };
}

text_tool! {
    /// Adds a text clip. Returns `clipId`, `trackId`, `startTime`, `duration`,
    /// `canvasDimensions`, `textBox`, `textProperties`.
    pub struct CreateTextClip {
        text: Str,
        /// Default: the top visible, unlocked video track.
        track_id: Option<Id>,
        /// Timeline seconds. Default: the playhead.
        #[serde(alias = "start", alias = "newStartTime")]
        start_time: Option<Time>,
        /// Default: 5.
        duration: Option<Duration>,
        name: Option<Str>,
    }
}

text_tool! {
    /// Changes the given properties of a text clip. Returns `clipId`, `trackId`, `startTime`,
    /// `duration`, `canvasDimensions`, `textBox`, `textProperties`, `updatedProperties`.
    pub struct UpdateTextProperties {
        clip_id: Id,
        text: Option<Str>,
    }
}

tool! {
    /// Changes the box of a text clip, in pixels from the frame's top left.
    /// Returns `clipId`, `trackId`, `startTime`, `duration`, `canvasDimensions`, `textBox`,
    /// `textProperties`, `updatedProperties`.
    pub struct SetTextBox {
        clip_id: Id,
        enabled: Option<bool>,
        x: Option<Coordinate>,
        y: Option<Coordinate>,
        width: Option<BoxSide>,
        height: Option<BoxSide>,
    }

    /// Animates the box of a text clip. What is omitted comes from its static box.
    /// Returns `clipId`, `keyframeId`, `property`, `time`, `easing`, `pathValue`.
    pub struct AddTextBoundsKeyframe {
        clip_id: Id,
        /// Seconds from the clip's start. Default: the playhead.
        time: Option<Time>,
        x: Option<Coordinate>,
        y: Option<Coordinate>,
        width: Option<BoxSide>,
        height: Option<BoxSide>,
        /// As in addKeyframe. Default: linear. A curve such as expo-out needs the next key
        /// to exist, and is linear otherwise.
        easing: Option<Str>,
    }
}

impl LinkArgs {
    fn resolve(&self, tx: &Transaction) -> Checked<ValueLink> {
        let source = tx.find_clip(&self.clip_id).under("clipId")?;
        if properties::number(source, &self.property).is_none() {
            return Err(properties::unknown(source, &self.property, false).under("property"));
        }
        Ok(ValueLink {
            clip_id: self.clip_id.clone(),
            property: self.property.clone(),
        })
    }
}

fn check_style(text: &Text) -> Checked {
    if text.font_family.trim().is_empty() {
        return Err(Fault::invalid("this must not be blank").under("fontFamily"));
    }
    text.check_path()
}

fn text_of(clip: &Clip) -> Checked<&Shared<Text>> {
    let missing = || wrong_kind(clip, "a text clip").under("clipId");
    clip.text.as_ref().ok_or_else(missing)
}

fn describe(tx: &Transaction, id: &Id) -> Checked<Reply> {
    let clip = tx.find_clip(id)?;
    let text = text_of(clip)?;
    let [x, y, width, height] = text.bounds(tx);
    let text_box = reply! {
        "enabled": text.box_enabled, "x": x, "y": y, "width": width, "height": height,
    };
    Ok(
        (clips::place(id, clip, "startTime").with("textBox", text_box))
            .with(
                "canvasDimensions",
                reply! { "width": tx.width, "height": tx.height },
            )
            .with("textProperties", text.to_json()),
    )
}

/// `change` returns the names of what it set.
fn update(
    tx: &mut Transaction,
    id: &Id,
    change: impl FnOnce(&mut Text, &Transaction) -> Checked<Vec<&'static str>>,
) -> Checked<Reply> {
    let given = tx.edit_clip(id, |clip, tx| {
        text_of(clip)?;
        change(clip.text.get_or_insert_default(), tx)
    })?;
    require_any(!given.is_empty(), "property")?;
    let reply = describe(tx, id)?.with("updatedProperties", list(given));
    Ok(reply.with_changes(tx))
}

impl Run for CreateTextClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        if self.text.is_empty() {
            return Err(Fault::invalid("this must not be empty").under("text"));
        }
        let mut text = Text {
            text: self.text.clone(),
            box_width: Some(BoxSide(tx.width.0.max(24.0))),
            box_height: Some(BoxSide(tx.height.0.max(24.0))),
            ..Text::default()
        };
        self.style(&mut text, tx)?;
        let (track, start) = (
            tx.visible_track_for(self.track_id)?,
            tx.start_at(self.start_time),
        );
        let mut clip = clips::new_clip(ClipKind::Text, track, start, self.duration);
        clip.name =
            non_blank(&self.name).map_or_else(|| self.text.chars().take(20).collect(), Str::from);
        clip.text = Some(text.into());
        let id = tx.add_clip(clip);
        Ok(describe(tx, &id)?.with_changes(tx))
    }
}

impl Run for UpdateTextProperties {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        update(tx, &self.clip_id, |text, tx| {
            let given = [assign!(self => text; text), self.style(text, tx)?].concat();
            if let Some(Some(link)) = &self.value_link {
                let link = Reference::new(&link.clip_id, Via::Value(link.property.clone()));
                check_chain(tx, &self.clip_id, &link, true).under("valueLink")?;
            }
            Ok(given)
        })
    }
}

impl Run for SetTextBox {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        update(tx, &self.clip_id, |text, _| {
            Ok(assign!(self => text;
                enabled => box_enabled, x => box_x, y => box_y, width => box_width,
                height => box_height,
            ))
        })
    }
}

impl Run for AddTextBoundsKeyframe {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let mut text = Text::clone(text_of(tx.find_clip(&self.clip_id).under("clipId")?)?);
        assign!(self => text; x => box_x, y => box_y, width => box_width, height => box_height);
        let path = Path {
            closed: true,
            vertices: rectangle(text.bounds(tx), |index| format_compact!("corner-{index}")),
        };
        let key = PathKey {
            clip_id: &self.clip_id,
            property: TEXT_BOUNDS,
            time: self.time.map(f64::from),
            easing: &self.easing,
        };
        Ok(key.write(tx, path)?.with_changes(tx))
    }
}
