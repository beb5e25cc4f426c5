//! Reduces a picture to the 255 colours that serve it best, by splitting its colours into
//! boxes. A picture with no more than that keeps them exactly.

use foldhash::HashMap;

/// The index of the pixels that have no colour.
pub const UNCHANGED: u8 = 0;

/// One of the picture's distinct colours.
struct Shade {
    rgb: [u8; 3],
    /// Its place in the order met.
    number: usize,
    weight: f64,
}

/// Colours that share one entry of the palette.
struct Cell<'a> {
    shades: &'a mut [Shade],
    mean: [f64; 3],
    /// The channel in which they differ most, and the squared error in it.
    widest: (usize, f64),
}

impl<'a> Cell<'a> {
    fn new(shades: &'a mut [Shade]) -> Self {
        let (mut weight, mut sums, mut squares) = (0.0, [0.0; 3], [0.0; 3]);
        for shade in &*shades {
            weight += shade.weight;
            for (channel, value) in shade.rgb.map(f64::from).into_iter().enumerate() {
                sums[channel] += shade.weight * value;
                squares[channel] += shade.weight * value * value;
            }
        }
        let mean = sums.map(|sum| sum / weight);
        let errors = (0..3).map(|i| (i, squares[i] - sums[i] * mean[i]));
        let widest = errors.max_by(|a, b| a.1.total_cmp(&b.1));
        Self {
            shades,
            mean,
            widest: widest.unwrap_or_default(),
        }
    }

    fn split(self) -> [Self; 2] {
        let channel = self.widest.0;
        let mut low = 0;
        for index in 0..self.shades.len() {
            if f64::from(self.shades[index].rgb[channel]) <= self.mean[channel] {
                self.shades.swap(low, index);
                low += 1;
            }
        }
        let (low, high) = self.shades.split_at_mut(low);
        [low, high].map(Self::new)
    }
}

/// The palette, and each pixel's index in it.
pub fn reduce(pixels: impl Iterator<Item = Option<[u8; 3]>>) -> (Vec<[u8; 3]>, Vec<u8>) {
    let mut shades: Vec<Shade> = Vec::new();
    let mut numbers = HashMap::default();
    let mut latest = None;
    let mut number_of = |rgb: [u8; 3]| {
        // Neighbours are mostly alike, which saves the look-up.
        let number = match latest {
            Some((same, number)) if same == rgb => number,
            _ => *numbers.entry(rgb).or_insert_with(|| {
                let (number, weight) = (shades.len(), 0.0);
                shades.push(Shade {
                    rgb,
                    number,
                    weight,
                });
                number
            }),
        };
        latest = Some((rgb, number));
        shades[number].weight += 1.0;
        number as u32
    };
    let numbered: Vec<_> = pixels.map(|pixel| pixel.map(&mut number_of)).collect();

    let mut indices = vec![UNCHANGED; shades.len()];
    let mut cells = vec![Cell::new(&mut shades)];
    while cells.len() < 255 {
        let divisible = (0..cells.len()).filter(|&at| cells[at].shades.len() > 1);
        let worst = divisible.max_by(|&a, &b| cells[a].widest.1.total_cmp(&cells[b].widest.1));
        let Some(worst) = worst else { break };
        let halves = cells.swap_remove(worst).split();
        cells.extend(halves);
    }
    let mut palette = vec![[0; 3]];
    for cell in cells {
        for shade in &*cell.shades {
            indices[shade.number] = palette.len() as u8;
        }
        palette.push(cell.mean.map(|channel| channel.round() as u8));
    }
    let index_of = |number: Option<u32>| number.map_or(UNCHANGED, |it| indices[it as usize]);
    (palette, numbered.into_iter().map(index_of).collect())
}
