//! The tokens, box and reveal of a text.

use super::frame::{Affine, Glyph, Text};
use super::{Cost, Moment, Scene, curves, outline};
use crate::error::Result;
use crate::timeline::catalog::properties::{self, TEXT_BOUNDS};
use crate::timeline::expression::mix;
use crate::timeline::model::{self, Path, RevealMode, Shared};

impl Scene<'_, '_> {
    pub(super) fn text(&mut self, moment: &Moment, style: &Shared<model::Text>) -> Result<Text> {
        self.budget
            .spend(Cost::Details, style.text.len() + style.path_points.len())?;
        let value = self.linked_value(style, moment.timeline_time());
        let text = fill_tokens(&style.text, value.unwrap_or(style.value.0), moment.time);
        let keyed_bounds = moment.path(TEXT_BOUNDS).as_ref().and_then(extent);
        let bounds = keyed_bounds.unwrap_or_else(|| style.bounds(self.timeline));
        let path =
            || outline::along(&style.path_points, false).transformed(Affine::scale(moment.size));
        let glyphs = (style.reveal.0 < 1.0).then(|| reveal(&text, style, moment.time));
        let cursor = glyphs
            .as_ref()
            .filter(|_| style.reveal_cursor)
            .map(|glyphs| {
                let last_shown = glyphs.iter().rposition(|glyph| glyph.opacity > 0.0);
                last_shown.map_or(0, |last| last + 1)
            });
        Ok(Text {
            text,
            style: style.clone(),
            bounds: style.box_enabled.then_some(bounds),
            path: style.path_enabled.then(path),
            glyphs,
            cursor,
        })
    }

    /// In the units of tools, so that a position shows as pixels.
    fn linked_value(&self, style: &model::Text, time: f64) -> Option<f64> {
        let links = std::iter::successors(style.value_link.as_ref(), |link| {
            let text = self.timeline.clip(&link.clip_id)?.text.as_ref()?;
            text.value_link
                .as_ref()
                .filter(|_| link.property == "text.value")
        });
        let link = links.last()?;
        let clip = self.timeline.clip(&link.clip_id)?;
        let (fixed, range) = properties::number(clip, &link.property)?;
        let keyed = curves::keyed(clip, &link.property, time - clip.start.0);
        let value = keyed.map_or(fixed, |value| range.nearest(value));
        Some(value * properties::unit(self.timeline, &link.property))
    }
}

/// The x, y, width and height around a path's vertices.
fn extent(path: &Path) -> Option<[f64; 4]> {
    let corners = path.vertices.iter().map(|v| [v.x.0, v.y.0, v.x.0, v.y.0]);
    let [left, top, right, bottom] = corners.reduce(|a, b| {
        [
            a[0].min(b[0]),
            a[1].min(b[1]),
            a[2].max(b[2]),
            a[3].max(b[3]),
        ]
    })?;
    Some([left, top, right - left, bottom - top])
}

fn fill_tokens(template: &str, value: f64, time: f64) -> String {
    let mut parts = template.split('{');
    let mut text = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let token = part.split_once('}');
        match token.and_then(|(token, rest)| Some((fill_token(token, value, time)?, rest))) {
            Some((number, rest)) => text.extend([&*number, rest]),
            None => text.extend(["{", part]),
        }
    }
    text
}

/// `name`, then perhaps `*factor`, then perhaps `:decimals`.
fn fill_token(token: &str, value: f64, time: f64) -> Option<String> {
    let (term, decimals) = match token.split_once(':') {
        Some((term, decimals)) => (term, Some(decimals.parse().ok().filter(|n| *n <= 10_u8)?)),
        None => (token, None),
    };
    let (name, factor) = term.split_once('*').unwrap_or((term, "1"));
    let factor: f64 = factor
        .parse()
        .ok()
        .filter(|factor: &f64| factor.abs() <= 1e9)?;
    let number = match name {
        "value" => value * factor,
        "time" => time * factor,
        _ => return None,
    };
    // Halves round away from zero, as people expect, and nothing shows as -0.
    let places = decimals.unwrap_or(2);
    let unit = 10_f64.powi(places.into());
    let text = format!("{:.*}", places.into(), (number * unit).round() / unit + 0.0);
    Some(match decimals {
        Some(_) => text,
        None => text.trim_end_matches('0').trim_end_matches('.').into(),
    })
}

fn reveal(text: &str, style: &model::Text, time: f64) -> Vec<Glyph> {
    const SCRAMBLED: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#%&+=?";
    let count = text.chars().filter(|c| *c != '\n').count() as f64;
    let (share, spread) = (style.reveal.0, style.reveal_spread.0);
    // The margin keeps 0.29 of 100 characters from being 28.
    let typed = (share * count + 1e-9).floor();
    let mut next = 0.0;
    let glyphs = text.chars().map(|mut shown| {
        let index = next;
        next += if shown == '\n' { 0.0 } else { 1.0 };
        let faded = ((share * (count + spread) - index) / spread).clamp(0.0, 1.0);
        let (opacity, drop) = match style.reveal_mode {
            RevealMode::Fade => (faded, 0.0),
            RevealMode::Rise => (faded, (1.0 - faded).powi(2) * 0.45 * style.font_size.0),
            _ if index < typed => (1.0, 0.0),
            RevealMode::Decode if share > 0.0 && index < typed + spread.round() => {
                if !shown.is_whitespace() {
                    let dice = mix(mix(index as u32) ^ (time * 20.0) as u32);
                    shown = SCRAMBLED[dice as usize % SCRAMBLED.len()].into();
                }
                (1.0, 0.0)
            }
            _ => (0.0, 0.0),
        };
        Glyph {
            shown,
            opacity,
            drop,
        }
    });
    glyphs.collect()
}
