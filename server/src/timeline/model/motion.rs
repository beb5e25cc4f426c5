//! Motion shapes: geometry, paint, and what multiplies and varies them.

use super::*;

numbers! {
    Side: real(1, Range::HUGE);
    Corners: integer(3, 32);
    GradientRadius: real(0.001, Range::HUGE);
    GridCount: integer(1, 10_000);
    Count: integer(1, 100_000);
    Seed: integer(0, u32::MAX);
    Frequency: real(0, 1000);
    Octaves: integer(1, 8);
    Lacunarity: real(1, 8);
    Cycles: real(-1000, 1000);
    Million: real(-1e6, 1e6);
    FieldRadius: real(Range::TINY, 1e6);
    Exponent: real(0.01, 32);
    Amount: real(-10_000, 10_000);
    FalloffFeather: real(0, 10);
}

choices! {
    Primitive {
        Rectangle = "rectangle", Ellipse = "ellipse", Polygon = "polygon", Star = "star",
        Path = "path",
    }
    AppearanceKind {
        ColorFill = "color-fill", Stroke = "stroke", LinearGradient = "linear-gradient",
        RadialGradient = "radial-gradient", TextureFill = "texture-fill",
    }
    PaintBlend {
        Normal = "normal", Multiply = "multiply", Screen = "screen", Add = "add",
        Overlay = "overlay", Difference = "difference",
    }
    Alignment { Center = "center", Inside = "inside", Outside = "outside" }
    Fit { Contain = "contain", Cover = "cover", Fill = "fill", Stretch = "stretch", Tile = "tile" }
    Layout { Grid = "grid", Linear = "linear", Radial = "radial" }
    AngleSampling { ExclusiveEnd = "exclusive-end", InclusiveEnd = "inclusive-end" }
    OffsetMode { Cumulative = "cumulative", Absolute = "absolute" }
    ModifierKind { Random = "random", Noise = "noise", Oscillator = "oscillator", Field = "field" }
    Waveform { Sine = "sine", Triangle = "triangle", Square = "square" }
    Arithmetic { Add = "add", Multiply = "multiply" }
    /// A value that differs between the instances of a replicator.
    Channel {
        X = "replicator.offset.position.x", Y = "replicator.offset.position.y",
        Rotation = "replicator.offset.rotation", ScaleX = "replicator.offset.scale.x",
        ScaleY = "replicator.offset.scale.y", Opacity = "replicator.offset.opacity",
    }
}

record! {
    pub struct Motion {
        shape: Geometry = Geometry::default(),
        /// At most 8; the first is drawn first.
        appearances: List<Appearance> = List::new(),
        replicator: Replicator = Replicator::default(),
        modifier_revision: Natural = 0.0,
        /// At most 16, applied in order.
        modifiers: List<Modifier> = List::new(),
        falloff: Option<Falloff>,
        /// At most one for each path.
        expressions: List<Expression> = List::new(),
    }

    /// Lengths are pixels from its centre. Of the optional members it has its primitive's.
    pub struct Geometry {
        primitive: Primitive = Primitive::Rectangle,
        size: Size = Size::default(),
        corner_radius: Option<NonNegative>,
        polygon: Option<Polygon>,
        star: Option<Star>,
        path: Option<ShapePath>,
    }

    pub struct Size {
        w: Side = 320.0,
        h: Side = 180.0,
    }

    pub struct Polygon {
        points: Corners = 6.0,
        radius: NonNegative = 90.0,
        corner_radius: NonNegative = 0.0,
    }

    pub struct Star {
        points: Corners = 5.0,
        outer_radius: NonNegative = 90.0,
        inner_radius: NonNegative = 45.0,
        corner_radius: NonNegative = 0.0,
    }

    pub struct ShapePath {
        /// From 2 to 128.
        vertices: List<PathPoint>,
        closed: bool = false,
        trim: Trim = Trim::default(),
        dash: Dash = Dash::default(),
    }

    /// The part of a path that is stroked, in shares of its length.
    pub struct Trim {
        start: Unit = 0.0,
        end: Unit = 1.0,
        offset: Unit = 0.0,
    }

    pub struct Dash {
        length: NonNegative = 0.0,
        gap: NonNegative = 0.0,
        offset: NonNegative = 0.0,
    }

    /// One layer of paint. Of the optional members it has its kind's.
    pub struct Appearance {
        id: Id,
        kind: AppearanceKind,
        name: Str = "",
        visible: bool = true,
        opacity: Unit = 1.0,
        blend_mode: PaintBlend = PaintBlend::Normal,
        color: Option<Rgba>,
        stroke: Option<Stroke>,
        gradient: Option<Gradient>,
        texture: Option<Texture>,
    }

    pub struct Rgba {
        r: Unit,
        g: Unit,
        b: Unit,
        a: Unit = 1.0,
    }

    pub struct Stroke {
        width: NonNegative = 4.0,
        alignment: Alignment = Alignment::Center,
    }

    /// Points run from 0 to 1 across the shape. A linear gradient has `start` and `end`, a
    /// radial one `center` and `radius`.
    pub struct Gradient {
        /// From 2 to 8.
        stops: List<Stop>,
        start: Option<Point>,
        end: Option<Point>,
        center: Option<Point>,
        radius: Option<GradientRadius>,
    }

