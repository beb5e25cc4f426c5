//! Text, as the outlines of its glyphs. Its words are kept beside them, in a `desc`.

mod baseline;
mod fonts;
mod layout;

use std::collections::BTreeSet;

use foldhash::HashMap;
use kurbo::{Affine, Rect, Vec2};

use super::filter::Filter;
use super::markup::{Escaped, Length, Ratio, color, matrix, path_of};
use super::picture::{Picture, check_parts};
use super::{BLACK, Painter, Site, WHITE};
use crate::error::{Result, quoted};
use crate::render::too_complex;
use crate::timeline::evaluate::frame::{Glyph, Text};
use crate::timeline::model::{TextAlign, VerticalAlign, WrapMode};
use baseline::Baseline;
use fonts::{ASCENT, DESCENT, Face, Shaped, UNITS_PER_EM};
use layout::Layout;

const MOST_CHARACTERS: usize = 200_000;

/// What the texts of one document share.
#[derive(Default)]
pub struct Letters {
    /// The markup of each is the reference to its definition.
    glyphs: HashMap<(Face, u32), Picture>,
    characters: usize,
}

/// A text laid out in its box or along its path, in font units.
struct Block<'a> {
    text: &'a Text,
    characters: Vec<char>,
    layout: Layout,
    /// Pixels in a font unit.
    scale: f64,
    frame: Rect,
    baseline: Option<Baseline>,
}

impl<'a> Block<'a> {
    fn new(text: &'a Text, face: Face, frame: Rect) -> Self {
        let (style, characters) = (&text.style, Vec::from_iter(text.text.chars()));
        let scale = style.font_size.0 / UNITS_PER_EM;
        let frame = frame.scale_from_origin(1.0 / scale);
        let along = |path| Baseline::new(&(Affine::scale(1.0 / scale) * path_of([path])));
        let baseline = text.path.as_ref().map(along);
        let measure = match (text.bounds, style.wrap_mode, &baseline) {
            (Some(_), WrapMode::Word, None) => frame.width(),
            _ => f64::INFINITY,
        };
        Self {
            layout: Layout::new(&characters, face, style.letter_spacing.0 / scale, measure),
            text,
            characters,
            scale,
            frame,
            baseline,
        }
    }

    /// From the left end of a character's baseline to its place.
    fn place(&self, index: usize) -> Affine {
        let (style, cell) = (&self.text.style, &self.layout.cells[index]);
        let (leading, frame) = (style.line_height.0 * UNITS_PER_EM, self.frame);
        let room = self.baseline.as_ref().map_or(frame.width(), |it| it.length);
        let spare = room - self.layout.line_widths[cell.line];
        let x = match style.text_align {
            TextAlign::Left => cell.x,
            TextAlign::Center => cell.x + spare / 2.0,
            TextAlign::Right => cell.x + spare,
        };
        let y = leading * cell.line as f64;
        if let Some(baseline) = &self.baseline {
            let half = cell.width / 2.0;
            return baseline.frame_at(x + half) * Affine::translate((-half, y));
        }
        let spare = frame.height() - leading * self.layout.line_widths.len() as f64;
        let top = match style.vertical_align {
            VerticalAlign::Top => frame.y0,
            VerticalAlign::Middle => frame.y0 + spare / 2.0,
            VerticalAlign::Bottom => frame.y0 + spare,
        };
        Affine::translate((frame.x0 + x, top + y + (leading + ASCENT - DESCENT) / 2.0))
    }

    fn revealed(&self, index: usize) -> Glyph {
        let glyph = self.text.glyphs.as_ref().and_then(|all| all.get(index));
        glyph.copied().unwrap_or(Glyph {
            shown: self.characters[index],
            opacity: 1.0,
            drop: 0.0,
        })
    }

    fn cursor(&self) -> Option<Picture> {
        let next = self.text.cursor?;
        let index = next.min(self.characters.len().checked_sub(1)?);
        let cell = &self.layout.cells[index];
        let x = if (next > index) != cell.level.is_rtl() {
            cell.width
        } else {
            0.0
        };
        let bar = Rect::new(
            x + 60.0,
            DESCENT - ASCENT - 200.0,
            x + 220.0,
            DESCENT - 200.0,
        );
        Some(Picture::rect(bar, "").transformed(self.place(index)))
    }
}

