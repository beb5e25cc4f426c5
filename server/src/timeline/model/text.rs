//! Text and its style. The ranges are those of keyframes; tools accept narrower ones.

use super::*;
use crate::timeline::view::{Checked, Fault};

numbers! {
    FontSize: real(1, 500);
    FontWeight: integer(100, 900);
    LineHeight: real(0.1, 5);
    LetterSpacing: real(-100, 200);
    OutlineWidth: real(0, 100);
    ShadowBlur: real(0, 200);
    ShadowOffset: real(-500, 500);
    Coordinate: real(-100_000, 100_000);
    BoxSide: real(24, 100_000);
    ShownValue: real(-1e9, 1e9);
    RevealSpread: real(0.5, 40);
}

choices! {
    FontStyle { Normal = "normal", Italic = "italic" }
    TextAlign { Left = "left", Center = "center", Right = "right" }
    VerticalAlign { Top = "top", Middle = "middle", Bottom = "bottom" }
    WrapMode { Word = "word", None = "none" }
    RevealMode { Typewriter = "typewriter", Decode = "decode", Fade = "fade", Rise = "rise" }
}

record! {
    pub struct Text {
        /// May hold the tokens `{value}`, `{value:N}`, `{value*F:N}` and `{time:N}`.
        text: Str = "",
        font_family: Str = "Arial",
        font_size: FontSize = 72.0,
        font_weight: FontWeight = 400.0,
        font_style: FontStyle = FontStyle::Normal,
        color: Color = "#ffffff",
        text_align: TextAlign = TextAlign::Center,
        vertical_align: VerticalAlign = VerticalAlign::Middle,
        line_height: LineHeight = 1.2,
        letter_spacing: LetterSpacing = 0.0,
        /// Wraps and clips the text to its box.
        box_enabled: bool = true,
        /// In pixels from the frame's top left.
        box_x: Coordinate = 0.0,
        box_y: Coordinate = 0.0,
        /// If absent, the frame's.
        box_width: Option<BoxSide>,
        box_height: Option<BoxSide>,
        wrap_mode: WrapMode = WrapMode::Word,
        stroke_enabled: bool = false,
        stroke_color: Color = "#000000",
        stroke_width: OutlineWidth = 2.0,
        shadow_enabled: bool = false,
        shadow_color: Color = "rgba(0, 0, 0, 0.5)",
        shadow_blur: ShadowBlur = 8.0,
        shadow_offset_x: ShadowOffset = 4.0,
        shadow_offset_y: ShadowOffset = 4.0,
        path_enabled: bool = false,
        /// From 0 to 1 across the layer, from its top left.
        path_points: List<PathPoint> = List::new(),
        value: ShownValue = 0.0,
        value_link: Option<ValueLink>,
        /// The share of the characters that shows.
        reveal: Unit = 1.0,
        reveal_mode: RevealMode = RevealMode::Typewriter,
        /// In characters.
        reveal_spread: RevealSpread = 3.0,
        reveal_cursor: bool = false,
    }

    /// Handles are offsets from their point.
    pub struct PathPoint {
        x: Real,
        y: Real,
        handle_in: Point = Point::default(),
        handle_out: Point = Point::default(),
    }

    /// A numeric property of another clip, which supplies `value`.
    pub struct ValueLink {
        clip_id: Id,
        property: Str,
    }
}

impl Item for PathPoint {}

impl Text {
    pub(in crate::timeline) fn check_path(&self) -> Checked {
        if self.path_enabled && self.path_points.len() < 2 {
            let fault = Fault::invalid("text on a path needs at least 2 pathPoints; add them");
            return Err(fault.under("pathEnabled"));
        }
        Ok(())
    }

    /// x, y, width and height.
    pub fn bounds(&self, composition: &Composition) -> [f64; 4] {
        let width = self.box_width.map_or(composition.width.0, f64::from);
        let height = self.box_height.map_or(composition.height.0, f64::from);
        [self.box_x.0, self.box_y.0, width, height]
    }
}
