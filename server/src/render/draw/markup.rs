//! Values as SVG writes them.
//!
//! Invariant: a user's words enter the markup through [`Escaped`] alone.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use kurbo::{Affine, BezPath, PathEl, Rect};

use crate::timeline::evaluate::frame::{Outline, Rgba};

/// A length, to a thousandth.
pub struct Length(pub f64);

/// A factor or a share, to a millionth.
pub struct Ratio(pub f64);

impl Display for Length {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        decimal(f, self.0, 3)
    }
}

impl Display for Ratio {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        decimal(f, self.0, 6)
    }
}

/// Several times as fast as formatting a float, and never `NaN` or `inf`.
fn decimal(f: &mut Formatter, value: f64, mut places: usize) -> fmt::Result {
    let unit = 10_u64.pow(places as u32);
    let scaled = (value.abs() * unit as f64 + 0.5) as u64;
    if value < 0.0 && scaled > 0 {
        f.write_char('-')?;
    }
    let (whole, mut fraction) = (scaled / unit, scaled % unit);
    if fraction == 0 {
        return whole.fmt(f);
    }
    while fraction % 10 == 0 {
        (fraction, places) = (fraction / 10, places - 1);
    }
    write!(f, "{whole}.{fraction:0places$}")
}

/// The content of an element. What XML cannot hold becomes U+FFFD.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '\n' | '\r' | '\t' => f.write_char(c),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

/// The attributes that set a `fill`, a `stroke` or a `stop-color`.
pub fn color(property: &'static str, [red, green, blue, alpha]: Rgba) -> impl Display {
    from_fn(move |f| {
        let [r, g, b] = [red, green, blue].map(|channel| (channel * 255.0).round() as u8);
        write!(f, r##"{property}="#{r:02x}{g:02x}{b:02x}""##)?;
        if alpha < 1.0 {
            let stem = property.trim_end_matches("-color");
            write!(f, r#" {stem}-opacity="{}""#, Ratio(alpha))?;
        }
        Ok(())
    })
}

pub fn faded([red, green, blue, alpha]: Rgba, opacity: f64) -> Rgba {
    [red, green, blue, alpha * opacity]
}

pub fn matrix(transform: Affine) -> impl Display {
    let [a, b, c, d, x, y] = transform.as_coeffs();
    from_fn(move |f| {
        let (x, y) = (Length(x), Length(y));
        if [a, b, c, d] == [1.0, 0.0, 0.0, 1.0] {
            return write!(f, "translate({x} {y})");
        }
        let [a, b, c, d] = [a, b, c, d].map(Ratio);
        write!(f, "matrix({a} {b} {c} {d} {x} {y})")
    })
}

/// The attributes `x`, `y`, `width` and `height`.
pub fn region(rect: Rect) -> impl Display {
    from_fn(move |f| {
        let [x, y, width, height] = [rect.x0, rect.y0, rect.width(), rect.height()].map(Length);
        write!(f, r#"x="{x}" y="{y}" width="{width}" height="{height}""#)
    })
}

/// The value of a `d` attribute.
pub fn path_data(path: &BezPath) -> impl Display {
    from_fn(|f| {
        path.iter().try_for_each(|element| {
            let (command, points) = match element {
                PathEl::MoveTo(a) => ('M', &[a][..]),
                PathEl::LineTo(a) => ('L', &[a][..]),
                PathEl::QuadTo(a, b) => ('Q', &[a, b][..]),
                PathEl::CurveTo(a, b, c) => ('C', &[a, b, c][..]),
                PathEl::ClosePath => return f.write_char('Z'),
            };
            let mut led = [command, ' ', ' '].into_iter().zip(points);
            led.try_for_each(|(lead, at)| write!(f, "{lead}{} {}", Length(at.x), Length(at.y)))
        })
    })
}

pub fn path_of<'a>(outlines: impl IntoIterator<Item = &'a Outline>) -> BezPath {
    let mut path = BezPath::new();
    for outline in outlines {
        let mut from = outline.start;
        path.move_to(point(from));
        for &[first, second, to] in &outline.curves {
            match first == from && second == to {
                true => path.line_to(point(to)),
                false => path.curve_to(point(first), point(second), point(to)),
            }
            from = to;
        }
        if outline.closed {
            path.close_path();
        }
    }
    path
}

pub fn point([x, y]: [f64; 2]) -> kurbo::Point {
    kurbo::Point::new(x, y)
}
