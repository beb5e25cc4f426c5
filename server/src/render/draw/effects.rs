//! The effects of a layer, in order. Filters that follow one another share one SVG filter.

use std::f64::consts::TAU;
use std::mem::take;

use kurbo::{Affine, Rect, Vec2};

use super::filter::{BLUR_REACH, Filter, LUMA, Mix, gains_of};
use super::markup::faded;
use super::picture::{Definitions, Picture};
use super::{ADD, BLACK, Painter, Sheet, Site, WHITE, area_of, shape};
use crate::error::{Result, quoted};
use crate::timeline::evaluate::frame::{Content, Effect, Layer, Rgba};
use crate::timeline::evaluate::smoothstep;
use crate::timeline::model::{Color, Scalar, Table};

const USE_ADJUSTMENT: &str = "put it on an adjustment layer";

/// The numbers have been checked against the ranges of the catalogue.
#[derive(Clone, Copy)]
struct Params<'a>(&'a Table<Scalar>);

impl Params<'_> {
    fn number(self, name: &str) -> f64 {
        (self.0.get(name).and_then(Scalar::as_f64)).unwrap_or_default()
    }

    fn is_on(self, name: &str) -> bool {
        self.0.get(name) == Some(&Scalar::Bool(true))
    }

    fn color(self) -> Rgba {
        let text = self.0.get("color").and_then(Scalar::as_str);
        text.and_then(Color::parse).unwrap_or(WHITE)
    }
}

/// The part of a layer's content that its effects may carry into `view`.
pub fn source_of(view: Rect, layer: &Layer) -> Rect {
    let area = area_of(layer.size);
    layer.effects.iter().rfold(view, |view, effect| {
        let Effect::Filter { r#type, params } = effect else {
            return view;
        };
        let mut filter = Filter::default();
        match &**r#type {
            "mirror" => return view.union(area),
            "motion-blur" => filter.reach = BLUR_REACH * streak(Params(params), area),
            name => _ = add_steps(&mut filter, name, Params(params), area, false),
        }
        view.inflate(filter.reach, filter.reach)
    })
}

/// The standard deviation of a motion blur.
fn streak(params: Params, area: Rect) -> f64 {
    params.number("amount") * area.width() / 2.0
}

/// False if the effect is not one that filter steps alone can make.
fn add_steps(
    filter: &mut Filter,
    name: &str,
    params: Params,
    area: Rect,
    keeps_edges: bool,
) -> bool {
    let number = |name| params.number(name);
    let ([red, green, blue], source) = (LUMA, filter.latest());
    match name {
        "brightness" => filter.linear(1.0, number("amount")),
        "contrast" => filter.linear(number("amount"), (1.0 - number("amount")) / 2.0),
        "invert" => filter.linear(-1.0, 1.0),
        "posterize" => filter.posterize(number("levels").max(2.0) as u32),
        "exposure" => {
            filter.linear(number("exposure").exp2(), number("offset"));
            filter.gamma(number("gamma"));
        }
        "levels" => {
            let span = (number("inputWhite") - number("inputBlack")).max(1e-3);
            filter.linear(1.0 / span, -number("inputBlack") / span);
            filter.gamma(number("gamma"));
            filter.linear(
                number("outputWhite") - number("outputBlack"),
                number("outputBlack"),
            );
        }
        "saturation" => filter.mix(saturation(number("amount"))),
        "hue-shift" => filter.mix(hue_turn(number("shift"))),
        "temperature" => {
            let [warmth, tint] = ["temperature", "tint"].map(|name| 0.2 * number(name));
            filter.tint(source, [1.0 + warmth, 1.0 - tint, 1.0 - warmth]);
        }
        "threshold" => {
            filter.mix([[red, green, blue, 0.0]; 3]);
            filter.linear(1e4, -1e4 * number("level"));
        }
        "gaussian-blur" => filter.blur([number("radius") / 2.0; 2]),
        // The Gaussian that spreads as far as the box does.
        "box-blur" => filter.blur([number("radius") / 3_f64.sqrt(); 2]),
        "sharpen" => {
            filter.blur([number("radius"); 2]);
            filter.make_opaque();
            filter.keep_within(source);
            filter.add(-number("amount"), (source, 1.0 + number("amount")));
        }
        "glow" => {
            let ([r, g, b, _], knee) = (params.color(), (number("softness") / 2.0).max(0.01));
            let onset = 0.5 - number("threshold") / knee;
            let brightness = [red / knee, green / knee, blue / knee, 0.0, onset];
            filter.matrix(source, gains_of([r, g, b]), brightness);
            filter.keep_within(source);
            if keeps_edges {
                // On black it is opaque, so that it can keep its strength at the border.
                let light = filter.latest();
                filter.tint(source, [0.0; 3]);
                filter.add(1.0, (light, 1.0));
            }
            filter.blur([number("radius") / 2.0; 2]);
            if keeps_edges {
                filter.make_opaque();
            }
            filter.add(number("amount"), (source, 1.0));
        }
        "rgb-split" => {
            let offset = Vec2::from_angle(number("angle")) * number("amount") * area.width();
            filter.tint(source, [0.0, 1.0, 0.0]);
            for (channel, offset) in [([1.0, 0.0, 0.0], -offset), ([0.0, 0.0, 1.0], offset)] {
                let others = filter.latest();
                filter.shift(source, offset);
                if keeps_edges {
                    filter.lay_over(source);
                }
                filter.tint(filter.latest(), channel);
                filter.add(1.0, (others, 1.0));
            }
        }
        _ => return false,
    }
    true
}

