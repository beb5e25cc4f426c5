//! Breaks a text into lines, and finds each character's place in its line, in font units.

use std::ops::Range;

use unicode_bidi::{Level, ParagraphBidiInfo};

use super::fonts::{Face, Shaped};

/// A character with its glyphs. One that is part of the character before has none.
#[derive(Clone)]
pub struct Cell {
    pub face: Face,
    /// Their offsets are from the cell's left edge.
    pub glyphs: Vec<Shaped>,
    /// From the start of its line.
    pub x: f64,
    pub width: f64,
    pub line: usize,
    pub level: Level,
}

pub struct Layout {
    /// One for each character of the text.
    pub cells: Vec<Cell>,
    pub line_widths: Vec<f64>,
    spacing: f64,
}

impl Layout {
    /// `spacing` follows each character. A line wraps where it would pass `measure`.
    pub fn new(text: &[char], face: Face, spacing: f64, measure: f64) -> Self {
        let mut layout = Self {
            cells: Vec::with_capacity(text.len()),
            line_widths: Vec::new(),
            spacing,
        };
        for paragraph in text.split_inclusive(|c| *c == '\n') {
            let first = layout.cells.len();
            layout.shape(paragraph, face);
            let mut start = 0;
            while start < paragraph.len() {
                let rest = &paragraph[start..];
                let length = layout.fitting(rest, first + start, measure);
                let ink = rest[..length].iter().rposition(|c| !is_space(*c));
                let at = first + start;
                layout.set_line(at..at + length, ink.map_or(0, |last| last + 1));
                start += length;
            }
        }
        layout
    }

    fn shape(&mut self, paragraph: &[char], face: Face) {
        let paragraph: Vec<_> = paragraph.iter().map(|c| visible(*c)).collect();
        let text: String = paragraph.iter().collect();
        let levels = ParagraphBidiInfo::new(&text, None).levels;
        let first = self.cells.len();
        self.cells.extend(text.char_indices().map(|(byte, c)| Cell {
            face: face.for_character(c),
            glyphs: Vec::new(),
            x: 0.0,
            width: 0.0,
            line: 0,
            level: levels[byte],
        }));
        let mut rest = &paragraph[..];
        for run in self.cells[first..].chunk_by_mut(|a, b| (a.face, a.level) == (b.face, b.level)) {
            let characters = rest.split_off(..run.len()).unwrap_or_default();
            for mut glyph in run[0].face.shape(characters, run[0].level.is_rtl()) {
                let cell = &mut run[glyph.character];
                glyph.offset[0] += cell.width;
                cell.width += glyph.advance;
                cell.glyphs.push(glyph);
            }
        }
    }

    fn advance(&self, cell: &Cell) -> f64 {
        if cell.width > 0.0 {
            cell.width + self.spacing
        } else {
            0.0
        }
    }

    /// How many characters make the next line: whole words, unless a single one is too long.
    fn fitting(&self, text: &[char], first: usize, measure: f64) -> usize {
        let (mut x, mut last_break) = (0.0, None);
        for (index, (c, cell)) in text.iter().zip(&self.cells[first..]).enumerate() {
            if index > 0 && !is_space(*c) && cell.width > 0.0 && x + cell.width > measure {
                return last_break.unwrap_or(index);
            }
            x += self.advance(cell);
            let ends_word = index > 0 && text[index - 1].is_alphanumeric();
            if is_space(*c) || (ends_word && matches!(c, '-' | '–' | '—')) {
                last_break = Some(index + 1);
            }
        }
        text.len()
    }

    /// Past the first `inked` cells there is only space, which hangs off the line's end.
    fn set_line(&mut self, cells: Range<usize>, inked: usize) {
        let (line, hanging) = (self.line_widths.len(), cells.start + inked);
        let levels = self.cells[cells.start..hanging].iter().map(|it| it.level);
        let order = ParagraphBidiInfo::reorder_visual(&levels.collect::<Vec<_>>());
        let (mut x, mut width) = (0.0, 0.0);
        for index in (order.into_iter().map(|it| cells.start + it)).chain(hanging..cells.end) {
            let advance = self.advance(&self.cells[index]);
            let cell = &mut self.cells[index];
            (cell.x, cell.line) = (x, line);
            if index < hanging && cell.width > 0.0 {
                width = x + cell.width;
            }
            x += advance;
        }
        self.line_widths.push(width);
    }
}

/// One at which a line may break.
fn is_space(c: char) -> bool {
    c == '\u{200b}' || (c.is_whitespace() && !matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}'))
}

/// What is shaped in the place of a control character, for which fonts have no glyph.
fn visible(c: char) -> char {
    match c {
        '\t' => ' ',
        _ if c.is_control() => '\u{200b}',
        _ => c,
    }
}
