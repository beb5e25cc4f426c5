//! The bundled DejaVu fonts, and which of them stands in for a family.
//!
//! Their licence is `LICENSE-DEJAVU`. Lengths are font units, and y points down.

use std::cell::RefCell;
use std::sync::LazyLock;

use harfrust::{Buffer, Direction, Feature, Script, ShapeOptions, ShapePlan, ShaperFont, Tag};
use kurbo::{Affine, BezPath};
use skrifa::font::glyph::outline::{DrawOptions, PathSink};
use skrifa::{DrawMemory, Font};

use crate::timeline::model::{self, FontStyle};

pub const UNITS_PER_EM: f64 = 2048.0;
pub const ASCENT: f64 = 1901.0;
pub const DESCENT: f64 = 483.0;

/// DejaVu is wider than most fonts, whose lines it would wrap. This is the width of its own
/// condensed faces.
const NARROWING: f64 = 0.9;
/// The tangent of the 11 degrees by which its own oblique faces lean.
const SLANT: f64 = 0.194;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Sans,
    Serif,
    Mono,
}

impl Family {
    pub fn name(self) -> &'static str {
        ["DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono"][self as usize]
    }
}

/// Regular and bold, for each [`Family`].
static FONTS: LazyLock<[[Font; 2]; 3]> = LazyLock::new(|| {
    use dejavu::{sans, sans_mono, serif};
    let files = [
        [sans::regular(), sans::bold()],
        [serif::regular(), serif::bold()],
        [sans_mono::regular(), sans_mono::bold()],
    ];
    files.map(|pair| pair.map(|file| Font::new(file, 0).expect("a bundled font is sound")))
});

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Face {
    pub family: Family,
    is_bold: bool,
    is_italic: bool,
    is_narrow: bool,
}

/// A glyph, and where it stands from the pen.
#[derive(Clone, Copy)]
pub struct Shaped {
    pub id: u32,
    /// The index of the first character that it shows.
    pub character: usize,
    pub offset: [f64; 2],
    pub advance: f64,
}

impl Face {
    /// Also says whether it stands in for a family that was chosen by name.
    pub fn of(style: &model::Text) -> (Self, bool) {
        let list = String::from_iter(style.font_family.chars().take(200)).to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| list.contains(word));
        let serifs = [
            "serif",
            "times",
            "georgia",
            "garamond",
            "playfair",
            "merriweather",
        ];
        let family = if has(&["mono", "courier", "consolas", "menlo", "monaco", "code"]) {
            Family::Mono
        } else if has(&serifs) && !has(&["sans"]) {
            Family::Serif
        } else {
            Family::Sans
        };
        let first = list.split(',').next().unwrap_or_default();
        let first = first.trim_matches([' ', '"', '\'']);
        let is_bundled = first.eq_ignore_ascii_case(family.name());
        // Arial is what a text gets when nobody chooses.
        let is_generic =
            ["arial", "sans-serif", "serif", "monospace", "system-ui"].contains(&first);
        let face = Self {
            family,
            is_bold: style.font_weight.0 > 500.0,
            is_italic: style.font_style == FontStyle::Italic,
            is_narrow: !is_bundled && family != Family::Mono,
        };
        (face, !is_bundled && !is_generic)
    }

    fn font(self) -> &'static Font {
        &FONTS[self.family as usize][usize::from(self.is_bold)]
    }

    /// This face, or the sans one, which has the most characters.
    pub fn for_character(self, character: char) -> Self {
        match self.font().charmap().map_unicode(character) {
            Some(_) => self,
            None => Self {
                family: Family::Sans,
                ..self
            },
        }
    }

    fn width(self) -> f64 {
        if self.is_narrow { NARROWING } else { 1.0 }
    }

    /// The glyphs of characters that run one way, from left to right. Glyph 0 is for a
    /// character that the font lacks.
    pub fn shape(self, characters: &[char], is_rtl: bool) -> Vec<Shaped> {
        type Key = (Face, Direction, Option<Script>);
        thread_local! {
            /// Making a plan takes longer than shaping a line.
            static PLANS: RefCell<foldhash::HashMap<Key, ShapePlan>> = RefCell::default();
        }
        let mut buffer = Buffer::new();
        (characters.iter().zip(0..)).for_each(|(c, index)| buffer.push(u32::from(*c), index));
        let direction = match is_rtl {
            true => Direction::RightToLeft,
            false => Direction::LeftToRight,
        };
        buffer.set_direction(direction);
        buffer.guess_segment_properties();
        // A ligature could be neither spaced nor revealed letter by letter.
        let features = [Feature::new(Tag::new(b"liga"), 0, ..)];
        let (font, script) = (self.font(), buffer.script());
        let shaped = PLANS.with_borrow_mut(|plans| {
            let plan = (plans.entry((self, direction, script)))
                .or_insert_with(|| ShapePlan::new(font, direction, script, None, &features));
            let options = ShapeOptions::new().features(&features).plan(Some(plan));
            harfrust::shape(&ShaperFont::new(font), &mut buffer, options)
        });
        let glyphs = buffer.glyph_infos().iter().zip(buffer.glyph_positions());
        let glyphs = glyphs.map(|(glyph, at)| Shaped {
            id: if shaped.is_ok() { glyph.glyph_id } else { 0 },
            character: glyph.cluster as usize,
            offset: [
                f64::from(at.x_offset) * self.width(),
                -f64::from(at.y_offset),
            ],
            advance: f64::from(at.x_advance) * self.width(),
        });
        glyphs.collect()
    }

    /// Empty for a space.
    pub fn outline(self, glyph: u32) -> BezPath {
        let slant = if self.is_italic { SLANT } else { 0.0 };
        let mut pen = Pen {
            path: BezPath::new(),
            transform: Affine::new([self.width(), 0.0, slant, -1.0, 0.0, 0.0]),
        };
        if let Some(outline) = self.font().outline_glyphs().get(glyph.into()) {
            let _ = outline.draw(&DrawOptions::default(), DrawMemory::Scratch, &mut pen);
        }
        pen.path
    }
}

struct Pen {
    path: BezPath,
    transform: Affine,
}

impl Pen {
    fn at(&self, x: f32, y: f32) -> kurbo::Point {
        (self.transform * kurbo::Point::new(x.into(), y.into())).round()
    }
}

impl PathSink for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.at(x, y));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.at(x, y));
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.quad_to(self.at(x1, y1), self.at(x, y));
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        (self.path).curve_to(self.at(x1, y1), self.at(x2, y2), self.at(x, y));
    }

    fn close(&mut self) {
        self.path.close_path();
    }
}