fn saturation(amount: f64) -> Mix {
    gains_of([amount; 3]).map(|mut row| {
        (row.iter_mut().zip(LUMA)).for_each(|(weight, luma)| *weight += luma * (1.0 - amount));
        row
    })
}

/// A rotation about the axis of greys, so that a third of a turn makes red pure green.
fn hue_turn(turns: f64) -> Mix {
    let weight = |thirds: f64| (1.0 + 2.0 * (TAU * (turns - thirds / 3.0)).cos()) / 3.0;
    let [same, next, last] = [0.0, 1.0, 2.0].map(weight);
    [
        [same, last, next, 0.0],
        [next, same, last, 0.0],
        [last, next, same, 0.0],
    ]
}

/// The stops of a gradient whose colour eases in between two offsets, in either order.
fn eased(from: f64, to: f64, color: Rgba, strength: f64) -> impl Iterator<Item = (f64, Rgba)> {
    // The curve is nearly straight in its middle.
    [0.0, 0.08, 0.18, 0.32, 0.68, 0.82, 0.92, 1.0]
        .into_iter()
        .map(move |share| {
            let opacity = (strength * smoothstep(share)).min(1.0);
            (from + (to - from) * share, faded(color, opacity))
        })
}

/// A layer on its way through its effects.
struct Chain<'a> {
    site: &'a Site<'a>,
    definitions: &'a mut Definitions,
    sheet: Sheet,
    /// Not yet applied to the sheet.
    filter: Filter,
}

impl Painter<'_> {
    pub(super) fn effects(&mut self, site: &Site, sheet: Sheet) -> Result<Sheet> {
        let mut chain = Chain {
            site,
            definitions: &mut self.definitions,
            sheet,
            filter: Filter::default(),
        };
        let mut is_blank = matches!(site.layer.content, Content::Solid([.., 0.0]));
        for effect in &site.layer.effects {
            let mut omit = |what: &str| self.omissions.of_clip(&site.layer.clip_id, what);
            match effect {
                Effect::Figure(figure) => {
                    is_blank = false;
                    chain.picture().push(shape::figure(figure));
                }
                Effect::Graph { name, .. } => omit(&format!("node graph {}", quoted(name))),
                Effect::Filter { r#type, params } => {
                    if !chain.apply(r#type, Params(params)) {
                        omit(&format!("effect {type}"));
                    } else if is_blank {
                        omit(&format!(
                            "effect {type}, which has no pixels to change; {USE_ADJUSTMENT}"
                        ));
                    }
                }
            }
            chain.sheet.picture.check()?;
        }
        chain.picture();
        Ok(chain.sheet)
    }
}

