//! A layer's masks as one matte: white where the layer shows, black where it does not.

use kurbo::Rect;

use super::filter::Filter;
use super::markup::{color, path_of};
use super::picture::{Picture, outside};
use super::{BLACK, Painter, Site, WHITE};
use crate::timeline::model::MaskMode;

impl Painter<'_> {
    /// It is right `within` that rectangle, and white there if the layer has no masks.
    pub(super) fn matte(&mut self, site: &Site, within: Rect) -> Picture {
        let masks = &site.layer.masks;
        let mut matte = match masks.first() {
            Some(first) if first.mode == MaskMode::Add => Picture::default(),
            _ => Picture::solid(within, WHITE),
        };
        for mask in masks {
            let uneven = [mask.feather_offset, mask.feather_balance];
            if uneven
                .iter()
                .chain(&mask.edge_feathers)
                .any(|it| *it != 0.0)
            {
                self.omit(site, "a mask's feather offset, balance and edge feathers");
            }
            let mut feather = Filter::default();
            feather.blur([mask.feather / 2.0; 2]);
            let mut path = path_of([&mask.outline]);
            // To intersect is to subtract what lies outside.
            if mask.inverted != (mask.mode == MaskMode::Intersect) {
                path = outside(&path, within.inflate(feather.reach, feather.reach));
            }
            let fill = color(
                "fill",
                if mask.mode == MaskMode::Add {
                    WHITE
                } else {
                    BLACK
                },
            );
            let shape = Picture::path(&path, 0.0, format_args!(r#"{fill} fill-rule="evenodd""#));
            matte.push(feather.apply(shape, within, &mut self.definitions));
        }
        matte
    }
}