impl Painter<'_> {
    pub(super) fn text(&mut self, site: &Site, text: &Text) -> Result<Picture> {
        self.letters.characters += text.text.chars().count();
        if self.letters.characters > MOST_CHARACTERS {
            let excess = format!("has more than {MOST_CHARACTERS} characters; shorten its texts");
            return Err(too_complex(&excess, MOST_CHARACTERS));
        }
        check_parts(
            text.path
                .as_ref()
                .map_or(0, |it| it.curves.len() * baseline::CHORDS),
        )?;
        let style = &text.style;
        let (face, stands_in) = Face::of(style);
        if stands_in {
            let (asked, drawn) = (quoted(&style.font_family), face.family.name());
            self.omit(site, format_args!("font {asked}, drawn in {drawn}"));
        }
        let bounds = text.bounds.filter(|_| text.path.is_none());
        let bounds = bounds.map(|[x, y, width, height]| Rect::new(x, y, x + width, y + height));
        let block = Block::new(text, face, bounds.unwrap_or(site.area));

        let stroke = if style.stroke_enabled {
            style.stroke_width.0
        } else {
            0.0
        };
        let mut shadow = Filter::default();
        if style.shadow_enabled {
            let offset = Vec2::new(style.shadow_offset_x.0, style.shadow_offset_y.0);
            shadow.shadow(offset, style.shadow_blur.0 / 2.0, style.shadow_color.rgba());
        }
        let view = site.view.inflate(shadow.reach, shadow.reach);
        let view = bounds.map_or(view, |bounds| bounds.intersect(view));
        let view = view
            .inflate(stroke, stroke)
            .scale_from_origin(1.0 / block.scale);

        let mut letters = self.letters_of(site, &block, view)?;
        letters.push(block.cursor().unwrap_or_default());
        let mut picture = Picture::default();
        if stroke > 0.0 {
            // Twice as wide and underneath, so that it takes nothing from the letters.
            letters = self.definitions.shared(letters);
            let (ink, reach) = (
                color("stroke", style.stroke_color.rgba()),
                stroke / block.scale,
            );
            picture = letters.clone().grouped(format_args!(
                r#"fill="none" {ink} stroke-width="{}" stroke-linejoin="round""#,
                Length(2.0 * reach)
            ));
            picture.bounds = picture.bounds.inflate(reach, reach);
            if style.color.rgba()[3] < 1.0 && !picture.is_empty() {
                // The letters do not hide its inner half.
                let around = Picture::solid(picture.bounds.inflate(reach, reach), WHITE);
                let around = around.under(letters.clone().grouped(color("fill", BLACK)));
                picture = self.definitions.masked(picture, &around, "luminance");
            }
        }
        picture.push(letters.grouped(color("fill", style.color.rgba())));
        picture = picture.transformed(Affine::scale(block.scale));
        if let Some(bounds) = bounds {
            picture = (self.definitions).cropped(picture, bounds.inflate(stroke, stroke));
        }
        picture = shadow.apply(picture, site.view, &mut self.definitions);
        if !picture.is_empty() {
            picture.markup += &format!("<desc>{}</desc>", Escaped(&text.text));
        }
        Ok(picture.grouped(r#"class="text""#))
    }

    /// The glyphs that show in `view`, with no paint of their own.
    fn letters_of(&mut self, site: &Site, block: &Block, view: Rect) -> Result<Picture> {
        let (mut letters, mut lacking) = (Picture::default(), BTreeSet::new());
        for (index, cell) in block.layout.cells.iter().enumerate() {
            let Glyph {
                shown,
                opacity,
                drop,
            } = block.revealed(index);
            if opacity <= 0.0 {
                continue;
            }
            let scrambled = (shown != block.characters[index]).then(|| {
                let centered = |glyph: Shaped| Shaped {
                    offset: [(cell.width - glyph.advance) / 2.0, 0.0],
                    ..glyph
                };
                Vec::from_iter(cell.face.shape(&[shown], false).into_iter().map(centered))
            });
            let place = block.place(index);
            for glyph in scrambled.as_ref().unwrap_or(&cell.glyphs) {
                let [x, y] = glyph.offset;
                let place = place * Affine::translate((x, y + drop / block.scale));
                let letter = self.letter(cell.face, glyph.id, place, opacity);
                if letter.shows_in(view) {
                    lacking.extend((glyph.id == 0).then_some(shown));
                    letters.push(letter);
                }
            }
            check_parts(letters.parts)?;
        }
        if !lacking.is_empty() {
            let lacking = quoted(&String::from_iter(lacking));
            self.omit(
                site,
                format_args!("characters {lacking}, which the fonts lack"),
            );
        }
        Ok(letters)
    }

    fn letter(&mut self, face: Face, glyph: u32, place: Affine, opacity: f64) -> Picture {
        let defined = self.letters.glyphs.entry((face, glyph)).or_insert_with(|| {
            let mut outline = Picture::path(&face.outline(glyph), 0.0, "");
            if !outline.is_empty() {
                outline.markup = self.definitions.add("g", "", &outline.markup);
            }
            outline
        });
        if defined.is_empty() {
            return Picture::default();
        }
        let mut markup = format!(
            r#"<use href="{}" transform="{}""#,
            defined.markup,
            matrix(place)
        );
        if opacity < 1.0 {
            markup += &format!(r#" opacity="{}""#, Ratio(opacity));
        }
        let bounds = place.transform_rect_bbox(defined.bounds);
        Picture::element(markup + "/>", bounds, defined.parts + 2)
    }
}