impl Chain<'_> {
    /// With all effects so far.
    fn picture(&mut self) -> &mut Picture {
        let (mut filter, picture) = (take(&mut self.filter), take(&mut self.sheet.picture));
        self.sheet.picture = if self.keeps_edges() {
            if filter.reach > 0.0 {
                filter.make_opaque();
            }
            let area = self.site.area.intersect(self.site.view);
            filter.apply_in(picture, area, self.definitions)
        } else {
            self.sheet.is_opaque &= filter.reach == 0.0;
            filter.apply(picture, self.site.view, self.definitions)
        };
        &mut self.sheet.picture
    }

    /// A blur must not fade the border of a picture that fills the frame.
    fn keeps_edges(&self) -> bool {
        self.sheet.is_opaque && self.site.fills_frame
    }

    /// False if the effect cannot be drawn.
    fn apply(&mut self, name: &str, params: Params) -> bool {
        match name {
            "vignette" => self.vignette(params),
            "sheen" => self.sheen(params),
            "motion-blur" => self.motion_blur(params),
            "mirror" => self.mirror(params),
            _ => {
                let keeps_edges = self.keeps_edges();
                // These sum images, which would darken a border that a blur has thinned.
                let sums = matches!(name, "glow" | "rgb-split" | "sharpen");
                if sums && keeps_edges && self.filter.reach > 0.0 {
                    self.filter.make_opaque();
                }
                return add_steps(&mut self.filter, name, params, self.site.area, keeps_edges);
            }
        }
        true
    }

    fn vignette(&mut self, params: Params) {
        let area = self.site.area;
        let (inner, soft) = (params.number("size"), params.number("softness"));
        let outer = inner + soft.max(1e-3);
        let radii = area.size() * outer / 2.0;
        let place =
            Affine::scale_non_uniform(radii.width, radii.height / params.number("roundness"))
                .then_translate(area.center().to_vec2());
        let stops: Vec<_> = eased(inner / outer, 1.0, BLACK, params.number("amount")).collect();
        let fill = self.definitions.radial(place, &stops);
        self.overlay(&fill, None);
    }

    /// A band that lies just off the layer at positions 0 and 1.
    fn sheen(&mut self, params: Params) {
        let (area, position) = (self.site.area, params.number("position"));
        if position <= 0.0 || position >= 1.0 {
            return;
        }
        let angle = params.number("angle").to_radians();
        let across = area.width() * angle.cos().abs() + area.height() * angle.sin().abs();
        let width = 2.0 * params.number("width") * across;
        let start = (across + width) * position - across / 2.0 - width;
        let place = Affine::translate(area.center().to_vec2())
            * Affine::rotate(angle)
            * Affine::new([width, 0.0, 0.0, width, start, 0.0]);
        let edge = params.number("softness").max(0.01) / 2.0;
        let ramp = |from, to| eased(from, to, params.color(), params.number("intensity"));
        let mut stops: Vec<_> = ramp(0.0, edge).chain(ramp(1.0, 1.0 - edge)).collect();
        stops.sort_by(|a, b| a.0.total_cmp(&b.0));
        let fill = self.definitions.linear(place, &stops);
        self.overlay(&fill, Some(ADD));
    }

    /// Paints over the colours of the picture, and leaves its alpha as it is.
    fn overlay(&mut self, fill: &str, mode: Option<&str>) {
        let picture = take(self.picture());
        let paint = |rect| Picture::rect(rect, format_args!(r#"fill="{fill}""#)).blended(mode);
        if self.sheet.is_opaque {
            // The paint blends with the picture alone, as that hides all beneath.
            let blends = picture.blends;
            let painted = picture.under(paint(self.site.area));
            self.sheet.picture = Picture { blends, ..painted };
        } else if picture.shows_in(self.site.view) {
            let area = picture.bounds.intersect(self.site.view).inflate(4.0, 4.0);
            let picture = self.definitions.shared(picture.isolated());
            let mut filter = Filter::default();
            filter.make_opaque();
            let colors = filter.apply_in(picture.clone(), area, self.definitions);
            let painted = colors.under(paint(area));
            self.sheet.picture = self.definitions.masked(painted, &picture, "alpha");
        }
    }

    /// SVG blurs along its axes alone, so the picture is turned there and back.
    fn motion_blur(&mut self, params: Params) {
        let turn = Affine::rotate(params.number("angle"));
        let turned = take(self.picture()).transformed(turn.inverse());
        let mut filter = Filter::default();
        filter.blur([streak(params, self.site.area), 0.0]);
        let view = turn.inverse().transform_rect_bbox(self.site.view);
        self.sheet.picture = (filter.apply(turned, view, self.definitions)).transformed(turn);
        match self.keeps_edges() {
            true => self.filter.make_opaque(),
            false => self.sheet.is_opaque = false,
        }
    }

    /// The left half is reflected onto the right, and the top onto the bottom.
    fn mirror(&mut self, params: Params) {
        let center = self.site.area.center();
        let all = self.site.area;
        let all = all.union(self.picture().bounds);
        let halves = [
            (
                "horizontal",
                Rect {
                    x1: center.x,
                    ..all
                },
                (0.0, 1.0),
            ),
            (
                "vertical",
                Rect {
                    y1: center.y,
                    ..all
                },
                (1.0, 0.0),
            ),
        ];
        for (_, half, axis) in halves.into_iter().filter(|(name, ..)| params.is_on(name)) {
            let half = self
                .definitions
                .cropped(take(&mut self.sheet.picture), half);
            let half = self.definitions.shared(half.isolated());
            let reflected = half.clone().transformed(Affine::reflect(center, axis));
            self.sheet.picture = half.plus(reflected);
        }
    }
}
