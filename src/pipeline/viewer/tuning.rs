//! Changes to the model that a key makes.

use crate::model::config::Units;
use crate::{Channel, Config, Preset};

/// The weights that the keys step through.
const WEIGHTS: [f64; 17] =
    [0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0];
/// The strength of inertia that iLab's system defines in map values, and leaves unused.
const ABSOLUTE_INERTIA: f64 = 100.0;

/// A part of the model that can be switched off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Channel(Channel),
    Inhibition,
    Inertia,
}

impl Part {
    fn strength(self, config: &mut Config) -> &mut f64 {
        match self {
            Self::Channel(channel) => &mut config.weights[channel],
            Self::Inhibition => &mut config.attention.inhibition,
            Self::Inertia => &mut config.attention.inertia,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    Switch(Part),
    Raise(Channel),
    Lower(Channel),
    NextPreset,
    /// Back to the configuration that the viewer started with.
    Restore,
}

pub(super) struct Tuning {
    config: Config,
    first: Config,
    /// The strength that each part gets back when it is switched on.
    remembered: Config,
    /// The preset last chosen, by its place in [`Preset::ALL`].
    preset: Option<usize>,
    name: String,
}

impl Tuning {
    pub fn new(config: Config) -> Self {
        let (first, remembered) = (config.clone(), config.clone());
        let mut tuning = Self { config, first, remembered, preset: None, name: String::new() };
        tuning.rename();
        tuning
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The preset in force, for the status line.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes a change and says what it did, or says why it cannot.
    pub fn apply(&mut self, change: Change) -> Result<String, &'static str> {
        let weights = self.config.weights;
        let on = |channel: &Channel| weights[*channel] > 0.0;
        let mut weigh = |channel: Channel, weight: Option<f64>| {
            self.config.weights[channel] = weight.ok_or("the weight is at its limit")?;
            Ok::<_, &str>(format!("{channel} ×{}", self.config.weights[channel]))
        };
        let done = match change {
            Change::Raise(c) => weigh(c, WEIGHTS.into_iter().find(|&weight| weight > weights[c]))?,
            Change::Lower(c) => weigh(c, WEIGHTS.into_iter().rfind(|&weight| weight < weights[c]))?,
            Change::Switch(Part::Channel(c)) if Channel::ALL.into_iter().filter(on).eq([c]) => {
                return Err("one channel must stay on");
            }
            Change::Switch(part) => self.switch(part),
            Change::NextPreset => {
                let preset = Preset::ALL[self.preset.map_or(0, |at| (at + 1) % Preset::ALL.len())];
                (self.config, self.remembered) = (preset.into(), preset.into());
                format!("preset {preset}")
            }
            Change::Restore => {
                (self.config, self.remembered) = (self.first.clone(), self.first.clone());
                "back to the first settings".into()
            }
        };
        self.rename();
        Ok(done)
    }

    fn switch(&mut self, part: Part) -> String {
        let mut usual = Config::default();
        if self.config.attention.units == Units::Absolute {
            usual.attention = Config::from(Preset::Ilab).attention;
            usual.attention.inertia = ABSOLUTE_INERTIA;
        }
        let (strength, kept) =
            (part.strength(&mut self.config), part.strength(&mut self.remembered));
        if *strength > 0.0 {
            *kept = std::mem::take(strength);
        } else {
            *strength = if *kept > 0.0 { *kept } else { *part.strength(&mut usual) };
        }
        let state = if *strength > 0.0 { "on" } else { "off" };
        match part {
            Part::Channel(channel) => format!("{channel} {state}"),
            Part::Inhibition => format!("inhibition of return {state}"),
            Part::Inertia => format!("inertia {state}"),
        }
    }

    fn rename(&mut self) {
        let exact = Preset::ALL.iter().position(|&preset| Config::from(preset) == self.config);
        self.preset = exact.or(self.preset);
        self.name = exact.map_or("custom model".into(), |at| format!("{} preset", Preset::ALL[at]));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn changes() -> Vec<Change> {
        let each = |c| [Change::Switch(Part::Channel(c)), Change::Raise(c), Change::Lower(c)];
        let others =
            [Change::Switch(Part::Inhibition), Change::Switch(Part::Inertia), Change::NextPreset];
        Channel::ALL.into_iter().flat_map(each).chain(others).collect()
    }

    #[test]
    fn a_channel_comes_back_with_its_weight() {
        let mut tuning = Tuning::new(Config::default());
        let switch = Change::Switch(Part::Channel(Channel::Color));
        let said =
            [Change::Raise(Channel::Color), switch, switch].map(|c| tuning.apply(c).unwrap());
        assert_eq!(said, ["color ×3", "color off", "color on"]);
        assert_eq!((tuning.config().weights.color, tuning.name()), (3.0, "custom model"));
        tuning.apply(Change::Lower(Channel::Color)).unwrap();
        assert_eq!(tuning.name(), "default preset");
    }

    #[test]
    fn the_last_channel_stays_on() {
        let mut tuning = Tuning::new(Config::default());
        let done = Channel::ALL.map(|c| tuning.apply(Change::Switch(Part::Channel(c))).is_ok());
        assert_eq!(done, [true, true, true, true, false]);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(16))]
        #[test]
        fn any_keys_leave_a_valid_model(keys in prop::collection::vec(prop::sample::select(changes()), 0..60)) {
            let mut tuning = Tuning::new(Config::default());
            for change in keys {
                tuning.apply(change).ok();
                prop_assert!(tuning.config().validate().is_ok());
            }
            tuning.apply(Change::Restore).unwrap();
            prop_assert_eq!(tuning.config(), &Config::default());
        }
    }
}