    pub struct Stop {
        id: Id,
        offset: Unit,
        color: Rgba,
    }

    pub struct Texture {
        media_file_id: Option<Id>,
        fit: Fit = Fit::Contain,
        time: Time = 0.0,
        position: Point = Point::default(),
        scale: Factors = Factors::default(),
        rotation: Real = 0.0,
    }

    pub struct Factors {
        x: Real = 1.0,
        y: Real = 1.0,
    }

    pub struct Replicator {
        enabled: bool = false,
        layout: Layout = Layout::Grid,
        revision: Natural = 0.0,
        /// The most instances that are drawn.
        user_limit: Count = 10_000.0,
        count: Grid = Grid::default(),
        spacing: Point = [120.0, 120.0],
        /// Shifts the odd rows of a grid.
        pattern_offset: Point = Point::default(),
        linear: Row = Row::default(),
        radial: Ring = Ring::default(),
        offset: InstanceOffset = InstanceOffset::default(),
    }

    pub struct Grid {
        x: GridCount = 3.0,
        y: GridCount = 3.0,
    }

    pub struct Row {
        count: Count = 3.0,
        step: Point = [120.0, 0.0],
    }

    pub struct Ring {
        count: Count = 8.0,
        center: Point = Point::default(),
        radius: NonNegative = 180.0,
        start_angle_degrees: Real = 0.0,
        end_angle_degrees: Real = 360.0,
        angle_sampling: AngleSampling = AngleSampling::ExclusiveEnd,
        auto_orient: bool = false,
    }

    /// Applies in full to every instance, or grows from the first to the last.
    pub struct InstanceOffset {
        mode: OffsetMode = OffsetMode::Cumulative,
        position: Point = Point::default(),
        rotation: Real = 0.0,
        scale: Factors = Factors::default(),
        opacity: Unit = 1.0,
    }

    /// Varies instances by a signal. Each kind reads only its own fields.
    pub struct Modifier {
        id: Id,
        kind: ModifierKind,
        enabled: bool = true,
        targets: List<ModifierTarget> = List::new(),
        seed: Seed = 0.0,
        index_frequency: Frequency = 1.0,
        time_frequency_hz: Frequency = 0.0,
        octaves: Octaves = 1.0,
        lacunarity: Lacunarity = 2.0,
        persistence: Unit = 0.5,
        waveform: Waveform = Waveform::Sine,
        frequency_hz: Frequency = 1.0,
        cycles_across_instances: Cycles = 0.0,
        phase_degrees: Million = 0.0,
        center_x: Million = 0.0,
        center_y: Million = 0.0,
        radius: FieldRadius = 100.0,
        exponent: Exponent = 1.0,
    }

    pub struct ModifierTarget {
        path: Channel,
        operation: Arithmetic,
        amount: Amount,
    }

    /// Limits the modifiers to the area of a rectangle or ellipse clip.
    pub struct Falloff {
        shape_clip_id: Id,
        feather: FalloffFeather = 0.0,
        invert: bool = false,
        /// Drops the instances that lie outside.
        clip: bool = false,
    }

    pub struct Expression {
        path: Channel,
        source: Str,
        /// The value where the expression has none.
        fallback: Real = 0.0,
        enabled: bool = true,
    }
}

impl Item for ModifierTarget {}
impl Item for Expression {}

impl From<[f64; 4]> for Rgba {
    fn from(channels: [f64; 4]) -> Self {
        let [r, g, b, a] = channels.map(Unit);
        Self { r, g, b, a }
    }
}

impl Rgba {
    pub fn channels(&self) -> [f64; 4] {
        [self.r, self.g, self.b, self.a].map(f64::from)
    }
}

impl Motion {
    pub(super) fn complete(&mut self) {
        let shape = &mut self.shape;
        match shape.primitive {
            Primitive::Rectangle => _ = shape.corner_radius.get_or_insert_default(),
            Primitive::Polygon => _ = shape.polygon.get_or_insert_default(),
            Primitive::Star => _ = shape.star.get_or_insert_default(),
            Primitive::Ellipse | Primitive::Path => {}
        }
        let appearances = &mut self.appearances;
        appearances.update_where(|_| true, Appearance::complete);
    }
}

impl Appearance {
    /// Fills in the defaults of its kind.
    pub(in crate::timeline) fn complete(&mut self) {
        match (self.kind, &mut self.gradient) {
            (AppearanceKind::ColorFill, _) => _ = self.color.get_or_insert([1.0; 4].into()),
            (AppearanceKind::Stroke, _) => {
                self.color.get_or_insert([0.0, 0.0, 0.0, 1.0].into());
                self.stroke.get_or_insert_default();
            }
            (AppearanceKind::LinearGradient, Some(gradient)) => {
                gradient.start.get_or_insert([0.0, 0.5].into());
                gradient.end.get_or_insert([1.0, 0.5].into());
            }
            (AppearanceKind::RadialGradient, Some(gradient)) => {
                gradient.center.get_or_insert([0.5, 0.5].into());
                gradient.radius.get_or_insert(GradientRadius(0.5));
            }
            (AppearanceKind::TextureFill, _) => _ = self.texture.get_or_insert_default(),
            _ => {}
        }
    }
}
