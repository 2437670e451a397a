//! Colors, as 0xRRGGBB.

use crate::Channel;

pub(super) const BACKGROUND: u32 = 0x16_18_1d;
pub(super) const TRACK: u32 = 0x34_38_42;
pub(super) const TEXT: u32 = 0xe8_ea_ef;
pub(super) const DIM: u32 = 0x93_99_a6;
pub(super) const WHITE: u32 = 0xff_ff_ff;
pub(super) const BLACK: u32 = 0;

/// The color that stands for a channel in captions and on targets.
pub(super) fn of(channel: Channel) -> u32 {
    match channel {
        Channel::Intensity => 0xe4_e7_ee,
        Channel::Color => 0xff_8a_a1,
        Channel::Orientation => 0x7f_e0_a0,
        Channel::Flicker => 0xff_d1_66,
        Channel::Motion => 0x6c_cb_ff,
        Channel::Gaze => 0xc9_a7_ff,
    }
}

/// Inferno, with an opacity that leaves the picture clear where little stands out.
pub(super) fn heat() -> [u32; 256] {
    std::array::from_fn(|index| {
        // The power lifts the lesser peaks, which would be lost beside the winner.
        let value = (index as f64 / 255.0).powf(0.75);
        let colorous::Color { r, g, b } = colorous::INFERNO.eval_continuous(value);
        let t = ((value - 0.1) / 0.42).clamp(0.0, 1.0);
        let opacity = 0.62 * t * t * (3.0 - 2.0 * t);
        u32::from_be_bytes([(255.0 * opacity) as u8, r, g, b])
    })
}
