//! A display scale that follows a map's peak without pumping.

use crate::image::Plane;

/// Seconds to close half of the gap, in octaves, to a higher peak.
const RISE: f64 = 0.2;
/// The same toward a lower peak. Slow, so that a pause in the action does not brighten the rest.
const FALL: f64 = 1.5;

/// The map value that is shown as the top of the palette.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scale(f32);

impl Scale {
    /// Moves toward `peak` for `seconds`. The first peak is taken at once.
    pub fn follow(&mut self, peak: f32, seconds: f64) {
        if !peak.is_normal() {
            return;
        }
        let half_life = if peak > self.0 { RISE } else { FALL };
        let kept = (-seconds / half_life).exp2() as f32;
        self.0 = if self.0 > 0.0 { peak * (self.0 / peak).powf(kept) } else { peak };
    }

    pub fn top(self) -> f32 {
        self.0
    }
}

/// The largest value of a map, and at least 0.
pub(super) fn peak(map: &Plane) -> f32 {
    // Separate maxima, by a plain comparison, are what the compiler can vectorize.
    let larger = |most: f32, value: f32| if value > most { value } else { most };
    let mut lanes = [0.0; 8];
    for row in map.rows() {
        let (whole, rest) = row.as_chunks::<8>();
        for values in whole {
            lanes = std::array::from_fn(|lane| larger(lanes[lane], values[lane]));
        }
        lanes[0] = rest.iter().copied().fold(lanes[0], larger);
    }
    lanes.into_iter().fold(0.0, larger)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peak_that_jumps_each_frame_barely_moves_the_scale() {
        let mut scale = Scale::default();
        for frame in 0..300 {
            let before = scale.top();
            scale.follow(if frame % 2 == 0 { 20.0 } else { 10.0 }, 1.0 / 30.0);
            assert!(frame == 0 || (scale.top() / before - 1.0).abs() < 0.015);
        }
        assert!((17.0..20.0).contains(&scale.top()));
    }

    #[test]
    fn the_frame_rate_does_not_matter() {
        let after_a_second = |rate: u32| {
            let mut scale = Scale(50.0);
            (0..rate).for_each(|_| scale.follow(5.0, 1.0 / f64::from(rate)));
            scale.top()
        };
        assert!((after_a_second(15) - after_a_second(60)).abs() < 0.01);
    }

    #[test]
    fn the_peak_ignores_negative_values() {
        let map = |values: [f32; 3]| Plane::from_fn(crate::Size::new(11, 3), |_, y| values[y]);
        assert_eq!(peak(&map([-9.0, 2.5, 1.0])), 2.5);
        assert_eq!(peak(&map([-9.0, -2.5, -1.0])), 0.0);
    }
}
